"""Run one command, and end everything that it started. This file is run as a script.

The request comes as a line on standard input, and the answer goes to standard output. The command
is stopped when standard input closes, so it does not outlive a reviewbot that was killed.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

_PR_SET_CHILD_SUBREAPER = 36


def main() -> None:
    request = json.loads(sys.stdin.buffer.readline())
    if sys.platform == "linux":
        # Orphans come to us rather than to init, so a daemon that detaches is still found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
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


def _stop_when_told(child: subprocess.Popen[bytes]) -> None:
    os.read(sys.stdin.fileno(), 1)
    child.terminate()  # a container's client passes this on
    time.sleep(1)
    child.kill()


def _end_descendants() -> None:
    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(descendants, timeout=0.2)


if __name__ == "__main__":
    main()
