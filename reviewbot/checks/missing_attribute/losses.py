"""The members that a change takes from classes, and the files that may still read them."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.checks.missing_attribute.elsewhere import stems
from reviewbot.checks.missing_attribute.surface import members, members_of, text_of
from reviewbot.errors import Unreadable
from reviewbot.impact.sides import Sides
from reviewbot.impact.sweep import spellers
from reviewbot.lang.python.classes import class_value, header_name, heirs_of, linearize
from reviewbot.lang.python.module import Function, Module, per_module
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.prose import nearest
from reviewbot.rule import InTurns

_FEW_FILES = 20  # that spell a name; all of these are read


class Loss(NamedTuple):
    name: str
    owner: str  # the class, at the base
    after: Value | None
    path: str  # with the line, where it was defined
    line: int
    successor: str | None = None
    # The class passed it on to, or took it from, a base or another object, which may still have it.
    is_relayed: bool = False
    is_method: bool = False


Losses = dict[str, list[Loss]]  # by name


def losses_of(sides: Sides) -> InTurns[Losses]:
    found: Losses = {}
    for turn, old, new in sides.changed_modules():
        if old:
            yield turn
            with sides.reading():
                for loss in _in_file(sides, old, new):
                    if not loss.name.startswith(("__", "test_")):
                        found.setdefault(loss.name, []).append(loss)
    return found


def readers(sides: Sides, losses: Losses) -> dict[str, set[str]]:
    """The lost names that each file may read. Most files that spell a common one need no parse."""
    spelled = spellers(sides, losses)
    files = Counter(name for names in spelled.values() for name in names)
    found: dict[str, set[str]] = {}
    for path, names in spelled.items():
        with sides.reading():
            for name in (each for each in names if f".{each}" in sides.head.tree.text(path)):
                if files[name] <= _FEW_FILES or any(
                    _may_read(sides, path, e) for e in losses[name]
                ):
                    found.setdefault(path, set()).add(name)
    return found


def _may_read(sides: Sides, path: str, loss: Loss) -> bool:
    text, name, cls = sides.head.tree.text(path), loss.name, loss.owner
    if f".{name}.remote" in text:
        return True
    if loss.after is None:
        return False
    holders = set(re.findall(rf"\b(\w+)\.{name}\b", text))
    if stems(*holders) & stems(cls) or re.search(rf"\b{cls}\b", text):
        return True
    if "self" not in holders or re.search(rf"self\.{name} =|def {name}\b", text):
        return False
    family = (*linearize(sides.head, loss.after), *heirs_of(sides.head, loss.after))
    return any(isinstance(each, Value) and each.path == path for each in family)


def _in_file(sides: Sides, old: str, new: str | None) -> Iterator[Loss]:
    try:
        if "class " not in sides.base.tree.text(old):
            return
        before = sides.base.tree.module(old)
    except Unreadable:  # so it gave nothing
        return
    after = sides.head.tree.module(new) if new else None
    for key, was in _classes(before).items():
        if not sides.may_concern(old, was.name):
            continue
        now = _classes(after).get(key) if after else None
        if not (new and after and now):
            for name, node in members(before, was.lineno).nodes.items():
                yield Loss(name, was.name, None, old, node.lineno)
        elif _bases(before, was) != _bases(after, now):
            yield from _of_family(sides, class_value(old, was), class_value(new, now))
        elif text_of(before, was) != text_of(after, now):
            yield from _of_class(Source(old, before), was, Source(new, after), now)


def _of_class(old: Source, was: ast.ClassDef, new: Source, now: ast.ClassDef) -> Iterator[Loss]:
    before, after = members(old.module, was.lineno), members(new.module, now.lineno)
    had, has = before.nodes, after.nodes
    gained = [name for name in has if name not in had]
    text = text_of(old.module, was)
    for name in (name for name in had if name not in has):
        twins = [each for each in gained if _alike(had[name], name) == _alike(has[each], each)]
        successor = twins[0] if len(twins) == 1 else nearest(name, gained)
        relays = (
            rf"(?<!\bself)(?<!\bcls)\.{name}\b|@override\s+(async )?def {name}\b"
            rf"|\.__init__\([^()]*\b{name}\b"
        )
        classes = was.name, class_value(new.path, now)
        is_relayed = bool(re.search(relays, text)) or after.is_open > before.is_open
        is_method = isinstance(had[name], Function)
        yield Loss(name, *classes, old.path, had[name].lineno, successor, is_relayed, is_method)


def _of_family(sides: Sides, was: Value, now: Value) -> Iterator[Loss]:
    """Its bases have changed, so a new one from outside may have any of these."""
    has = _inherited(sides.head, now)
    for name, (path, line) in _inherited(sides.base, was).items():
        if name not in has:
            yield Loss(name, was.name, now, path, line, is_relayed=True)


def _inherited(resolver: Resolver, cls: Value) -> dict[str, tuple[str, int]]:
    return {
        name: (each.path, node.lineno)
        for each in reversed(linearize(resolver, cls))
        if isinstance(each, Value)
        for name, node in members_of(resolver, each).nodes.items()
    }


@per_module
def _classes(module: Module) -> dict[str, ast.ClassDef]:
    return {module.qualified_name(each): each for each in module.nodes(ast.ClassDef)}


def _bases(module: Module, cls: ast.ClassDef) -> list[str]:
    return [header_name(module, cls, each) for each in cls.bases]


def _alike(definition: ast.AST, name: str) -> str:
    return ast.dump(definition).replace(repr(name), "")
