"""Attributes and items of what a test has just shown to be None."""

import ast
from collections.abc import Iterator

from reviewbot.checks.missing_attribute.miss import Clue, Miss, is_harmless, lacks
from reviewbot.lang.python.bindings import visible
from reviewbot.lang.python.branches import Test, tests_over
from reviewbot.lang.python.module import Function, Module, dotted_name
from reviewbot.lang.python.resolver import Source
from reviewbot.prose import code

_Loop = ast.For | ast.AsyncFor | ast.While


def on_none(source: Source, function: Function) -> Iterator[Miss]:
    path, module = source
    nodes = list(ast.walk(function))
    tested = {_subject(each) for each in nodes if isinstance(each, ast.Compare)} - {None}
    for node in nodes if tested else ():
        if not isinstance(node, ast.Attribute | ast.Subscript):
            continue
        name = dotted_name(node.value)
        if not name or name not in tested or module.enclosing_function(node) is not function:
            continue
        attribute = node.attr if isinstance(node, ast.Attribute) else None
        facts = (fact for each in tests_over(module, node) for fact in _facts(each))
        nearest = next((each for each in facts if _subject(each.node) == name), None)
        if not (nearest and _says_none(nearest)) or (attribute or "").startswith("__"):
            continue
        if _may_change(module, nodes, name, nearest.node, node) or is_harmless(module, node):
            continue
        test = code(ast.unparse(nearest.node))
        text = f"That line runs only where {test} is {'true' if nearest.holds else 'false'}."
        yield Miss(
            node,
            module.qualified_name(function),
            name,
            summary=f"{code(name)} is None wherever {code(ast.unparse(node), 80)} runs",
            clues=[Clue(text, path, nearest.node.lineno)],
            advice="Turn the test around, or give it a value first.",
            error=lacks("NoneType", attribute)
            if attribute
            else "TypeError: 'NoneType' object is not subscriptable",
        )


def _facts(test: Test) -> Iterator[Test]:
    """The parts that it settles."""
    match test.node:
        case ast.UnaryOp(ast.Not(), operand):
            yield from _facts(Test(operand, not test.holds))
        case ast.BoolOp(joiner, values) if isinstance(joiner, ast.And) == test.holds:
            for each in values:
                yield from _facts(Test(each, test.holds))
        case _:
            yield test


def _subject(test: ast.expr) -> str | None:
    match test:
        case ast.Compare(subject, [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
            return dotted_name(subject)
    return None


def _says_none(test: Test) -> bool:
    return isinstance(test.node, ast.Compare) and isinstance(test.node.ops[0], ast.Is) == test.holds


def _may_change(
    module: Module, nodes: list[ast.AST], name: str, test: ast.expr, use: ast.expr
) -> bool:
    """Whether anything between the test and the use may give the name a value."""
    around_test = set(module.ancestors(test))
    loops = [a for a in module.ancestors(use) if isinstance(a, _Loop) and a not in around_test]
    # In `a if test else b`, the use comes before the test.
    start, end = _end(test), _end(loops[-1]) if loops else (use.lineno, use.col_offset)
    is_shared = "." in name or not visible(module, use, name) or module.nodes(ast.Nonlocal)
    around_use = set() if loops else set(module.ancestors(use))
    for node in nodes:
        if not (
            isinstance(node, ast.expr | ast.stmt) and start <= (node.lineno, node.col_offset) < end
        ):
            continue
        match node:
            case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                # The target of `x = x.y` is written first, but assigned last.
                if f"{name}.".startswith(f"{dotted_name(node)}."):
                    if module.parent(node) not in around_use or _is_header(module, node):
                        return True
            case ast.Import() | ast.ImportFrom() | ast.FunctionDef() | ast.ClassDef():
                return True
            case ast.Call() | ast.Await() | ast.Yield() | ast.With() if is_shared:
                if node not in around_use or isinstance(node, ast.With):
                    return True
    return False


def _is_header(module: Module, target: ast.expr) -> bool:
    return not isinstance(module.parent(target), ast.Assign | ast.AnnAssign | ast.AugAssign)


def _end(node: ast.expr | ast.stmt) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0
