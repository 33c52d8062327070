"""Child processes, forked from one that has the engine imported and has seen nothing else.

Importing is most of the cost of a small review. `multiprocessing`'s fork server would do this too,
but with the server's environment, and so with its secrets.
"""

import gc
import importlib
import os
import pkgutil
import signal
import site
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Enough to start, to reach a host through a proxy, and to find GPUs.
_INHERITED = (
    *("PATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "VIRTUAL_ENV"),
    *("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"),
    *("https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"),
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"),
    *("CUDA_HOME", "CUDA_VISIBLE_DEVICES"),
)
_PRELOADED = (
    *(
        "reviewbot.checks",
        "reviewbot.lang",
        "reviewbot.linters",
        "reviewbot.claims",
        "reviewbot.conventions",
    ),
    "reviewbot.runs.kinds",
)
_NICENESS = 15  # webhooks come first


class Child:
    """It says its process id, and then nothing more. The line closes when it ends."""

    def __init__(self, line: socket.socket) -> None:
        self._line = line
        self.pid = 0  # if it never started
        with suppress(ConnectionError):
            self.pid = int(line.recv(32) or 0)

    def tell(self, text: str) -> None:
        with suppress(ConnectionError):
            self._line.sendall(text.encode() + b"\n")

    def has_ended(self, seconds: float) -> bool:
        self._line.settimeout(max(seconds, 0.001))
        try:
            return not self._line.recv(1)
        except TimeoutError:
            return False
        except ConnectionError:
            return True
        finally:
            self._line.settimeout(None)


class ForkServer:
    """The server's side. Its process is started when first needed, and again if it has died."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def _requests(self) -> socket.socket:
        with self._lock:
            if self._running is None or self._running[0].poll() is not None:
                ours, theirs = socket.socketpair()
                with theirs:
                    process = subprocess.Popen(
                        [sys.executable, "-P", "-m", __name__],
                        cwd=self._home,
                        env=self._environment(),
                        stdin=theirs.fileno(),
                        process_group=0,  # in a session of its own, its niceness would not count
                    )
                self._running = process, ours
            return self._running[1]

    def _environment(self) -> dict[str, str]:
        return {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            "HOME": str(self._home),  # the operator's logins must not fetch what a PR names
            "GIT_CONFIG_NOSYSTEM": "1",
            "PYTHONUSERBASE": site.getuserbase(),
        }

    @contextmanager
    def child(self) -> Iterator[Child]:
        """It is killed on the way out, with all that it started."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs, suppress(ConnectionError):  # the child then seems to have been killed
                socket.send_fds(self._requests(), [b"+"], [theirs.fileno()])
            child = Child(ours)
            try:
                yield child
            finally:
                if child.pid and not child.has_ended(0):
                    with suppress(ProcessLookupError):
                        os.killpg(child.pid, signal.SIGKILL)


def _serve() -> None:
    """Forks once for each socket that it is sent, until the server is gone."""
    os.nice(_NICENESS)
    gc.set_threshold(500_000)  # as on the command line
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    from reviewbot.app.child import main

    for package in map(importlib.import_module, _PRELOADED):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # nothing waits for them
    while handles := socket.recv_fds(requests, 1, 1)[1]:
        with socket.socket(fileno=handles[0]) as line:
            if os.fork() == 0:
                try:
                    requests.close()
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    os.setpgid(0, 0)
                    line.set_inheritable(False)
                    line.sendall(b"%d" % os.getpid())
                    main(line.makefile(encoding="utf-8"))
                finally:
                    os._exit(0)


if __name__ == "__main__":
    _serve()
