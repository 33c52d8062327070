"""The YAML files that may be configs, and the keys that the change adds to them and removes."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

from reviewbot.errors import Malformed, Unreadable
from reviewbot.impact.repairs import respelt
from reviewbot.lang.data.recipes import YAML_SUFFIXES
from reviewbot.lang.data.recipes.config import Config, load_config
from reviewbot.lang.data.recipes.family import descendants
from reviewbot.lang.data.recipes.tree import Key, Node, Section, read_document, walk
from reviewbot.lang.layout import is_prose, is_test_code
from reviewbot.model import Action
from reviewbot.prose import code
from reviewbot.repo.search import Hits, search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

_WRONG_ON_PURPOSE = re.compile(r"invalid|bad|broken|missing|non_?exist|fake|dummy|error", re.I)


@dataclass(frozen=True)
class ConfigEdit:
    """Both sides of one file, by itself: without what it inherits."""

    path: str
    old_path: str | None
    before: dict[Key, Node]
    after: dict[Key, Node]

    @cached_property
    def added(self) -> list[Key]:
        return [key for key in self.after if key and key not in self.before]

    @cached_property
    def removed(self) -> list[Key]:
        """Of a whole section that is gone, only the section."""
        gone = (key for key in self.before if key not in self.after)
        return [key for key in gone if isinstance(self.after.get(key[:-1]), Section)]

    def written(self) -> Iterator[tuple[Key, object]]:
        """The values that are new or different."""
        for key, node in self.after.items():
            old = self.before.get(key)
            if isinstance(node, Section):
                continue
            if old is None or isinstance(old, Section) or old.value != node.value:
                yield key, node.value


def config_edits(context: Context) -> list[ConfigEdit]:
    edits = []
    for file in context.change.changed(*YAML_SUFFIXES):
        path, old_path = file.new_file, file.old_file
        if not (path and is_config(path)) or context.is_excluded(path):
            continue
        try:
            after = dict(walk(read_document(context.head, path).root))
            before = {}
            with suppress(Unreadable):  # then the change mends it
                before = dict(walk(read_document(context.base, old_path).root)) if old_path else {}
            edits.append(ConfigEdit(path, old_path, before, after))
            if load_config(context.head, path).explodes():
                context.skip(path, "its interpolations expand too far to resolve")
        except Unreadable as error:
            if not (isinstance(error, Malformed) and "{{" in context.head.text(path)):  # a template
                context.skip_unreadable(error)
    return edits


@lru_cache(maxsize=4096)
def is_config(path: str) -> bool:
    """Hidden files and folders belong to tools, and a test's file may be wrong on purpose."""
    if not path.endswith(YAML_SUFFIXES) or is_prose(path) or "/." in f"/{path}":
        return False
    return not (is_test_code(path) and _WRONG_ON_PURPOSE.search(path))


def config_at(snapshot: Snapshot, path: str | None) -> Config | None:
    """Where its parents cannot be had, it is the file's own keys and may hold any other."""
    if path is None or path not in snapshot.entries:
        return None
    with suppress(Unreadable):
        return load_config(snapshot, path)
    with suppress(Unreadable):
        root = read_document(snapshot, path).root
        return Config(Section(root.items, path, 1, is_open=True), (path,))
    return None


def heirs(snapshot: Snapshot, paths: Collection[str]) -> list[str]:
    return list(filter(is_config, descendants(snapshot, paths).paths)) if paths else []


def is_left_to_heirs(snapshot: Snapshot, path: str, name: str) -> bool:
    """Whether other configs build on this one, and each has a key of that name."""
    configs = [config_at(snapshot, each) for each in heirs(snapshot, [path])]
    return bool(configs) and all(
        config is None or any(key[-1:] == (name,) for key, _ in walk(config.root))
        for config in configs
    )


def search_configs(snapshot: Snapshot, terms: Collection[str], *, words: bool = True) -> Hits:
    return search(snapshot, terms, [f"*{suffix}" for suffix in YAML_SUFFIXES], words=words)


def setters(snapshot: Snapshot, names: Collection[str]) -> dict[str, set[str]]:
    """For each name, the configs whose text has it as a key."""
    hits = search_configs(snapshot, [f"{name}:" for name in names])
    return {name: set(filter(is_config, hits.of(f"{name}:"))) for name in names}


def dotted(key: Key) -> str:
    return code(".".join(key))


def respell(snapshot: Snapshot, path: str, line: int, old: str, new: str) -> Action:
    edits = respelt(snapshot, path, line, old, new)
    return Action(text=f"Write {code(new)}.", edits=edits, whole=bool(edits))
