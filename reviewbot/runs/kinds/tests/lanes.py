"""Where a repository's CI starts pytest for a test file, and with which options."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.data.manifests import PROJECT_FILES
from reviewbot.lang.locations import folders_above
from reviewbot.lang.pytest_runs.discovery import pytest_runs
from reviewbot.lang.pytest_runs.settings import find_settings
from reviewbot.lang.shell.command import Command
from reviewbot.lang.shell.state import ROOT
from reviewbot.lang.shell.text import UNKNOWN
from reviewbot.repo.snapshot import Snapshot
from reviewbot.runs.kinds.tests.affected import SLOW_SUITE

# Those that decide which tests run, or how they end. The rest are about reports, shards and speed.
_WITH_VALUE = re.compile(r"-[mkcW]|--(?:deselect|config-file|rootdir|import-mode|asyncio-mode)")
_FLAG = re.compile(r"--(?:strict(?:-\w+)?|runxfail|doctest-modules|noconftest)")
_SETTING = re.compile(r"-[cWp]|--(?:config-file|rootdir|import-mode|asyncio-mode|noconftest)")


class Lane(NamedTuple):
    """The files of one lane share a run of pytest."""

    directory: str
    options: tuple[str, ...] = ()
    import_path: tuple[str, ...] = ()  # folders from the root
    is_slow: bool = False  # CI runs such a suite apart, and its `conftest.py` may count on that


def lane_of(snapshot: Snapshot, trusted: Snapshot, path: str) -> Lane:
    """The trusted side chooses the tests, so that a change cannot deselect those that it breaks.

    The rest is the side's own, since it may name files and folders that the change moves.
    """
    # Where lanes differ, the one away from the root is the one that can break paths.
    every = _commands(snapshot, path)
    folders = (each.directory or "" for each in every)
    directory = max(folders, key=lambda each: (len(each), each), default=_project(snapshot, path))
    own = [each for each in every if each.directory == directory]
    old = _commands(trusted, path)
    old = [each for each in old if each.directory == directory] or old
    choosers = old or ([] if path in trusted.entries else own)
    options = [each for each in _shared(snapshot, path, choosers) if not _SETTING.match(each[0])]
    options += (each for each in _shared(snapshot, path, own) if _SETTING.match(each[0]))
    if not choosers:
        options += islice(_marks_left_out(trusted), 1)
    return Lane(
        directory,
        tuple(word for option in options for word in option),
        tuple(dict.fromkeys(folder for each in own for folder in _import_path(each))),
        bool(SLOW_SUITE.search(path)),
    )


def _shared(snapshot: Snapshot, path: str, commands: Sequence[Command]) -> list[tuple[str, ...]]:
    each_ones = [list(_options(snapshot, path, each.argv[1:])) for each in commands] or [[]]
    return [option for option in each_ones[0] if all(option in each for each in each_ones)]


def _commands(snapshot: Snapshot, path: str) -> list[Command]:
    runs = pytest_runs(snapshot).known
    return [run.command for run in runs if run.selection.target_of(path) is not None]


def _marks_left_out(snapshot: Snapshot) -> Iterator[tuple[str, str]]:
    """By a command whose tests are not known. What it chooses may be for other tests than ours."""
    for command in pytest_runs(snapshot).vague:
        for pair in pairwise(command.argv):
            if pair[0] == "-m" and re.fullmatch(r"not \w+(?: and not \w+)*", pair[1]):
                yield pair


def _project(snapshot: Snapshot, path: str) -> str:
    """In a repository of several projects, each with its own settings, the file's own."""
    with suppress(Unreadable):
        folder = find_settings(snapshot, posixpath.dirname(path)).folder or ""
        if any(posixpath.join(folder, name) in snapshot.entries for name in PROJECT_FILES):
            return folder
    return ""


def _options(snapshot: Snapshot, path: str, words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for word, following in zip(words, [*words[1:], UNKNOWN], strict=False):
        name, has_value, _ = word.partition("=")
        if UNKNOWN in word:
            continue
        if _WITH_VALUE.fullmatch(name) and not has_value:
            if UNKNOWN not in following and ROOT not in following:
                yield word, following
        elif word == "-p" and following.startswith("no:"):
            yield word, following
        elif ROOT not in word and (
            _WITH_VALUE.fullmatch(name)
            or _FLAG.fullmatch(word)
            or snapshot.derive(_is_switch, posixpath.dirname(path), word)
        ):
            yield (word,)


def _is_switch(snapshot: Snapshot, home: str, word: str) -> bool:
    """Whether a `conftest.py` in or above the folder adds it, as an option that takes no value."""
    declared = re.compile(rf"""["']{re.escape(word)}["'][^()]*["']store_(?:true|false)""")
    for folder in (home, *folders_above(home)) if word.startswith("--") else ():
        with suppress(Unreadable):
            if declared.search(snapshot.text(posixpath.join(folder, "conftest.py"))):
                return True
    return False


def _import_path(command: Command) -> Iterator[str]:
    for entry in command.environment.get("PYTHONPATH", "").split(":"):
        folder = posixpath.normpath(posixpath.join(ROOT, command.directory or "", entry))
        if entry and UNKNOWN not in entry and folder.startswith(f"{ROOT}/"):
            yield folder.removeprefix(f"{ROOT}/")
