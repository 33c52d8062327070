"""Standard streams whose state cannot change what the exit status says of a review."""

import io
import os
import sys
from typing import Any, TextIO


class _Lenient(io.FileIO):
    """Drops what it cannot write, where the cause is a `harmless` one."""

    def __init__(self, descriptor: int, harmless: type[OSError]) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._harmless = harmless

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except self._harmless:
            return len(data)
        except OSError:
            self._harmless = OSError  # or the flush at exit would fail too, and make the status 120
            raise


def prepare_streams() -> None:
    sys.stdin = sys.stdin or io.TextIOWrapper(io.FileIO(os.devnull), encoding="utf-8")
    # A reader that has left, as `head` does, wants no more; click would exit 1, as for a finding.
    # A report that a full disk cuts short is still an error, but lost progress is not.
    sys.stdout = _prepared(sys.stdout, harmless=BrokenPipeError)
    sys.stderr = _prepared(sys.stderr, harmless=OSError)


def _prepared(stream: TextIO | None, harmless: type[OSError]) -> TextIO:
    is_inherited = stream in (sys.__stdout__, sys.__stderr__)
    if stream is None:  # closed before we started
        stream = io.TextIOWrapper(io.FileIO(os.devnull, "w"), encoding="utf-8")
    elif is_inherited and not stream.isatty():
        buffer = io.BufferedWriter(_Lenient(stream.fileno(), harmless))
        stream = io.TextIOWrapper(buffer, encoding=stream.encoding, line_buffering=True)
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(errors="backslashreplace")
    return stream
