"""What a command costs, in a process of its own as a user would run it."""

import compileall
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).resolve().parents[1]
_SAMPLE_SECONDS = 0.05


class Cost(NamedTuple):
    wall: float
    cpu: float  # children included
    megabytes: float  # the most that it and its children held at once; 0 if not watched


def prepare() -> None:
    # An installed copy is byte-compiled, as the other tools are; a checkout may not be.
    compileall.compile_dir(ROOT / "reviewbot", quiet=1)
    print(f"{os.cpu_count()} cores, Python {sys.version.split()[0]}, load {os.getloadavg()[0]:.1f}")


def git(clone: Path, *args: str, stdin: str = "") -> str:
    identity = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@localhost")
    command = ["git", "-C", str(clone), *identity, *args]
    return subprocess.check_output(command, input=stdin, text=True).removesuffix("\n")


def last_commits(clone: Path, number: int) -> list[str]:
    """First-parent commits, newest first."""
    return git(clone, "rev-list", "--first-parent", "--min-parents=1", f"-{number}", "HEAD").split()


def export(commit: str, folder: Path) -> Path:
    """Another version of reviewbot, from this checkout's history."""
    archive = subprocess.check_output(["git", "-C", str(ROOT), "archive", commit])
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", str(folder)], input=archive, check=True)
    compileall.compile_dir(folder / "reviewbot", quiet=1)
    return folder


def review_cost(
    clone: Path, base: str, head: str, *more: str, code: Path = ROOT, watch_memory: bool = False
) -> Cost:
    """With every default rule and no cache."""
    arguments = ["reviewbot", "check", "--repo", str(clone.resolve()), "--base", base, *more]
    arguments += ["--head", head, "--offline", "--no-cache", "--fail-on=never", "--format=json"]
    return module_cost(arguments, ROOT, code=code, watch_memory=watch_memory)


def module_cost(
    arguments: Sequence[str], folder: Path, *, code: Path = ROOT, watch_memory: bool = False
) -> Cost:
    """Of `python -m`. Watching memory takes time from the command, so it is a run of its own."""
    command = [sys.executable, "-P", "-m", *arguments]
    environment = {**os.environ, "PYTHONPATH": str(code)}
    samples = [0]
    with tempfile.TemporaryFile() as output:
        cpu, start = _children_cpu(), time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=subprocess.PIPE, text=True
        )
        if watch_memory:
            threading.Thread(target=_watch, args=(process.pid, samples), daemon=True).start()
        _, errors = process.communicate()
        wall = time.perf_counter() - start
        if process.returncode and not os.fstat(output.fileno()).st_size:  # findings are no failure
            sys.exit(f"{' '.join(arguments)}: exit {process.returncode}\n{errors}")
    return Cost(wall, _children_cpu() - cpu, max(samples) / 1e6)


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _watch(pid: int, samples: list[int]) -> None:
    """A page that several of the processes share counts once. Git's mapped packs count too."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        while parent.is_running():
            samples.append(sum(map(_resident, [parent, *parent.children(recursive=True)])))
            time.sleep(_SAMPLE_SECONDS)


def _resident(process: psutil.Process) -> int:
    with suppress(psutil.NoSuchProcess):
        # Between its start and its `exec`, a child shows all of its parent's memory as its own.
        parent, memory = process.parent(), process.memory_info()
        if parent is None or memory != parent.memory_info():
            return int(process.memory_full_info().pss)
    return 0


def judged(label: str, value: float, limit: float) -> bool:
    """Print a figure beside its limit."""
    print(f"{label}: {value:.3g}, limit {limit:.3g}, {'met' if value <= limit else 'MISSED'}")
    return value <= limit
