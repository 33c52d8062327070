"""What is wrong with the overrides of one command, whatever the change did."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.commands.entry import Entry
from reviewbot.lang.commands.runs import Run, overrides_in, run_of
from reviewbot.lang.data.recipes import YAML_SUFFIXES
from reviewbot.lang.data.recipes.config import load_config
from reviewbot.lang.data.recipes.interpolation import references
from reviewbot.lang.data.recipes.launch import NoSuchConfig
from reviewbot.lang.data.recipes.overrides import Override, Refusal, Word
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.classes import linearize
from reviewbot.lang.python.resolver import Value, resolver_of
from reviewbot.lang.shell.command import Command
from reviewbot.lang.shell.text import Site
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot


class Broken(NamedTuple):
    # As for a `Refusal`. `config`: the primary config has no file. `unread`: the program may well
    # take the key, but nothing reads it. `reference`: a value interpolates a key that is absent.
    kind: Literal["absent", "present", "option", "config", "unread", "reference"]
    key: str
    word: Word
    command: Command
    entry: Entry
    run: Run | None = None
    override: Override | None = None
    error: str | None = None  # with which the program surely stops
    choices: tuple[str, ...] = ()
    was: Run | None = None  # that took it at the base

    @property
    def site(self) -> Site:
        return Site(self.word.path, self.word.line)

    @property
    def name(self) -> str:
        return self.key.rpartition(".")[2]


def judged(snapshot: Snapshot, command: Command, entry: Entry) -> tuple[Run | None, list[Broken]]:
    """Raises `Unreadable` where the config cannot be told."""
    try:
        run = run_of(snapshot, command, entry)
    except NoSuchConfig as missing:
        word = missing.word or Word(missing.name, *entry.word.site_at(-1))
        error = f"Cannot find primary config '{missing.name}'"
        found = Broken("config", missing.name, word, command, entry, None, None, error)
        return None, [found._replace(choices=missing.choices)]
    if not run or _is_intercepted(snapshot, run):
        return run, []
    return run, [_broken(snapshot, run, each) for each in _counted(snapshot, run)]


def dangling(run: Run) -> Iterator[Broken]:
    """The interpolations in its overrides that lead nowhere. Relative ones are left out."""
    error = "InterpolationKeyError" if run.loading.is_strict and run.is_sure else None
    for each in overrides_in(run.entry.arguments):
        for key in references(each.word.text):
            if re.fullmatch(r"\w[\w.-]*", key) and not run.launch.config.get(key):
                yield Broken("reference", key, each.word, run.command, run.entry, run, each, error)


def is_spelled(snapshot: Snapshot, name: str, *suffixes: str) -> bool:
    """Whether a file of those kinds has the word, tests aside."""
    paths = snapshot.derive(search, (name,), tuple(f"*{each}" for each in suffixes)).paths
    return not all(map(is_test_code, paths))


def _is_intercepted(snapshot: Snapshot, run: Run) -> bool:
    """Whether the program looks for a refused word itself, and so may load in another way."""
    text = snapshot.text(run.entry.path)
    keys = (re.escape(each.override.key) for each in run.launch.refusals)
    return "sys.argv" in text and any(re.search(rf"""["']\+*{key}=["']""", text) for key in keys)


def _counted(snapshot: Snapshot, run: Run) -> Iterator[Refusal]:
    absent = tuple(f"{each.key}." for each in run.launch.refusals if each.kind == "absent")
    for refusal in (each for each in run.launch.refusals if not each.key.startswith(absent)):
        if refusal.override.sign == "~" and run.launch.loaded.get(refusal.key):
            continue  # it is null, which only some versions of Hydra take for absent
        if run.loading.is_strict:
            yield refusal
        elif run.loading.schema and refusal.kind == "absent" and not refusal.override.sign:
            is_file = str(refusal.override.value).endswith(YAML_SUFFIXES)  # to be loaded first
            if not (is_file or _may_be_translated(snapshot, run.loading.schema, refusal)):
                yield refusal


def _broken(snapshot: Snapshot, run: Run, refusal: Refusal) -> Broken:
    override, kind, key, error, choices = refusal
    # A program that handles its command line may take words out before Hydra sees them.
    edits_words = run.loading.is_hydra and "sys.argv" in snapshot.text(run.entry.path)
    stops = error if run.loading.is_strict and run.is_sure and not edits_words else None
    return Broken(kind, key, override.word, run.command, run.entry, run, override, stops, choices)


def _may_be_translated(snapshot: Snapshot, schema: Value, refusal: Refusal) -> bool:
    """Whether a file beside the class or a base knows the key, as a table of old names does."""
    name = refusal.key.rpartition(".")[2]
    owners = (each for each in linearize(resolver_of(snapshot), schema) if isinstance(each, Value))
    folders = {posixpath.dirname(each.path) for each in owners}
    files = snapshot.files(".py", *YAML_SUFFIXES)
    for path in (each for each in files if posixpath.dirname(each) in folders):
        with suppress(Unreadable):
            if path.endswith(".py"):
                text = snapshot.text(path).replace("'", '"')
                if f'"{name}"' in text or f'{refusal.key}"' in text:
                    return True
            elif load_config(snapshot, path).get(refusal.key):
                return True
    return False
