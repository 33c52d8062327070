"""Run one task within limits, and collect what it leaves."""

import json
import os
import stat
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path
from threading import Event

from reviewbot.runs.enclosure import Launch
from reviewbot.runs.limits import Watch
from reviewbot.runs.plan import Result, Stop

_POLL_SECONDS = 0.05
_GRACE_SECONDS = 20
_TAIL_BYTES = {"stdout": 2_000, "stderr": 5_000}  # torchrun's own report follows the real error
_MAX_FILES = 10_000
_Stopped = tuple[Stop, str]


@dataclass
class Budget:
    """What is left of a job's time and output."""

    seconds: float
    size: int
    cancel: Event


def run_process(
    launch: Launch, output: Path, logs: Path, budget: Budget, watch: Watch, tick: Callable[[], None]
) -> Result:
    """`logs` is a folder that the command has no reason to touch, and in a sandbox cannot."""
    request = {
        "command": list(launch.command),
        "directory": str(launch.directory),
        "environment": dict(launch.environment),
        "processes": launch.limits.processes,
        **{name: str(logs / name) for name in _TAIL_BYTES},
    }

    def exceeded(limit: str | None) -> _Stopped | None:
        sizes = [size for _, size in (*regular_files(logs), *regular_files(output))]
        if sum(sizes) > budget.size:
            limit = "went over the job's limit on output, which `output-limit` raises"
        elif len(sizes) > _MAX_FILES:
            limit = f"went over the limit on output of {_MAX_FILES:,} files"
        if limit:
            return "limit", limit
        return ("cancel", "was cancelled") if budget.cancel.is_set() else None

    start, pause = time.monotonic(), _POLL_SECONDS
    stopped: _Stopped | None = None
    supervisor = _start_supervisor()
    assert supervisor.stdin and supervisor.stdout
    try:
        supervisor.stdin.write(json.dumps(request).encode() + b"\n")
        supervisor.stdin.flush()
        # For its answer, since `Popen.wait` polls, and so sees the end late.
        while stopped is None and not wait([supervisor.stdout.fileno()], pause):
            spent = time.thread_time()
            tick()
            stopped = exceeded(watch.exceeded(supervisor.pid))
            if not stopped and time.monotonic() - start > budget.seconds:
                stopped = "time", "ran past the job's time limit, which `timeout` raises"
            # Watching should take little from a job that is being timed.
            pause = min(max(_POLL_SECONDS, 20 * (time.thread_time() - spent)), 0.5)
    finally:
        with suppress(BrokenPipeError):
            supervisor.stdin.close()
        try:
            supervisor.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            supervisor.kill()
        with supervisor:
            answer = json.loads(supervisor.stdout.read() or "{}")
        elapsed = time.monotonic() - start
        tail = "\n".join(filter(None, (_tail(logs / n, size) for n, size in _TAIL_BYTES.items())))
        by_enclosure = launch.finish(answer.get("status"), tail)

    budget.seconds -= elapsed
    stopped = stopped or by_enclosure or exceeded(watch.exceeded_at_end())
    if "error" in answer:
        stopped = stopped or ("start", f"could not be run ({answer['error']})")
    elif "status" not in answer:
        stopped = stopped or ("machine", "could not be run (its supervisor died)")
    if stopped:
        cause, why = stopped
        return Result(status=None, stopped=why, stopped_by=cause, seconds=elapsed, log_tail=tail)
    files = {
        file.relative_to(output).as_posix(): file.read_bytes() for file, _ in regular_files(output)
    }
    budget.size -= sum(size for _, size in regular_files(logs)) + sum(map(len, files.values()))
    return Result(
        status=answer["status"],
        seconds=answer["seconds"],
        stdout=(logs / "stdout").read_bytes(),
        stderr=(logs / "stderr").read_bytes(),
        log_tail=tail,
        files=files,
    )


def _start_supervisor() -> subprocess.Popen[bytes]:
    # It gets none of our environment, since a job can read its parent's.
    script = Path(__file__).with_name("supervisor.py")
    return subprocess.Popen(
        [sys.executable, "-I", "-S", "-B", script, *sys.path],
        env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C reaches us, and we stop it in order
    )


def regular_files(folder: Path) -> Iterator[tuple[Path, int]]:
    """Regular files only: through a link, a job could have us read what it cannot."""
    if folder.is_symlink():
        return
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                status = Path(parent, name).lstat()
                if stat.S_ISREG(status.st_mode) and os.access(Path(parent, name), os.R_OK):
                    yield Path(parent, name), status.st_size


def _tail(file: Path, size: int) -> str:
    with suppress(OSError), file.open("rb") as stream:
        start = stream.seek(max(0, file.stat().st_size - size))
        text = stream.read(size).decode(errors="replace")
        return (text.partition("\n")[2] or text if start else text).rstrip()
    return ""
