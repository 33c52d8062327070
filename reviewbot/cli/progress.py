"""A status line on stderr, for work that takes long enough to wonder about."""

import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from reviewbot.render.escape import printable

_QUIET_SECONDS = 1.0
_QUIET_SECONDS_IN_LOG = 10.0
_TICK_SECONDS = 0.2
_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """Yields the function that names the current step."""
    step = "starting"
    done = threading.Event()
    terminal = sys.stderr.isatty()

    def update(text: str) -> None:
        nonlocal step
        step = printable(text)

    def show() -> None:
        start, logged, logged_at = time.monotonic(), None, -_QUIET_SECONDS_IN_LOG
        if done.wait(_QUIET_SECONDS if terminal else _QUIET_SECONDS_IN_LOG):
            return
        while not done.wait(_TICK_SECONDS):
            seconds = time.monotonic() - start
            line = f"reviewbot: {step} ({seconds:.0f} s)"
            if terminal:
                width = shutil.get_terminal_size().columns - 1
                print(_CLEAR_LINE + line[:width], end="", file=sys.stderr, flush=True)
            elif step != logged and seconds - logged_at >= _QUIET_SECONDS_IN_LOG:
                logged, logged_at = step, seconds
                print(line, file=sys.stderr, flush=True)
        if terminal:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield update
    finally:
        done.set()
        thread.join()
