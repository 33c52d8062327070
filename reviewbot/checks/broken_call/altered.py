"""What the change does to definitions, and the names whose uses it may have broken."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from reviewbot.checks.broken_call.abstract import abstract_in
from reviewbot.checks.broken_call.callbacks import calls_of
from reviewbot.checks.broken_call.carriers import exported
from reviewbot.checks.broken_call.choices import REGISTERS, tables_of
from reviewbot.checks.broken_call.inquiry import Reshaped
from reviewbot.checks.broken_call.methods import COMMON
from reviewbot.checks.broken_call.results import results
from reviewbot.checks.broken_call.shapes import breaks_builders, callbacks, narrows, outcomes, shape
from reviewbot.impact.edits import edited_between
from reviewbot.impact.sides import Sides
from reviewbot.impact.sweep import spellers
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.bindings import class_bindings
from reviewbot.lang.python.classes import class_value, linearize
from reviewbot.lang.python.module import (
    Definition,
    Function,
    called_name,
    parameters,
)
from reviewbot.lang.python.resolver import Resolver, Source, Value
from reviewbot.lang.python.returns import live, without_node
from reviewbot.lang.python.signatures import is_abstract, method_in, method_of
from reviewbot.lang.python.skim import derived_names, without_prose
from reviewbot.rule import InTurns, Turn

_ROUNDS = 4
_CROWD = 25  # files; where more spell a method, most mean another class's
# Called without being named, so their callers spell the class.
_IMPLICIT = ("__init__", "__call__", "forward", "backward")
# What changed of a name: the definition itself, a method's signature, the length of its result, or
# how it calls a function that it is given.
How = Literal["itself", "method", "result", "callback"]


@dataclass
class Altered:
    words: dict[str, set[How]] = field(default_factory=lambda: defaultdict(set))
    reshaped: dict[str, list[Reshaped]] = field(default_factory=lambda: defaultdict(list))
    # For each word, the classes whose method it is, with their bases. Any other word has itself.
    homes: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def add(self, word: str, how: How, placed: "_Placed | None" = None) -> None:
        self.words[word].add(how)
        if placed and how != "itself":
            cls = placed.owner or placed.value
            order = linearize(placed.side, cls) if isinstance(cls.node, ast.ClassDef) else [cls]
            self.homes[word].update(each.name for each in order if isinstance(each, Value))
        else:
            self.homes[word].add(word)

    def used_in(self, sides: Sides, path: str, words: Set[str]) -> dict[str, set[How]]:
        """Judging by text, those of the words that a file may use."""
        whole = sides.head.tree.text(path)
        near = [e for e in self.words.keys() & words if self._may_reach(sides, path, whole, e)]
        text = without_prose(whole) if near else ""
        is_changed = path in sides.context.change.by_new_path

        def is_used(word: str, text: str) -> bool:
            if re.search(rf"\.{word}\b", text):
                return True
            if self.words[word] == {"method"} or not re.search(
                rf"{word}\b(?<!\w{word})(?<!def {word})", text
            ):
                return False
            # What an untouched file defines itself is something else.
            return is_changed or not re.search(rf"(?m)^(async def|def|class) {word}\b", text)

        if len(near) < 20:
            return {word: self.words[word] for word in near if word in text and is_used(word, text)}
        lines = defaultdict(list)  # so that the file is not read once for each
        for line in text.split("\n"):
            for word in set(re.findall(r"\w+", line)):
                lines[word].append(line)
        return {word: self.words[word] for word in near if is_used(word, "\n".join(lines[word]))}

    def _may_reach(self, sides: Sides, path: str, text: str, word: str) -> bool:
        """Only its class ties a call of `get` to a method, so the file has to name that."""
        if any(each in text for each in (*self.homes[word], f"{word}.remote", f"{word}.options")):
            return True
        if not (COMMON.fullmatch(word) or is_test_code(path)):
            return True
        return len(spellers(sides, [word])) <= _CROWD


class _Placed(NamedTuple):
    side: Resolver
    source: Source
    node: Definition

    @property
    def value(self) -> Value:
        return Value(self.source.path, self.node.name, self.node.lineno, self.node)

    @property
    def owner(self) -> Value | None:
        outer = self.source.module.enclosing_definition(self.node)
        return class_value(self.source.path, outer) if isinstance(outer, ast.ClassDef) else None


def altered_by(sides: Sides) -> InTurns[Altered]:
    found = Altered()
    for pair in _pairs(sides):
        if isinstance(pair, Turn):
            yield pair
            continue
        with sides.reading():
            for word, how in _effects(found, *pair):
                found.add(word, how, pair[1])
    pending = set(found.words)
    for _ in range(_ROUNDS):
        passed = set()
        for path, words in spellers(sides, pending).items():
            with sides.reading():
                for word, how, placed in _passed_on(sides, found, path, words):
                    if how not in found.words.get(word, ()):
                        passed.add(word)
                    found.add(word, how, placed)
        pending = passed
    return found


def _pairs(sides: Sides) -> Iterator[tuple[_Placed | None, _Placed] | Turn]:
    """Each definition that the change writes, with its old self, which may be in another file."""
    gone: dict[str, Value] = {}
    come: dict[str, Value] = {}
    for turn, old_path, new_path in sides.changed_modules():
        yield turn
        with sides.reading():
            before, after = (
                side.source(path) if path else None
                for side, path in ((sides.base, old_path), (sides.head, new_path))
            )
            for name, was, now in edited_between(before and before.module, after and after.module):
                if not all(sides.may_concern(old_path or "", e) for e in name.split(".")[-2:]):
                    continue
                old = _Placed(sides.base, before, was) if before and was else None
                if after and now:
                    new = _Placed(sides.head, after, now)
                    yield old or (before and _before_rename(sides, before, new)), new
                    come |= {} if old else {name: Value(after.path, now.name, now.lineno)}
                elif old:
                    gone[name] = without_node(old.value)
    for name in sorted(gone.keys() & come.keys()):
        with sides.reading():
            old = _Placed(sides.base, *live(sides.base, gone[name]))
            yield old, _Placed(sides.head, *live(sides.head, come[name]))


def _before_rename(sides: Sides, before: Source, new: _Placed) -> _Placed | None:
    """The same method, in a class with the same bases that the file no longer has."""
    owner, after = new.source.module.parent(new.node), new.source.module
    if not (isinstance(owner, ast.ClassDef) and isinstance(new.node, Function)):
        return None
    staying = {each.name for each in after.nodes(ast.ClassDef)}
    for cls in (each for each in before.module.nodes(ast.ClassDef) if each.name not in staying):
        if [*map(called_name, cls.bases)] == [*map(called_name, owner.bases)]:
            for each in (each for each in cls.body if isinstance(each, Function)):
                if each.name == new.node.name and shape(each) == shape(new.node):
                    return _Placed(sides.base, before, each)
    return None


def _effects(found: Altered, old: _Placed | None, new: _Placed) -> Iterator[tuple[str, How]]:
    node, owner = new.node, new.owner
    if node.name.startswith(("test_", "Test")) or new.source.module.enclosing_function(node):
        return  # all its uses are in sight
    if not (old or is_test_code(new.source.path)):
        yield from _registries(new)
        old = _inherited(new)
    if old and isinstance(old.node, ast.ClassDef) and isinstance(node, ast.ClassDef):
        yield from _of_class(old.node, new)
    if not (old and isinstance(old.node, Function) and isinstance(node, Function)):
        return
    before, after = shape(old.node), shape(node)
    hows: list[How] = []
    if narrows(before, after):
        hows.append("method" if owner else "itself")
        yield from _registries(new)
    is_rewritten = outcomes(old.source.module, old.node) != outcomes(new.source.module, node)
    if is_rewritten and _lengths(new) - _lengths(old):
        hows.append("result")
    if hows or before.parameters != after.parameters:
        now, was = (each and without_node(each) for each in (owner, old.owner))
        reshaped = Reshaped(without_node(new.value), old.value, now, was, old.side)
        found.reshaped[node.name].append(reshaped)
    calls = callbacks(new.source, node) if old.side is not new.side else set()
    if calls and calls - callbacks(old.source, old.node):
        hows.append("callback")
    for how in hows:
        if owner and node.name in _IMPLICIT:
            yield owner.name, "itself"
        if node.name != "__init__":
            yield node.name, how


def _of_class(old: ast.ClassDef, placed: _Placed) -> Iterator[tuple[str, How]]:
    new = placed.node
    assert isinstance(new, ast.ClassDef)
    if breaks_builders(old, new) or abstract_in(new) - abstract_in(old):
        yield new.name, "itself"
    if "NamedTuple" in map(called_name, new.bases) and len(old.body) != len(new.body):
        yield new.name, "result"
    for method in (each for each in old.body if isinstance(each, Function)):
        # Where an override goes, what the class inherits takes over.
        is_gone = method.name not in class_bindings(new)
        found = method_of(placed.side, placed.value, method.name) if is_gone else None
        heir = found.target.node if found else None
        if found and is_abstract(found.target):
            yield new.name, "itself"
        elif isinstance(heir, Function) and narrows(shape(method), shape(heir)):
            yield method.name, "method"


def _lengths(placed: _Placed) -> set[int]:
    every = (results(placed.side, placed.value, of_items=each) for each in (False, True))
    return {each.length for found in every for each in found if each.length}


def _inherited(new: _Placed) -> _Placed | None:
    """The method that a new one overrides."""
    owner, name = new.owner, new.node.name
    if not owner or name in _IMPLICIT or not getattr(owner.node, "bases", None):
        return None
    found = method_in(new.side, linearize(new.side, owner)[1:], name)
    return _Placed(new.side, *live(new.side, found.target)) if found else None


def _registries(placed: _Placed) -> Iterator[tuple[str, How]]:
    for node in placed.node.decorator_list:
        if REGISTERS.search(called_name(node)):
            tables = tables_of(placed.side, placed.source, node)
            yield from ((table.name, "itself") for table in tables)


def _passed_on(
    sides: Sides, found: Altered, path: str, words: Set[str]
) -> Iterator[tuple[str, How, _Placed | None]]:
    used = found.used_in(sides, path, {each for each in words if found.words[each] != {"method"}})
    itself, result, callback = (
        {word for word in used if how in used[word]} for how in ("itself", "result", "callback")
    )
    if itself:
        derived = derived_names(sides.head.tree.text(path), itself)
        yield from ((new, "itself", None) for _, new in derived)
    if is_test_code(path) or not used:
        return
    module = sides.head.tree.module(path)
    source = Source(path, module)
    yield from ((name, "itself", None) for name in exported(module, itself))
    for function in module.functions() if result else ():
        if not result.isdisjoint(outcomes(module, function)):
            yield function.name, "result", _Placed(sides.head, source, function)
    for call in module.nodes(ast.Call) if callback else ():
        outer = module.enclosing_function(call) if called_name(call) in callback else None
        if outer and _hands_on(placed := _Placed(sides.head, source, outer), call):
            yield outer.name, "callback", placed


def _hands_on(outer: _Placed, call: ast.Call) -> bool:
    """Whether it passes a parameter of the function around it that ends up being called."""
    assert isinstance(outer.node, Function)
    passed = {getattr(each, "id", "") for each in (*call.args, *(k.value for k in call.keywords))}
    names = (each.arg for each in parameters(outer.node.args) if each.arg in passed)
    return any(any(calls_of(outer.side, outer.value, name)) for name in names)
