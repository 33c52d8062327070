"""From a command to the config that its program gets, and from a config to what starts it."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.commands.entry import Entry, entry_of
from reviewbot.lang.commands.kinds import is_dated, pathspecs
from reviewbot.lang.commands.read import commands
from reviewbot.lang.data.recipes import YAML_SUFFIXES
from reviewbot.lang.data.recipes.entry import Loading, loading_of
from reviewbot.lang.data.recipes.family import mentions, namesake_scripts, stem
from reviewbot.lang.data.recipes.launch import HYDRAS_FLAGS, Launch, configure
from reviewbot.lang.data.recipes.overrides import Override, Word, parse_override
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.resolver import resolver_of
from reviewbot.lang.shell.command import Command
from reviewbot.lang.shell.state import ROOT, in_repository
from reviewbot.lang.shell.text import UNKNOWN, Text, cut
from reviewbot.repo.snapshot import Snapshot

_DOTTED_FLAG = re.compile(r"--\w+(\.\w+)+(=.*)?", re.DOTALL)
_NAMES_CONFIG = re.compile(r"--(config|cfg|recipe)|-c[npd]?\b")
_MAX_STARTERS = 20
_TAKES_NO_VALUE = ("-m", "--multirun", "--run", "--resolve", "--")


class Run(NamedTuple):
    command: Command
    entry: Entry
    loading: Loading
    launch: Launch
    # Nothing out of sight may choose another config, or add keys. A last `"$@"` is taken as empty.
    is_sure: bool


def loading_at(snapshot: Snapshot, path: str) -> Loading | None:
    return snapshot.derive(_loading_at, path)


def run_of(snapshot: Snapshot, command: Command, entry: Entry) -> Run | None:
    """None where it is not seen to load a config. Raises `Unreadable`, as `configure` does."""
    if not (loading := loading_at(snapshot, entry.path)):
        return None
    flags = HYDRAS_FLAGS if loading.is_hydra else loading.flags
    words: list[Word] = []
    is_sure, is_named = entry.is_sure, False
    given = list(options(entry.arguments))
    if loading.is_positional:
        at = next((at for at, (flag, _) in enumerate(given) if not flag), None)
        if at is None or "=" in given[at][1] or not given[at][1].endswith(YAML_SUFFIXES):
            return None
        given[at] = flags[0], given[at][1]
    for flag, word in given:
        if flag in flags:
            place = _place(snapshot, command, loading, flag, word)
            words.append(Word(f"{flag}={place}", *word.site_at(-1)))
            is_sure, is_named = is_sure and UNKNOWN not in word, True
        elif not (flag and loading.is_strict) and (written := _word(flag, word)):
            words.append(written)
        else:
            is_sure &= not _NAMES_CONFIG.match(flag)
    if loading.flags and not loading.is_strict and not _loads_yaml(loading, words):
        return None
    launch = configure(resolver_of(snapshot), loading, words, "")
    if launch.unread:
        # A wrapper may expect its caller to name the config, and then its usage says so.
        is_wrapper = not is_named and _NAMES_CONFIG.search(snapshot.text(command.site.path))
        is_last = len(launch.unread) == 1 and ends_openly(entry.arguments)
        is_sure &= is_last and (command.is_example or not is_wrapper)
    return Run(command, entry, loading, launch, is_sure)


def overrides_in(arguments: Sequence[Text]) -> Iterator[Override]:
    """The words that look like one, whatever the program. `--a.b 1` counts as `a.b=1`."""
    for flag, word in options(arguments):
        if (written := _word(flag, word)) and (override := parse_override(written)):
            yield override


def ends_openly(arguments: Sequence[Text]) -> bool:
    """Whether the last word stands for what a caller may add."""
    return bool(arguments) and arguments[-1] == UNKNOWN and {*arguments[-1].unknowns} <= {"@", "*"}


def starters(snapshot: Snapshot, configs: Collection[str]) -> dict[str, list[str]]:
    """For each config, the files that name it or share its stem, and so may start it."""
    named = mentions(snapshot, configs, pathspecs(snapshot)) if configs else {}
    return {
        config: [
            path
            for path in dict.fromkeys([*namesake_scripts(snapshot, config), *named[config]])
            if not (path.endswith(YAML_SUFFIXES) and _only_inherits(snapshot, path))
            if not is_dated(snapshot, path)
        ]
        for config in configs
    }


def own_runs(snapshot: Snapshot, configs: Collection[str]) -> dict[str, list[Run]]:
    """How each config is meant to be started. A test that only borrows one does not show that."""
    return {
        config: [
            run
            for path in paths[:_MAX_STARTERS]
            if stem(path) == stem(config) or is_test_code(config) or not is_test_code(path)
            for run in _runs_in(snapshot, path)
            if run.launch.config.files[:1] == (config,)
        ]
        for config, paths in starters(snapshot, configs).items()
    }


def _runs_in(snapshot: Snapshot, path: str) -> Iterator[Run]:
    for command in commands(snapshot, path).commands:
        with suppress(Unreadable):
            if (entry := entry_of(snapshot, command)) and (run := run_of(snapshot, command, entry)):
                yield run


def _loading_at(snapshot: Snapshot, path: str) -> Loading | None:
    return loading_of(resolver_of(snapshot), path)


def _loads_yaml(loading: Loading, words: Sequence[Word]) -> bool:
    """A program may do without its config, or take the name of one that is written in Python."""
    named = [word.text for word in words if word.text.partition("=")[0] in loading.flags]
    return named[-1].endswith((*YAML_SUFFIXES, UNKNOWN)) if named else bool(loading.default)


def _only_inherits(snapshot: Snapshot, path: str) -> bool:
    return not re.search(r"\.py\b|-m ", snapshot.text(path))


def options(arguments: Sequence[Text]) -> Iterator[tuple[str, Text]]:
    """Each flag with its value, and each other word with an empty flag."""
    at = 0
    while at < len(arguments):
        word, at = arguments[at], at + 1
        flag, equals, _ = word.if_passed.partition("=")
        following = arguments[at] if at < len(arguments) else "-"
        if not flag.startswith("-"):
            yield "", word
        elif equals:
            yield flag, cut(word, len(flag) + 1)
        elif flag in _TAKES_NO_VALUE or following.startswith("-"):
            yield flag, cut(word, len(flag))
        else:
            at += 1
            yield flag, arguments[at - 1]


def _word(flag: str, word: Text) -> Word | None:
    if _DOTTED_FLAG.fullmatch(flag):
        return Word(f"{flag[2:]}={word}", *word.site)
    return None if flag else Word(word.replace(f"{ROOT}/", ""), *word.site)


def _place(snapshot: Snapshot, command: Command, loading: Loading, flag: str, word: Text) -> str:
    """A flag's value as `configure` takes it: without the checkout's own place."""
    inside = in_repository(word)
    if loading.is_hydra:
        is_from_entry = inside is not None and flag in ("--config-path", "-cp")
        start = f"/{posixpath.dirname(loading.path)}"
        return posixpath.relpath(f"/{inside}", start) if is_from_entry else inside or word
    ending = word.rpartition(f"{UNKNOWN}/")[2]
    paths = [*command.paths(word), *[ending] * (not command.paths(word))]
    return next((path for path in paths if path in snapshot.entries), inside or word)
