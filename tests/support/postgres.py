"""A real, throwaway Postgres on loopback, for the tests and the benchmarks.

    with postgres() as server:
        url = server.fresh_url()

Tests take the `postgres_url` fixture, which shares one server and skips where there is none.
"""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

MISSING = "needs a PostgreSQL server: install the package `postgresql`"
_HOST, _ROLE = "127.0.0.1", "reviewbot"
_DEBIAN = Path("/usr/lib/postgresql")
_START_SECONDS = 60
_SETTINGS = {
    "listen_addresses": _HOST,
    "unix_socket_directories": "",
    "max_connections": "300",  # each worker of the queue keeps a pool
    "fsync": "off",
    "full_page_writes": "off",
    "synchronous_commit": "off",
}


class Postgres:
    def __init__(self, programs: Path, port: int, password: str) -> None:
        self._programs = programs
        self._address = f"postgresql://{_ROLE}:{password}@{_HOST}:{port}"
        self._numbers = itertools.count(1)

    def fresh_url(self) -> str:
        """The URL of a new, empty database. It holds a password."""
        name = f"test_{next(self._numbers)}"
        _run([self._programs / "createdb", f"--maintenance-db={self._address}/postgres", name])
        return f"{self._address}/{name}"


def find_programs() -> Path | None:
    """The folder of the server's programs. Debian keeps them off PATH, one folder to a version."""
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    debian = sorted(_DEBIAN.glob("[0-9]*/bin/initdb"), key=lambda path: -float(path.parts[-3]))
    folders = (path.parent for path in [*on_path, *debian])
    return next((folder for folder in folders if (folder / "postgres").exists()), None)


@contextmanager
def postgres() -> Iterator[Postgres]:
    programs = find_programs()
    if programs is None:
        raise RuntimeError(f"this {MISSING}")
    password = secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix="postgres-") as name:
        folder = Path(name)
        (folder / "password").write_text(password)
        owner = {"cwd": folder, **_hand_over(folder)}
        options = ["--no-sync", "--no-locale", "--encoding=UTF8", "--auth=scram-sha-256"]
        login = [f"--username={_ROLE}", "--pwfile=password"]
        _run([programs / "initdb", *options, *login, "data"], **owner)
        port = _free_port()
        settings = [f"--{key}={value}" for key, value in _SETTINGS.items()]
        with (folder / "log").open("wb") as log:
            server = subprocess.Popen(
                [programs / "postgres", "-D", "data", "-p", str(port), *settings],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **owner,
            )
        try:
            _wait_until_ready(server, folder)
            yield Postgres(programs, port, password)
        finally:
            server.send_signal(signal.SIGQUIT)  # at once, whoever is still connected
            server.wait()


def _hand_over(folder: Path) -> dict[str, Any]:
    """Postgres refuses to run as root. Returns the arguments that start it as someone else."""
    if os.geteuid() != 0:
        return {}
    user = pwd.getpwnam("nobody")
    for path in (folder, *folder.iterdir()):
        os.chown(path, user.pw_uid, user.pw_gid)
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((_HOST, 0))
        return int(probe.getsockname()[1])


def _wait_until_ready(server: subprocess.Popen[bytes], folder: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    status = folder / "data/postmaster.pid"  # its last line is the state, as pg_ctl reads it
    while not (status.exists() and status.read_text().rstrip().endswith("ready")):
        if server.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"Postgres did not start:\n{(folder / 'log').read_text()}")
        time.sleep(0.02)


def _run(command: list[str | Path], **options: Any) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise RuntimeError(f"{command[0]} exited with {done.returncode}:\n{done.stderr}")
