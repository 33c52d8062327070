"""The calls and classes of a file that the change wrote, or may have broken."""

import ast
from collections.abc import Iterator, Mapping, Set

from reviewbot.checks.broken_call.altered import How
from reviewbot.checks.broken_call.carriers import carriers
from reviewbot.checks.broken_call.sites import Site, site_of
from reviewbot.impact.sides import Sides
from reviewbot.lang.python.module import Module, bound_name, last_name
from reviewbot.lang.python.remote import made_remote
from reviewbot.lang.python.resolver import Source
from reviewbot.lang.python.skim import from_imports
from reviewbot.lang.python.sources import touched_lines


class Touched:
    """The lines of the head that the change wrote, or before which it deleted some."""

    def __init__(self, sides: Sides) -> None:
        self._sides = sides
        self._lines: dict[str, set[int]] = {}

    def lines(self, path: str) -> set[int]:
        if path not in self._lines:
            self._lines[path] = touched_lines(self._sides.context.change, path)
        return self._lines[path]

    def old_text(self, path: str) -> str:
        old = self._sides.context.change.base_path(path)
        return self._sides.base.tree.text(old) if old else ""

    def covers(self, path: str, node: ast.expr | ast.stmt) -> bool:
        """A call counts with the names that its result is unpacked into."""
        if not (lines := self.lines(path)):
            return False
        outer = self._sides.head.tree.module(path).parent(node) if type(node) is ast.Call else None
        first = outer.lineno if isinstance(outer, ast.Assign) else node.lineno
        return not lines.isdisjoint(range(first, (node.end_lineno or node.lineno) + 1))


def suspects(
    sides: Sides, touched: Touched, path: str, altered: Mapping[str, Set[How]]
) -> tuple[list[Site], list[ast.ClassDef]]:
    lines = touched.lines(path)
    if not (altered or lines):
        return [], []
    module = sides.head.tree.module(path)
    words = carriers(module, {*altered, *_rebound(touched, path, module)})
    classes = [
        each for each in module.nodes(ast.ClassDef) if each.name in words or each.lineno in lines
    ]
    spelling = _calls_that_spell(module, words, classes)
    calls = (
        each for each in module.nodes(ast.Call) if each in spelling or touched.covers(path, each)
    )
    return [site_of(Source(path, module), each) for each in calls], classes


def _rebound(touched: Touched, path: str, module: Module) -> Iterator[str]:
    """The names to which the change may give another meaning."""
    if not (lines := touched.lines(path)):
        return
    old = from_imports(touched.old_text(path))
    kept = {(origin, name) for origin, names in old if "as" not in names for name in names}
    for statement in module.import_statements():
        is_from = isinstance(statement, ast.ImportFrom)
        origin = ast.unparse(statement).split()[1] if is_from else None
        for each in statement.names:
            is_kept = not each.asname and (origin, each.name) in kept
            if {statement.lineno, each.lineno} & lines and not is_kept:
                yield bound_name(each)
    for function in module.functions():
        # An inner function's uses are all in this file, so it is not among the altered.
        if module.enclosing_function(function) and touched.covers(path, function):
            yield function.name
    for assignment in module.nodes(ast.Assign):
        may_be_called = isinstance(assignment.value, ast.Call | ast.Name | ast.Dict)
        if may_be_called and touched.covers(path, assignment):
            yield from filter(None, map(last_name, assignment.targets))


def _calls_that_spell(module: Module, words: Set[str], classes: list[ast.ClassDef]) -> set[ast.AST]:
    """In the callee, as a whole argument, or as the class for which `self` stands."""
    nodes: list[ast.AST] = [each for each in module.nodes(ast.Attribute) if each.attr in words]
    for each in module.nodes(ast.Name):
        is_own = bool(classes) and each.id in ("self", "cls", "super")
        if module.enclosing_class(each) in classes if is_own else each.id in words:
            nodes.append(each)
    found: set[ast.AST] = set()
    for node in nodes:
        for parent in module.ancestors(node):
            if isinstance(parent, ast.Call):
                found.add(parent)
                if parent.func is not node and not made_remote(module, parent):
                    break
            elif not isinstance(parent, ast.Attribute | ast.Subscript | ast.keyword):
                break
            node = parent
    return found
