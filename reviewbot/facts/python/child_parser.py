"""Run libcst's parser in a process of its own.

It sees only what CPython has refused, and on deeply nested source it overflows the native stack,
which no `except` can catch.
"""

import ast
import atexit
import faulthandler
import pickle
import subprocess
import sys
from contextlib import suppress
from functools import cache

_SECONDS_PER_FILE = 60


class TypeParameter(ast.AST):
    """Stands in for `ast.TypeVar` and its kin, which Python 3.11 lacks."""

    _fields = ("name", "bound", "default_value")
    name: str
    bound: ast.expr | None
    default_value: ast.expr | None


def parse_in_child(source: str) -> ast.Module | None:
    """None if the source is not valid in any version, or ends the parser."""
    child = _child()
    assert child.stdin and child.stdout
    try:
        pickle.dump(source, child.stdin)
        child.stdin.flush()
        tree: ast.Module | None = pickle.load(child.stdout)
    except (EOFError, OSError, pickle.UnpicklingError):
        _stop(child)
        _child.cache_clear()
        return None
    return tree


def serve() -> None:
    from reviewbot.facts.python.newer_syntax import parse_newer

    while True:
        source = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(_SECONDS_PER_FILE, exit=True)
        sys.stdout.buffer.write(pickle.dumps(parse_newer(source)))
        sys.stdout.buffer.flush()
        faulthandler.cancel_dump_traceback_later()


@cache
def _child() -> subprocess.Popen[bytes]:
    # -I keeps the current folder, which may be the reviewed repository, off the import path.
    program = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
    child = subprocess.Popen(
        [sys.executable, "-I", "-c", program, *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    atexit.register(_stop, child)
    return child


def _stop(child: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), child:
        child.kill()
