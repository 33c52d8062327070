"""The reads that the change may have put at odds with a config, each with those configs."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviewbot.checks.config_key.configs import ConfigEdit, config_at, heirs
from reviewbot.checks.config_key.new_reads import is_program, reads_on
from reviewbot.checks.config_key.reach import Site
from reviewbot.checks.config_key.uses import Uses
from reviewbot.lang.data.recipes import YAML_SUFFIXES
from reviewbot.lang.data.recipes.config import Config
from reviewbot.lang.data.recipes.tree import Key, Section, walk
from reviewbot.lang.python.module import read_module
from reviewbot.rule import Context

_ITEM = r"(\[|^\s*)QUOTED(\]|$)"
_MAX_NEIGHBOURS = 6
_MAX_READERS = 20  # files that are parsed for one key


class Gap(NamedTuple):
    """A key that a changed config has lost, has set to null, or alone among its kind lacks."""

    edit: ConfigEdit
    own: Key  # in the edited file
    path: str  # that file, or a config that takes it from a group
    key: Key  # in that config

    @property
    def is_removed(self) -> bool:
        return self.own in self.edit.removed


def is_in_new_code(context: Context, site: Site) -> bool:
    """Whether the change adds the whole function that it is in."""
    old_path = context.change.by_new_path[site.path].old_file
    function = site.module.enclosing_function(site.read.node)
    if not (old_path and function):
        return not old_path
    before, name = read_module(context.base, old_path), site.module.qualified_name(function)
    return all(before.qualified_name(each) != name for each in before.functions())


def gaps(context: Context, edits: Sequence[ConfigEdit]) -> Iterator[Gap]:
    for edit in edits:
        if config := config_at(context.head, edit.path):
            stands_alone = not edit.old_path and len(config.files) == 1
            absent = _customary(context, edit.path, config) if stands_alone else edit.removed
            keys = [key for key in absent if not config.get(".".join(key))]
            keys += (key for key, value in edit.written() if value is None)
            yield from (Gap(edit, key, edit.path, key) for key in keys)
            yield from _as_a_part(context, edit, keys) if edit.old_path and keys else ()


def _as_a_part(context: Context, edit: ConfigEdit, keys: Sequence[Key]) -> Iterator[Gap]:
    """The same gaps, at the packages where Hydra puts the file."""
    for path in heirs(context.head, [edit.path]):
        before = config_at(context.base, context.change.base_path(path))
        if before and edit.old_path in before.parts:
            nodes = ((key, node) for key, node in walk(before.root) if node.path == edit.old_path)
            packages = {
                key[:at]
                for key, node in nodes
                for at in range(len(key))
                if edit.before.get(key[at:]) is node
            }
            yield from (Gap(edit, key, path, (*start, *key)) for start in packages for key in keys)


def readers(context: Context, found: Sequence[Gap]) -> Iterator[tuple[Site, Gap]]:
    """The reads anywhere that end as one of these keys does."""
    by_name = defaultdict(list)
    for gap in found:
        by_name[gap.key[-1]].append(gap)
    uses = Uses(context.head, by_name)
    for name, own in by_name.items():
        if uses.is_added(name):
            continue
        is_field = uses.is_supplied(name, as_attribute=True)
        pattern = "|".join({_reading(gap, is_field) for gap in own})
        paths = list(filter(is_program, uses.files(name, pattern)))
        for path in paths[:_MAX_READERS]:
            with context.reading():
                module = read_module(context.head, path)
                lines = {at for at, line in enumerate(module.lines, 1) if name in line}
                for read in reads_on(module, lines):
                    site = Site(path, module, read)
                    yield from ((site, g) for g in own if g.key[-len(read.key) :] == read.key)


def _reading(gap: Gap, is_field: bool) -> str:
    """A pattern for the lines that may mind this gap."""
    if gap.own in gap.edit.after:
        return r"(get\(|getattr\(.*)QUOTED, (?!None)"
    if is_field:  # of some class, so only a subscript is surely of a config
        return _ITEM
    if gap.edit.old_path:
        return r"QUOTED|(?<!\bself)\.KEY\b"
    holder = "|".join(["cfg", "config", *map(re.escape, gap.key[-2:-1])])
    return rf"\[QUOTED\]|({holder})\.KEY\b"


def _customary(context: Context, path: str, config: Config) -> list[Key]:
    """The keys that the configs most like a new one all have, in the sections that it has too."""
    folder = posixpath.dirname(path)
    beside = [p for p in context.base.files(*YAML_SUFFIXES) if posixpath.dirname(p) == folder]
    beside.sort(key=lambda other: -len(posixpath.commonprefix([other, path])))
    others = (config_at(context.head, each) for each in beside[:_MAX_NEIGHBOURS])
    own, theirs = dict(walk(config.root)), [dict(walk(each.root)).keys() for each in others if each]
    alike = [keys for keys in theirs if len(keys & own.keys()) > len(own) / 2]
    alike.sort(key=lambda keys: -len(keys & own.keys()))
    common = set.intersection(*map(set, alike[:3])) if alike else set()
    sections = {key[:-1] for key in common}  # a config may well do without a whole feature
    return sorted(key for key in common - sections if isinstance(own.get(key[:-1]), Section))
