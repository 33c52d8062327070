"""A Docker container of the job's image: no network, no capabilities, nothing of the host's."""

import csv
import io
import logging
import os
import secrets
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Self

from reviewbot.prose import code
from reviewbot.runs.enclosure import Launch
from reviewbot.runs.job import BaseJob
from reviewbot.runs.plan import RunFailed

_ISOLATION = (
    "--network=none",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    "--pids-limit=16384",
    "--init",
    "--log-driver=none",  # or the engine would keep output past the job's limit
    "--entrypoint=",  # an image's banner would be mixed into the command's output
    "--shm-size=16g",  # a ceiling; NCCL and data loaders fail in the default 64 MB
)
# The rest of a launch's environment describes the host, and would hide the image's own PATH.
_PORTABLE = ("HOME", "USER", "TMPDIR", "PYTHONPATH", "PYTHONHASHSEED", "CUDA_DEVICE_ORDER")
_FOR_THE_CLIENT = ("PATH", "HOME", "XDG_RUNTIME_DIR")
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
        self._remove_last()  # tasks run in turn, so it is one that has ended or was stopped
        self._pull()
        self._name = f"reviewbot-{secrets.token_hex(8)}"
        command = [
            *(self._program, "run", f"--name={self._name}", "--pull=never", *_ISOLATION),
            f"--label=reviewbot.request={self._label}",
            f"--user={os.getuid()}:{os.getgid()}",
            f"--workdir={launch.directory}",
            *(_mount(path, "readonly") for path in (*map(Path, job.mounts), *launch.readable)),
            *(_mount(path) for path in launch.writable),
            *([_gpus()] if launch.has_gpus else []),
            *self._variables(job, launch),
            self._image,
            *launch.command,
        ]
        environment = self._client_environment
        return replace(launch, command=command, directory=Path("/"), environment=environment)

    def _variables(self, job: BaseJob, launch: Launch) -> list[str]:
        named = {*_PORTABLE, *job.env, *job.pass_env}
        entries = [
            f"{name}={value}"
            for name, value in launch.environment.items()
            if name in named or name.startswith("REVIEWBOT_")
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
        try:
            done = subprocess.run(
                [self._program, *arguments],
                env=self._client_environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=seconds,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return f"no answer in {seconds:g} s"
        said = done.stderr.decode(errors="replace").strip()
        return (said or f"status {done.returncode}") if done.returncode else None


def _mount(path: Path, *flags: str) -> str:
    return "--mount=" + _fields("type=bind", f"source={path}", f"target={path}", *flags)


def _gpus() -> str:
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES", "").replace(" ", "")
    return "--gpus=" + (_fields(f"device={chosen}") if chosen else "all")


def _fields(*fields: str) -> str:
    """Docker reads these options as a line of CSV."""
    line = io.StringIO()
    csv.writer(line).writerow(fields)
    return line.getvalue().removesuffix("\r\n")
