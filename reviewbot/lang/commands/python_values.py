"""What is known of a Python value that may end up on a command line."""

import ast
import re
from typing import NamedTuple

from reviewbot.lang.python.module import Module, per_module
from reviewbot.lang.shell import text as shell
from reviewbot.lang.shell.text import UNKNOWN, Site, Text, aligned, from_line, join, placed, unknown

_MAX_SIZE = 20_000  # a program can double a string on every line


class Constant(NamedTuple):
    value: int | float | None
    site: Site


Value = Constant | Text | list[Text]  # what is unknown is a string of just UNKNOWN


def text_of(value: Value) -> Text:
    """A list has spaces between its words."""
    if isinstance(value, Constant):
        return placed(str(value.value), value.site)
    return join(value, " ") if isinstance(value, list) else value


def words_of(value: Value) -> list[Text]:
    return value if isinstance(value, list) else [text_of(value)]


def bounded(value: Text | list[Text], site: Site) -> Text | list[Text]:
    size = sum(len(word) + 1 for word in words_of(value))
    return value if size <= _MAX_SIZE else unknown(site)


def plain(value: Value) -> tuple[object] | None:
    """The Python value, in a tuple, if it is wholly known."""
    if isinstance(value, Constant):
        return (value.value,)
    return None if isinstance(value, list) or UNKNOWN in value else (str(value),)


def either(first: Value, second: Value) -> Value:
    """What both start with, and then the rest of each, as unsure."""
    if first is second or first == second or (plain(first) and plain(first) == plain(second)):
        return first
    words = [join([word]) for word in shell.either(words_of(first), words_of(second))]
    return words if isinstance(first, list) or isinstance(second, list) else words[0]


def literal(module: Module, path: str, text: str, node: ast.expr, at: int = 0) -> tuple[Text, int]:
    """A string, or the part of an f-string from `at` on, and where that ends in the source."""
    if node.lineno == node.end_lineno:
        return placed(text, Site(path, node.lineno)), 0
    return aligned(text, _source(module, path, node), at)


@per_module
def _source(module: Module, path: str, node: ast.expr) -> Text:
    """Adjacent literals come as one node, with any comments between them."""
    source = module.segment(node)
    if not source.endswith(('"""', "'''")):
        source = re.sub(r"""(?m)(?<![^\n"'])[ \t]*#.*""", "", source)
    return from_line(source, path, node.lineno)


@per_module
def bound_in(_: Module, node: ast.AST) -> set[str]:
    """The names that are bound, or whose items are set, anywhere in the node."""
    names = set()
    for part in ast.walk(node):
        match part:
            case (
                ast.Name(name, ast.Store() | ast.Del())
                | ast.Subscript(ast.Name(name), _, ast.Store() | ast.Del())
                | ast.arg(name)
                | ast.MatchAs(_, str(name))
            ):
                names.add(name)
            case ast.alias(name, alias):
                names.add(alias or name)
    return names
