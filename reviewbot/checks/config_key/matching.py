"""Which class a section is loaded into, told by its name and by the keys that are its fields."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence, Set
from typing import NamedTuple

from reviewbot.lang.data.recipes.config import Config
from reviewbot.lang.data.recipes.schema import Schema, schema_of
from reviewbot.lang.data.recipes.tree import Key, Section, walk
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.classes import class_value
from reviewbot.lang.python.fields import fields_of
from reviewbot.lang.python.resolver import Resolver
from reviewbot.repo.search import search

_MAX_FILES = 3  # that are parsed for one section
_FILLER = re.compile(r"config|cfg|args|arguments|settings|params|_")


class Placed(NamedTuple):
    """A section of a config."""

    path: str
    key: Key
    section: Section
    top: Collection[str]  # the config's top-level keys

    @property
    def line(self) -> int | None:
        return self.section.line if self.section.path == self.path else None


def placed_in(path: str, config: Config) -> Iterator[Placed]:
    """Not those that name their class themselves."""
    for key, node in walk(config.root):
        if isinstance(node, Section) and not node.items.keys() & {"_target_", "_component_"}:
            yield Placed(path, key, node, config.root.items)


def is_namesake(placed: Placed, schema: Schema) -> bool:
    name = _FILLER.sub("", placed.key[-1].lower()) if placed.key else ""
    return len(name) > 2 and name in schema.cls.name.lower()


def fits(placed: Placed, schema: Schema, aside: str = "", least: int = 2) -> bool:
    """A class of the section's name must have most of its keys, and any other nearly all."""
    keys = placed.section.items.keys() - {aside}
    shared = len(keys & schema.fields.keys())
    if is_namesake(placed, schema):
        return shared >= max(least, 0.6 * len(keys))
    return shared >= max(5, 0.8 * len(keys))


class Classes:
    """The classes that may be behind some sections, from one search for their keys as fields."""

    def __init__(self, resolver: Resolver, sections: Sequence[Placed]) -> None:
        self._resolver = resolver
        names = {name for each in sections for name in each.section.items if name.isidentifier()}
        terms = [f"  {name}:" for name in names]
        hits = search(resolver.tree.snapshot, terms, ["*.py"], words=False)
        self._declaring = {
            name: [path for path in hits.of(f"  {name}:") if not is_test_code(path)]
            for name in names
        }

    def without(self, placed: Placed, name: str, was_field: bool) -> Schema | None:
        """The section's class, if it lacks this field and no class that fits as well has it."""
        least = 1 if was_field else 2  # then the key itself was one more in common
        keys, fitting = placed.section.items.keys() - {name}, []
        for own, schema in self._sharing(keys, least):
            if name in own and len(own & keys) >= least:
                return None
            if schema and fits(placed, schema, name, least):
                fitting.append(schema)
        if any(name in schema.fields for schema in fitting):
            return None
        return max(fitting, key=lambda schema: len(keys & schema.fields.keys()), default=None)

    def requiring(self, placed: Placed, name: str) -> Schema | None:
        """The section's class, if every one that fits has this field with no default."""
        sharing = self._sharing(placed.section.items.keys(), 2)
        fitting = [schema for _, schema in sharing if schema and fits(placed, schema)]
        is_required = all(name in each.fields and each.fields[name].is_required for each in fitting)
        return fitting[0] if fitting and is_required else None

    def _sharing(self, keys: Set[str], least: int) -> Iterator[tuple[set[str], Schema | None]]:
        """The classes that declare some of the keys, each with the names of its own fields."""
        counts = Counter(path for key in keys for path in self._declaring.get(key, ()))
        for path in (path for path, count in counts.most_common(_MAX_FILES) if count >= least):
            for node in self._resolver.tree.module(path).nodes(ast.ClassDef):
                if (own := {field.name for field in fields_of(node)}) & keys:
                    yield own, schema_of(self._resolver, class_value(path, node))
