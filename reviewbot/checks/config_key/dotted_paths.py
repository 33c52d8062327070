"""The Python that a config names, as in `_target_: package.module.Class`."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.lang.data.recipes.config import Config
from reviewbot.lang.data.recipes.setting import Setting
from reviewbot.lang.data.recipes.tree import Key, Node, Section, walk
from reviewbot.lang.python.bindings import Reference, class_bindings
from reviewbot.lang.python.classes import linearize
from reviewbot.lang.python.finder import Location
from reviewbot.lang.python.resolver import Answer, Missing, Resolver, Value
from reviewbot.lang.python.signatures import EMPTY_BASE, Signature, method_in, of_value

_DOTTED = re.compile(r"([\w/-]+\.py:|[A-Za-z_]\w*(\.[A-Za-z_]\w*){0,20}[.:])[A-Za-z_]\w*")
# The keys that name a callable, each with the key that holds its keywords, or None for siblings.
TARGETS = {"_target_": None, "_component_": None, "class_path": "init_args", "target": "params"}


class Named(NamedTuple):
    key: Key
    setting: Setting
    is_target: bool  # it is surely Python, and is called
    keywords: dict[str, Node]
    is_whole: bool  # the config gives every argument, unless its caller adds some

    @property
    def text(self) -> str:
        return str(self.setting.value)

    @property
    def callee(self) -> str:
        return re.split("[.:]", self.text)[-1]

    @property
    def call(self) -> object:
        return self.text, frozenset(self.keywords)


def is_dotted(value: object) -> bool:
    return isinstance(value, str) and bool(_DOTTED.fullmatch(value))


def named_in(config: Config) -> Iterator[Named]:
    sections: dict[Key, Section] = {}
    for key, node in walk(config.root):
        if isinstance(node, Section):
            sections[key] = node
        elif is_dotted(node.value):
            beside = sections[key[:-1]].items if key[:-1] in sections else {}
            holder = beside.get(TARGETS.get(key[-1]) or "")
            is_target = key[-1] in TARGETS and (key[-1] != "target" or holder is not None)
            if not is_target and len(re.split("[.:]", node.value)) < 3:  # such as a file's name
                continue
            if is_target and not TARGETS[key[-1]]:
                holder = sections[key[:-1]]
            given = holder.items if is_target and isinstance(holder, Section) else {}
            keywords = {name: item for name, item in given.items() if not re.match(r"_\w+_$", name)}
            is_whole = not (config.root.is_open or beside.keys() & {"_partial_", "_args_"})
            yield Named(key, node, is_target, keywords, is_target and is_whole)


def resolve(resolver: Resolver, path: str, text: str) -> tuple[Answer, Signature | None]:
    """What a dotted path in the config at `path` stands for, and what a call of that takes."""
    file, _, name = text.rpartition(":")
    rest: list[str] = []
    if file.endswith(".py"):
        is_here = resolver.tree.kind(file) == "file"
        found = resolver.member(Location(file, None), name) if is_here else None
    else:
        found, rest = _imported(resolver, path, tuple(re.split("[.:]", text)))
    if not isinstance(found, Value) or not rest:
        return found, of_value(resolver, found) if isinstance(found, Value) else None
    if len(rest) > 1 or not isinstance(found.node, ast.ClassDef):
        return found, None
    order = linearize(resolver, found)
    if all(_surely_lacks(each, rest[0]) for each in order):
        return Missing("name", rest[0], found, position=text.count(".")), None
    return found, method_in(resolver, order, rest[0], on_class=True)


def _imported(resolver: Resolver, path: str, parts: tuple[str, ...]) -> tuple[Answer, list[str]]:
    """The longest module, then its members, up to the first that is no module."""
    found = resolver.lookup(path, Reference(0, parts))
    if not isinstance(found, Missing) or not found.position:
        return found, []
    split = found.position
    for end in range(split + 1, len(parts) + 1):
        found = resolver.lookup(path, Reference(0, parts[:split], parts[split:end]))
        if not isinstance(found, Location):
            return found, list(parts[end:])
    return found, []


def _surely_lacks(cls: Value | str, name: str) -> bool:
    if isinstance(cls, str):
        return bool(EMPTY_BASE.fullmatch(cls))
    assert isinstance(cls.node, ast.ClassDef)
    is_plain = not (cls.node.keywords or cls.node.decorator_list)
    return is_plain and name not in class_bindings(cls.node)
