"""Run libcst's parser and Python's compiler in a process of their own.

On deeply nested source libcst overflows the native stack, which no `except` can catch. The
compiler copies a `finally` block for each way out of its `try`, so a few lines can fill the memory.
"""

import ast
import atexit
import faulthandler
import os
import pickle
import resource
import subprocess
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple, TypeVar, cast

from reviewbot.errors import PastLimit
from reviewbot.lang.python.syntax import pieces

_SECONDS_PER_FILE = 60
_MAX_BYTES = 2 * 2**30
REMEMBERED = 64  # answers of the compiler
T = TypeVar("T")


class TypeParameter(ast.AST):
    """Stands in for `ast.TypeVar` and its kin, which Python 3.11 lacks."""

    _fields = ("name", "bound", "default_value")
    name: str
    bound: ast.expr | None
    default_value: ast.expr | None


class Refusal(NamedTuple):
    message: str
    line: int | None
    is_parsed: bool  # otherwise the syntax may only be newer than this interpreter


def parse_in_child(path: str, source: str) -> ast.Module | None:
    """None if libcst refuses the source too."""
    return _ask(path, _parse, source)


@lru_cache(maxsize=REMEMBERED)
def compile_in_child(path: str, source: str, *, lowered: bool = False) -> Refusal | None:
    """Why this interpreter does not compile the source, if so. The code is never run.

    With `lowered`, it compiles the tree that libcst helps to make, where there is one.
    """
    return _ask(path, _compile_lowered if lowered else _compile, source)


def serve() -> None:
    warnings.simplefilter("ignore")
    with suppress(ValueError):  # the limit is lower already
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_BYTES, _MAX_BYTES))
    while True:
        work, source = pickle.load(sys.stdin.buffer)
        # libcst takes several frames for each term of a long sum. The compiler has Python's own.
        sys.setrecursionlimit(1_000 if work is _compile else 10_000)
        faulthandler.dump_traceback_later(_SECONDS_PER_FILE, exit=True)
        sys.stdout.buffer.write(pickle.dumps(work(source)))
        sys.stdout.buffer.flush()
        faulthandler.cancel_dump_traceback_later()


@lru_cache(maxsize=16)  # what was parsed is soon compiled
def _parse(source: str) -> ast.Module | None:
    from reviewbot.lang.python.newer_syntax import parse_newer

    return parse_newer(source)


def _compile_lowered(source: str) -> Refusal | None:
    return _refusal(_parse(source) or source)


def _compile(source: str) -> Refusal | None:
    return _refusal(source) if any(map(_refusal, pieces(source))) else None


def _refusal(source: str | ast.Module) -> Refusal | None:
    try:
        # Optimized, the compiler would pass over what is in an `assert`.
        compile(source, "<reviewed>", "exec", dont_inherit=True, optimize=0)
    except SyntaxError as error:
        try:
            ast.parse(source)
        except SyntaxError:
            return Refusal(error.msg, error.lineno, is_parsed=False)
        return Refusal(error.msg, error.lineno, is_parsed=True)
    return None


def _ask(path: str, work: Callable[[str], T], source: str) -> T:
    if answer := _answer(work, source):
        return cast(T, answer[0])
    raise PastLimit(path, "it nests too deeply to parse, or takes too much time or memory")


@lru_cache(maxsize=4)  # each rule asks anew about a file that does not parse
def _answer(work: Callable[[str], object], source: str) -> tuple[object] | None:
    """None if the work ended the child."""
    child = _child()
    assert child.stdin and child.stdout
    try:
        pickle.dump((work, source), child.stdin)
        child.stdin.flush()
        return (pickle.load(child.stdout),)
    except (EOFError, OSError, pickle.UnpicklingError):
        _stop(child)
        _child.cache_clear()
        return None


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


os.register_at_fork(after_in_child=_child.cache_clear)


def _stop(child: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), child:
        child.kill()
