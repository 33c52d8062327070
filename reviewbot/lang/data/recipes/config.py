"""A YAML config as its program would see it: parents merged, interpolations resolved."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from reviewbot.errors import PastLimit, Unreadable
from reviewbot.lang.data.recipes.compose import compose_alone
from reviewbot.lang.data.recipes.interpolation import MAX_TEXT, interpolate, references
from reviewbot.lang.data.recipes.setting import UNKNOWN, Setting
from reviewbot.lang.data.recipes.tree import (
    MAX_GENERATIONS,
    MISSING,
    Key,
    Node,
    Section,
    inherit,
    merge,
    nested,
    read_document,
    walk,
)
from reviewbot.prose import code
from reviewbot.repo.snapshot import Snapshot

# In characters that references copy, since lists of references to lists grow exponentially.
_MAX_COPIED_TO_KEY = 200_000
_MAX_COPIED = 5_000_000


class Difference(NamedTuple):
    """None is a key that the side lacks."""

    key: str
    old: Setting | None
    new: Setting | None


class Dangling(NamedTuple):
    """An interpolation at `key` that names `target`, which the config does not have."""

    key: Key
    setting: Setting
    target: Key


class Config:
    def __init__(
        self, root: Section, files: tuple[str, ...], parts: frozenset[str] = frozenset()
    ) -> None:
        self.root = root
        self.files = files  # itself, then its ancestors, the one that wins first
        self.parts = parts  # those that Hydra takes from a group, or puts below the top level
        self._resolved: dict[Key, Setting] = {}
        self._copied = 0
        self._has_exploded = False

    def get(self, key: str) -> Setting | None:
        """The setting at a dotted key; None if there is none. A section comes as a dict.

        The value is UNKNOWN if any part of it is: an unknown resolver, a reference that leads
        nowhere or in a circle, or `???`.
        """
        try:
            return self._get(tuple(key.split(".")))
        except RecursionError:
            return Setting(UNKNOWN, self.root.path, self.root.line)

    def settings(self) -> dict[str, Setting]:
        """Every scalar and list, by dotted key."""
        return {".".join(key): self._leaf(key, node) for key, node in _leaves(self.root, ())}

    def explodes(self) -> bool:
        """Whether some interpolation grows too large to resolve, and so is UNKNOWN."""
        self.settings()
        return self._has_exploded or self._copied > _MAX_COPIED

    def with_overrides(self, overrides: Iterable[tuple[str, Setting]]) -> "Config":
        """With dotted keys set as a command line sets them, before interpolation."""
        root = self.root
        for key, setting in overrides:
            root = merge(root, replace(nested(key.split("."), setting), path=root.path, line=1))
        return Config(root, self.files, self.parts)

    def differences(self, before: "Config") -> Iterator[Difference]:
        """The keys whose resolved value is not what it was. Two unknowns compare as written."""
        olds = dict(_leaves(before.root, ()))
        for key, node in _leaves(self.root, ()):
            was = olds.pop(key, None)
            if was is None:
                yield Difference(".".join(key), None, self._leaf(key, node))
            elif was.value != node.value or _is_interpolated(node.value):
                old, new = before._leaf(key, was), self._leaf(key, node)
                is_known = old.value is not UNKNOWN and new.value is not UNKNOWN
                if old.shown != new.shown and (
                    old.value != new.value if is_known else was.value != node.value
                ):
                    yield Difference(".".join(key), old, new)
        for key, was in olds.items():
            yield Difference(".".join(key), before._leaf(key, was), None)

    def dangling(self) -> Iterator[Dangling]:
        """Not those whose key is itself computed, or is above the top of this config."""
        for key, node in walk(self.root):
            if isinstance(node, Setting) and isinstance(node.value, str):
                for target in filter(None, (_target(key, r) for r in references(node.value))):
                    if self.get(".".join(target)) is None:
                        yield Dangling(key, node, target)

    def _leaf(self, key: Key, node: Setting) -> Setting:
        try:
            return self._resolve(key, node)
        except RecursionError:
            return replace(node, value=UNKNOWN)

    def _get(self, key: Key) -> Setting | None:
        node: Node = self.root
        is_open = False
        for depth, name in enumerate(key):
            if isinstance(node, Setting):
                return _inside(self._resolve(key[:depth], node), key[depth:])
            is_open |= node.is_open
            if name not in node.items:
                return Setting(UNKNOWN, node.path, node.line) if is_open else None
            node = node.items[name]
        if is_open and isinstance(node, Section):
            return Setting(UNKNOWN, node.path, node.line)
        return self._resolve(key, node)

    def _resolve(self, key: Key, node: Node) -> Setting:
        if isinstance(node, Setting) and node.value == MISSING:
            return Setting(UNKNOWN, node.path, node.line, MISSING)
        if isinstance(node, Setting) and not _is_interpolated(node.value):
            return node
        if key not in self._resolved:
            self._resolved[key] = Setting(UNKNOWN, node.path, node.line)  # what a cycle will find
            if isinstance(node, Setting):
                self._resolved[key] = self._interpolated(key, node)
            elif not node.is_open:
                items = {n: self._resolve((*key, n), item).value for n, item in node.items.items()}
                if UNKNOWN not in items.values():
                    self._resolved[key] = Setting(items, node.path, node.line)
        return self._resolved[key]

    def _interpolated(self, key: Key, node: Setting) -> Setting:
        inputs: dict[str, Setting] = {}
        copied = 0

        def lookup(reference: str) -> Any:
            nonlocal copied
            target = _target(key, reference)
            if target is None or (reference[:1] == "." and not isinstance(node.value, str)):
                return UNKNOWN
            found = self._get(target)
            if found is None or copied > _MAX_COPIED_TO_KEY or self._copied > _MAX_COPIED:
                return UNKNOWN
            size = len(str(found.value)) + 20 * len(found.inputs)
            copied, self._copied = copied + size, self._copied + size
            inputs.update([(".".join(target), found), *found.inputs])
            return found.value

        def expand(value: Any) -> Any:
            if isinstance(value, dict):
                items = expand(list(value.values()))
                return items if items is UNKNOWN else dict(zip(value, items, strict=True))
            if isinstance(value, list):
                items = [expand(item) for item in value]
                return UNKNOWN if UNKNOWN in items else items
            return interpolate(value, lookup) if _is_interpolated(value) else value

        value = expand(node.value)
        if value is UNKNOWN and copied > MAX_TEXT:
            self._has_exploded |= all(each.value is not UNKNOWN for each in inputs.values())
        return Setting(value, node.path, node.line, node.shown, tuple(inputs.items()))


def load_config(snapshot: Snapshot, path: str) -> Config:
    """Raises `Unreadable` for invalid YAML, a missing parent, or parents that form a cycle.

    A Hydra config is composed with the choices of its defaults list, from its own folder.
    """
    return _load(snapshot, path, ())


def _load(snapshot: Snapshot, path: str, heirs: tuple[str, ...]) -> Config:
    loaded = snapshot.derive(_loaded)
    if path not in loaded:
        document = read_document(snapshot, path)
        if document.defaults and not document.parents:
            composed = compose_alone(snapshot, path)
            return loaded.setdefault(path, Config(composed.root, composed.files, composed.parts))
        root = Section({}, path, 1)
        files: tuple[str, ...] = ()
        parts: frozenset[str] = frozenset()
        for parent in document.parents:
            if parent in (*heirs, path):
                raise Unreadable(path, f"its `defaults` form a cycle through {code(parent)}")
            if len(heirs) >= MAX_GENERATIONS:
                raise PastLimit(heirs[0], f"it has over {MAX_GENERATIONS} levels of `defaults`")
            if parent not in snapshot.entries:
                reason = f"its `defaults` name {code(parent)}, which is not in the repository"
                raise Unreadable(path, reason, "Correct the path, which is relative to the file.")
            inherited = _load(snapshot, parent, (*heirs, path))
            root, files = inherit(root, inherited.root), (*inherited.files, *files)
            parts |= inherited.parts
        root = inherit(root, document.root) if document.parents else document.root
        loaded[path] = Config(root, tuple(dict.fromkeys((path, *files))), parts)
    return loaded[path]


def _loaded(_: Snapshot) -> dict[str, Config]:
    return {}


def _target(key: Key, reference: str) -> Key | None:
    name = reference.lstrip(".")
    dots = len(reference) - len(name)
    names = re.findall(r"[^.\[\]]+", name)
    return None if dots > len(key) else (*(key[:-dots] if dots else ()), *names)


def _leaves(section: Section, key: Key) -> list[tuple[Key, Setting]]:
    leaves = []
    for name, node in section.items.items():
        if isinstance(node, Section):
            leaves += _leaves(node, (*key, name))
        else:
            leaves.append(((*key, name), node))
    return leaves


def _inside(setting: Setting, key: Key) -> Setting | None:
    """A part of a list, or of a section that an interpolation copied."""
    value = setting.value
    for name in key:
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        if value is UNKNOWN:
            break
        if not isinstance(value, dict) or name not in value:
            return None
        value = value[name]
    return replace(setting, value=value)


def _is_interpolated(value: Any) -> bool:
    if isinstance(value, str):
        return "${" in value
    return isinstance(value, list | dict) and "${" in str(value)
