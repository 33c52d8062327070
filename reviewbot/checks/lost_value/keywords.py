"""Keywords that a call should pass on: one that it loses, and one that all its siblings have."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from reviewbot.checks.lost_value.callers import Caller, called_as, callers
from reviewbot.checks.lost_value.loss import Body, File, Loss
from reviewbot.impact.sides import Sides
from reviewbot.lang.python.bindings import bindings_in, scopes_of
from reviewbot.lang.python.branches import tests_over
from reviewbot.lang.python.calls import bind
from reviewbot.lang.python.flow import Flow
from reviewbot.lang.python.module import Function, dotted_name, last_name, parameters
from reviewbot.lang.python.resolver import Value
from reviewbot.lang.python.sources import find_word
from reviewbot.model import Action, Step
from reviewbot.prose import code
from reviewbot.repo.novelty import unmatched

_REMARK_LINES = 4
_MIN_SIBLINGS = 2


class Call(NamedTuple):
    body: Body
    node: ast.Call


class Edit(NamedTuple):
    """A call whose keywords the change alters."""

    old: Call
    new: Call
    usual: frozenset[str]  # the keywords that every edited function gave this callee at the base


class Passed(NamedTuple):
    """An optional parameter that the change starts to pass somewhere."""

    function: Value
    spelled: str
    keyword: str


def edited_calls(before: Iterable[Body], after: Iterable[Body]) -> Iterator[Edit]:
    olds, news = _by_callee(before), _by_callee(after)
    for callee, calls in news.items():
        replaced = olds.get(callee, [])
        if not (replaced and any(each.node.keywords for each in (*calls, *replaced))):
            continue
        written, gone = unmatched(calls, replaced, _text), unmatched(replaced, calls, _text)
        # Those that keep their keywords pair off first, or one branch would pass for another.
        written, gone = unmatched(written, gone, _names), unmatched(gone, written, _names)
        usual = frozenset.intersection(*map(_names, replaced))
        given = {each.node: _arguments(each.node) for each in gone}
        for call in written[: len(gone)]:
            arguments = _arguments(call.node)
            old = max(gone, key=lambda each: len(given[each.node] & arguments))
            gone = [each for each in gone if each is not old]
            yield Edit(old, call, usual)


def lost_keyword(edit: Edit) -> Iterator[Loss]:
    """Taking a keyword out is a decision. Losing it while the call is moved or rewritten is not."""
    old, new, usual = edit
    before, after = _keywords(old.node), _keywords(new.node)
    if len(lost := before.keys() - after.keys()) != 1 or after.keys() - before.keys():
        return
    name = lost.pop()
    keyword, file = before[name], new.body.file
    is_moved = (old.body.name, old.node.col_offset) != (new.body.name, new.node.col_offset)
    if not (is_moved or _arguments(new.node) - _arguments(old.node)):
        return
    if not (name in usual and last_name(keyword.value) == name and _could_pass(new, keyword.value)):
        return
    if _is_split(edit, name) or _went_with_its_value(edit, name):
        return
    if _is_mentioned(file.sides, name) or not (takes := _still_takes(file, new.node, name)):
        return
    callee = code(called_as(new.node))
    written = code(f"{name}={ast.unparse(keyword.value)}")
    yield Loss(
        "keyword",
        new.body.name,
        name,
        line=new.node.lineno,
        summary=f"This call of {callee} no longer passes {code(name)}.",
        evidence=[
            old.body.file.step(f"Before it was rewritten, the call passed {written}.", keyword),
            file.step(f"{code(new.body.name)} still has that value.", new.body.node),
            takes,
        ],
        fix=Action(text=f"Pass {written} again."),
        severity="note" if _is_one_of_several(edit, name) else None,
    )


def _is_one_of_several(edit: Edit, name: str) -> bool:
    """To drop a keyword from several calls of a file is hardly a slip."""
    before, after = (
        [
            name in _keywords(c)
            for c in body.file.module.nodes(ast.Call)
            if called_as(c) == called_as(call)
        ]
        for body, call in (edit.old, edit.new)
    )
    return min(sum(before) - sum(after), after.count(False) - before.count(False)) > 1


def _went_with_its_value(edit: Edit, name: str) -> bool:
    """Whether the assignment that fed it is gone too, so that the variable holds something else."""
    before, after = (
        bindings_in(body.file.module, body.node).get(name, []) for body, _ in (edit.old, edit.new)
    )
    earlier = (each for each in before if each.statement.lineno < edit.old.node.lineno)
    last = max(earlier, key=lambda each: each.statement.lineno, default=None)
    if not (last and last.value and after):
        return False
    was, now = ([ast.dump(e.value) for e in side if e.value] for side in (before, after))
    return len(after) < len(before) and now.count(fed := ast.dump(last.value)) < was.count(fed)


def _is_split(edit: Edit, name: str) -> bool:
    """Whether the call became one for each branch, and the author gave another the keyword."""
    before, after = (
        [each for each in body.nodes(ast.Call) if called_as(each) == called_as(call)]
        for body, call in (edit.old, edit.new)
    )
    is_branch = any(tests_over(edit.new.body.file.module, edit.new.node))
    return is_branch and len(after) > len(before) and any(name in _keywords(c) for c in after)


def newly_passed(edit: Edit) -> Iterator[Passed]:
    old, new, _ = edit
    gained = sorted(_names(new) - _names(old))
    callee = new.body.file.callee(new.node) if gained else None
    for name in gained:
        if callee and name in callee.parameters.keywords and name not in callee.parameters.required:
            yield Passed(callee.target, called_as(new.node), name)


def odd_calls(sides: Sides, passed: Counter[Passed]) -> Iterator[tuple[str, Loss]]:
    """Where the change gives a keyword to several calls of a function, and to all but one."""
    for (function, spelled, name), times in passed.items():
        if times < _MIN_SIBLINGS:
            continue
        with sides.reading():
            calls = list(callers(sides, function, spelled) or ())
            lacking = [each for each in calls if each.bound and name not in each.bound.values]
            if len(lacking) == 1:
                siblings = [each for each in calls if name in _keywords(each.call)]
                odd = lacking[0]
                yield from ((odd.file.path, each) for each in _odd(odd, siblings, name))


def _odd(odd: Caller, siblings: Sequence[Caller], name: str) -> Iterator[Loss]:
    file, call = odd.file, odd.call
    values = [_keywords(each.call)[name].value for each in siblings]
    # Values that differ are choices, and the default is one more.
    if not (body := file.body_around(call)) or len(set(map(ast.dump, values))) != 1:
        return
    value = values[0]
    if not _could_pass(Call(body, call), value):
        return
    if ast.unparse(value).startswith("self.") and _home(odd) not in map(_home, siblings):
        return
    nearby = file.module.lines[max(call.lineno - _REMARK_LINES, 1) - 1 : call.end_lineno]
    if re.search(rf"#.*\b{name}\b", "\n".join(nearby)):
        return  # the author says why
    # An author who edits one branch of a function has seen the other, and chose.
    homes = (each.file.body_around(each.call) for each in siblings if each.file.path == file.path)
    is_seen = any(each and each.node.lineno == body.node.lineno for each in homes)
    is_choice = is_seen and any(tests_over(file.module, call))
    written, callee = code(f"{name}={ast.unparse(value)}"), code(called_as(call))
    yield Loss(
        "sibling",
        body.name,
        name,
        line=call.lineno,
        summary=f"The change passes {code(name)} to {callee} at every call but this one.",
        evidence=[
            *(each.file.step(f"This call passes {written}.", each.call) for each in siblings[:3]),
            file.step(f"{code(body.name)} has that value too, and leaves the default.", call),
        ],
        fix=Action(text=f"Pass {written} here too, unless the default is meant."),
        severity="note" if is_choice else None,
    )


def _home(caller: Caller) -> tuple[str, int | None]:
    """The class that `self` stands for."""
    owner = caller.file.module.enclosing_class(caller.call)
    return caller.file.path, owner.lineno if owner else None


def _by_callee(bodies: Iterable[Body]) -> dict[str, list[Call]]:
    found: dict[str, list[Call]] = {}
    for body in bodies:
        if not isinstance(body.file.module.enclosing_definition(body.node), Function):
            for node in body.nodes(ast.Call):
                if name := called_as(node):
                    found.setdefault(dotted_name(node.func) or name, []).append(Call(body, node))
    return found


def _text(call: Call) -> str:
    return ast.dump(call.node)


def _names(call: Call) -> frozenset[str]:
    return frozenset(_keywords(call.node))


def _arguments(call: ast.Call) -> set[str]:
    return {ast.dump(each) for each in (*call.args, *call.keywords)}


def _keywords(call: ast.Call) -> dict[str, ast.keyword]:
    return {each.arg: each for each in call.keywords if each.arg}


def _could_pass(call: Call, value: ast.expr) -> bool:
    """Whether the caller has a variable or an attribute, and does not hand it over another way."""
    body, node = call
    module, spelled = body.file.module, dotted_name(value)
    has_splat = any(isinstance(each, ast.Starred) for each in node.args)
    if not spelled or has_splat or not all(each.arg for each in node.keywords):
        return False
    # A test of the value, as for None, chose the call that does without it.
    around = [*node.args, *node.keywords, *(test.node for test in tests_over(module, node))]
    parts = (part for each in around for part in ast.walk(each) if isinstance(part, ast.expr))
    if spelled in map(dotted_name, parts):
        return False
    variable = spelled.partition(".")[0]
    # A call in a decorator or a default does not see the function's variables.
    is_local = variable in bindings_in(module, body.node) and body.node in scopes_of(module, node)
    if not is_local or module.enclosing_function(node) is not body.node:
        return is_local
    return not Flow(body.file.path, module, body.node).unbound(variable, node)


def _is_mentioned(sides: Sides, name: str) -> bool:
    """By the change's author, who then knows."""
    review = sides.context.review
    said = [review.pull_request.title, review.pull_request.body, *review.change.messages.values()]
    return any(re.search(rf"\b{name}\b", each or "") for each in said)


def _still_takes(file: File, call: ast.Call, name: str) -> Step | None:
    text = f"{code(called_as(call))} still takes {code(name)}, and falls back on its default."
    callee = file.callee(call)
    if callee and name in callee.parameters.keywords:
        bound = bind(callee.parameters, call)
        is_left_out = name not in bound.values and name not in callee.parameters.required
        return file.step(text, callee.target) if is_left_out else None
    if (callee and not callee.parameters.takes_any) or not isinstance(call.func, ast.Attribute):
        return None
    # An interface may say only `**kwargs`, or the object be unknown. Ask the methods of that name.
    term = f"def {called_as(call)}"
    for path in find_word(file.sides.context.head, term).paths:
        other = File.of(file.sides, file.resolver, path)
        for function in other.module.functions():
            rest = parameters(function.args)[len(call.args) + 1 :]
            if function.name == called_as(call) and name in (each.arg for each in rest):
                return other.step(text, function)
    return None
