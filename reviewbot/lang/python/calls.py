"""Which argument of a call goes to which parameter, as Python would bind them."""

import ast
from typing import NamedTuple

from reviewbot.lang.python.bindings import bindings_in
from reviewbot.lang.python.module import Function, Module, parameter_defaults
from reviewbot.lang.python.node_index import nodes_under

_READING = ("get", "items", "keys", "values", "copy")
_GROWING = ("update", "setdefault")


class Parameters(NamedTuple):
    """Those that a caller fills, so without `self`."""

    positional: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    takes_more: bool = False  # `*args`
    takes_any: bool = False  # `**kwargs`

    @classmethod
    def of(cls, function: Function | ast.Lambda, *, is_bound: bool) -> "Parameters":
        spec = function.args
        ordered = [*spec.posonlyargs, *spec.args][is_bound:]
        optional = {each for each, default in parameter_defaults(spec) if default}
        every = [*ordered, *spec.kwonlyargs]
        return cls(
            positional=tuple(each.arg for each in ordered),
            keywords=tuple(each.arg for each in every if each not in spec.posonlyargs),
            required=tuple(each.arg for each in every if each not in optional),
            takes_more=spec.vararg is not None,
            takes_any=spec.kwarg is not None,
        )


class Bound(NamedTuple):
    values: dict[str, ast.expr]  # by parameter
    surplus: list[ast.expr]  # passed by position, beyond the named parameters
    unknown: list[ast.keyword]  # that no parameter is named for
    twice: list[ast.keyword]  # given by position too
    missing: list[str]  # required, and surely not given


def bind(parameters: Parameters, call: ast.Call) -> Bound:
    """After a `*`, no argument's position is known."""
    starred = (at for at, each in enumerate(call.args) if isinstance(each, ast.Starred))
    placed = call.args[: next(starred, None)]
    values = dict(zip(parameters.positional, placed, strict=False))
    bound = Bound(values, placed[len(parameters.positional) :], [], [], [])
    for keyword in (each for each in call.keywords if each.arg):
        if keyword.arg not in parameters.keywords:
            bound.unknown.append(keyword)
        elif keyword.arg in values:
            bound.twice.append(keyword)
        else:
            values[keyword.arg] = keyword.value
    possible = {*parameters.positional} if len(placed) < len(call.args) else set()
    if any(each.arg is None for each in call.keywords):
        possible |= {*parameters.keywords}
    bound.missing.extend(each for each in parameters.required if each not in {*values, *possible})
    return bound


def keeps_keys(module: Module, function: Function, name: str, *, may_gain: bool = False) -> bool:
    """Whether the dictionary in one of a function's variables never loses a key, or gains one."""
    if len(bindings_in(module, function).get(name, ())) != 1:
        return False
    for node in nodes_under(function):
        if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load):
            match module.parent(node):
                case ast.keyword(None) | ast.Compare() | ast.FormattedValue():
                    continue
                case ast.Subscript(ctx=ast.Load()):
                    continue
                case ast.Subscript(ctx=ast.Store()) if may_gain:
                    continue
                case ast.Attribute(attr=use) if use in _READING or (may_gain and use in _GROWING):
                    continue
            return False
    return True
