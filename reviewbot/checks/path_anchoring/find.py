"""Pair the relative reads of one file with the pytest runs in which they miss."""

from dataclasses import dataclass

from reviewbot.checks.path_anchoring.file_reads.collect import Entry, is_autouse, relative_reads
from reviewbot.checks.path_anchoring.file_reads.surroundings import (
    is_ignored_by_conftest,
    surroundings,
)
from reviewbot.checks.path_anchoring.file_reads.values import Origin, Read
from reviewbot.checks.path_anchoring.reads import repository_reads
from reviewbot.lang.layout import is_conftest
from reviewbot.lang.locations import may_exist, resolve
from reviewbot.lang.pytest_runs.discovery import pytest_runs
from reviewbot.lang.pytest_runs.run import Run
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot


@dataclass(frozen=True)
class Miss:
    path: str  # the test module or conftest that spells the path
    entry: Entry
    read: Read
    relative: str  # as far as it is known
    homes: list[str]  # the folders from which it would be found
    run: Run
    test_path: str  # a module that the run collects, and that makes the read happen

    @property
    def origin(self) -> Origin:
        assert self.read.value.origin
        return self.read.value.origin


def misses(snapshot: Snapshot, path: str) -> list[Miss]:
    """Raises `Unreadable`."""
    found = []
    for entry, read, relative, folders in repository_reads(snapshot, path):
        collecting = [
            (run, test_path)
            for run in pytest_runs(snapshot).known
            if not may_exist(snapshot, resolve(run.directory, relative))
            and run.staged.isdisjoint(relative.split("/"))
            and (test_path := _reached_through(snapshot, run, path, entry))
        ]
        if not collecting or snapshot.derive(surroundings, path, entry.function).shield(read):
            continue
        run, test_path = max(collecting, key=lambda each: _directness(*each))
        if not is_ignored_by_conftest(snapshot, test_path):
            found.append(Miss(path, entry, read, relative, folders, run, test_path))
    return found


def _reached_through(snapshot: Snapshot, run: Run, path: str, entry: Entry) -> str | None:
    selection = run.selection
    if not is_conftest(path):
        if entry.function is None:
            return path if selection.target_of(path) is not None else None
        return path if selection.selects(path, entry.name, entry.marks) else None
    is_for_all = entry.function is None or is_autouse(entry.function)
    for test_path in snapshot.derive(_modules_below, path, None if is_for_all else entry.name):
        if selection.target_of(test_path) is None:
            continue
        if entry.function is None:
            return test_path
        for test in relative_reads(snapshot, test_path).by_entry:
            if test.function and selection.selects(test_path, test.name, test.marks):
                around = snapshot.derive(surroundings, test_path, test.function)
                if (is_for_all or entry.name in around.requested) and not around.is_displaced:
                    return test_path
    return None


def _modules_below(snapshot: Snapshot, conftest: str, mentioning: str | None) -> list[str]:
    folder = conftest.removesuffix("conftest.py")
    paths = [p for p in snapshot.files(".py") if p.startswith(folder) and not is_conftest(p)]
    if mentioning is None:
        return paths
    hits = search(snapshot, [mentioning], [f":(literal){folder or '.'}"]).of(mentioning)
    return [path for path in paths if path in hits]


def _directness(run: Run, test_path: str) -> tuple[int, bool, int]:
    """The best run to show is a lane that names the test closely, and filters it least."""
    target = run.selection.target_of(test_path) or ""
    return (
        len(target),
        bool(run.command.callers),
        -len(run.command.argv) + len(run.selection.ignored),
    )
