"""Run one command, and end everything that it started. This file is run as a script.

The request comes as a line on standard input, and the answer goes to standard output. The command
is stopped when standard input closes, so it does not outlive a reviewbot that was killed.
"""

import ctypes
import json
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    if sys.platform == "linux":
        # Orphans come to us rather than to init, so a daemon that detaches is still found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        _guard_the_machine(request["processes"])
    with Path(request["stdout"]).open("wb") as stdout, Path(request["stderr"]).open("wb") as stderr:
        start = time.perf_counter()
        try:
            child = subprocess.Popen(
                request["command"],
                cwd=request["directory"],
                env=request["environment"],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            print(json.dumps({"error": f"{error.strerror}: {error.filename}"}))
            return
    threading.Thread(target=_stop_when_told, args=[child], daemon=True).start()
    status = child.wait()
    seconds = time.perf_counter() - start
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    _end_descendants()
    print(json.dumps({"status": status, "seconds": seconds}))


def _guard_the_machine(processes: int | None) -> None:
    """For a job that grows faster than it is measured. It inherits both of these."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # the kernel kills it before others
    if processes:
        # This counts all of the user's threads. It lies well past the job's own limit, so that the
        # job is stopped with the reason, rather than by a `fork` that fails.
        running = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
        most, present = running + 2 * processes + 256, resource.getrlimit(resource.RLIMIT_NPROC)[0]
        if present == resource.RLIM_INFINITY or most < present:
            resource.setrlimit(resource.RLIMIT_NPROC, (most, most))


def _stop_when_told(child: subprocess.Popen[bytes]) -> None:
    os.read(sys.stdin.fileno(), 1)
    child.terminate()  # a container's client passes this on
    time.sleep(1)
    child.kill()


def _end_descendants() -> None:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:  # as is usual, and then the import is spared
        return
    sys.path[:] = sys.argv[1:]  # reviewbot's
    import psutil

    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(descendants, timeout=0.2)


if __name__ == "__main__":
    main()
