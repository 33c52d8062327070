"""Parse Python of any version into this interpreter's `ast`."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from reviewbot.errors import Malformed, PastLimit
from reviewbot.repo.text import LONG_NUMBER

_PIECE = 2**16  # characters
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
            return ast.Module([each for p in pieces(source) for each in ast.parse(p).body], [])
    return ast.parse(source)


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
