"""Guards: gates that hold work back on a setting, and the work that they stand over."""

import ast
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from reviewbot.checks.stale_gate.gates import (
    SETTINGS,
    Branch,
    Gate,
    access_path,
    gates,
    is_message,
    only_complains,
)
from reviewbot.lang.python.mentions import words_of
from reviewbot.lang.python.module import Module, last_name, string_value

_GENERIC = words_of("enabled enable disabled active type mode name backend size")
_COMMON_WORDS = words_of(
    "apply batch build check compute create data error exception implemented init input layer list "
    "load make model output parallel process runtime setup state step tensor train update value "
    "warn warning with"
)
_EXITS = (ast.Return, ast.Raise, ast.Continue, ast.Break)


class Setting(NamedTuple):
    keys: tuple[str, ...]  # the first is distinctive enough to search for
    comparison: str
    blocks_when: bool  # the truth of the setting at which the guard holds work back


class Guard(NamedTuple):
    path: str
    module: Module
    scope: str
    gate: Gate
    setting: Setting

    @property
    def line(self) -> int:
        return self.gate.term.lineno


def guards(path: str, module: Module) -> Iterator[Guard]:
    for gate in gates(module):
        branch = gate.branch
        # With an `else`, it chooses between two ways to do the work and holds nothing back.
        if not isinstance(branch, ast.If | ast.Assert) or getattr(branch, "orelse", None):
            continue
        holders, name = access_path(module, gate.read.receiver), gate.read.name
        if gate.read.kind == "environment variable" or words_of(*holders) & SETTINGS:
            keys = (holders[-1], name) if name in _GENERIC else (name,)
            op, other = gate.comparison or (None, None)
            comparison = f"{op.__name__} {ast.dump(other)}" if op and other else ""
            setting = Setting(keys, comparison, (gate.positive != gate.inverted) == refuses(branch))
            yield Guard(path, module, module.qualified_name(branch), gate, setting)


def refuses(branch: Branch) -> bool:
    """Whether work is held back where the condition is true, as by an early return."""
    if not isinstance(branch, ast.If):
        return False
    *before, last = branch.body
    if isinstance(last, ast.Return) and any(type(node) is ast.Call for node in ast.walk(last)):
        return False  # returning something computed is doing the work
    return only_complains(branch) or (isinstance(last, _EXITS) and all(map(is_message, before)))


def subjects(guard: Guard) -> set[str]:
    """The keys and distinctive names in a guard and under it, the setting's own aside."""
    found = set()
    for node in _guarded(guard) - set(ast.walk(guard.gate.term)):
        name = string_value(node) or last_name(node)
        if name.isidentifier() and (isinstance(node, ast.Constant) or "_" in name.strip("_")):
            found.add(name)
    own = access_path(guard.module, guard.gate.read.node)
    return {name for name in found.difference(own) if not _is_plumbing(name)}


def topics(guard: Guard) -> set[str]:
    """The telling words of its subjects: `compute_flops` and `log_flops` are about `flops`."""
    own = words_of(*access_path(guard.module, guard.gate.read.node))
    called = (last_name(node.func) for node in _guarded(guard) if isinstance(node, ast.Call))
    words = words_of(*subjects(guard), *called) - own - _COMMON_WORDS
    return {word for word in words if len(word) > 3 and not _is_plumbing(word)}


def _guarded(guard: Guard) -> set[ast.expr]:
    """The expressions in the guard and, where it stops what follows, in the next statements."""
    branch = guard.gate.branch
    stops = isinstance(branch, ast.Assert) or refuses(branch)
    block: list[ast.AST] = getattr(guard.module.parent(branch), "body", [])
    following = block[block.index(branch) + 1 :] if stops and branch in block else []
    # In a run of validations, each stands alone.
    plain = takewhile(lambda node: not isinstance(node, ast.Assert | ast.If), following[:2])
    return {n for each in (branch, *plain) for n in ast.walk(each) if isinstance(n, ast.expr)}


def _is_plumbing(name: str) -> bool:
    return name in _GENERIC or bool(words_of(name) & {*SETTINGS, "print", "log", "logger", "rank"})
