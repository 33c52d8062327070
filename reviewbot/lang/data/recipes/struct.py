"""What an override does to a config in struct mode, where a plain `key=value` adds no key."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from reviewbot.lang.data.recipes.config import Config
from reviewbot.lang.data.recipes.overrides import Override, Refusal
from reviewbot.lang.data.recipes.setting import UNKNOWN, Setting
from reviewbot.lang.data.recipes.tree import MISSING, Node, Section, merge

_MAX_KEY = 100  # parts


def apply_overrides(config: Config, overrides: Sequence[Override]) -> tuple[Config, list[Refusal]]:
    """Hydra stops at the first refusal. Here the rest are judged too, as if it had been forced.

    Nothing is refused inside a list, or for being absent from a section that is open.
    """
    refusals = []
    for override in overrides:
        key = override.key.split(".")[:_MAX_KEY]
        if refusal := next(_refusals(config, override, key), None):
            refusals.append(refusal)
        _, path, line = override.word
        node = None if override.sign == "~" else _node(override.value, path, line)
        root = _with(config.root, key, node)
        assert isinstance(root, Section)
        config = Config(root, config.files, config.parts)
    return config, refusals


def _refusals(config: Config, override: Override, key: list[str]) -> Iterator[Refusal]:
    sign, value, name = override.sign, override.value, override.key
    if override.package is not None:
        if not config.root.is_open:
            yield Refusal(override, "absent", name, f"config group '{name}' does not exist")
    elif sign == "":
        for absent, beside in _absent(config.root, key, value, ()):
            yield Refusal(override, "absent", absent, f"Could not override '{name}'", beside)
    elif sign == "~":
        found = config.get(name)
        if found is None or found.value is None or found.written == MISSING:  # all one to Hydra
            error = f"Could not delete from config. '{name}' does not exist"
            yield Refusal(override, "absent", name, error)
    elif sign == "+" and not isinstance(value, dict | list):
        found = config.get(name)
        if found is None or found.value is None or found.value is UNKNOWN:
            return
        # What is not known may be a list or a dict, which `+` merges.
        if value is not UNKNOWN or not isinstance(found.value, dict | list):
            error = f"Could not append to config. An item is already at '{name}'"
            yield Refusal(override, "present", name, error)


def _absent(
    node: Node, key: Sequence[str], value: Any, above: tuple[str, ...]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The keys that setting this value would add, each with those that are beside it."""
    if isinstance(node, Setting):
        # On the way to a key, a scalar gives way to an empty section. So does an interpolation.
        if key and not (node.value is UNKNOWN or isinstance(node.value, list)):
            yield ".".join((*above, key[0])), ()
    elif node.is_open:
        return
    elif not key:
        for name, inner in value.items() if isinstance(value, dict) else ():
            yield from _absent(node, [name], inner, above)
    elif key[0] in node.items:
        yield from _absent(node.items[key[0]], key[1:], value, (*above, key[0]))
    else:
        yield ".".join((*above, key[0])), tuple(node.items)


def _with(old: Node | None, key: Sequence[str], new: Node | None) -> Node | None:
    """None for `new` deletes."""
    if not key:
        return merge(old, new) if isinstance(old, Section) and isinstance(new, Section) else new
    if not isinstance(old, Section):
        if new is None:
            return old
        if old and (old.value is UNKNOWN or isinstance(old.value, list)):
            return Setting(UNKNOWN, new.path, new.line)
        old = Section({}, new.path, new.line)
    items = dict(old.items)
    if inner := _with(items.get(key[0]), key[1:], new):
        items[key[0]] = inner
    else:
        items.pop(key[0], None)
    return replace(old, items=items)


def _node(value: Any, path: str, line: int) -> Node:
    if isinstance(value, dict):
        return Section({name: _node(item, path, line) for name, item in value.items()}, path, line)
    return Setting(value if _is_known(value) else UNKNOWN, path, line)


def _is_known(value: Any) -> bool:
    if isinstance(value, list | dict):
        return all(map(_is_known, value.values() if isinstance(value, dict) else value))
    return value is not UNKNOWN
