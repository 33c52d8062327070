"""Parse Python of any version into this interpreter's `ast`."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from reviewbot.errors import Malformed, PastLimit
from reviewbot.lang.python.node_index import nodes_under
from reviewbot.repo.text import LONG_NUMBER

_PIECE = 2**16  # characters
_HUGE = 2**19
_BEFORE_DEFINITION = re.compile(r"\n\n(?=def |class |@)")


def parse(path: str, source: str) -> ast.Module:
    if LONG_NUMBER.search(source):
        raise PastLimit(path, "it holds a number too long to read")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as invalid escapes in the reviewed code
            try:
                return _parse(source)
            except SyntaxError:
                from reviewbot.lang.python.child_parser import parse_in_child

                if tree := parse_in_child(path, source):
                    return tree
                raise
    except SyntaxError as error:
        raise Malformed(path, "Python", error.msg, error.lineno) from None
    except (RecursionError, MemoryError):
        raise PastLimit(path, "its expressions nest too deeply to parse") from None


def pieces(source: str) -> Iterator[str]:
    """A long file, cut before definitions. Python's parser needs 200 times a text's memory.

    Each keeps its line numbers. A cut inside a string or a bracket leaves a piece that does not
    parse, and then only the whole file can tell.
    """
    start = 0
    while start < len(source):
        cut = _BEFORE_DEFINITION.search(source, start + _PIECE)
        end = cut.end() if cut else len(source)
        yield "\n" * source.count("\n", 0, start) + source[start:end]
        start = end


def _parse(source: str) -> ast.Module:
    if len(source) > _PIECE:
        with suppress(SyntaxError):
            trees = map(ast.parse, pieces(source))
            trees = map(_packed, trees) if len(source) > _HUGE else trees
            return ast.Module([each for tree in trees for each in tree.body], [])
    return ast.parse(source)


def _packed(tree: ast.Module) -> ast.Module:
    """In half the memory, for twice the time.

    Each node has its own keys and line numbers. The objects of a plain class share their keys.
    """
    numbers: dict[int, int] = {}
    for node in nodes_under(tree):
        holder = _plain_class(type(node).__name__)()
        for name, value in vars(node).items():
            setattr(holder, name, numbers.setdefault(value, value) if type(value) is int else value)
        node.__dict__ = vars(holder)
    return tree


@cache
def _plain_class(name: str) -> type:
    return type(name, (), {})


@contextmanager
def bounded_depth(path: str) -> Iterator[None]:
    """Wrap the work on one file: if its code nests too deeply, only that file goes unread."""
    try:
        yield
    except RecursionError:
        raise PastLimit(path, "its code nests too deeply to follow") from None


def type_parameters(node: ast.AST) -> list[ast.AST]:
    """The `[T, *Ts]` of a function, class or type alias. Each has a `name`, and maybe a `bound`."""
    return list(getattr(node, "type_params", ()))
