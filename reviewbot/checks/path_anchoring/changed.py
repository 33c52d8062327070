"""The misses that a change causes."""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from reviewbot.checks.path_anchoring.file_reads.skim import first_components
from reviewbot.checks.path_anchoring.reads import repository_reads
from reviewbot.errors import Unreadable
from reviewbot.lang.layout import holds_commands, is_conftest, is_test_code
from reviewbot.lang.locations import is_within
from reviewbot.model import Origin
from reviewbot.repo.change import FileChange
from reviewbot.rule import Context

if TYPE_CHECKING:
    from reviewbot.checks.path_anchoring.find import Miss

# What a line must hold to bear on where pytest runs, or on which tests.
_STEERS_PYTEST = re.compile(
    r"(?i)\b(cd|pushd|popd|source|dirname|realpath|readlink|checkout|path:|-C)\b|py\.?test"
    r"|dir(ectory)?\b|root\b|\.(ba)?sh\b|--ignore|--deselect|\bunit|tests?/|\.\./|\.\.\W*$"
)
_ASSIGNED = re.compile(r"\b(\w+) ?[?+]?[:=]")
_DEFINES_TESTS = re.compile(r"\bdef test")


def new_misses(context: Context) -> "Iterator[tuple[list[Miss], Origin]]":
    """Lists of misses, each in one file and of one origin."""
    edited = [f.new_file for f in context.change.changed(".py") if f.new_file]
    paths = dict.fromkeys(path for path in edited if is_test_code(path))
    if steering := [file.path for file in context.change.files if _may_move_pytest(context, file)]:
        from reviewbot.lang.pytest_runs.discovery import pytest_runs

        paths |= dict.fromkeys(_newly_collected(context))
        context.skip_unreadable(
            *(e for e in pytest_runs(context.head).unreadable if e.path in steering)
        )
    paths |= dict.fromkeys(_no_longer_moved(context))
    for path in paths:
        if context.is_excluded(path):
            continue
        with context.reading():
            has_tests = is_conftest(path) or _DEFINES_TESTS.search(context.head.text(path))
            if has_tests and any(repository_reads(context.head, path)):
                from reviewbot.checks.path_anchoring.novelty import new_in

                yield from new_in(context, path)


def _may_move_pytest(context: Context, file: FileChange) -> bool:
    sides = (context.base, file.old_file), (context.head, file.new_file)
    is_bare = any(
        e and e.mode == "100755" for e in (file.old, file.new)
    ) and "." not in posixpath.basename(file.path)
    if not (file.path.endswith((".sh", ".bash")) or holds_commands(file.path) or is_bare):
        return False
    try:
        old, new = (_steering_lines(tree.lines(path)) if path else [] for tree, path in sides)
    except Unreadable as error:
        if not is_bare:  # which may be a binary
            context.skip_unreadable(error)
        return False
    return old != new or (bool(new) and file.old_path != file.new_path)


def _steering_lines(lines: list[str]) -> list[str]:
    """Those that may bear on pytest, and those that set a variable which these mention."""
    code = [text for line in lines if not (text := line.strip()).startswith("#")]
    steering = [line for line in code if _STEERS_PYTEST.search(line)]
    used = set(re.findall(r"(?:\$[{(]?|env\.)(\w+)", "\n".join(steering)))
    return steering + [line for line in code if used.intersection(_ASSIGNED.findall(line))]


def _newly_collected(context: Context) -> Iterator[str]:
    """The modules that the head collects from a directory that the base did not."""
    from reviewbot.lang.pytest_runs.discovery import pytest_runs

    head = context.head
    runs = dict.fromkeys((run.directory, run.selection) for run in pytest_runs(head).known)
    if not runs:
        return
    old = {(run.directory, run.selection) for run in pytest_runs(context.base).known}
    for directory, selection in (run for run in runs if run not in old):
        earlier = [each for folder, each in old if folder == directory]
        for path in head.files(".py"):
            if is_conftest(path):
                folder = posixpath.dirname(path)
                is_new = not earlier and any(
                    is_within(t, folder) or is_within(folder, t) for t in selection.targets
                )
            else:
                is_new = selection.target_of(path) is not None and all(
                    each.target_of(path) is None for each in earlier
                )
            if is_new:
                with context.reading():
                    names = first_components(head, path)
                    if any(
                        n == ".." or not head.exists(posixpath.join(directory, n)) for n in names
                    ):
                        yield path


def _no_longer_moved(context: Context) -> Iterator[str]:
    """The modules under a conftest that has stopped changing directory."""
    for file in context.change.changed("conftest.py"):
        with context.reading():
            old = context.base.text(file.old_file) if file.old_file else ""
            new = context.head.text(file.new_file) if file.new_file else ""
            if old.count("chdir") > new.count("chdir"):
                folder = posixpath.dirname(file.path)
                yield from (p for p in context.head.files(".py") if is_within(p, folder))
