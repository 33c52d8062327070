"""What an expression is known to be. None stands for a value that is not known."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from reviewbot.lang.python.module import Function
from reviewbot.lang.python.resolver import Source

UNKNOWN = "\0"  # a piece of a string that only a real run would know
CWD = "/\1"  # what `os.getcwd()` returns
_MAX_TEXT = 2_000
_MAX_ITEMS = 32


class Start(NamedTuple):
    """The expression that begins a path, with its own value: the place to anchor it."""

    node: ast.expr
    text: str
    is_path: bool


@dataclass(frozen=True)
class Text:
    """A `str`, or a `pathlib.Path`."""

    text: str
    is_path: bool = False
    is_ours: bool = False  # the test's own file spells its beginning
    start: Start | None = None

    @property
    def relative(self) -> str | None:
        """The path from the current directory, if it depends on that directory."""
        if f"{self.text}/".startswith(f"{CWD}/"):
            return self.text[len(CWD) + 1 :]
        return None if self.text.startswith(("/", "~", UNKNOWN)) else self.text

    def becomes(self, text: str, is_path: bool = False) -> "Text":
        return replace(self, text=text if len(text) <= _MAX_TEXT else UNKNOWN, is_path=is_path)

    def starting_at(self, node: ast.expr) -> "Text":
        return replace(self, is_ours=True, start=Start(node, self.text, self.is_path))


@dataclass(frozen=True)
class Constant:
    value: object


@dataclass(eq=False)
class Object:
    """A class, or an instance of it."""

    source: Source
    node: ast.ClassDef
    is_instance: bool = False
    attributes: "dict[str, Value]" = field(default_factory=dict)


@dataclass(frozen=True)
class Callee:
    source: Source
    node: Function
    receiver: Object | None = None  # `self` or `cls`


Value = Text | Constant | Object | Callee | tuple["Value", ...] | None


def truth(value: Value) -> bool | None:
    if isinstance(value, Text):
        return True if value.is_path or value.text.strip(UNKNOWN) else None if value.text else False
    return bool(value.value) if isinstance(value, Constant) else None


def spelled(value: Value) -> str:
    """As `str()` gives it."""
    if isinstance(value, Constant):
        return str(value.value)
    return value.text if isinstance(value, Text) else UNKNOWN


def concatenate(pieces: Sequence[Value]) -> Text:
    first = pieces[0] if pieces and isinstance(pieces[0], Text) else Text("")
    return first.becomes("".join(map(spelled, pieces)))


def join(pieces: Sequence[Value], is_path: bool) -> Text:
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


def fill(
    template: Text, fields: str, values: Sequence[Value], named: Mapping[str, Value]
) -> Text | None:
    """Format a string. The group in the pattern of its fields is empty for a plain one."""
    unused = iter(values)
    if re.match(fields, template.text):  # the path does not begin with the template
        return None

    def filled(match: re.Match[str]) -> str:
        if match[1] in named:
            return spelled(named[match[1]])
        value = next(unused, None)
        return UNKNOWN if match[1] else spelled(value)

    return template.becomes(re.sub(fields, filled, template.text))


def combine(left: Value, operator: ast.operator, right: Value) -> Value:
    match left, operator:
        case Text(), ast.Div():
            return join([left, right], is_path=True)
        case Text(), ast.Add():
            return concatenate([left, right])
        case Text() as template, ast.Mod():
            values = right if isinstance(right, tuple) else [right]
            return fill(template, r"%(?:[sd]|([^a-zA-Z]*[a-zA-Z]))", values, {})
    return None


def compare(left: Value, comparison: ast.cmpop, right: Value) -> Value:
    def plain(value: Value) -> Constant | None:
        if isinstance(value, Text) and UNKNOWN not in value.text and not value.is_path:
            return Constant(value.text)
        return value if isinstance(value, Constant) else None

    is_negated = isinstance(comparison, ast.NotEq | ast.IsNot | ast.NotIn)
    if isinstance(comparison, ast.In | ast.NotIn):
        choices = [plain(each) for each in right] if isinstance(right, tuple) else []
    elif not isinstance(comparison, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
        return None
    elif isinstance(left, Text) and right == Constant(None):
        return Constant(is_negated)
    else:
        choices = [plain(right)]
    if not choices or None in (plain(left), *choices):
        return None
    return Constant((plain(left) in choices) != is_negated)


def rounds(iterable: Value) -> list[Value]:
    """What a loop's variable holds each time round. An empty list may have grown unseen."""
    items = iterable[:_MAX_ITEMS] if isinstance(iterable, tuple) else ()
    return [_without_start(item) for item in items] or [None]


def _without_start(value: Value) -> Value:
    """So that the path is anchored once where it is used, and not in each row of a table."""
    if isinstance(value, tuple):
        return tuple(map(_without_start, value))
    return replace(value, start=None) if isinstance(value, Text) else value
