"""What the shape of the code says about control: blocks that leave, and the tests over a node."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewbot.lang.python.module import (
    Function,
    Module,
    called_name,
    dotted_name,
    last_name,
    per_module,
)

_BLOCKS = ("body", "orelse", "finalbody")
_ENDS = re.compile(
    r"(.*\.)?_*(exit|quit|abort|die|fatal|panic|fail|reraise|assert_never|unreachable|skipTest)"
    r"|(.*\.)?_*((raise|throw|exit|abort|fail|die)_(?!if|for|on|unless|when)\w+|\w+_and_exit|raise)"
    r"|(ap|p)\.error|pytest\.(skip|xfail)|os\.exec\w+"
)


class Test(NamedTuple):
    node: ast.expr
    holds: bool


class Neighbours(NamedTuple):
    before: list[ast.stmt]
    after: list[ast.stmt]


def neighbours(parent: ast.AST, part: ast.AST) -> Neighbours:
    """The other statements of the block that holds a direct part. An expression has none."""
    for field in _BLOCKS if isinstance(part, ast.stmt) else ():
        if part in (block := getattr(parent, field, [])):
            at = block.index(part)
            return Neighbours(block[:at], block[at + 1 :])
    return Neighbours([], [])


def never_returns(module: Module, call: ast.Call) -> bool:
    """By its name, as for `sys.exit`, or because the file defines it and it can only raise."""
    name = called_name(call)
    if name == "error" and "parser" in module.segment(call.func).lower():
        return True
    return bool(_ENDS.fullmatch(dotted_name(call.func) or name)) or name in _raisers(module)


def always_leaves(module: Module, block: Sequence[ast.stmt]) -> bool:
    """Whether every path returns, raises, exits, breaks or continues before the block's end."""
    return any(_leaves(module, statement) for statement in block)


@per_module
def after_an_exit(module: Module, parent: ast.AST) -> frozenset[ast.AST]:
    """The statements of its own blocks that follow one which always leaves."""
    found: list[ast.stmt] = []
    for field in _BLOCKS:
        if isinstance(block := getattr(parent, field, None), list):
            exits = (at for at, each in enumerate(block) if _leaves(module, each))
            found += block[next(exits, len(block)) + 1 :]
    return frozenset(found)


def tests_over(module: Module, node: ast.AST) -> Iterator[Test]:
    """What must be so for a node to run in its function, innermost first.

    These are the branches around it, and the assertions and early exits before it.
    """
    for parent in module.ancestors(node):
        yield from tests_of_part(parent, node)
        for earlier in reversed(neighbours(parent, node).before):
            yield from _tests_passed(module, earlier)
        if isinstance(parent, Function | ast.Lambda):
            return
        node = parent


def tests_of_part(parent: ast.AST, part: ast.AST) -> list[Test]:
    """Those that decide whether a statement or expression runs this direct part of itself."""
    match parent:
        case ast.If(test, body) if part is not test:
            return [Test(test, part in body)]
        case ast.While(test, body) if part in body:
            return [Test(test, True)]
        case ast.IfExp(test, chosen) if part is not test:
            return [Test(test, part is chosen)]
        case ast.Assert(test) if part is not test:
            return [Test(test, False)]
        case ast.BoolOp(operator, values) if isinstance(part, ast.expr):
            return [Test(v, isinstance(operator, ast.And)) for v in values[: values.index(part)]]
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            if part not in parent.generators:
                return [Test(test, True) for each in parent.generators for test in each.ifs]
    return []


def _tests_passed(module: Module, statement: ast.stmt) -> Iterator[Test]:
    if isinstance(statement, ast.Assert):
        yield Test(statement.test, True)
    while isinstance(statement, ast.If):
        if not always_leaves(module, statement.body):
            if always_leaves(module, statement.orelse):
                yield Test(statement.test, True)
            return
        yield Test(statement.test, False)
        if not statement.orelse:
            return
        statement = statement.orelse[0]


def _leaves(module: Module, statement: ast.stmt) -> bool:
    while isinstance(statement, ast.If) and len(statement.orelse) == 1:  # a chain may be long
        if not always_leaves(module, statement.body):
            return False
        statement = statement.orelse[0]
    match statement:
        case ast.Return() | ast.Raise() | ast.Break() | ast.Continue():
            return True
        case ast.Assert(ast.Constant(value)):
            return not value
        case ast.Expr(ast.Call() as call) | ast.Expr(ast.Await(ast.Call() as call)):
            return never_returns(module, call)
        case ast.If(_, body, rest):
            return always_leaves(module, body) and always_leaves(module, rest)
        case ast.With() | ast.AsyncWith():
            return not swallows_errors(statement) and always_leaves(module, statement.body)
        case ast.Try(body, handlers, rest, last) | ast.TryStar(body, handlers, rest, last):
            blocks = [[*body, *rest], *(each.body for each in handlers)]
            return always_leaves(module, last) or all(always_leaves(module, b) for b in blocks)
        case ast.While(ast.Constant(value)) if value:
            return not any(isinstance(each, ast.Break) for each in ast.walk(statement))
        case ast.Match(_, [*_, ast.match_case(ast.MatchAs(None), None)] as cases):
            return all(always_leaves(module, each.body) for each in cases)
    return False


def swallows_errors(statement: ast.With | ast.AsyncWith) -> bool:
    """As `suppress` and `pytest.raises` do."""
    names = (called_name(item.context_expr).lower() for item in statement.items)
    return any(name == "suppress" or "raises" in name for name in names)


@per_module
def _raisers(module: Module) -> set[str]:
    """The names that the file gives only to functions which never return."""
    verdicts: dict[str, bool] = {}
    for function in module.functions():
        verdicts[function.name] = verdicts.get(function.name, True) and _only_raises(function)
    return {name for name, raises in verdicts.items() if raises}


def _only_raises(function: Function) -> bool:
    if function.returns and last_name(function.returns) in ("NoReturn", "Never"):
        return True
    match function.body[-1]:
        case ast.Raise(error) if not error or called_name(error) != "NotImplementedError":
            pass  # that one is for a subclass to replace
        case ast.Expr(ast.Call(callee)) if last_name(callee) in ("exit", "_exit"):
            pass
        case _:
            return False
    return not any(isinstance(each, ast.Return | ast.Yield) for each in ast.walk(function))
