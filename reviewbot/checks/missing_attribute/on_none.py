"""Attributes and items of what a test has just shown to be None."""

import ast
from collections.abc import Iterator

from reviewbot.checks.missing_attribute.miss import Miss, is_expected, lacks
from reviewbot.impact.places import Clue
from reviewbot.lang.python.bindings import visible
from reviewbot.lang.python.branches import Test, tests_over
from reviewbot.lang.python.module import Function, Loop, Module, dotted_name
from reviewbot.lang.python.node_index import nodes_under
from reviewbot.lang.python.resolver import Source
from reviewbot.prose import code

_Placed = ast.expr | ast.stmt | ast.ExceptHandler | ast.pattern


def on_none(source: Source, function: Function) -> Iterator[Miss]:
    path, module = source
    nodes = nodes_under(function)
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
        if _may_change(module, nodes, name, nearest.node, node) or is_expected(module, node):
            continue
        test = code(ast.unparse(nearest.node))
        text = f"It gets there only where {test} is {'true' if nearest.holds else 'false'}."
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
    variable = name.partition(".")[0]
    if visible(module, use, variable) != visible(module, test, variable):
        return True  # a comprehension has its own
    around_test, around_use = set(module.ancestors(test)), list(module.ancestors(use))
    loops = [each for each in around_use if isinstance(each, Loop) and each not in around_test]
    start, end = _end(test), _end(loops[-1]) if loops else _start(use)
    # These begin before the use and take effect after it, as in `x = f(x.y)`.
    pending = [] if loops else [a for a in around_use if isinstance(a, ast.Call | ast.Assign)]
    is_shared = "." in name or not visible(module, use, name) or module.nodes(ast.Nonlocal)
    for node in nodes:
        if not (isinstance(node, _Placed) and start <= _start(node) < end):
            continue
        match node:
            case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
                is_its_own = f"{name}.".startswith(f"{dotted_name(node)}.")
                if is_its_own and module.parent(node) not in pending:
                    return True
            case ast.ExceptHandler() | ast.MatchAs() | ast.MatchStar() if node.name == variable:
                return True
            case ast.Import() | ast.ImportFrom() | ast.FunctionDef() | ast.ClassDef():
                return True
            case ast.Call() | ast.Await() | ast.Yield() | ast.With():
                if is_shared and node not in pending:
                    return True
    return False


def _start(node: _Placed) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _end(node: ast.expr | ast.stmt) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0
