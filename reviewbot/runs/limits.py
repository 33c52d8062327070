"""Hold a task to limits on memory, processes and disk, by measuring it while it runs.

The kernel's own limits do not serve. CUDA reserves far more address space than it uses, root is
exempt from the limit on processes, and an ordinary user can seldom make a cgroup.
"""

import os
import re
import shutil
import stat
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import psutil

from reviewbot.runs.job import BaseJob

MIB = 2**20
_PROCESSES = 16_384
_LEAST_FILE = 4096  # so that empty files count too


@dataclass(frozen=True)
class Limits:
    """Sizes are in bytes. None is no limit."""

    memory: int | None
    processes: int | None
    disk: int | None

    @classmethod
    def of(cls, job: BaseJob, scratch: Path, *, with_defaults: bool) -> Self:
        memory, disk = (int(n * MIB) if n else None for n in (job.memory_limit, job.disk_limit))
        if not with_defaults:
            return cls(memory, job.process_limit, disk)
        return cls(
            memory or psutil.virtual_memory().total * 4 // 5,
            job.process_limit or _PROCESSES,
            disk or shutil.disk_usage(scratch).free // 2,
        )

    def passed(self, which: Literal["memory", "processes", "disk"]) -> str:
        amount, key = {
            "memory": (f"{(self.memory or 0) / MIB:,.0f} MiB of memory", "memory-limit"),
            "processes": (f"{self.processes or 0:,} processes and threads", "process-limit"),
            "disk": (f"{(self.disk or 0) / MIB:,.0f} MiB of disk", "disk-limit"),
        }[which]
        return f"went over the job's limit of {amount}, which `{key}` raises"


class Watch:
    """Of one task. Use as a context manager. `written` is what the job's earlier tasks wrote."""

    def __init__(self, limits: Limits, folder: Path, written: int) -> None:
        self._limits, self._folder = limits, folder
        self._free_at_start = self._free = shutil.disk_usage(folder).free
        self._uncounted = size_of(folder)[0] - written if limits.disk else 0
        self.written = written
        # A walk can be slow, and must not hold up the other measures.
        self._walker = ThreadPoolExecutor(1)
        self._walk = self._walker.submit(lambda: None)
        self._next_walk = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._walker.shutdown()

    def exceeded(self, supervisor: int) -> str | None:
        """Which limit the processes below this one have passed."""
        limits = self._limits
        if limits == Limits(None, None, None):
            return None
        folders = [Path(f"/proc/{each.pid}") for each in psutil.Process(supervisor).children(True)]
        if limits.processes and len(folders) > limits.processes:
            return limits.passed("processes")
        states = {folder: _figures(folder / "status") for folder in folders}
        threads = sum(state.get("Threads", 0) for state in states.values())
        if limits.processes and threads > limits.processes:
            return limits.passed("processes")
        if limits.memory and _is_over(limits.memory, states):
            return limits.passed("memory")
        if limits.disk and self._walk.done():
            self._walk.result()
            may_be_over = self._free - shutil.disk_usage(self._folder).free
            if may_be_over > limits.disk - self.written or time.monotonic() > self._next_walk:
                self._walk = self._walker.submit(self._measure_disk, folders)
        return self._disk_verdict()

    def exceeded_at_end(self) -> str | None:
        self._walk.result()
        if self._limits.disk and not self._disk_verdict():
            self._measure_disk(())
        return self._disk_verdict()

    def _disk_verdict(self) -> str | None:
        is_over = self._limits.disk and self.written > self._limits.disk
        return self._limits.passed("disk") if is_over else None

    def _measure_disk(self, processes: Sequence[Path]) -> None:
        start, self._free = time.monotonic(), shutil.disk_usage(self._folder).free
        size, is_whole = size_of(self._folder)
        device = self._folder.stat().st_dev
        size += sum(_unlinked(processes, device).values()) - self._uncounted
        # What lies in a folder that we cannot read shows only as space that has gone.
        self.written = size if is_whole else max(size, self._free_at_start - self._free)
        self._next_walk = time.monotonic() + max(0.2, 20 * (time.monotonic() - start))


