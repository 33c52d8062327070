"""The names that a scope binds, and those that `import *` takes from a module."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from reviewbot.lang.python.exports import is_edited
from reviewbot.lang.python.finder import module_of
from reviewbot.lang.python.module import (
    Definition,
    Module,
    bound_name,
    import_prefix,
    per_module,
    read_module,
    string_value,
)
from reviewbot.lang.python.namespace import namespace_writers
from reviewbot.repo.snapshot import Snapshot

_SCOPES = (
    *(ast.Module, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp),
)


def scopes_of(module: Module, node: ast.AST) -> Iterator[ast.AST]:
    """The scopes whose names the node can see, innermost first."""
    is_innermost, child = True, node
    for parent in module.ancestors(node):
        # Decorators, defaults and bases belong to the scope around a definition.
        is_parameter = isinstance(node, ast.arg) and isinstance(child, ast.arguments)
        is_inside = (
            is_parameter or isinstance(child, ast.stmt) or not isinstance(parent, Definition)
        )
        if isinstance(parent, _SCOPES) and is_inside:
            if is_innermost or not isinstance(parent, ast.ClassDef):
                yield parent
            is_innermost = False
        child = parent


@per_module
def bindings(module: Module) -> dict[ast.AST, dict[str, list[ast.AST]]]:
    """Scope -> name -> the nodes that bind it. Shared: do not change the result."""
    declared = {
        (next(scopes_of(module, statement)), name)
        for statement in module.nodes(ast.Global)
        for name in statement.names
    }
    found: dict[ast.AST, dict[str, list[ast.AST]]] = defaultdict(dict)
    for name, node in _binders(module):
        scope = next(scopes_of(module, node))
        found[module.tree if (scope, name) in declared else scope].setdefault(name, []).append(node)
    return found


def star_imports(snapshot: Snapshot, path: str) -> list[tuple[ast.ImportFrom, str | None]]:
    """Each `from x import *`, with the file of `x` if the repository holds it."""
    found = []
    for statement in read_module(snapshot, path).nodes(ast.ImportFrom):
        if statement.names[0].name == "*":
            target = module_of(snapshot, path, import_prefix(statement) + "*")
            found.append((statement, target[0] if target and target[1] == ["*"] else None))
    return found


def starred_names(snapshot: Snapshot, path: str, via: tuple[str, ...] = ()) -> set[str] | None:
    """All that a file's star imports bring. None where one of them could bring anything."""
    names: set[str] = set()
    for _, target in star_imports(snapshot, path):
        if target == path or target in via:
            continue
        if target is None or (more := exported_names(snapshot, target, (*via, path))) is None:
            return None
        names |= more
    return names


def exported_names(snapshot: Snapshot, path: str, via: tuple[str, ...] = ()) -> set[str] | None:
    """What `import *` takes from a file, or None where that is computed."""
    module = read_module(snapshot, path)
    own = bindings(module)[module.tree]
    if "__all__" in own:
        return _listed(module, own["__all__"])
    starred = starred_names(snapshot, path, via)
    if starred is None or namespace_writers(module):
        return None
    names = starred | {name for name in own if not name.startswith("_")}
    if path.endswith("__init__.py"):  # a submodule is an attribute once anything has imported it
        folder = path.removesuffix("__init__.py")
        below = (each.removeprefix(folder) for each in snapshot.entries if each.startswith(folder))
        names |= {re.split(r"[./]", each)[0] for each in below}
    return names


def _listed(module: Module, targets: list[ast.AST]) -> set[str] | None:
    if is_edited(module, "__all__"):
        return None
    names: set[str] = set()
    for target in targets:
        value = getattr(module.parent(target), "value", None)
        if not isinstance(value, ast.List | ast.Tuple):
            return None
        for item in value.elts:
            if (name := string_value(item)) is None:
                return None
            names.add(name)
    return names


def _binders(module: Module) -> Iterator[tuple[str, ast.AST]]:
    for name in module.nodes(ast.Name):
        if isinstance(name.ctx, ast.Store):
            yield name.id, name
    for argument in module.nodes(ast.arg):
        yield argument.arg, argument
    for alias in module.nodes(ast.alias):
        if alias.name != "*":
            yield bound_name(alias), alias
    named = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler, ast.MatchAs)
    for kind in (*named, ast.MatchStar):
        for node in module.nodes(kind):
            if text := getattr(node, "name", None):
                yield text, node
