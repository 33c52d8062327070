"""What a recipe makes known, and where each part of it came from. All else is `UNSURE`."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from reviewbot.lang.commands.parsers.values import ARGV, UNSURE, Closure
from reviewbot.lang.data.recipes.setting import show
from reviewbot.lang.python.resolver import Value
from reviewbot.lang.shell.text import Site

CONFIG_FILE = object()  # the path of the recipe's config, or that file opened
MAX_ITEMS = 64


class Input(NamedTuple):
    """One value of the recipe."""

    name: str  # a dotted key, or a flag
    shown: str | None  # None where it is null, or is not set
    site: Site
    is_default: bool = False
    is_assumed: bool = False  # words that cannot be seen may replace it
    computed_from: frozenset[str] = frozenset()  # the names of the keys that it interpolates


Inputs = frozenset[Input]
NO_INPUTS: Inputs = frozenset()


@dataclass(frozen=True, slots=True)
class Known:
    value: Any  # a number, a string, a truth value or None
    inputs: Inputs = NO_INPUTS


@dataclass(eq=False, slots=True)
class Items:
    """A list, a tuple or a set."""

    items: list[object] | None  # None once it may have been altered out of sight
    inputs: Inputs = NO_INPUTS
    doubt: int = 0  # when it was made


@dataclass(eq=False, slots=True)
class Bag:
    """A section of a config, a dict, parsed arguments or any other object."""

    items: dict[str, object] = field(default_factory=dict)
    is_whole: bool = False  # what it lacks is surely absent
    doubt: int = 0  # when it was made
    cls: Value | None = None
    origin: Input | None = None  # for a section of the config
    is_live: bool = False  # it holds something of the recipe
    is_parsed: bool = False  # it is the program's parsed arguments

    def key_of(self, name: str) -> str:
        return f"{self.origin.name}.{name}".lstrip(".") if self.origin else name

    def absence(self, name: str, default: object = None) -> Inputs:
        if not self.origin:
            return NO_INPUTS
        shown = None if default is None else show(default)
        return frozenset(
            [self.origin._replace(name=self.key_of(name), shown=shown, is_default=True)]
        )


class Rejection(NamedTuple):
    """An `assert`, a `raise` or an exit that the recipe comes to."""

    path: str
    function: str
    node: ast.stmt
    tests: tuple[tuple[ast.expr, Known], ...]  # that lead to it in its function; its own is last
    calls: tuple[tuple[str, Site], ...]  # from the entry point
    comes_later: bool  # at some step of a loop, which a short run may never reach

    @property
    def inputs(self) -> Inputs:
        return inputs_of(*(value for _, value in self.tests))


def inputs_of(*values: object) -> Inputs:
    return NO_INPUTS.union(*(each.inputs for each in values if isinstance(each, Known | Items)))


def truth(value: object) -> Known | None:
    match value:
        case Known(known, inputs):
            return Known(bool(known), inputs)
        case Items(list(items), inputs):
            return Known(bool(items), inputs)
        case Bag(items, is_whole, cls=None) if items or is_whole:
            return Known(bool(items))
    return Known(True) if is_something(value) and not isinstance(value, Bag | Items) else None


def is_something(value: object) -> bool:
    """Whether it is surely not None, though it is no constant."""
    return isinstance(value, Bag | Items | Closure | Value) or value is CONFIG_FILE or value is ARGV


def is_live(value: object) -> bool:
    if isinstance(value, Items):
        return any(isinstance(each, Bag) and each.is_live for each in value.items or ())
    return value.is_live if isinstance(value, Bag) else value is CONFIG_FILE or value is ARGV


def constants(value: object) -> list[Any] | None:
    """The items of a list, or the keys of a dict, if all are known."""
    if isinstance(value, Bag):
        return list(value.items) if value.is_whole and not value.cls else None
    items = value.items if isinstance(value, Items) else None
    known = [each.value for each in items or () if isinstance(each, Known)]
    return known if items is not None and len(known) == len(items) else None


def listed(items: Sequence[object], doubt: int, inputs: Inputs = NO_INPUTS) -> Items:
    return Items(list(items) if len(items) <= MAX_ITEMS else None, inputs, doubt)


def merged(values: Iterable[object]) -> object:
    """What holds whichever of them it is."""
    first, *others = values
    if all(each is first for each in others):
        return first
    if isinstance(first, Known) and all(
        isinstance(each, Known) and repr(each.value) == repr(first.value) for each in others
    ):
        return Known(first.value, inputs_of(first, *others))
    return UNSURE


def forget(value: object) -> None:
    """Anything in it may have been altered."""
    pending = [value]
    for each in pending:  # which grows
        if isinstance(each, Bag):
            pending += each.items.values()
            each.items, each.is_whole = {}, False
        elif isinstance(each, Items):
            pending += each.items or ()
            each.items = None


def loosen(arguments: Bag) -> None:
    """Some may have been set by names that are not known. What a flag gave is taken to stay."""
    for name, value in arguments.items.items():
        inputs = frozenset(
            each._replace(is_assumed=each.is_default or each.is_assumed)
            for each in inputs_of(value)
        )
        arguments.items[name] = (
            Known(value.value, inputs) if isinstance(value, Known) and inputs else UNSURE
        )


def copied(value: object, doubt: int, depth: int) -> object:
    """Deeper than `depth`, the copy shares its parts."""
    if depth and isinstance(value, Bag):
        items = {name: copied(each, doubt, depth - 1) for name, each in value.items.items()}
        return replace(value, items=items, doubt=doubt)
    if depth and isinstance(value, Items) and value.items is not None:
        return Items(list(value.items), value.inputs, doubt)
    return value
