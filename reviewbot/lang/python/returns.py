"""What a function gives back."""

import ast
from collections.abc import Iterator

from reviewbot.lang.python.module import Definition, Function, Module, called_name, per_module
from reviewbot.lang.python.resolver import Resolver, Source, Value


def live(resolver: Resolver, value: Value) -> tuple[Source, Definition]:
    """A definition in its file's present parse. The `Value`'s own may have been dropped since."""
    assert value.node
    module = resolver.tree.module(value.path)
    found = (each for each in module.nodes(type(value.node)) if each.lineno == value.node.lineno)
    return Source(value.path, module), next(found)


def returned(module: Module, function: Function) -> list[ast.expr]:
    """The value of each of its own `return` statements that has one."""
    return _returned(module).get(function, [])


def is_generator(function: Function) -> bool:
    pending: list[ast.AST] = [*function.body]
    for node in pending:  # which grows
        if not isinstance(node, Definition | ast.Lambda):
            pending += ast.iter_child_nodes(node)
    return any(isinstance(each, ast.Yield | ast.YieldFrom) for each in pending)


def does_no_work(function: Function) -> bool:
    """Whether at most it logs, raises, or returns a name or a constant."""
    return all(map(_is_idle, function.body))


def alternatives(value: ast.expr) -> Iterator[ast.expr]:
    """Both of `a if test else b`, and any other expression itself."""
    if isinstance(value, ast.IfExp):
        yield from alternatives(value.body)
        yield from alternatives(value.orelse)
    else:
        yield value


def _is_idle(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call() as call):
            return called_name(call) in ("print", "debug", "info", "warn", "warning")
        case ast.Expr(value) | ast.Return(value):
            return isinstance(value, ast.Constant | ast.Name | None)
    return isinstance(statement, ast.Pass | ast.Raise)


@per_module
def _returned(module: Module) -> dict[Function | None, list[ast.expr]]:
    found: dict[Function | None, list[ast.expr]] = {}
    for statement in module.nodes(ast.Return):
        if statement.value:
            found.setdefault(module.enclosing_function(statement), []).append(statement.value)
    return found
