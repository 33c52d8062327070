"""Tell the misses of one file that are the change's doing from those that the base had."""

from collections.abc import Iterator

from reviewbot.checks.path_anchoring.find import Miss, misses
from reviewbot.checks.path_anchoring.reads import repository_reads
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.pytest_runs.discovery import pytest_runs
from reviewbot.model import Origin
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context


def new_in(context: Context, path: str) -> Iterator[tuple[list[Miss], Origin]]:
    base, before = context.base, context.change.base_path(path)
    is_read = _paths_read(context.head, path)
    was_read = _paths_read(base, before) if before else set()
    found = misses(context.head, path)
    if not found:
        if is_read - was_read:
            # A script that could not be followed may be the one that runs this test.
            context.skip_unreadable(*pytest_runs(context.head).unreadable)
        return
    failed = {miss.relative for miss in misses(base, before)} if before else set()
    moved = _failing_elsewhere(context, path, {miss.entry.name for miss in found})
    old_runs = pytest_runs(base)
    unclear = old_runs.unsure | {error.path for error in old_runs.unreadable}
    by_origin: dict[Origin, list[Miss]] = {}
    for miss in found:
        if miss.relative in failed or (miss.entry.name, miss.relative) in moved:
            continue
        if miss.relative not in was_read or before != path:
            by_origin.setdefault("introduced", []).append(miss)
        elif context.change.base_path(miss.run.command.site.path) not in unclear:
            is_run_new = all(run.directory != miss.run.directory for run in old_runs.known)
            is_stale = is_run_new or path not in context.change.by_new_path
            by_origin.setdefault("made-stale" if is_stale else "introduced", []).append(miss)
    for origin, group in by_origin.items():
        yield group, origin


def _paths_read(snapshot: Snapshot, path: str) -> set[str]:
    return {relative for _, _, relative, _ in repository_reads(snapshot, path)}


def _failing_elsewhere(context: Context, path: str, tests: set[str]) -> set[tuple[str, str]]:
    """The tests, with their paths, that already missed in a file that they may have come from."""
    names = {f"def {test.rpartition('::')[2]}(" for test in tests if test}
    failing = set()
    for file in context.change.changed(".py"):
        old = file.old_file
        if old and file.new_file != path and is_test_code(old):
            with context.reading():
                if any(name in context.base.text(old) for name in names):
                    failing |= {(m.entry.name, m.relative) for m in misses(context.base, old)}
    return failing
