"""What an expression is known to be. None stands for a value that is not known."""

import ast
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from reviewbot.lang.python.bindings import Reference
from reviewbot.lang.python.module import Function, Module

UNKNOWN = "\0"  # a piece of a string that only a real run would know
CWD = "/\1"  # what `os.getcwd()` returns
_MAX_TEXT = 2_000


@dataclass(frozen=True)
class Text:
    """A `str`, or a `pathlib.Path`."""

    text: str
    is_path: bool = False
    is_ours: bool = False  # the test's own file spells its beginning
    # The expression that begins it, with that expression's own value: the place to anchor it.
    origin: "Origin | None" = None

    @property
    def relative(self) -> str | None:
        """The path from the current directory, if it depends on that directory."""
        if self.text == CWD or self.text.startswith(f"{CWD}/"):
            return self.text[len(CWD) + 1 :]
        return None if self.text.startswith(("/", "~", UNKNOWN)) else self.text

    def becomes(self, text: str, is_path: bool | None = None) -> "Text":
        kind = self.is_path if is_path is None else is_path
        return replace(self, text=text if len(text) <= _MAX_TEXT else UNKNOWN, is_path=kind)

    def starting_at(self, node: ast.expr) -> "Text":
        return replace(self, origin=Origin(node, self.text, self.is_path))


class Origin(NamedTuple):
    node: ast.expr
    text: str
    is_path: bool


@dataclass(frozen=True)
class Constant:
    value: object


@dataclass(frozen=True)
class Items:
    values: "tuple[Value, ...]"


@dataclass(frozen=True)
class Imported:
    """A dotted name from another module, or a built-in."""

    reference: Reference
    importer: str

    @property
    def name(self) -> str:
        return str(self.reference)


@dataclass(eq=False)
class Namespace:
    """A module's globals, a function's locals, a class or an instance."""

    path: str
    module: Module
    outer: "tuple[Namespace, ...]" = ()  # where a name is looked up next
    names: "dict[str, Value]" = field(default_factory=dict)
    kind: Literal["scope", "class", "instance"] = "scope"

    def holder(self, name: str) -> "Namespace | None":
        if name in self.names:
            return self
        return next(filter(None, (each.holder(name) for each in self.outer)), None)

    def get(self, name: str) -> "Value":
        holder = self.holder(name)
        return holder.names[name] if holder else None


@dataclass(frozen=True)
class Callee:
    node: Function
    scope: Namespace
    receiver: Namespace | None = None  # `self` or `cls`


Value = Text | Constant | Items | Imported | Namespace | Callee | None


class Hop(NamedTuple):
    """A call on the way from a test to the file."""

    path: str
    call: ast.Call
    name: str  # what it calls, with imports resolved
    callee: Function | None = None  # where that is first-party


@dataclass(frozen=True)
class Read:
    value: Text
    hops: tuple[Hop, ...]  # the last one touches the file system
    effect: Literal["opens", "lists", "globs", "asserts"]


def truth(value: Value) -> bool | None:
    match value:
        case Text(text):
            return True if value.is_path or text.strip(UNKNOWN) else None if text else False
        case Constant(constant):
            return bool(constant)
    return None


def spelled(value: Value) -> str:
    """As `str()` gives it."""
    if isinstance(value, Constant):
        return str(value.value)
    return value.text if isinstance(value, Text) else UNKNOWN


def concatenate(pieces: list[Value]) -> Text:
    first = pieces[0] if pieces and isinstance(pieces[0], Text) else Text("")
    return first.becomes("".join(map(spelled, pieces)), is_path=False)


def join(pieces: list[Value], is_path: bool) -> Text:
    """`os.path.join`, where an absolute piece discards those before it."""
    joined = Text("")
    for index, piece in enumerate(pieces):
        part = piece if isinstance(piece, Text) else Text(UNKNOWN)
        if not index or part.text.startswith("/"):
            joined = part
        elif joined.text.rstrip("/") in ("", ".") and part.text.startswith(UNKNOWN):
            joined = Text(UNKNOWN)
        else:
            separator = "/" if joined.text and not joined.text.endswith("/") else ""
            joined = joined.becomes(joined.text + separator + part.text)
    return joined.becomes(joined.text, is_path)


def detached(value: Value) -> Value:
    """The value without its origin, so that it is anchored where it is used."""
    if isinstance(value, Items):
        return Items(tuple(map(detached, value.values)))
    return replace(value, origin=None) if isinstance(value, Text) else value
