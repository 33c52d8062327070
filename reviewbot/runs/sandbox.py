"""Bubblewrap: no network, no other process, and none of the host's files beyond those named."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from reviewbot.errors import ReviewError
from reviewbot.prose import code
from reviewbot.runs.enclosure import Launch
from reviewbot.runs.job import BaseJob
from reviewbot.runs.plan import CannotRun

_ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_PRIVATE = ("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/dev/shm")
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_SYSTEM_SETTINGS = (
    "/etc/ld.so.cache",
    "/etc/alternatives",
    "/etc/localtime",
    "/sys/devices/system/cpu",
)
_WHERE_PYTHON_IS = (
    "import json, sys; print(json.dumps([sys.executable, sys.prefix, sys.base_prefix]))"
)


class Sandbox:
    def __init__(self, hidden: Sequence[Path] = ()) -> None:
        """Refuses unless bubblewrap really starts here. No job may mount what is `hidden`."""
        self._hidden = [path.resolve() for path in hidden]
        if (program := shutil.which("bwrap")) is None:
            raise ReviewError("the sandbox needs bubblewrap, and `bwrap` is not on PATH.")
        self._start = [program, *_ISOLATION, *_PRIVATE, *_system_mounts()]
        probe = subprocess.run(
            [*self._start, "/usr/bin/env", "true"], capture_output=True, check=False
        )
        if probe.returncode:
            cause = probe.stderr.decode(errors="replace").strip()
            raise ReviewError(f"bubblewrap does not work here: {cause}")

    def _require_hidden(self, mounts: Sequence[str]) -> None:
        for mount in (Path(each).resolve() for each in (*_SYSTEM, *mounts)):
            if any(mount.is_relative_to(h) or h.is_relative_to(mount) for h in self._hidden):
                raise CannotRun(f"mounting {code(mount)} would show it the server's own files")

    def enclose(self, job: BaseJob, launch: Launch) -> Launch:
        environment = dict(launch.environment)
        mounts = list(job.mounts)
        if python := _python_on(environment["PATH"]):
            executable, *prefixes = python
            # The real interpreter goes first, since a version manager's shim is not mounted.
            if "PATH" not in job.env:
                environment["PATH"] = f"{Path(executable).parent}:{environment['PATH']}"
            mounts += [prefix for prefix in prefixes if not Path.home().is_relative_to(prefix)]
        self._require_hidden(mounts)
        readable = [*map(Path, mounts), *launch.readable]
        options = [part for path in readable for part in ("--ro-bind", str(path), str(path))]
        options += [part for path in launch.writable for part in ("--bind", str(path), str(path))]
        # torchrun, NCCL and Gloo look up `localhost` and the machine's name, even for one process.
        hosts = launch.private / "hosts"
        hosts.write_text("127.0.0.1 localhost\n")
        options += ["--hostname", "localhost", "--ro-bind", str(hosts), "/etc/hosts"]
        if launch.has_gpus:
            options += _gpu_mounts()
        command = [*self._start, *options, "--chdir", str(launch.directory), "--", *launch.command]
        # The loader's variables would act on bwrap itself, outside; they are set only inside.
        for name in [name for name in environment if name.startswith("LD_")]:
            command[1:1] = ["--setenv", name, environment.pop(name)]
        return replace(launch, command=command, directory=Path("/"), environment=environment)


def _system_mounts() -> Iterator[str]:
    for path in map(Path, _SYSTEM):
        if path.is_symlink():
            yield from ("--symlink", str(path.readlink()), str(path))
        elif path.is_dir():
            yield from ("--ro-bind", str(path), str(path))
    for name in _SYSTEM_SETTINGS:
        yield from ("--ro-bind-try", name, name)


def _gpu_mounts() -> Iterator[str]:
    yield from ("--ro-bind", "/sys", "/sys")
    for device in sorted(Path("/dev").glob("nvidia*")):
        yield from ("--dev-bind", str(device), str(device))


@cache
def _python_on(search_path: str) -> list[str] | None:
    """The interpreter that a job would start, and the folders that it is installed in."""
    # It is started outside the sandbox, so it must not be one that a checkout holds.
    folders = [each for each in search_path.split(os.pathsep) if Path(each).is_absolute()]
    search_path = os.pathsep.join(folders)
    program = shutil.which("python", path=search_path) or shutil.which("python3", path=search_path)
    if program is None:
        return None
    done = subprocess.run(
        [program, "-I", "-c", _WHERE_PYTHON_IS], cwd="/", capture_output=True, check=False
    )
    return None if done.returncode else list(json.loads(done.stdout))
