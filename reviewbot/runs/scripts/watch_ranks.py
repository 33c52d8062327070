"""End a run whose ranks all wait for each other, or whose time is up, and say where each one is.

`sitecustomize` starts it in every process that has a rank. It must run on Python 3.8.
"""

from __future__ import annotations

import atexit
import json
import linecache
import os
import re
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from traceback import walk_stack
from types import FrameType

SECONDS = "REVIEWBOT_HANG_SECONDS"  # the first is for ranks that all wait, and the second for any
SUFFIX = ".waits"  # of a file in the output, for each rank that waits or has ended
HUNG = "ranks.hung"  # beside them, once it is decided
_WAITS = re.compile(r"\.(?:wait|synchronize|item|tolist)\(")
_LOOK_EVERY = 0.2
_OWNER = "REVIEWBOT_WATCHED_RANK"


def start() -> None:
    # A rank's own children, such as the workers of a data loader, inherit its number.
    if (rank := os.environ.get("RANK")) and os.environ.get(_OWNER) != rank:
        os.environ[_OWNER] = rank
        file = Path(os.environ["REVIEWBOT_OUTPUT"], rank + SUFFIX)
        atexit.register(_note_the_end, file, os.getpid())
        threading.Thread(target=_watch, args=(file,), daemon=True).start()


def _note_the_end(file: Path, pid: int) -> None:
    """Not of a fork, nor of a rank that ends only because a hung one was stopped."""
    if os.getpid() == pid and not file.with_name(HUNG).exists():
        _write(file, {"has_ended": True})


def _watch(file: Path) -> None:
    patience, most = map(float, os.environ[SECONDS].split())
    began = since = time.monotonic()
    before, is_told, verdict = None, False, file.with_name(HUNG)
    while threading.main_thread().is_alive():
        time.sleep(_LOOK_EVERY)
        if (frame := sys._current_frames().get(threading.main_thread().ident or 0)) is None:
            return
        now = time.monotonic()
        if (place := (frame, frame.f_lasti)) != before:  # held, so that no new frame can equal it
            before, since = place, now
            if is_told:
                is_told = False
                file.unlink(missing_ok=True)
        if not is_told and now - since > patience and _is_waiting(frame):
            is_told = True
            _write(file, _describe(frame))
        all_wait = is_told and len([*file.parent.glob(f"*{SUFFIX}")]) >= _ranks()
        if all_wait or now - began > most or verdict.exists():
            _write(file, _describe(frame))
            with suppress(FileExistsError), verdict.open("x") as stream:
                stream.write("deadlock" if all_wait else "time")
            time.sleep(5 * _LOOK_EVERY)  # for the others to write, before the launcher kills them
            os._exit(1)


def _ranks() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE") or os.environ.get("WORLD_SIZE") or 1)


def _is_waiting(frame: FrameType) -> bool:
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
    return _is_collective(frame) or bool(_WAITS.search(line))


def _is_collective(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") == "torch.distributed.distributed_c10d"


def _describe(top: FrameType) -> dict[str, object]:
    root = os.environ["REVIEWBOT_CHECKOUT"] + "/"
    found: dict[str, object] = {}
    for frame, line in walk_stack(top):
        if _is_collective(frame):
            found["collective"] = frame.f_code.co_name
            with suppress(Exception):
                c10d, group = frame.f_globals, frame.f_locals["group"]
                found["group"] = c10d["get_process_group_ranks"](group or c10d["group"].WORLD)
        elif (path := os.path.realpath(frame.f_code.co_filename)).startswith(root):
            return {**found, "path": path[len(root) :], "line": line}
    return found


def _write(file: Path, facts: dict[str, object]) -> None:
    file.write_text(json.dumps(facts), "utf-8")
