"""The one decision that keeps a variable from being bound on the way to a use.

Many paths are ruled out by facts that a function does not state. So a path counts only where a
branch that the author wrote, or left out of a lone `if`, is enough to cause it.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from reviewbot.lang.python.bindings import Binding, visible
from reviewbot.lang.python.conditions import Condition, Question
from reviewbot.lang.python.flow import Flow
from reviewbot.lang.python.module import Loop, Module, called_name, dotted_name
from reviewbot.prose import code


class Decision(NamedTuple):
    line: int
    text: str  # follows "when"
    binding: int  # the line that it skips
    is_enough: bool  # or else the use also needs options, which may never go with it


class _Side(NamedTuple):
    node: ast.If | ast.Try | ast.ExceptHandler | ast.pattern
    text: str
    taken: Condition
    is_implied: bool = False  # it is the `else` that an `if` does not have


def deciding(
    module: Module, flow: Flow, use: ast.Name, bindings: Sequence[Binding], is_shadow: bool
) -> Decision | None:
    """Where the local shadows what the use means to read, any side that fails will do."""
    around = list(module.ancestors(use))
    first_round, bound = flow.first_round(use), flow.bound(use.id, use)
    reached = flow.allowed(flow.when(use), use) & first_round
    found = []
    for binding in bindings:
        holders = [binding.statement, *module.ancestors(binding.statement)]
        for holder in takewhile(lambda each: each not in around, holders):
            for side in _sides(module, flow, holder):
                if not flow.allowed(side.taken & reached & ~bound, use):
                    continue
                if not is_shadow and _may_be_made_up(module, side, use, bindings, reached & bound):
                    continue
                taken = flow.allowed(side.taken, use) & first_round
                missed = taken & ~flow.when(use).for_some(lambda each: each.kind != "test")
                gates = missed.questions() - taken.questions()
                if is_shadow or all(_is_option(module, each) for each in gates):
                    line = getattr(binding.node, "lineno", binding.statement.lineno)
                    is_enough = not (missed or _is_meant_for_later(module, side, binding))
                    found.append(Decision(side.node.lineno, side.text, line, is_enough))
    return max(found, key=lambda each: each.is_enough, default=None)


def _sides(module: Module, flow: Flow, statement: ast.AST) -> Iterator[_Side]:
    if isinstance(statement, ast.Try):
        succeeds = flow.when(statement)
        for handler in statement.handlers:
            succeeds &= ~flow.when(handler)
            error = code(module.segment(handler.type)) if handler.type else "an error"
            yield _Side(handler, f"{error} is caught", flow.when(handler))
        yield _Side(statement, "the `try` succeeds", succeeds)
    elif isinstance(statement, ast.Match):
        for case in statement.cases:
            text = f"{code(f'case {ast.unparse(case.pattern)}')} matches"
            yield _Side(case.pattern, text, flow.when(case.body[0]))
    elif isinstance(statement, ast.If) and not _is_elif(module.parent(statement), statement):
        arms = [statement]
        while (rest := arms[-1].orelse) and _is_elif(arms[-1], rest[0]):
            arms += [each for each in rest if isinstance(each, ast.If)]
        for arm in arms:
            yield _Side(
                arm, f"{code(module.segment(arm.test), 80)} is true", flow.when(arm.body[0])
            )
        last = arms[-1]
        if last.orelse or len(arms) == 1:  # a chain with no `else` is taken to be exhaustive
            taken = flow.when(last) & ~flow.when(last.body[0])
            text = f"{code(module.segment(last.test), 80)} is false"
            yield _Side(last, text, taken, is_implied=not last.orelse)


def _is_meant_for_later(module: Module, side: _Side, binding: Binding) -> bool:
    """Whether a `try` goes on after binding the result of a helper here that has no `raise`."""
    attempt = module.parent(side.node)
    if not (isinstance(side.node, ast.ExceptHandler) and isinstance(attempt, ast.Try)):
        return False
    if attempt.body[0] is not binding.statement or not attempt.body[1:]:
        return False
    called = dotted_name(binding.value.func) if isinstance(binding.value, ast.Call) else None
    helpers = [each for each in module.functions() if called in (each.name, f"self.{each.name}")]
    parts = (part for each in helpers for part in ast.walk(each))
    return bool(helpers) and not any(isinstance(each, ast.Raise | ast.Assert) for each in parts)


def _is_elif(parent: ast.AST | None, node: ast.stmt) -> bool:
    return isinstance(parent, ast.If) and parent.col_offset == node.col_offset


def _may_be_made_up(
    module: Module, side: _Side, use: ast.Name, bindings: Sequence[Binding], bound: Condition
) -> bool:
    """Whether the author may count on another binding, or on an earlier round of a loop."""
    node = side.node
    if isinstance(node, ast.ExceptHandler):
        # A second `try` often repeats the import that the first one found missing.
        attempts = {each for each in module.ancestors(use) if isinstance(each, ast.Try)}
        is_retried = any(each.handlers for each in attempts.difference(module.ancestors(node)))
        later = range(node.lineno, use.lineno)
        return is_retried or any(each.statement.lineno in later for each in bindings)
    if side.taken & bound:
        return True
    loops = [each for each in module.ancestors(use) if isinstance(each, Loop)]
    if not (isinstance(node, ast.If) and loops):
        return False
    if not side.is_implied:
        body = range(node.lineno, (node.body[-1].end_lineno or 0) + 1)
        is_bound_first = any(each.statement.lineno in body for each in bindings)
        return is_bound_first and any(_holds_at_first(node.test, loop) for loop in loops)
    if _fails_at_first(node.test, loops[0]):
        return False
    varying = any(
        loops[-1].lineno <= binding.statement.lineno <= (loops[-1].end_lineno or 0)
        for name in ast.walk(node.test)
        if isinstance(name, ast.Name)
        for binding in visible(module, name, name.id) or ()
    )
    # The first round may be sure to pass the test, as with `if is_first:` or `if loss < best:`.
    is_only_way = all(node in module.ancestors(each.statement) for each in bindings)
    return varying and (is_only_way or isinstance(node.test, ast.Name))


def _counter(loop: Loop) -> str | None:
    match loop:
        case ast.For(ast.Name(name), ast.Call(ast.Name("range"))):
            return name
        case ast.For(ast.Tuple([ast.Name(name), _]), ast.Call(ast.Name("enumerate"))):
            return name
    return None


def _holds_at_first(test: ast.expr, loop: Loop) -> bool:
    """Whether it asks that the loop's counter be below a limit."""
    match test:
        case ast.Compare(ast.Name(tested), [ast.Lt() | ast.LtE()]):
            return tested == _counter(loop)
    return False


def _fails_at_first(test: ast.expr, loop: Loop) -> bool:
    """Whether it waits for a later round of a loop that counts from zero."""
    match test, loop:
        case ast.BoolOp(ast.And(), terms), _:
            return any(_fails_at_first(each, loop) for each in terms)
        case _, ast.For(iter=ast.Call(_, [_], [])) if i := _counter(loop):
            later = rf"{i} (>|!=) 0|\({i} \+ 1\) % [\w.]+ == 0|{i} % \d+ == [1-9]\d*"
            return bool(re.fullmatch(later, ast.unparse(test)))
    return False


def _is_option(module: Module, question: Question) -> bool:
    """Whether it asks only about parameters and their attributes, and of nothing computed."""
    for node in ast.walk(question.node) if question.kind == "test" else ():
        if isinstance(node, ast.Call) and called_name(node) not in ("get", "getattr"):
            return False
        if isinstance(node, ast.Name) and not all(
            isinstance(each.node, ast.arg) for each in visible(module, node, node.id) or ()
        ):
            return False
    return True
