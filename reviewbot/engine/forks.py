"""Share tasks with forked copies of this process, which start with all that it has read."""

import os
import pickle
import signal
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
_MOST_PROCESSES = 4  # each parses for itself, so more add memory and little speed


def usable_cores() -> int:
    """One but on Linux, since macOS's libraries are not safe in a fork."""
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES) if sys.platform == "linux" else 1


def shared_out(tasks: Sequence[Callable[[], T]], processes: int, scratch: Path) -> list[T]:
    """The result of each task. A task may run in any process, so its effects may be lost.

    The processes start far apart in the list, and each takes whatever is still free. So neighbours
    mostly run together, and should be the tasks that need the same things.
    """
    processes = min(processes, len(tasks))
    if processes < 2:
        return [task() for task in tasks]
    folder = Path(tempfile.mkdtemp(dir=scratch))
    own, *others = _routes(len(tasks), processes)
    with _forked(others, tasks, folder):
        results = {number: tasks[number]() for number in _claimed(own, folder)}
    for number in sorted(set(range(len(tasks))) - results.keys()):
        # What a fork did not finish is done here, where any error is raised as it would be alone.
        stored = folder / f"{number}.result"
        results[number] = pickle.loads(stored.read_bytes()) if stored.exists() else tasks[number]()
    return [results[number] for number in range(len(tasks))]


def _routes(length: int, processes: int) -> Iterator[list[int]]:
    for process in range(processes):
        start = process * (length - 1) // (processes - 1)
        yield sorted(range(length), key=lambda number: abs(number - start))


def _claimed(route: Iterable[int], folder: Path) -> Iterator[int]:
    for number in route:
        with suppress(FileExistsError):
            (folder / str(number)).touch(exist_ok=False)
            yield number


@contextmanager
def _forked(
    routes: Iterable[list[int]], tasks: Sequence[Callable[[], T]], folder: Path
) -> Iterator[None]:
    children: list[int] = []
    try:
        with suppress(OSError):  # with no room for another process, there are fewer
            for route in routes:
                children.append(os.fork() or _work(route, tasks, folder))
        yield
        while children:
            os.waitpid(children[-1], 0)
            children.pop()
    finally:
        for child in children:
            os.kill(child, signal.SIGTERM)
            os.waitpid(child, 0)


def _work(route: list[int], tasks: Sequence[Callable[[], T]], folder: Path) -> int:
    """In the fork, which must never come back to the code that would tidy up for its parent."""
    try:
        tempfile.tempdir = str(folder)
        for number in _claimed(route, folder):
            part = folder / f"{number}.part"
            part.write_bytes(pickle.dumps(tasks[number]()))
            part.rename(part.with_suffix(".result"))
    finally:
        os._exit(0)