def _figures(file: Path) -> dict[str, int]:
    """The `name: number` lines of a file in /proc. Empty, once its process has ended."""
    with suppress(OSError):
        lines = re.findall(r"^(\w+):\s+(\d+)( kB)?$", file.read_text("latin-1"), re.M)
        return {name: int(number) * (1024 if unit else 1) for name, number, unit in lines}
    return {}


def _is_over(limit: int, states: dict[Path, dict[str, int]]) -> bool:
    """Pages that a file on disk backs do not count, since the kernel can drop them."""
    processes = list(states)
    in_files = _in_private_tmpfs(processes) + sum(_unlinked(processes, _memfd_device()).values())

    def total(*names: str) -> int:
        return sum(state.get(name, 0) for state in states.values() for name in names)

    if total("RssAnon", "RssShmem", "VmSwap") + in_files <= limit:
        return False
    # That counted a page once for each process that shares it. The exact figure is slow to get.
    own = shared = 0
    for folder in processes:
        exact, rough = _figures(folder / "smaps_rollup"), _figures(folder / "status")
        own += exact.get("Pss_Anon", rough.get("RssAnon", 0)) + exact.get("SwapPss", 0)
        shared += exact.get("Pss_Shmem", rough.get("RssShmem", 0))
    return own + max(shared, in_files) > limit


def _in_private_tmpfs(processes: Sequence[Path]) -> int:
    """Files in a sandbox's /dev/shm and the like are memory, though no process holds them."""
    by_namespace = {}
    for folder in processes:
        with suppress(OSError):
            by_namespace[(folder / "ns/mnt").readlink()] = folder
    ours, used = dict(_tmpfs_mounts(Path("/proc/self"))), {}
    for folder in by_namespace.values():
        for device, place in _tmpfs_mounts(folder):
            with suppress(OSError):
                path = Path(f"{folder}/root{place}")
                # While a sandbox is being built, the path may still lead to something else.
                if device not in ours and path.stat().st_dev == device:
                    used[device] = shutil.disk_usage(path).used
    return sum(used.values())


def _tmpfs_mounts(process: Path) -> Iterator[tuple[int, str]]:
    with suppress(OSError):
        for line in os.fsdecode((process / "mountinfo").read_bytes()).split("\n"):
            if " - tmpfs " in line:
                _, _, device, _, place, *_ = line.split(" ")
                place = re.sub(r"\\(\d{3})", lambda match: chr(int(match[1], 8)), place)
                yield os.makedev(*map(int, device.split(":"))), place


def _memfd_device() -> int | None:
    if not hasattr(os, "memfd_create"):
        return None
    with os.fdopen(os.memfd_create("probe")) as file:
        return os.fstat(file.fileno()).st_dev


def _unlinked(processes: Sequence[Path], device: int | None) -> dict[int, int]:
    """The size of each file on the device that is open and has no name."""
    sizes = {}
    for folder in processes:
        with suppress(OSError), os.scandir(folder / "fd") as descriptors:
            for descriptor in descriptors:
                with suppress(OSError):
                    status = descriptor.stat()
                    if status.st_dev == device and not status.st_nlink:
                        sizes[status.st_ino] = status.st_blocks * 512
    return sizes


def size_of(folder: Path) -> tuple[int, bool]:
    """The space that it takes, and whether all of it could be read."""
    sizes, waiting, is_whole = {}, [str(folder)], True
    while waiting:
        try:
            with os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    with suppress(FileNotFoundError):
                        status = entry.stat(follow_symlinks=False)
                        sizes[status.st_ino] = max(status.st_blocks * 512, _LEAST_FILE)
                        if stat.S_ISDIR(status.st_mode):
                            waiting.append(entry.path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            is_whole = False
    return sum(sizes.values()), is_whole
