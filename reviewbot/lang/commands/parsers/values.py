"""The values on the way to a parser. A constant stands for itself, and any list is a tuple."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from reviewbot.lang.commands.parsers.model import Flag, Parser
from reviewbot.lang.python.bindings import Reference
from reviewbot.lang.python.module import Function, Module, parameter_defaults, parameters
from reviewbot.lang.python.resolver import Value

UNSURE = object()
ARGV = object()  # the command line
_MAX_OPTIONS = 8
_MAX_LENGTH = 2_000
_STRING_METHODS = ("replace", "lower", "upper", "strip", "lstrip", "startswith", "endswith")


@dataclass(eq=False)
class Scope:
    path: str
    module: Module
    outer: "Scope | None" = None
    names: dict[str, object] = field(default_factory=dict)
    shared: set[str] = field(default_factory=set)  # by `global` or `nonlocal`
    doubt: int = 0  # how many undecided conditions lead to the current statement
    result: list[object] = field(default_factory=list)

    def chain(self) -> "Iterator[Scope]":
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer


@dataclass(frozen=True)
class Either:
    options: tuple[object, ...]


@dataclass(frozen=True)
class Closure:
    node: Function | ast.Lambda
    scope: Scope
    bound: tuple[object, ...] = ()  # `self` or `cls`


@dataclass(eq=False)
class Instance:
    cls: Value
    attributes: dict[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Imported:
    """It is looked up only when it matters, since that parses a file."""

    importer: str
    reference: Reference
    attributes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ".".join([str(self.reference), *self.attributes])


@dataclass(frozen=True)
class Group:
    """What takes flags for a parser: itself, a group of it, or a subcommand."""

    parser: Parser
    doubt: int  # where the parser was made; -1 where its flags apply only at times


@dataclass(frozen=True)
class Field:
    """Of a dataclass, with the flag that would be made from it."""

    name: str
    init: bool
    flag: Flag
    annotation: ast.expr


@dataclass(frozen=True)
class Namespace:
    parser: Parser


@dataclass
class Arguments:
    positional: list[object]  # up to the first `*` of unknown length, which is UNSURE
    keywords: dict[str | None, object]  # None for `**`
    is_spread: bool = False  # there is such a `*`

    @property
    def values(self) -> tuple[object, ...]:
        return (*self.positional, *self.keywords.values())

    def bound(
        self, spec: ast.arguments, first: tuple[object, ...]
    ) -> tuple[dict[str, object], tuple[object, ...]]:
        """The value of each parameter, and the arguments that go to none by name."""
        names: dict[str, object] = dict.fromkeys((each.arg for each in parameters(spec)), UNSURE)
        if not (self.is_spread or None in self.keywords):
            defaults = parameter_defaults(spec)
            names |= {p.arg: node.value for p, node in defaults if isinstance(node, ast.Constant)}
        ordered = [each.arg for each in (*spec.posonlyargs, *spec.args)]
        ordered = ordered[: len(first)] if self.is_spread else ordered
        values = (*first, *self.positional)
        named = {name: value for name, value in self.keywords.items() if name and name in names}
        rest = (value for name, value in self.keywords.items() if name not in named)
        return names | dict(zip(ordered, values, strict=False)) | named, (
            *values[len(ordered) :],
            *rest,
        )


def options(value: object) -> tuple[object, ...]:
    return value.options if isinstance(value, Either) else (value,)


def either(values: Sequence[object]) -> object:
    every = tuple(dict.fromkeys(option for value in values for option in options(value)))
    if len(every) > _MAX_OPTIONS:  # only parsers must stay in sight
        every = (*(each for each in every if isinstance(each, Group)), UNSURE)
    return Either(every) if len(every) > 1 else every[0] if every else None


def parts(value: object, depth: int = 3) -> list[object]:
    """The value, and what it holds."""
    held: Iterable[object] = ()
    if isinstance(value, tuple):
        held = value
    elif isinstance(value, Either):
        held = value.options
    elif isinstance(value, Instance):
        held = value.attributes.values()
    found = [value]
    for each in held if depth else ():
        if not isinstance(each, str):
            found += parts(each, depth - 1)
    return found


def is_constant(value: object) -> bool:
    every = value if isinstance(value, tuple) else (value,)
    return all(isinstance(each, str | int | float | None) for each in every)


def truth(value: object) -> bool | None:
    if is_constant(value) or isinstance(value, tuple):
        return bool(value)
    return True if isinstance(value, Closure | Group) or value is ARGV else None


def compared(left: Any, sign: ast.cmpop, right: Any) -> object:
    is_negated = isinstance(sign, ast.IsNot | ast.NotEq | ast.NotIn)
    if isinstance(sign, ast.In | ast.NotIn):
        is_known = isinstance(right, tuple) and is_constant(right) and is_constant(left)
        return (left in right) != is_negated if is_known else UNSURE
    is_known = all(map(is_constant, (left, right))) or (right is None and truth(left) is not None)
    if is_known and isinstance(sign, ast.Is | ast.IsNot | ast.Eq | ast.NotEq):
        return (left == right) != is_negated
    return UNSURE


def added(values: Sequence[Any]) -> object:
    """Strings, or lists."""
    if all(isinstance(each, str) for each in values) and sum(map(len, values)) < _MAX_LENGTH:
        return "".join(values)
    if all(isinstance(each, tuple) for each in values) and sum(map(len, values)) < _MAX_LENGTH:
        return tuple(item for each in values for item in each)
    return UNSURE


def string_method(text: str, name: str, given: Sequence[object]) -> object:
    if name in _STRING_METHODS and all(isinstance(each, str) and len(each) < 9 for each in given):
        with suppress(TypeError):
            return getattr(text, name)(*given) if len(text) < _MAX_LENGTH else UNSURE
    return UNSURE
