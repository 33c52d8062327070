"""How many values each `return` of a function gives, and which of them a call can reach."""

import ast
from collections.abc import Mapping
from typing import NamedTuple

from reviewbot.checks.broken_call.sites import Site
from reviewbot.lang.python.bindings import assigned_value, bindings_in
from reviewbot.lang.python.branches import Test, tests_over
from reviewbot.lang.python.calls import bind
from reviewbot.lang.python.classes import linearize
from reviewbot.lang.python.decorators import Keeps, kept
from reviewbot.lang.python.module import Function, parameter_defaults
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.lang.python.returns import (
    given_by,
    is_generator,
    live_function,
)
from reviewbot.lang.python.signatures import Signature, signature
from reviewbot.repo.snapshot import Snapshot

_MAX_DEPTH = 3
_LITERALS = ast.Constant | ast.Tuple | ast.List | ast.Dict | ast.Set | ast.ListComp | ast.DictComp


class Result(NamedTuple):
    length: int | None  # None is not known
    line: int  # where the tuple is written, if that is in the same file
    tests: list[Test]  # those that lead to it


def results(
    resolver: Resolver, target: Value, *, of_items: bool = False, depth: int = 0
) -> list[Result]:
    """With `of_items`, it is what a generator yields."""
    if not isinstance(target.node, Function) or kept(resolver, target) is not Keeps.ALL:
        return []
    source, function = live_function(resolver, target)
    if is_generator(source.module, function) != of_items:
        return []
    values = given_by(source.module, function)
    return [_result(resolver, source, each, depth) for each in values]


def reached(resolver: Resolver, site: Site, found: Signature, every: list[Result]) -> list[Result]:
    """Without those that the call's own arguments rule out."""
    (_, module), function = live_function(resolver, found.target)
    given = bind(found.parameters, site.call).values
    is_whole = not any(isinstance(each, ast.Starred) for each in site.call.args) and all(
        each.arg for each in site.call.keywords
    )
    defaults = {name.arg: value for name, value in parameter_defaults(function.args) if value}
    values = {
        name: value
        for name, value in ((defaults if is_whole else {}) | given).items()
        if len(bindings_in(module, function).get(name, ())) == 1
    }
    return [
        each
        for each in every
        if all(_truth(test, values) in (None, holds) for test, holds in each.tests)
    ]


def gives_no_awaitable(resolver: Resolver, target: Value) -> bool:
    if not isinstance(target.node, ast.FunctionDef) or kept(resolver, target) is not Keeps.ALL:
        return False
    (_, module), function = live_function(resolver, target)
    given = [] if is_generator(module, function) else given_by(module, function)
    values = (assigned_value(module, each) for each in given)
    return not is_stub(function) and all(isinstance(each, _LITERALS) for each in values)


def is_stub(function: Function) -> bool:
    """Whether it only stands for what subclasses do."""
    match function.body[-1]:
        case ast.Raise():
            return len(function.body) <= 2
        case ast.Expr(ast.Constant(value)):
            return value is ... or len(function.body) == 1
    return False


def _result(resolver: Resolver, source: Source, value: ast.expr, depth: int) -> Result:
    length, line = None, value.lineno
    match assigned_value(source.module, value):
        case ast.List() if depth or isinstance(value, ast.Name):
            pass  # it may have grown
        case ast.Tuple(items) | ast.List(items):
            length = None if any(isinstance(each, ast.Starred) for each in items) else len(items)
        case ast.Call(callee) | ast.Await(ast.Call(callee)) if depth < _MAX_DEPTH:
            found = signature(resolver, *source, callee)
            if found and found.built:
                is_tuple = linearize(resolver, found.built)[1:] == ["typing.NamedTuple"]
                length = len(found.parameters.positional) if is_tuple else None
            elif found and not _may_be_overridden(found, callee):
                derive = resolver.tree.snapshot.derive
                length, inner = derive(_only_length, resolver, found.target, depth + 1)
                line = inner if length and found.target.path == source.path else line
    return Result(length, line, [*tests_over(source.module, value)])


def _may_be_overridden(found: Signature, callee: ast.expr) -> bool:
    if found.instance:
        return not found.instance.is_exact
    return bool(found.receiver) and not isinstance(getattr(callee, "value", None), ast.Call)


def _only_length(
    _: Snapshot, resolver: Resolver, target: Value, depth: int
) -> tuple[int | None, int]:
    """The length on which all its results agree, and the line of one."""
    every = results(resolver, target, depth=depth)
    is_agreed = len({each.length for each in every}) == 1
    return (every[-1].length, every[-1].line) if is_agreed else (None, target.line)


def _truth(test: ast.expr, values: Mapping[str, ast.expr]) -> bool | None:
    match test:
        case ast.Name(name) if isinstance(value := values.get(name), ast.Constant):
            return bool(value.value)
        case ast.UnaryOp(ast.Not(), operand):
            return None if (truth := _truth(operand, values)) is None else not truth
        case ast.BoolOp(operator, operands):
            truths, deciding = {_truth(each, values) for each in operands}, type(operator) is ast.Or
            return deciding if deciding in truths else None if None in truths else not deciding
        case ast.Compare(ast.Name(name), [relation], [ast.Constant(other)]) if name in values:
            value = values[name]
            if isinstance(value, ast.Constant) and type(relation) in (ast.Is, ast.Eq):
                return value.value == other
            if isinstance(value, ast.Constant) and type(relation) in (ast.IsNot, ast.NotEq):
                return value.value != other
    return None
