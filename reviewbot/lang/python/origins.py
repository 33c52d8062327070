"""What a name stands for at one place in a file."""

import ast
from collections import defaultdict

from reviewbot.lang.python.module import Definition, Function, Module, import_prefix, per_module

_Scope = Definition | ast.Lambda | ast.Module


def origins(module: Module, name: ast.Name) -> list[str] | None:
    """The dotted names that the nearest scope to bind the name imports it from.

    Empty if that scope binds it in other ways only. None if nothing in the file binds it.
    """
    bound = _origins_by_scope(module, name.id)
    scopes = [each for each in module.ancestors(name) if isinstance(each, _Scope)]
    # A class's names are not seen from the functions in it.
    visible = [scopes[0], *(each for each in scopes[1:] if not isinstance(each, ast.ClassDef))]
    if found := next((scope for scope in visible if scope in bound), None):
        return list(bound[found])
    # A function may import it for the whole module, under `global`.
    return [each for scope in bound if isinstance(scope, Function) for each in bound[scope]] or None


def star_imports(module: Module) -> list[str]:
    """The prefixes, such as `os.path.`, that an unbound name may have."""
    statements = module.nodes(ast.ImportFrom)
    return [import_prefix(each) for each in statements if each.names[0].name == "*"]


@per_module
def _origins_by_scope(module: Module, name: str) -> dict[ast.AST, list[str]]:
    bound: dict[ast.AST, list[str]] = {}
    for node, origin in _bindings(module).get(name, ()):
        scope = next(each for each in module.ancestors(node) if isinstance(each, _Scope))
        bound.setdefault(scope, []).extend([origin] if origin else [])
    return bound


@per_module
def _bindings(module: Module) -> dict[str, list[tuple[ast.AST, str | None]]]:
    found: dict[str, list[tuple[ast.AST, str | None]]] = defaultdict(list)
    for alias in module.nodes(ast.alias):
        top, statement = alias.name.partition(".")[0], module.parent(alias)
        prefix = import_prefix(statement) if isinstance(statement, ast.ImportFrom) else ""
        found[alias.asname or top].append((alias, prefix + (alias.name if alias.asname else top)))
    for definition in module.definitions():
        found[definition.name].append((definition, None))
    for parameter in module.nodes(ast.arg):
        found[parameter.arg].append((parameter, None))
    for name in module.nodes(ast.Name):
        if isinstance(name.ctx, ast.Store):
            found[name.id].append((name, None))
    return found
