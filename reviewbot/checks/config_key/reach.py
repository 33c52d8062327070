"""Whether a read is of a given config, and whether that config makes the code reach it.

Nothing follows a config from its entry point. A variable stands for a section if the other keys
that the code reads from it are there.
"""

import ast
import re
from collections.abc import Iterator, Set
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from reviewbot.checks.config_key.reads import CONFIG_LIKE, Read, others_of, read_of
from reviewbot.lang.data.recipes.config import Config
from reviewbot.lang.data.recipes.setting import UNKNOWN, Setting
from reviewbot.lang.data.recipes.tree import Key, Node, Section, node_at, walk
from reviewbot.lang.python.branches import Test, tests_over
from reviewbot.lang.python.module import Function, Module

_SWITCHES = ("enabled", "enable")
_CATCHES = re.compile(r"Key|Attribute|Lookup|Type|Exception")


class Match(NamedTuple):
    config: Config
    start: Key  # the section that the root stands for
    section: Section  # the one that the key is read from
    shared: list[Key]  # the other keys that are read, and are there
    weight: int

    def get(self, key: Key) -> Setting | None:
        return self.config.get(".".join((*self.start, *key)))


class Site:
    def __init__(self, path: str, module: Module, read: Read) -> None:
        self.path, self.module, self.read = path, module, read

    @cached_property
    def others(self) -> list[Read]:
        return others_of(self.module, self.read)

    @property
    def other_names(self) -> set[str]:
        return {name for each in self.others for name in each.key}

    @cached_property
    def demanded(self) -> set[Key]:
        """The other keys without which the function cannot run."""
        module, own = self.module, self.module.enclosing_function(self.read.node)
        return {
            each.key
            for each in self.others
            if each.style != "get" and module.enclosing_function(each.node) is own
            if not (any(_branches(module, each.node)) or _is_caught(module, each.node))
        }

    def matches(self, config: Config, known: Set[str]) -> list[Match]:
        """The sections that fit best. Of the demanded keys, those with `known` names count."""
        prefix, found = self.read.key[:-1], []
        keys = list(dict.fromkeys(each.key for each in self.others))
        firsts = {key[0] for key in keys}
        demanded = [key for key in self.demanded if {*key} <= known]
        hint = CONFIG_LIKE.sub("", self.read.root.rpartition(".")[2]).strip("_")
        for start, root in walk(config.root):
            if not isinstance(root, Section) or firsts.isdisjoint(root.items):
                continue
            section = _at(root, prefix)
            # What a target builds has attributes that its section does not set.
            is_object = self.read.style == "attribute" and "_target_" in root.items
            if isinstance(section, Section) and not is_object:
                shared = [key for key in keys if _at(root, key)]
                is_named = bool(hint and start and hint in start[-1])
                match = Match(config, start, section, shared, len(shared) + is_named)
                found += [match] if all(map(match.get, demanded)) else []
        best = max((each.weight for each in found), default=0)
        return [each for each in found if each.weight == best]

    def is_reached(self, match: Match, *, trusts_unknown: bool) -> bool:
        """With `trusts_unknown`, a condition that the config does not decide may well hold."""
        module, read = self.module, self.read
        if any(_is_switched_off(match, key) for key in (read.key, *self.demanded)):
            return False
        for test in _branches(module, read.node):
            value = UNKNOWN if test is None else self._value(test.node, match)
            if value is UNKNOWN:
                if not trusts_unknown or (test and read.name in ast.unparse(test.node)):
                    return False
            elif test and bool(value) != test.holds:
                return False
        return not _is_caught(module, read.node)

    def _value(self, node: ast.expr, match: Match) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.UnaryOp(ast.Not(), operand):
                value = self._value(operand, match)
                return value if value is UNKNOWN else not value
            case ast.BoolOp(joiner, operands):
                values = [self._value(each, match) for each in operands]
                decides = isinstance(joiner, ast.Or)
                if any(each is not UNKNOWN and bool(each) == decides for each in values):
                    return decides
                return UNKNOWN if UNKNOWN in values else not decides
            case ast.Compare(ast.Constant(str(name)), [ast.In() | ast.NotIn() as op], [holder]):
                section = self._value(holder, match)
                is_known = isinstance(section, dict)
                return (name in section) == isinstance(op, ast.In) if is_known else UNKNOWN
            case ast.Compare(
                left, [ast.Eq() | ast.NotEq() | ast.Is() | ast.IsNot() as op], [right]
            ):
                a, b = self._value(left, match), self._value(right, match)
                return UNKNOWN if UNKNOWN in (a, b) else (a == b) == isinstance(op, ast.Eq | ast.Is)
        read = read_of(self.module, node)
        if not read or read.root != self.read.root:
            return UNKNOWN
        found = match.get(read.key) if read.key or match.start else None
        if found or read.style != "get" or not read.key:
            return found.value if found else UNKNOWN
        return self._value(read.default, match) if read.default else None


def _is_switched_off(match: Match, key: Key) -> bool:
    """Whether it is in a section with `enabled: false`. Code that needs it is for other configs."""
    whole = (*match.start, *key)
    switches = ((*whole[:depth], name) for depth in range(1, len(whole)) for name in _SWITCHES)
    found = (match.config.get(".".join(each)) for each in switches if each != whole)
    return any(each and each.value is False for each in found)


def _at(section: Section, key: Key) -> Node | None:
    return node_at(section, ".".join(key)) if key else section


def _branches(module: Module, node: ast.expr) -> Iterator[Test | None]:
    """The conditions that a sound run need not meet. None is a `case` or an `except`."""
    around = [node, *module.ancestors(node)]
    for test in tests_over(module, node):
        match module.parent(test.node):
            case ast.Assert() | ast.While():
                pass
            case ast.If(body=[*_, ast.Raise() | ast.Continue() | ast.Break()]) as s if (
                s not in around
            ):
                pass
            case _:
                yield test
    yield from (None for each in around if isinstance(each, ast.match_case | ast.ExceptHandler))


def _is_caught(module: Module, node: ast.expr) -> bool:
    for child, parent in pairwise([node, *module.ancestors(node)]):
        if isinstance(parent, Function):
            break
        for handler in (
            parent.handlers if isinstance(parent, ast.Try) and child in parent.body else ()
        ):
            catches = handler.type is None or _CATCHES.search(ast.unparse(handler.type))
            if catches and not any(isinstance(each, ast.Raise) for each in ast.walk(handler)):
                return True
    return False
