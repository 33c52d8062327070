"""A Docker container of the job's image: no network, and nothing of the host's."""

import csv
import io
import logging
import os
import re
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Self

from reviewbot.prose import code
from reviewbot.runs.enclosure import Launch
from reviewbot.runs.job import BaseJob
from reviewbot.runs.plan import RunFailed, Stop
from reviewbot.runs.programs import Programs

_ISOLATION = (
    "--network=none",
    "--hostname=localhost",  # with no network no other name resolves, and torchrun would hang
    # Images keep Python under /root. The capability lets root use the runner's checkout.
    "--user=0:0",
    "--cap-drop=ALL",
    "--cap-add=DAC_OVERRIDE",
    "--security-opt=no-new-privileges",
    "--init",
    "--log-driver=none",  # or the engine would keep output past the job's limit
    "--entrypoint=",  # an image's banner would be mixed into the command's output
    "--shm-size=16g",  # a ceiling; NCCL and data loaders fail in the default 64 MB
)
# The rest of a launch's environment describes the host, and would hide the image's own PATH.
_PORTABLE = ("HOME", "USER", "TMPDIR", "CUDA_DEVICE_ORDER")
_FOR_THE_CLIENT = ("PATH", "HOME", "XDG_RUNTIME_DIR")
_CANNOT_FORK = re.compile(  # Docker keeps no record that this limit was met
    r"can't start new thread|Cannot fork|(?:fork|thread|Errno 11).*temporarily unavailable", re.I
)
_DOCKERS_OWN_STATUS = 125
_PULL_SECONDS = 3600
_COMMAND_SECONDS = 60
_log = logging.getLogger(__name__)


class Container:
    """Use as a context manager: ending Docker's client does not end its container."""

    def __init__(self, image: str, label: str) -> None:
        if (program := shutil.which("docker")) is None:
            raise RunFailed("the job has an `image`, and `docker` is not on PATH")
        self._program, self._image, self._label = program, image, label
        # Never the job's: its HOME could hold Docker settings that start a program on the host.
        self._client_environment = {
            name: value
            for name, value in os.environ.items()
            if name in _FOR_THE_CLIENT or name.startswith("DOCKER_")
        }
        self._private = tempfile.TemporaryDirectory(prefix="reviewbot-container-")
        self._is_pulled = False
        self._name: str | None = None  # of the last container

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._private:
            try:
                self._remove_last()
            except RunFailed as error:
                _log.warning("%s", error)

    def enclose(self, job: BaseJob, launch: Launch) -> Launch:
        self._pull()
        # Root does not own the checkout, so git would refuse it.
        trust = launch.private / "gitconfig"
        trust.write_text("[safe]\n\tdirectory = *\n")
        limits = launch.limits
        options = [
            *(f"--{each}={limits.memory}" for each in ("memory", "memory-swap")),
            f"--pids-limit={limits.processes}",
            f"--workdir={launch.directory}",
            _mount(launch.temporary, target="/tmp"),
            _mount(trust, "readonly", target="/etc/gitconfig"),
            *(_mount(path, "readonly") for path in (*map(Path, job.mounts), *launch.readable)),
            *(_mount(path) for path in launch.writable),
            *([_gpus()] if launch.has_gpus else []),
            *self._variables(job, launch),
        ]
        return replace(
            launch,
            command=[self._program, *self._run_next(options, launch.command)],
            directory=Path("/"),
            environment=self._client_environment,
            programs=Programs([]),  # the image has its own
            editables=(),
            finish=partial(self._finish, launch),
        )

    def _run_next(self, options: Sequence[str], command: Sequence[str]) -> list[str]:
        self._name = f"reviewbot-{secrets.token_hex(8)}"
        names = (f"--name={self._name}", f"--label=reviewbot.request={self._label}")
        return ["run", *names, "--pull=never", *_ISOLATION, *options, self._image, *command]

    def _finish(self, launch: Launch, status: int | None, log_tail: str) -> tuple[Stop, str] | None:
        was_killed = bool(status) and self._lacked_memory()
        self._remove_last()
        # What root wrote must be ours to read and delete. No other user can reach these folders.
        folders = [*launch.writable, launch.temporary]
        opening = ["find", *map(str, folders), "-user", "0", "!", "-type", "l"]
        opening += ["-exec", "chmod", "a+rwX,ug-s", "{}", "+"]
        problem = self._docker(*self._run_next([*map(_mount, folders)], opening))
        self._remove_last()
        if status == _DOCKERS_OWN_STATUS:
            return "machine", "could not be started by Docker"
        if problem and status == 0:
            raise RunFailed("the container's files could not be handed back", problem)
        if status and _CANNOT_FORK.search(log_tail):
            return "limit", launch.limits.passed("processes")
        return ("limit", launch.limits.passed("memory")) if was_killed else None

    def _lacked_memory(self) -> bool:
        state = self._call("inspect", "--format={{.State.OOMKilled}}", str(self._name))
        return state.stdout.strip() == b"true"

    def _variables(self, job: BaseJob, launch: Launch) -> list[str]:
        named = {*_PORTABLE, *job.env, *job.pass_env}
        entries = [
            f"{name}={value}"
            for name, value in launch.environment.items()
            if name in named or name.startswith(("REVIEWBOT_", "PYTHON"))
        ]
        # A file, since other users can read arguments. Its format has no room for a line break.
        broken = [entry for entry in entries if "\n" in entry or "\r" in entry]
        file = Path(self._private.name, "environment")
        file.write_bytes(b"".join(os.fsencode(e) + b"\n" for e in entries if e not in broken))
        return [f"--env-file={file}", *(f"--env={entry}" for entry in broken)]

    def _pull(self) -> None:
        """Apart from the tasks, so that it does not count against their time or output."""
        if not self._is_pulled:
            problem = self._docker("pull", "--quiet", self._image, seconds=_PULL_SECONDS)
            if problem and self._docker("image", "inspect", self._image):  # not built here either
                raise RunFailed(f"the image {code(self._image)} could not be pulled", problem)
            self._is_pulled = True

    def _remove_last(self) -> None:
        if self._name:
            problem = self._docker("rm", "--force", "--volumes", self._name)
            if problem and "no such container" not in problem.lower():
                raise RunFailed(f"the container {code(self._name)} could not be removed", problem)
            self._name = None

    def _docker(self, *arguments: str, seconds: float = _COMMAND_SECONDS) -> str | None:
        """What went wrong, if anything did."""
        done = self._call(*arguments, seconds=seconds)
        said = done.stderr.decode(errors="replace").strip()
        return (said or f"status {done.returncode}") if done.returncode else None

    def _call(
        self, *arguments: str, seconds: float = _COMMAND_SECONDS
    ) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                [self._program, *arguments],
                env=self._client_environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=seconds,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(arguments, 1, b"", b"no answer in %g s" % seconds)


def _mount(path: Path, *flags: str, target: str | None = None) -> str:
    return "--mount=" + _fields("type=bind", f"source={path}", f"target={target or path}", *flags)


def _gpus() -> str:
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES", "").replace(" ", "")
    return "--gpus=" + (_fields(f"device={chosen}") if chosen else "all")


def _fields(*fields: str) -> str:
    """Docker reads these options as a line of CSV."""
    line = io.StringIO()
    csv.writer(line).writerow(fields)
    return line.getvalue().removesuffix("\r\n")
