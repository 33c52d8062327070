"""A parsed Python file, indexed once for every rule."""

import ast
from collections.abc import Callable, Iterator
from functools import cached_property, wraps
from typing import Any, TypeVar, TypeVarTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.python.node_index import NodeIndex, index_nodes, index_statements
from reviewbot.lang.python.recent import Recent
from reviewbot.lang.python.sources import is_notebook, python_text
from reviewbot.lang.python.syntax import parse
from reviewbot.repo.snapshot import Snapshot

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Loop = ast.For | ast.AsyncFor | ast.While
Node = TypeVar("Node", bound=ast.AST)
T = TypeVar("T")
Args = TypeVarTuple("Args")

# A tree takes about 40 times the memory of its source, and half as much again with its facts.
_CACHED_SOURCE_BYTES = 3 * 2**19
# No file counts for more, so that both sides of the largest stay, with some that they import.
_MOST_FOR_ONE = _CACHED_SOURCE_BYTES * 2 // 5


class Module:
    """It knows no path: one blob may sit at several, and on both sides of a change."""

    def __init__(self, source: str, tree: ast.Module) -> None:
        self.source = source
        self.tree = tree
        self._derived: dict[tuple[object, ...], Any] = {}

    @cached_property
    def lines(self) -> list[str]:
        return self.source.split("\n")

    def nodes(self, *kinds: type[Node]) -> list[Node]:
        """Every node of exactly these classes; those of one class are in source order."""
        found: list[Any] = []
        for kind in kinds:
            found += self._index_for(kind).by_kind.get(kind, ())
        return found

    def functions(self) -> list[Function]:
        return self.nodes(ast.FunctionDef, ast.AsyncFunctionDef)

    def definitions(self) -> list[Definition]:
        return self.nodes(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

    def import_statements(self) -> list[ast.Import | ast.ImportFrom]:
        return self.nodes(ast.Import, ast.ImportFrom)

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self._index_for(type(node)).parents.get(node)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """Innermost first, ending with the module."""
        parents = self._index_for(type(node)).parents
        while node in parents:
            node = parents[node]
            yield node

    def enclosing_function(self, node: ast.AST) -> Function | None:
        return next((each for each in self.ancestors(node) if isinstance(each, Function)), None)

    def enclosing_class(self, node: ast.AST) -> ast.ClassDef | None:
        return next((each for each in self.ancestors(node) if isinstance(each, ast.ClassDef)), None)

    def enclosing_definition(self, node: ast.AST) -> Definition | None:
        return next((each for each in self.ancestors(node) if isinstance(each, Definition)), None)

    def enclosing_statement(self, node: ast.expr) -> ast.stmt:
        return next(each for each in self.ancestors(node) if isinstance(each, ast.stmt))

    def qualified_name(self, node: ast.AST) -> str:
        """`Class.method` for a definition or anything in it; "" at the top level."""
        chain = [node, *self.ancestors(node)]
        return ".".join(each.name for each in reversed(chain) if isinstance(each, Definition))

    def segment(self, node: ast.expr | ast.stmt | ast.alias | ast.keyword) -> str:
        lines = [line.encode() for line in self.lines[node.lineno - 1 : node.end_lineno]]
        lines[-1] = lines[-1][: node.end_col_offset]
        lines[0] = lines[0][node.col_offset :]
        return b"\n".join(lines).decode()

    def column(self, line: int, offset: int) -> int:
        """In characters, as libcst counts, for an offset in bytes, as `ast` does."""
        return len(self.lines[line - 1].encode()[:offset].decode())

    def fills_its_lines(self, statement: ast.stmt) -> bool:
        """Whether they hold nothing else but a comment."""
        last = statement.end_lineno or statement.lineno
        before = self.lines[statement.lineno - 1].encode()[: statement.col_offset].strip()
        after = self.lines[last - 1].encode()[statement.end_col_offset :].strip()
        return not before and after[:1] in (b"", b"#")

    def _index_for(self, kind: type[ast.AST]) -> NodeIndex:
        return self._statements if issubclass(kind, ast.stmt) else self._every_node

    @cached_property
    def _statements(self) -> NodeIndex:
        return index_statements(self.tree)

    @cached_property
    def _every_node(self) -> NodeIndex:
        return index_nodes(self.tree)


def per_module(compute: Callable[[Module, *Args], T]) -> Callable[[Module, *Args], T]:
    """Cache a fact on its module. `lru_cache` would keep trees alive past their budget.

    The fact must not refer to the module: a cycle outlives it until the collector runs.
    """

    @wraps(compute)
    def cached(module: Module, *args: *Args) -> T:
        key = (compute, *args)
        known: dict[tuple[object, ...], T] = module._derived
        if key not in known:
            known[key] = compute(module, *args)
        return known[key]

    return cached


def dotted_name(node: ast.expr) -> str | None:
    """`a.b.c` as written; None for any other expression."""
    rest = ""
    while isinstance(node, ast.Attribute):
        rest, node = f".{node.attr}{rest}", node.value
    return node.id + rest if isinstance(node, ast.Name) else None


def last_name(node: ast.expr) -> str:
    """`c` for `c`, `a.b.c` and `a().c`; "" for any other expression."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def uncalled(node: ast.expr) -> ast.expr:
    """`f` for `f(...)` and for `f`, since a decorator is written both ways."""
    return node.func if isinstance(node, ast.Call) else node


def called_name(node: ast.expr) -> str:
    """The last name of what a call or a decorator calls."""
    return last_name(uncalled(node))


def decorator_names(definition: Definition) -> set[str]:
    """The last name of each, as it is written."""
    return set(map(called_name, definition.decorator_list))


def keyword_value(call: ast.Call, name: str) -> ast.expr | None:
    return next((each.value for each in call.keywords if each.arg == name), None)


def lines_of(node: ast.expr | ast.stmt | ast.alias | ast.keyword) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def is_none(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def is_type_checking(test: ast.expr) -> bool:
    """Whether only a type checker takes it to be true. Packages import it as `_TYPE_CHECKING`."""
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
        return any(map(is_type_checking, test.values))
    return last_name(test).endswith("TYPE_CHECKING")


def bound_name(alias: ast.alias) -> str:
    """The name that an import binds: `a` for `import a.b`."""
    return alias.asname or alias.name.partition(".")[0]


def parameters(spec: ast.arguments) -> list[ast.arg]:
    every = [*spec.posonlyargs, *spec.args, *spec.kwonlyargs, spec.vararg, spec.kwarg]
    return [each for each in every if each]


def parameter_defaults(spec: ast.arguments) -> list[tuple[ast.arg, ast.expr | None]]:
    """None is for a keyword-only parameter that has no default."""
    return [
        *zip(reversed([*spec.posonlyargs, *spec.args]), reversed(spec.defaults), strict=False),
        *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
    ]


def import_prefix(statement: ast.ImportFrom) -> str:
    """What stands before an imported name in its dotted form, such as `..pkg.`."""
    return "." * statement.level + (f"{statement.module}." if statement.module else "")


def string_value(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


parsed_modules: Recent[Module] = Recent(_CACHED_SOURCE_BYTES)


def read_module(snapshot: Snapshot, path: str) -> Module:
    """Parse a file, or reuse a parse of the same blob. Raises `Unreadable`."""
    entry = snapshot.entries.get(path)
    key = entry.oid + ".ipynb" * is_notebook(path) if entry and entry.is_file else None
    module = parsed_modules.get(key) if key else None
    if module is None:
        source = python_text(snapshot, path)
        size = min(len(source), _MOST_FOR_ONE)
        parsed_modules.make_room(size)
        module = Module(source, parse(path, source))
        if key:
            parsed_modules.put(key, module, size)
    return module


def parses(snapshot: Snapshot, path: str) -> bool:
    return snapshot.derive(_parses, path)


def _parses(snapshot: Snapshot, path: str) -> bool:
    try:
        read_module(snapshot, path)
    except Unreadable:
        return False
    return True
