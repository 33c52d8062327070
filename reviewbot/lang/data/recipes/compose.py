"""Hydra's composition: a defaults list, expanded through its groups and merged in order."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from reviewbot.errors import PastLimit, Unreadable
from reviewbot.lang.data.recipes.defaults import SELF, Default
from reviewbot.lang.data.recipes.overrides import Override, Refusal
from reviewbot.lang.data.recipes.sources import Sources, search_path_of
from reviewbot.lang.data.recipes.tree import (
    MAX_GENERATIONS,
    MISSING,
    Section,
    merge,
    nested,
    read_document,
)
from reviewbot.lang.locations import folders_above
from reviewbot.prose import code
from reviewbot.repo.snapshot import Snapshot

_MAX_FILES = 500  # a file counts each time that it is included
_MAX_CHARACTERS = 4_000_000


class Composed(NamedTuple):
    root: Section
    files: tuple[str, ...]  # the primary config, then the others, the one that wins first
    parts: frozenset[str]  # those that a group supplies, or that go below the top level
    refusals: list[Refusal]


class _Place(NamedTuple):
    """Of the file whose defaults list is being read."""

    group: str = ""
    package: str = ""
    heirs: tuple[str, ...] = ()
    is_part: bool = False


class _Layer(NamedTuple):
    root: Section
    place: _Place


class _Choice(NamedTuple):
    """An `override` entry, or a choice on the command line."""

    default: Default
    place: _Place
    given: Override | None = None


def compose(sources: Sources, primary: str, choices: Sequence[Override] = ()) -> Composed:
    """As `@hydra.main` does it, with the command line's choices of groups. Raises `Unreadable`.

    What the repository's YAML cannot tell leaves a section open: a structured config, an option
    that is `???` or unknown, or a search path that leads elsewhere.
    """
    composer = _Composer(sources, primary)
    layers = composer.layers(choices)
    for key, (default, _, given) in composer.unused().items():
        if given is None:
            reason = f"its `defaults` override {code(key)}, which nothing has chosen"
            raise Unreadable(default.path, reason)
        verb = "delete" if given.sign == "~" else "override"
        error = f"Could not {verb} '{key}'. No match in the defaults list"
        composer.refusals.append(Refusal(given, "absent", key, error, tuple(composer.chosen)))
    return _merged(primary, layers, composer.refusals)


def compose_alone(snapshot: Snapshot, path: str) -> Composed:
    """With no entry point at hand. A file that shows itself to be a part of a config is open."""
    document = read_document(snapshot, path)
    own = Sources(snapshot, (posixpath.dirname(path),)).extended(search_path_of(document), path)
    composer = _Composer(own._replace(folders=(*own.folders, *folders_above(path))), path)
    layers = composer.layers(())
    unmet = composer.unused()
    for default, place, _ in unmet.values():  # what it overrides is in the config that takes it
        layers[:0] = composer.expand(default._replace(is_override=False), place)
    looks_up = any(each.group.startswith("/") for each in document.defaults)
    if unmet or looks_up or document.package:
        layers.append(_unseen(path, 1, _Place()))
    return _merged(path, layers, [])


@dataclass
class _Composer:
    sources: Sources
    primary: str
    refusals: list[Refusal] = field(default_factory=list)
    chosen: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by the key that overrides
    _overrides: dict[str, _Choice] = field(default_factory=dict)
    _appended: dict[Default, Override] = field(default_factory=dict)
    _used: set[str] = field(default_factory=set)
    _files: int = 0
    _characters: int = 0

    def layers(self, choices: Sequence[Override]) -> list[_Layer]:
        for each in choices:
            default = _as_default(each)
            if each.sign == "+":
                self._appended[default] = each
            else:
                key = each.key if each.package is None else f"{each.key}@{each.package}"
                self._overrides[key] = _Choice(default, _Place(), each)
        # `--config-name a/b` puts the config's keys under `a`, as any other entry would.
        name = posixpath.relpath(f"/{self.primary}", f"/{self.sources.folders[0]}")
        group = "" if name.startswith("../") else posixpath.dirname(name)
        return self._file(Default(group, (), self.primary, 1), self.primary, _Place())

    def unused(self) -> dict[str, _Choice]:
        return {key: each for key, each in self._overrides.items() if key not in self._used}

    def expand(self, default: Default, place: _Place) -> list[_Layer]:
        group, given = default.group_under(place.group), self._appended.get(default)
        if default.is_choice:
            default, given = self._decided(default, place, given)
        layers: list[_Layer] = []
        for written in reversed(default.options):
            option = re.sub(r"\$\{([^}]*)\}", self._option_of, written)
            if option == MISSING or "${" in option:
                found = [_unseen(default.path, default.line, _Place())]
            elif path := self.sources.file(group, option):
                inner = posixpath.dirname(option) if default.is_list else ""
                whole = posixpath.join(default.group, inner) if inner else default.group
                found = self._file(default._replace(group=whole), path, place)
            else:
                found = self._absent(default, option, place, given)
            layers = found + layers
        return layers

    def _decided(
        self, default: Default, place: _Place, given: Override | None
    ) -> tuple[Default, Override | None]:
        """The entry with the options that it has in the end, and the word that gave them."""
        key = default.key_under(place.group, place.package)
        if choice := self._overrides.get(key):
            if not (choice.given and choice.given.sign == "~"):
                self._used.add(key)
                given, new = choice.given or given, choice.default
                default = default._replace(options=new.options, is_list=new.is_list)
            elif choice.default.options in ((), default.options) and not default.is_list:
                self._used.add(key)
                return default._replace(options=()), given
        if not default.is_list and self.chosen.setdefault(key, default.options) != default.options:
            again = (o for d, o in self._appended.items() if d.key_under("", "") == key)
            if (added := next(again, None)) is None:
                raise Unreadable(default.path, f"its `defaults` choose {code(key)} a second time")
            self.refusals.append(Refusal(added, "present", key, f"Multiple values for {key}"))
        return default, given

    def _option_of(self, reference: re.Match[str]) -> str:
        return next(iter(self.chosen.get(reference[1], ())), reference[0])

    def _absent(
        self, default: Default, option: str, place: _Place, given: Override | None
    ) -> list[_Layer]:
        group, sources = default.group_under(place.group), self.sources
        if not sources.is_whole or (self.refusals and not given):  # the first may be the cause
            return [_unseen(default.path, default.line, _Place())]
        if sources.is_stored(option):
            inside = _Place(package=default.package_under(place.package))
            return [_unseen(default.path, default.line, inside)]
        name = posixpath.join(group, option)
        if default.is_optional:
            return []
        if given is None:
            reason = f"its `defaults` name {code(name)}, which is not in the repository"
            raise Unreadable(default.path, reason, "Correct the name, or mark it `optional`.")
        error = f"Could not find '{name}'"
        self.refusals.append(Refusal(given, "option", name, error, sources.options(group)))
        return [_unseen(default.path, default.line, _Place())]

    def _file(self, default: Default, path: str, outer: _Place) -> list[_Layer]:
        if path in outer.heirs:
            raise Unreadable(default.path, f"its `defaults` form a cycle through {code(path)}")
        document = read_document(self.sources.snapshot, path)
        self._count(document.size, len(outer.heirs))
        package = default.package_under(outer.package, document.package)
        is_part = outer.is_part or default.is_choice or package != outer.package
        place = _Place(default.group_under(outer.group), package, (*outer.heirs, path), is_part)
        entries = [each for each in document.defaults if not _is_hydras(each, place)]
        if not any(each.is_self for each in entries):
            entries.append(Default("", (SELF,), path, 1))
        if not outer.heirs:
            entries += self._appended
        for each in (each for each in entries if each.is_override):
            self._overrides.setdefault(each.key_under(place.group, package), _Choice(each, place))
        # Later entries go first, as they may override earlier ones. Interpolations wait for all.
        order = sorted(enumerate(entries), key=lambda at: ("${" in str(at[1].options), -at[0]))
        found = {
            at: [_Layer(document.root, place)] if each.is_self else self.expand(each, place)
            for at, each in order
            if not each.is_override
        }
        return [layer for at in sorted(found) for layer in found[at]]

    def _count(self, size: int, depth: int) -> None:
        self._files += 1
        self._characters += size
        if depth > MAX_GENERATIONS:
            raise PastLimit(self.primary, f"it has over {MAX_GENERATIONS} levels of `defaults`")
        if self._files > _MAX_FILES or self._characters > _MAX_CHARACTERS:
            limits = f"{_MAX_FILES} files or {_MAX_CHARACTERS:,} characters"
            raise PastLimit(self.primary, f"its `defaults` expand to over {limits}")


def _as_default(choice: Override) -> Default:
    value = choice.value
    values = value if isinstance(value, list) else [] if value is None else [value]
    options = tuple(each if isinstance(each, str) else MISSING for each in values)
    _, path, line = choice.word
    return Default(choice.key, options, path, line, choice.package, True, isinstance(value, list))


def _is_hydras(default: Default, place: _Place) -> bool:
    """It configures Hydra itself, which the program does not see."""
    return default.group_under(place.group).partition("/")[0] == "hydra"


def _unseen(path: str, line: int, place: _Place) -> _Layer:
    return _Layer(Section({}, path, line, is_open=True), place)


def _merged(primary: str, layers: Sequence[_Layer], refusals: list[Refusal]) -> Composed:
    root = Section({}, primary, 1)
    for section, place in layers:
        root = merge(root, nested(list(filter(None, place.package.split("."))), section))
    items = {name: node for name, node in root.items.items() if name != "hydra"}
    places = [place for _, place in reversed(layers) if place.heirs]
    files = tuple(dict.fromkeys([primary, *(place.heirs[-1] for place in places)]))
    parts = frozenset(place.heirs[-1] for place in places if place.is_part)
    return Composed(replace(root, items=items, path=primary, line=1), files, parts, refusals)
