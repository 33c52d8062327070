"""The functions, methods, classes and constants that a file defines."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import module_bindings
from reviewbot.lang.python.module import Definition, Function, Module, read_module
from reviewbot.repo.snapshot import Snapshot

CONSTANT = re.compile(r"_*[A-Z][A-Z0-9_]+")
_TEST_SUPPORT = re.compile(r"(^|/)testing(_\w+)?(/|\.py$)")


@dataclass(frozen=True)
class Helper:
    path: str
    qualified_name: str
    first_line: int  # of its decorators
    node: ast.stmt = field(compare=False)
    scope: ast.AST = field(compare=False)  # the module, class or function that holds it
    module: Module = field(compare=False)  # the parse that the nodes belong to

    @property
    def name(self) -> str:
        return self.qualified_name.rpartition(".")[2]

    @property
    def last_line(self) -> int:
        return self.node.end_lineno or self.first_line

    @property
    def is_public(self) -> bool:
        return not (self.name.startswith("_") or isinstance(self.scope, Function))

    @property
    def is_constant(self) -> bool:
        return not isinstance(self.node, Definition)

    @property
    def owner(self) -> ast.ClassDef | None:
        return self.scope if isinstance(self.scope, ast.ClassDef) else None

    @property
    def text(self) -> str:
        return "\n".join(self.module.lines[self.first_line - 1 : self.last_line])

    @property
    def statements(self) -> list[ast.stmt]:
        """Of a function, without its docstring."""
        node = self.node
        return node.body[bool(ast.get_docstring(node)) :] if isinstance(node, Function) else []

    def holds(self, path: str, line: int) -> bool:
        return path == self.path and self.first_line <= line <= self.last_line


def helpers_in(snapshot: Snapshot, path: str) -> list[Helper]:
    module = read_module(snapshot, path)
    found = [
        Helper(
            path,
            module.qualified_name(node),
            min(each.lineno for each in (node, *node.decorator_list)),
            node,
            module.enclosing_definition(node) or module.tree,
            module,
        )
        for node in module.definitions()
    ]
    for name, (first, *others) in module_bindings(module).items():
        node = first.statement
        is_alone = not others and len(getattr(node, "targets", ())) < 2
        if is_alone and first.value and CONSTANT.fullmatch(name) and node in module.tree.body:
            found.append(Helper(path, name, node.lineno, node, module.tree, module))
    return found


def innermost(helpers: Iterable[Helper], path: str, line: int) -> Helper | None:
    holders = (each for each in helpers if each.holds(path, line))
    return max(holders, key=lambda each: each.first_line, default=None)


def serves_tests(path: str) -> bool:
    """Tests, and what a package ships for them. For its helpers, a test is a real user."""
    return is_test_code(path) or bool(_TEST_SUPPORT.search(path))
