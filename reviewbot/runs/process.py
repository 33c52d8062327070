"""Run one task within limits, and collect what it leaves."""

import json
import os
import stat
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from reviewbot.runs.plan import Result

_POLL_SECONDS = 0.2
_GRACE_SECONDS = 20
_TAIL_BYTES = 2_000
_MAX_FILES = 10_000


@dataclass
class Budget:
    """What is left of a job's limits."""

    seconds: float
    size: int
    cancel: Event


def run_process(
    command: Sequence[str],
    directory: Path,
    environment: Mapping[str, str],
    output: Path,
    logs: Path,
    budget: Budget,
) -> Result:
    """`logs` is a folder that the command has no reason to touch, and in a sandbox cannot."""
    stdout, stderr = logs / "stdout", logs / "stderr"
    request = {
        "command": list(command),
        "directory": str(directory),
        "environment": dict(environment),
        "stdout": str(stdout),
        "stderr": str(stderr),
    }

    def exceeded() -> str | None:
        sizes = [size for _, size in (*_files(logs), *_files(output))]
        if sum(sizes) > budget.size or len(sizes) > _MAX_FILES:
            return "passed the job's limit on output"
        return "was cancelled" if budget.cancel.is_set() else None

    start, stopped = time.monotonic(), None
    supervisor = _start_supervisor()
    assert supervisor.stdin and supervisor.stdout
    try:
        supervisor.stdin.write(json.dumps(request).encode() + b"\n")
        supervisor.stdin.flush()
        while stopped is None and not _has_ended(supervisor, _POLL_SECONDS):
            timed_out = time.monotonic() - start > budget.seconds
            stopped = "ran past the job's time limit" if timed_out else exceeded()
    finally:
        with suppress(BrokenPipeError):
            supervisor.stdin.close()
        if not _has_ended(supervisor, _GRACE_SECONDS):
            supervisor.kill()
        with supervisor:
            answer = json.loads(supervisor.stdout.read() or "{}")

    elapsed = time.monotonic() - start
    budget.seconds -= elapsed
    stopped = stopped or exceeded()
    if "status" not in answer:
        stopped = stopped or f"could not be run ({answer.get('error', 'its supervisor died')})"
    tail = "\n".join(filter(None, map(_tail, (stdout, stderr))))
    if stopped:
        return Result(status=None, stopped=stopped, seconds=elapsed, log_tail=tail)
    files = {file.relative_to(output).as_posix(): file.read_bytes() for file, _ in _files(output)}
    budget.size -= sum(size for _, size in _files(logs)) + sum(map(len, files.values()))
    return Result(
        status=answer["status"],
        seconds=answer["seconds"],
        stdout=stdout.read_bytes(),
        log_tail=tail,
        files=files,
    )


def _start_supervisor() -> subprocess.Popen[bytes]:
    # It gets none of our environment, since a job can read its parent's.
    program = (
        "import runpy, sys; _, f, *sys.path[:] = sys.argv; runpy.run_path(f, None, '__main__')"
    )
    script = Path(__file__).with_name("supervisor.py")
    return subprocess.Popen(
        [sys.executable, "-I", "-B", "-c", program, script, *sys.path],
        env={name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C reaches us, and we stop it in order
    )


def _has_ended(process: subprocess.Popen[bytes], seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return False
    return True


def _files(folder: Path) -> Iterator[tuple[Path, int]]:
    """Regular files only: through a link, a job could have us read what it cannot."""
    if folder.is_symlink():
        return
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                status = Path(parent, name).lstat()
                if stat.S_ISREG(status.st_mode) and os.access(Path(parent, name), os.R_OK):
                    yield Path(parent, name), status.st_size


def _tail(file: Path) -> str:
    with suppress(OSError), file.open("rb") as stream:
        start = stream.seek(max(0, file.stat().st_size - _TAIL_BYTES))
        text = stream.read(_TAIL_BYTES).decode(errors="replace")
        return (text.partition("\n")[2] or text if start else text).rstrip()
    return ""
