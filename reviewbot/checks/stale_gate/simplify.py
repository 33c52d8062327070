"""The edit that takes a constant term out of its condition."""

import ast
import re

from reviewbot.checks.stale_gate.gates import Branch, branch_of, written
from reviewbot.lang.python.module import Module
from reviewbot.model import Edit

_MAX_EDITED_LINES = 40  # a longer diff is no longer a simple suggestion
_Place = tuple[int, int]  # a line and an offset in bytes
_Splice = tuple[_Place, _Place, str]  # what takes the place of a span


def assume(
    path: str, module: Module, term: ast.expr, value: bool, alias: ast.stmt | None = None
) -> tuple[Edit, ...]:
    """Rewrite a branch for a term that is always `value`. Empty where that is not simple.

    `alias` is the assignment that the term reads; it goes too if nothing else uses it.
    """
    branch = branch_of(module, term)
    if not (branch and (splice := _simplified(module, branch, term, value))):
        return ()
    edits = []
    for (first, start), (last, end), text in filter(None, [_drop_alias(module, alias), splice]):
        if last - first > _MAX_EDITED_LINES or last >= len(module.lines):
            return ()
        old = "\n".join(module.lines[first - 1 : last]) + "\n"
        before, after = _text(module, (first, 0), (first, start)), module.lines[last - 1].encode()
        new = before + text + after[end:].decode()
        edits.append(Edit(path=path, line=first, old=old, new=new and new + "\n"))
    return tuple(edits)


def _simplified(module: Module, branch: Branch, node: ast.AST, value: bool) -> _Splice | None:
    while isinstance(parent := module.parent(node), ast.BoolOp | ast.UnaryOp):
        if isinstance(parent, ast.BoolOp) and value != isinstance(parent.op, ast.Or):
            return _drop_operand(module, parent.values, node)
        node, value = parent, value != isinstance(parent, ast.UnaryOp)
        if node is branch.test:
            break
    if isinstance(branch, ast.IfExp):
        return (
            _start(branch),
            _end(branch),
            written(module, branch.body if value else branch.orelse),
        )
    if isinstance(branch, ast.If):
        return _take_arm(module, branch, branch.body if value else branch.orelse)
    # For an assertion that now always fails, only its author knows what should happen instead.
    return _replace(module, branch, []) if value and isinstance(branch, ast.Assert) else None


def _drop_operand(module: Module, values: list[ast.expr], node: ast.AST) -> _Splice | None:
    """With the `and` or `or` beside it, unless a comment or a parenthesis is in between."""
    at = next(index for index, each in enumerate(values) if each is node)
    if at + 1 < len(values):
        start, end = _start(values[at]), _start(values[at + 1])
        gap = re.fullmatch(r"\s*(?:and|or)\s*([(\s]*)", _text(module, _end(values[at]), end))
    else:
        start, end = _end(values[at - 1]), _end(values[at])
        gap = re.fullmatch(r"([)\s]*?)\s*(?:and|or)\s*", _text(module, start, _start(values[at])))
    return (start, end, gap[1]) if gap else None


def _take_arm(module: Module, branch: ast.If, arm: list[ast.stmt]) -> _Splice | None:
    lines, indent = module.lines, " " * branch.col_offset
    is_elif = lines[branch.lineno - 1].lstrip().startswith("elif")
    if not arm:
        return _replace(module, branch, [])
    first = arm[0].lineno
    if lines[first - 1].lstrip().startswith("elif"):
        head, *rest = lines[first - 1 : branch.end_lineno]
        return _replace(module, branch, [head if is_elif else head.replace("el", "", 1), *rest])
    while lines[first - 2].lstrip().startswith(("#", "@")):
        first -= 1
    block, deeper = lines[first - 1 : arm[-1].end_lineno], " " * arm[0].col_offset
    # Taking away indentation would change a long string.
    if not block[0].startswith(deeper) or re.search("'''|\"\"\"", "".join(block)):
        return None
    flat = [
        indent + line.removeprefix(deeper) if line.startswith(deeper) else line for line in block
    ]
    return _replace(module, branch, [f"{indent}else:", *block] if is_elif else flat)


def _replace(module: Module, statement: ast.stmt, lines: list[str]) -> _Splice | None:
    parent, first, last = module.parent(statement), statement.lineno, _end(statement)[0]
    is_alone = any(getattr(parent, p, None) == [statement] for p in ("body", "orelse", "finalbody"))
    if is_alone and not lines and not module.lines[first - 1].lstrip().startswith("elif"):
        lines = [" " * statement.col_offset + "pass"]
    whole = (first, 0), (last, len(module.lines[last - 1].encode())), "\n".join(lines)
    return whole if module.fills_its_lines(statement) else None


def _drop_alias(module: Module, alias: ast.stmt | None) -> _Splice | None:
    match alias:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            function = module.enclosing_function(alias)
            uses = [n for n in ast.walk(function or alias) if type(n) is ast.Name and n.id == name]
            if function and len(uses) == 2 and alias in function.body:
                return _replace(module, alias, [])
    return None


def _start(node: ast.expr | ast.stmt) -> _Place:
    return node.lineno, node.col_offset


def _end(node: ast.expr | ast.stmt) -> _Place:
    return node.end_lineno or node.lineno, node.end_col_offset or 0


def _text(module: Module, start: _Place, end: _Place) -> str:
    lines = [line.encode() for line in module.lines[start[0] - 1 : end[0]]]
    lines[-1] = lines[-1][: end[1]]
    return b"\n".join(lines)[start[1] :].decode()
