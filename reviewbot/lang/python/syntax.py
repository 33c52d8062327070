"""Parse Python of any version into this interpreter's `ast`."""

import ast
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from reviewbot.errors import Malformed, PastLimit
from reviewbot.repo.text import LONG_NUMBER


def parse(path: str, source: str) -> ast.Module:
    if LONG_NUMBER.search(source):
        raise PastLimit(path, "it holds a number too long to read")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as invalid escapes in the reviewed code
            try:
                return ast.parse(source)
            except SyntaxError:
                from reviewbot.lang.python.child_parser import parse_in_child

                if tree := parse_in_child(path, source):
                    return tree
                raise
    except SyntaxError as error:
        raise Malformed(path, "Python", error.msg, error.lineno) from None
    except (RecursionError, MemoryError):
        raise PastLimit(path, "its expressions nest too deeply to parse") from None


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
