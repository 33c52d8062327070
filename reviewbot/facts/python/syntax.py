"""Parse Python of any version into this interpreter's `ast`."""

import ast
import warnings

from reviewbot.errors import Unreadable


def parse(path: str, source: str) -> ast.Module:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as invalid escapes in the reviewed code
            try:
                return ast.parse(source)
            except SyntaxError as error:
                # libcst's parser overflows the stack on nesting that CPython refuses.
                if "too many" in error.msg or _nests_deeply(source):
                    raise
                from reviewbot.facts.python.newer_syntax import parse_newer

                if tree := parse_newer(source):
                    return tree
                raise
    except SyntaxError as error:
        reason = f"it has a syntax error at line {error.lineno}: {error.msg}"
        raise Unreadable(path, reason) from None
    except (RecursionError, MemoryError):
        raise Unreadable(path, "its expressions nest too deeply to parse") from None


def type_parameters(node: ast.AST) -> list[ast.AST]:
    """The `[T, *Ts]` of a function, class or type alias. Each has a `name`, and maybe a `bound`."""
    return list(getattr(node, "type_params", ()))


def _nests_deeply(source: str) -> bool:
    depth = 0
    for character in source:
        depth = max(0, depth + (character in "([{") - (character in ")]}"))
        if depth > 200:
            return True
    return False
