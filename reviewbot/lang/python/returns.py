"""What a function gives back."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from reviewbot.lang.python.module import (
    Definition,
    Function,
    Module,
    called_name,
    is_none,
    per_module,
)
from reviewbot.lang.python.resolver import Resolver, Source, Value


def live(resolver: Resolver, value: Value) -> tuple[Source, Definition]:
    """A definition in its file's present parse. The `Value`'s own may have been dropped since."""
    module = resolver.tree.module(value.path)
    return Source(value.path, module), _by_line(module)[value.line]


def without_node(value: Value) -> Value:
    """To keep through a large change, whose trees do not all fit in memory."""
    return replace(value, node=None)


def with_node(resolver: Resolver, value: Value) -> Value:
    return replace(value, node=live(resolver, value)[1])


def live_function(resolver: Resolver, value: Value) -> tuple[Source, Function]:
    source, function = live(resolver, value)
    assert isinstance(function, Function)
    return source, function


def returned(module: Module, function: Function) -> list[ast.expr]:
    """The value of each of its own `return` statements that has one."""
    return _returned(module).get(function, [])


def given_by(module: Module, function: Function) -> list[ast.expr]:
    """What it may return, or yield if it is a generator, other than None."""
    yields = _yields(module).get(function, [])
    values = [each.value if isinstance(each, ast.Yield) else each for each in yields]
    every = filter(None, values or returned(module, function))
    return [each for one in every for each in alternatives(one) if not is_none(each)]


def is_generator(module: Module, function: Function) -> bool:
    return function in _yields(module)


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
def _by_line(module: Module) -> dict[int, Definition]:
    return {each.lineno: each for each in module.definitions()}


@per_module
def _returned(module: Module) -> dict[Function | None, list[ast.expr]]:
    found: dict[Function | None, list[ast.expr]] = {}
    for statement in module.nodes(ast.Return):
        if statement.value:
            found.setdefault(module.enclosing_function(statement), []).append(statement.value)
    return found


@per_module
def _yields(module: Module) -> dict[Function | None, list[ast.expr]]:
    found: dict[Function | None, list[ast.expr]] = {}
    if "yield" in module.source:  # spares indexing every expression
        yields: list[ast.expr] = module.nodes(ast.Yield, ast.YieldFrom)
        for each in yields:
            found.setdefault(module.enclosing_function(each), []).append(each)
    return found
