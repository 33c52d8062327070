"""What happens next to a value that a function has stored. When unsure, it is read."""

import ast
from collections.abc import Sequence
from typing import Literal

from reviewbot.checks.lost_value.loss import Body
from reviewbot.lang.python.branches import neighbours
from reviewbot.lang.python.module import Definition, Loop, lines_of

# An assignment that replaces the value on every path, or else one of these.
Fate = ast.Assign | ast.AnnAssign | Literal["read", "dropped"]
_MAX_STATEMENTS = 200  # of one block, or a generated function would take quadratic time
_RUN_LATER = Definition | ast.Lambda | ast.GeneratorExp


def fate_after(body: Body, statement: ast.stmt, target: ast.expr) -> Fate:
    """Of a variable, or of an attribute or an item, which any call may read."""
    fate = _next(body, statement, target)
    return "read" if fate == "read" or _is_shared(body, statement, target) else fate


def replaced_unread(body: Body, parameter: str) -> ast.stmt | None:
    """The assignment that overwrites an argument before anything reads it."""
    target = ast.Name(parameter)
    fate = _first(body, body.node.body, target)
    return fate if isinstance(fate, ast.stmt) and not _is_shared(body, fate, target) else None


def targets_of(statement: ast.AST) -> list[ast.expr]:
    """What an assignment or a `for` stores into, with tuples taken apart."""
    match statement:
        case ast.Assign(targets) | ast.Tuple(targets) | ast.List(targets):
            return [each for target in targets for each in targets_of(target)]
        case ast.AnnAssign(target, _, ast.expr()) | ast.For(target) | ast.AsyncFor(target):
            return targets_of(target)
    return [statement] if isinstance(statement, ast.expr) else []


def _next(body: Body, node: ast.AST, target: ast.expr) -> Fate:
    for parent in body.file.module.ancestors(node):
        if fate := _first(body, neighbours(parent, node).after, target):
            return fate
        if parent is body.node:
            break
        if isinstance(parent, Loop) and _is_carried(body, parent, target):
            return "read"
        node = parent
    return "dropped"


def _first(body: Body, block: Sequence[ast.stmt], target: ast.expr) -> Fate | None:
    """None where the block may end with the value neither read nor replaced."""
    for statement in block[:_MAX_STATEMENTS]:
        if isinstance(statement, ast.If) and not _may_read(body, statement.test, target):
            first, second = (_first(body, b, target) for b in (statement.body, statement.orelse))
            if "read" in (first, second):
                return "read"
            if first and second:
                return first if isinstance(first, ast.stmt) else second
        elif _may_read(body, statement, target) or _jumps(statement):
            return "read"
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            if any(_is_same(each, target) for each in targets_of(statement)):
                return statement
        elif isinstance(statement, ast.Return | ast.Raise):
            return "dropped"
    return "read" if len(block) > _MAX_STATEMENTS else None


def _is_same(one: ast.expr, other: ast.expr) -> bool:
    if isinstance(one, ast.Name) and isinstance(other, ast.Name):
        return one.id == other.id
    return type(one) is type(other) and ast.unparse(one) == ast.unparse(other)


def _may_read(body: Body, node: ast.stmt | ast.expr, target: ast.expr) -> bool:
    if isinstance(target, ast.Name):
        lines = lines_of(node)
        return any(each.lineno in lines for each in body.reads.get(target.id, ()))
    if isinstance(node, ast.Assign):  # one to another member of the object reads nothing
        spelled = ast.unparse(target)
        others = (text for each in targets_of(node) if (text := ast.unparse(each)) != spelled)
        if any(each in spelled or spelled in each for each in others):
            return True
        node = node.value
    return not isinstance(node, ast.expr) or _sees_members(node, target)


def _sees_members(node: ast.expr, target: ast.expr) -> bool:
    roots = {each.id for each in ast.walk(target) if isinstance(each, ast.Name)}
    runs_code = (isinstance(e, ast.Call | ast.Await) for e in (*ast.walk(node), *ast.walk(target)))
    return any(runs_code) or any(getattr(each, "id", None) in roots for each in ast.walk(node))


def _jumps(statement: ast.stmt) -> bool:
    if isinstance(statement, Loop) or not hasattr(statement, "body"):
        return isinstance(statement, ast.Break | ast.Continue | ast.Match)
    return any(isinstance(each, ast.Break | ast.Continue) for each in ast.walk(statement))


def _is_carried(body: Body, loop: Loop, target: ast.expr) -> bool:
    """Whether the next round may read it."""
    is_renewed = any(_is_same(each, target) for each in targets_of(loop))
    return not is_renewed and _may_read(body, loop, target)


def _is_shared(body: Body, statement: ast.stmt, target: ast.expr) -> bool:
    """Whether a closure or an error's handler may read it, out of the order of the text."""
    module = body.file.module
    around = [
        each for each in module.ancestors(statement) if isinstance(each, ast.Try | ast.TryStar)
    ]
    if not isinstance(target, ast.Name):
        return bool(around)
    outer: list[ast.Nonlocal | ast.Global] = body.nodes(ast.Nonlocal, ast.Global)
    if any(target.id in each.names for each in outer):
        return True
    for read in body.reads.get(target.id, ()):
        scope = next(each for each in module.ancestors(read) if isinstance(each, _RUN_LATER))
        if scope is not body.node:
            return True
        if any(read.lineno > (each.body[-1].end_lineno or 0) for each in around):
            return True
    return False
