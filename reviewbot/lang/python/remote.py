"""How Ray's remote functions and actors are written."""

import ast

from reviewbot.lang.python.bindings import (
    assigned_value,
    module_bindings,
    spelling,
    starts_with_import,
)
from reviewbot.lang.python.module import Module
from reviewbot.lang.python.resolver import Resolver, Source, Value


def remote_target(callee: ast.expr) -> ast.expr | None:
    """`x` for `x.remote` and `x.options(...).remote`."""
    match callee:
        case ast.Attribute(ast.Call(ast.Attribute(target, "options")) | target, "remote"):
            return target
    return None


def made_remote(module: Module, node: ast.AST | None) -> ast.expr | None:
    """The `C` of `ray.remote(C)` and `ray.remote(...)(C)`, with or without `.options(...)`."""
    match node:
        case ast.Call(ast.Attribute(inner, "options")):
            return made_remote(module, inner)
        case ast.Call(ast.Call(maker) | maker, [given]) if spelling(module, maker) == "ray.remote":
            return given
    return None


def unwrapped(resolver: Resolver, source: Source, node: ast.expr) -> tuple[Source, ast.expr] | None:
    """As `made_remote`, and also through a variable, which may be another file's."""
    value: ast.expr | None = assigned_value(source.module, node)
    if starts_with_import(source.module, node):
        found = resolver.evaluate(*source, node)
        if isinstance(found, Value) and not found.node:
            source = resolver.source(found.path)
            bindings = module_bindings(source.module).get(found.name, ())
            value = bindings[0].value if len(bindings) == 1 else None
    given = made_remote(source.module, value)
    return (source, given) if given else None
