"""The ways in which a file starts a program with values of its own."""

import re
from collections.abc import Iterator
from contextlib import suppress
from posixpath import dirname, relpath
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.commands.entry import Entry, entry_of, program_of
from reviewbot.lang.commands.loose import flag_of
from reviewbot.lang.commands.read import commands
from reviewbot.lang.commands.runs import Run, loading_at, run_of
from reviewbot.lang.data.recipes.family import stem
from reviewbot.lang.layout import is_test_code, is_vendored
from reviewbot.lang.shell.command import Command
from reviewbot.lang.shell.text import UNKNOWN, Site, placed
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_LEAST_FLAGS = 5  # that must fit, to tell a parser by its flags


class Recipe(NamedTuple):
    path: str  # of the file that holds the command; for a config that nothing starts, its own
    command: Command
    entry: Entry
    run: Run | None  # None for a program that loads no config

    @property
    def config(self) -> str | None:
        """The file that the command names, as opposed to its program's default."""
        for path in self.run.launch.loaded.files[:1] if self.run else ():
            names = (stem(word.rpartition("=")[2]) for word in self.entry.arguments)
            return path if stem(path) in names else None
        return None

    def loads(self, config: str) -> bool:
        """By naming it, or as an option of a group."""
        return self.config == config or bool(self.run and config in self.run.launch.loaded.parts)

    @property
    def is_bare(self) -> bool:
        return self.path == self.config


def recipes_in(snapshot: Snapshot, path: str) -> Iterator[Recipe]:
    """Not those whose config cannot be told, or refuses an override. Other rules speak of them."""
    for command in commands(snapshot, path).commands:
        if entry := entry_of(snapshot, command) or _by_its_flags(snapshot, command):
            yield from _recipe(snapshot, path, command, entry)


def as_it_stands(snapshot: Snapshot, config: str, program: str) -> Iterator[Recipe]:
    """A config that no command is seen to start."""
    if not (loading := loading_at(snapshot, program)):
        return iter(())
    named = [config] if loading.is_positional else [*loading.flags[:1], config]
    if loading.is_hydra:
        folder = relpath(f"/{dirname(config)}", f"/{dirname(program)}")
        named = ["--config-path", folder, "--config-name", stem(config)]
    site = Site(config, 1)
    words = tuple(placed(word, site) for word in ("python", program, *named))
    command = Command(words, words, False, site, ("",), None, (), {}, {}, is_example=True)
    return _recipe(snapshot, config, command, Entry(program, None, words[1], words[2:], True))


def _recipe(snapshot: Snapshot, path: str, command: Command, entry: Entry) -> Iterator[Recipe]:
    with suppress(Unreadable):
        run = run_of(snapshot, command, entry)
        is_refused = run and run.launch.refusals and (run.loading.is_strict or run.loading.schema)
        if not is_refused and (run or any(map(flag_of, entry.arguments))):
            yield Recipe(path, command, entry, run)


def _by_its_flags(snapshot: Snapshot, command: Command) -> Entry | None:
    """For flags whose program is out of sight: the library's parser that declares most of them."""
    name, arguments, _ = program_of(command)
    flags = {flag for flag in map(flag_of, arguments) if flag and "." not in flag}
    if not name.startswith(UNKNOWN) or name.endswith(".py") or len(flags) < _LEAST_FLAGS:
        return None
    parsers = snapshot.derive(_shared_parsers)
    fits = sorted((len(flags & declared), path, f) for path, f, declared in parsers)
    count, path, function = fits[-1] if fits else (0, "", "")
    is_clear = count >= max(_LEAST_FLAGS, len(flags) / 4) and all(n < count for n, *_ in fits[:-1])
    return Entry(path, function, name, arguments, False) if is_clear else None


def _shared_parsers(snapshot: Snapshot) -> list[tuple[str, str, set[str]]]:
    """Each file that parses for other programs, with its function and the flags that it spells."""
    found = []
    for path in search(snapshot, ["def parse_"], ["*.py"], words=False).paths:
        with suppress(Unreadable):
            text = "" if is_test_code(path) or is_vendored(path) else snapshot.text(path)
            names = re.findall(r"(?m)^def (parse_(?:\w+_)?args)\(", text)
            if names and "__main__" not in text:
                name = min(names, key=lambda each: ("valid" not in each, len(each)))
                found.append((path, name, set(re.findall(r"""["'](--[\w-]+)["']""", text))))
    return found
