"""Bubblewrap: no network, no other process, and none of the host's files beyond those named."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from reviewbot.errors import ReviewError
from reviewbot.prose import code
from reviewbot.runs.covers import covers_for
from reviewbot.runs.enclosure import Launch
from reviewbot.runs.job import BaseJob
from reviewbot.runs.plan import CannotRun, RunFailed
from reviewbot.runs.view import view_for

_ISOLATION = ("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL")
_PRIVATE = ("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/dev/shm")
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_SYSTEM_PREFIXES = (Path("/usr"), Path("/usr/local"))
_SYSTEM_SETTINGS = (
    "/etc/ld.so.cache",
    "/etc/alternatives",
    "/etc/localtime",
    "/etc/os-release",
    "/sys/devices/system/cpu",
)
# Kernel settings that forbid user namespaces: the file, its value then, and the remedy.
_BANS = (
    (
        "kernel/apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor restricts user namespaces here, as Ubuntu does since 23.10. As root, put\n"
        "  abi <abi/4.0>, profile bwrap {program} flags=(unconfined) {{ userns, }}\n"
        "into /etc/apparmor.d/bwrap, and run `systemctl reload apparmor`.",
    ),
    (
        "kernel/unprivileged_userns_clone",
        "0",
        "User namespaces are off. As root, run `sysctl kernel.unprivileged_userns_clone=1`.",
    ),
    (
        "user/max_user_namespaces",
        "0",
        "User namespaces are off. As root, run `sysctl user.max_user_namespaces=10000`.",
    ),
)
_IN_A_CONTAINER = (
    "It needs user namespaces and a /proc of its own. In a container, those take "
    "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined`; or run reviewbot outside it."
)


class Sandbox:
    def __init__(self, hidden: Sequence[Path] = ()) -> None:
        """Refuses unless bubblewrap really starts here. No job may mount what is `hidden`."""
        self._hidden = [path.resolve() for path in hidden]
        if not sys.platform.startswith("linux"):
            raise ReviewError("the sandbox needs Linux. `--runner actions` runs jobs elsewhere.")
        if (program := shutil.which("bwrap")) is None:
            raise ReviewError(
                "the sandbox needs bubblewrap, and `bwrap` is not on PATH. "
                "Install it, as with `apt install bubblewrap` or `dnf install bubblewrap`."
            )
        self._start = [program, *_ISOLATION, *_PRIVATE, *_system_mounts()]
        probe = subprocess.run(
            [*self._start, "/usr/bin/env", "true"], capture_output=True, check=False
        )
        if probe.returncode:
            cause = probe.stderr.decode(errors="replace").strip()
            remedy = remedy_for(program, Path("/proc/sys"))
            raise ReviewError(f"bubblewrap does not work here: {cause}\n{remedy}")

    def enclose(self, job: BaseJob, launch: Launch) -> Launch:
        named = [Path(each) for each in job.mounts]
        if absent := [each for each in named if not each.exists()]:
            raise RunFailed(f"its `mounts` name {code(absent[0])}, which does not exist")
        system = [Path(each) for each in _SYSTEM]
        view = view_for(launch, [*system, *named, *launch.readable, *launch.writable])
        for mount in filter(self._exposes, [*system, *named, *view.needed]):
            raise CannotRun(f"mounting {code(mount)} would show it the server's own files")
        useful = [each for each in view.useful if not self._exposes(each)]

        options = ["--bind", str(launch.temporary), "/tmp", "--hostname", "localhost"]
        for path in [*sorted([*view.needed, *useful, *named]), *launch.readable]:
            options += ["--ro-bind", str(path), str(path)]
        for path in launch.writable:
            options += ["--bind", str(path), str(path)]
        mounted = [*(e for e in system if not e.is_symlink()), *view.needed, *useful, *named]
        prefixes = {*launch.programs.prefixes, *launch.programs.bases, *_SYSTEM_PREFIXES}
        covers = covers_for(prefixes, launch.copies, mounted, launch.private)
        for path, cover in covers.items():
            options += ["--ro-bind", str(cover), str(path)]
        for path, target in (view.links | view.stand_ins).items():
            options += ["--symlink", str(target), str(path)]
        for name, text in _identity(launch).items():
            (launch.private / name).write_bytes(os.fsencode(text))
            options += ["--ro-bind", str(launch.private / name), f"/etc/{name}"]
        if launch.has_gpus:
            options += _gpu_mounts()
        command = [*self._start, *options, "--chdir", str(launch.directory), "--", *launch.command]
        environment = {**launch.environment, "PATH": os.pathsep.join(launch.programs.search_path)}
        environment.setdefault("HF_HUB_OFFLINE", "1")  # or each download is retried for minutes
        # The loader's variables would act on bwrap itself, outside; they are set only inside.
        for name in [name for name in environment if name.startswith("LD_")]:
            command[1:1] = ["--setenv", name, environment.pop(name)]
        return replace(
            launch,
            command=command,
            directory=Path("/"),
            environment=environment,
            editables=[
                e for e in launch.editables if any(map(e.is_relative_to, [*system, *named]))
            ],
            stand_ins=[*view.stand_ins, *covers],
            is_sealed=not named,
        )

    def _exposes(self, path: Path) -> bool:
        mount = path.resolve()
        return any(mount.is_relative_to(h) or h.is_relative_to(mount) for h in self._hidden)


def remedy_for(program: str, kernel_settings: Path) -> str:
    for name, banning, remedy in _BANS:
        with suppress(OSError):
            if (kernel_settings / name).read_text().strip() == banning:
                return remedy.format(program=program)
    return _IN_A_CONTAINER


def _identity(launch: Launch) -> dict[str, str]:
    """torchrun, NCCL and Gloo look up the machine's name, and others look up the user's."""
    user, group = os.getuid(), os.getgid()
    return {
        "hosts": "127.0.0.1 localhost\n",
        "passwd": f"reviewbot:x:{user}:{group}::{launch.environment['HOME']}:/bin/sh\n",
        "group": f"reviewbot:x:{group}:\n",
    }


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
