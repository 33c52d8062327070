"""Follow a name to its assignment, or to its definition elsewhere in the repository."""

import ast
from collections import defaultdict
from typing import NamedTuple

from reviewbot.lang.python.ancestry import ancestry
from reviewbot.lang.python.finder import module_of
from reviewbot.lang.python.module import (
    Definition,
    Function,
    Module,
    parameters,
    per_module,
    read_module,
)
from reviewbot.repo.snapshot import Snapshot

_MAX_HOPS = 6
# Base classes that give an instance no setting of their own.
_PLAIN_BASES = frozenset(
    {"object", "ABC", "Generic", "Protocol", "TypedDict", "NamedTuple", "BaseModel", "Module"}
)


class Source(NamedTuple):
    path: str
    module: Module


def stores(module: Module, name: str, scope: Function | None) -> list[ast.Name]:
    """Where a function, or with None the module, assigns a variable."""
    return _stores_by_scope(module, name).get(scope, [])


def assigned_value(module: Module, target: ast.expr) -> ast.expr | None:
    parent = module.parent(target)
    return parent.value if isinstance(parent, ast.Assign | ast.AnnAssign | ast.NamedExpr) else None


def parameter(function: Function | None, name: str) -> ast.arg | None:
    every = parameters(function.args) if function else []
    return next((each for each in every if each.arg == name), None)


def sole_assignment(module: Module, name: ast.Name) -> ast.Assign | ast.AnnAssign | None:
    """The statement that gives a variable its only value."""
    function = module.enclosing_function(name)
    if parameter(function, name.id):
        return None
    targets = stores(module, name.id, function) or stores(module, name.id, None)
    statement = module.parent(targets[0]) if len(targets) == 1 else None
    return statement if isinstance(statement, ast.Assign | ast.AnnAssign) else None


def definition(module: Module, name: str, scope: Function | None = None) -> Definition | None:
    """The last function or class of that name directly in the scope."""
    found = [
        node
        for node in _definitions(module).get(name, ())
        if module.enclosing_definition(node) is scope
    ]
    return max(found, key=lambda node: node.lineno, default=None)


def locate(
    snapshot: Snapshot, source: Source, dotted: str, about: str = ""
) -> tuple[Source, str] | None:
    """The file of the repository that binds a name as `source` writes it, and its name there.

    A file without the word `about` is not parsed, unless it may only pass the name on.
    """
    for _ in range(_MAX_HOPS):
        first, dot, rest = dotted.partition(".")
        module = source.module
        if definition(module, first) or stores(module, first, None):
            return None if dot else (source, first)
        if first not in module.imported:
            return None
        home = module_of(snapshot, source.path, module.imported[first] + dot + rest)
        if home is None or len(home[1]) != 1:
            return None
        path, [dotted] = home
        if not path.endswith("__init__.py") and not snapshot.derive(_says, path, about):
            return None
        source = Source(path, read_module(snapshot, path))
    return None


def lineage(snapshot: Snapshot, source: Source, node: ast.ClassDef) -> list[str] | None:
    """The names of a class and its ancestors; None if it can get attributes from elsewhere."""
    family = ancestry(snapshot, source.path, node)
    members = (each for owner in family.classes for each in owner.body)
    if any(isinstance(each, Function) and each.name == "__getattr__" for each in members):
        return None
    if any(base.rpartition(".")[2] not in _PLAIN_BASES for base in family.foreign):
        return None
    return [each.name for each in family.classes]


def find_class(
    snapshot: Snapshot, source: Source, dotted: str
) -> tuple[Source, ast.ClassDef] | None:
    home = locate(snapshot, source, dotted)
    node = definition(home[0].module, home[1]) if home else None
    return (home[0], node) if home and isinstance(node, ast.ClassDef) else None


def _says(snapshot: Snapshot, path: str, word: str) -> bool:
    return not word or word in snapshot.text(path).lower()


def _scope(module: Module, target: ast.Name) -> Definition | None:
    scope = module.enclosing_definition(target)
    is_global = any(
        target.id in each.names and module.enclosing_function(each) is scope
        for each in module.nodes(ast.Global)
    )
    return None if is_global else scope


@per_module
def _stores_by_scope(module: Module, name: str) -> dict[Definition | None, list[ast.Name]]:
    by_scope = defaultdict(list)
    for node in _stores(module).get(name, ()):
        by_scope[_scope(module, node)].append(node)
    return by_scope


@per_module
def _stores(module: Module) -> dict[str, list[ast.Name]]:
    by_name = defaultdict(list)
    for node in module.nodes(ast.Name):
        if isinstance(node.ctx, ast.Store):
            by_name[node.id].append(node)
    return by_name


@per_module
def _definitions(module: Module) -> dict[str, list[Definition]]:
    by_name: dict[str, list[Definition]] = defaultdict(list)
    for node in module.definitions():
        by_name[node.name].append(node)
    return by_name
