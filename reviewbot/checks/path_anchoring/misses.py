"""Pair the relative reads of a file with the pytest runs in which they miss."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewbot.checks.path_anchoring.entries import Entry, is_autouse, relative_reads
from reviewbot.checks.path_anchoring.pytest_options import selects
from reviewbot.checks.path_anchoring.reads import Read
from reviewbot.checks.path_anchoring.surroundings import is_ignored_by_conftest, surroundings
from reviewbot.checks.path_anchoring.suspects import first_components
from reviewbot.lang.layout import is_conftest
from reviewbot.lang.locations import homes, may_exist, resolve
from reviewbot.lang.pytest_runs.discovery import pytest_runs
from reviewbot.lang.pytest_runs.run import Run
from reviewbot.lang.python.module import called_name
from reviewbot.model import Origin
from reviewbot.repo.novelty import Likeness, compare, unmatched
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context


class Miss(NamedTuple):
    path: str  # the test module or conftest that spells the path
    entry: Entry
    read: Read
    homes: list[str]  # the folders from which it would be found
    run: Run
    test_path: str  # a module that the run collects, and that makes the read happen


def _test_and_path(miss: Miss) -> tuple[str, str]:
    return miss.entry.name, miss.read.relative


_LIKENESS = Likeness(
    in_file=[_test_and_path],
    across_files=_test_and_path,
    word=lambda miss: f"def {miss.entry.name.rpartition('::')[2]}(",
    counted=False,
)


def new_misses(context: Context, paths: Sequence[str]) -> Iterator[tuple[list[Miss], Origin]]:
    """Those that are the change's doing, in lists of one file and one origin."""
    head, found = context.head, {}
    for path in paths:
        with context.reading():
            found[path] = list(_misses(head, path))
            if not found[path] and _newly_read(context, path):
                # A script that could not be followed may be the one that runs this test.
                context.skip_unreadable(*pytest_runs(head).unreadable)
    novelty = compare(context.change, found, _misses, _LIKENESS, [".py"])
    context.skip_unreadable(*novelty.unread.values())
    for path in (path for path in novelty.new if path not in novelty.unread):
        # One more test of a path that already missed in the file is no new fault.
        old = novelty.before.get(path, ())
        new = unmatched(novelty.new[path], old, lambda miss: miss.read.relative, counted=False)
        origins = [(miss, _origin(context, miss)) for miss in new]
        for origin in dict.fromkeys(origin for _, origin in origins if origin):
            yield [miss for miss, its in origins if its == origin], origin


def _origin(context: Context, miss: Miss) -> Origin | None:
    """None where it is not known how the base ran the test."""
    change, path = context.change, miss.path
    if change.base_path(path) != path or miss.read.relative in _newly_read(context, path):
        return "introduced"
    old = pytest_runs(context.base)
    alike = (c for c in old.vague if not c.folders or miss.run.directory in c.folders)
    unclear = {command.site.path for command in alike} | {error.path for error in old.unreadable}
    if change.base_path(miss.run.command.site.path) in unclear:
        return None
    is_run_new = all(run.directory != miss.run.directory for run in old.known)
    return "made-stale" if is_run_new or path not in change.by_new_path else "introduced"


def _newly_read(context: Context, path: str) -> set[str]:
    paths, before = context.head.derive(_paths_read, path), context.change.base_path(path)
    return paths - context.base.derive(_paths_read, before) if paths and before else paths


def _paths_read(snapshot: Snapshot, path: str) -> set[str]:
    return {read.relative for _, read, _ in _repository_reads(snapshot, path)}


def _repository_reads(snapshot: Snapshot, path: str) -> Iterator[tuple[Entry, Read, list[str]]]:
    """The reads whose path names something in the tree, with the folders from which it does."""
    if snapshot.derive(first_components, path):
        for entry, reads in relative_reads(snapshot, path).by_entry.items():
            for read in reads:
                if folders := homes(snapshot, path, read.relative):
                    yield entry, read, folders


def _misses(snapshot: Snapshot, path: str) -> Iterator[Miss]:
    for entry, read, folders in _repository_reads(snapshot, path):
        candidates = [
            Miss(path, entry, read, folders, run, test_path)
            for run in pytest_runs(snapshot).known
            if not may_exist(snapshot, resolve(run.directory, read.relative))
            and _staged(run).isdisjoint(read.relative.split("/"))
            and (test_path := _reached_through(snapshot, run, path, entry))
        ]
        if candidates and not snapshot.derive(surroundings, path, entry.function).shield(read):
            miss = max(candidates, key=_directness)
            if not is_ignored_by_conftest(snapshot, miss.test_path):
                yield miss


def _staged(run: Run) -> set[str]:
    """The names that earlier commands copy, link or make."""
    makers = (each for each in run.earlier if each.argv[0] in ("ln", "cp", "mv", "rsync", "mkdir"))
    return {word.rstrip("/*.").split("/")[-1] for each in makers for word in each.argv[1:]}


def _reached_through(snapshot: Snapshot, run: Run, path: str, entry: Entry) -> str | None:
    """A test module whose collection in this run makes the entry run."""
    if not is_conftest(path):
        return path if _selects(run, path, entry) else None
    is_for_all = entry.function is None or is_autouse(entry.function)
    for test_path in snapshot.derive(_modules_below, path, None if is_for_all else entry.name):
        if run.selection.target_of(test_path) is None:
            continue
        if entry.function is None:
            return test_path
        for test in relative_reads(snapshot, test_path).by_entry:
            if test.function and _selects(run, test_path, test):
                around = snapshot.derive(surroundings, test_path, test.function)
                if (is_for_all or entry.name in around.requested) and not around.is_displaced:
                    return test_path
    return None


def _selects(run: Run, path: str, entry: Entry) -> bool:
    if entry.function is None:
        return run.selection.target_of(path) is not None
    return selects(run, path, entry.name, set(map(called_name, entry.marks)))


def _modules_below(snapshot: Snapshot, conftest: str, mentioning: str | None) -> list[str]:
    folder = conftest.removesuffix("conftest.py")
    paths = [p for p in snapshot.files(".py") if p.startswith(folder) and not is_conftest(p)]
    if mentioning is None:
        return paths
    hits = search(snapshot, [mentioning], [f":(literal){folder or '.'}"]).of(mentioning)
    return [path for path in paths if path in hits]


def _directness(miss: Miss) -> tuple[int, bool, int]:
    """The best run to show is a lane that names the test closely, and filters it least."""
    command, selection = miss.run.command, miss.run.selection
    target = selection.target_of(miss.test_path) or ""
    return len(target), bool(command.callers), len(selection.ignored) - len(command.argv)
