"""Guards: gates that hold work back on a setting."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from reviewbot.checks.stale_gate.branches import Gate, gates, is_message, only_complains
from reviewbot.checks.stale_gate.lines import written_as
from reviewbot.checks.stale_gate.reads import access_path, words_of
from reviewbot.lang.python.module import Module, string_value
from reviewbot.prose import code

_SETTINGS = {"cfg", "config", "conf", "args", "opts", "options", "settings", "flags", "hparams"}
_GENERIC = {"enabled", "enable", "disabled", "active", "type", "mode", "name", "backend", "size"}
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


@dataclass(frozen=True)
class Guard:
    path: str
    module: Module
    gate: Gate
    setting: Setting

    @property
    def scope(self) -> str:
        return self.module.qualified_name(self.gate.term)

    @property
    def identity(self) -> tuple[str, Setting]:
        return self.scope, self.setting

    @property
    def where(self) -> str:
        return code(self.scope or self.path)

    @property
    def written(self) -> str:
        return code("not " * (not self.gate.positive) + written_as(self.module, self.gate.term))


def guards(path: str, module: Module) -> Iterator[Guard]:
    for gate in gates(module):
        branch = gate.branch
        # With an `else`, it chooses between two ways to do the work and holds nothing back.
        if not isinstance(branch, ast.If | ast.Assert) or getattr(branch, "orelse", None):
            continue
        *holders, last = [*access_path(module, gate.read.receiver), gate.read.name]
        if gate.read.kind != "environment variable" and not words_of(*holders) & _SETTINGS:
            continue
        keys = (holders[-1], last) if last in _GENERIC else (last,)
        op, other = gate.comparison or (None, None)
        comparison = f"{op.__name__} {ast.dump(other)}" if op and other else ""
        blocks_when = (gate.positive != gate.inverted) == refuses(branch)
        yield Guard(path, module, gate, Setting(keys, comparison, blocks_when))


def refuses(branch: ast.AST) -> bool:
    """Whether work is held back where the condition is true, as by an early return."""
    if not isinstance(branch, ast.If):
        return False
    *before, last = branch.body
    if isinstance(last, ast.Return) and any(type(node) is ast.Call for node in ast.walk(last)):
        return False  # returning something computed is doing the work
    return only_complains(branch) or (isinstance(last, _EXITS) and all(map(is_message, before)))


def subjects(guard: Guard) -> set[str]:
    """The keys and distinctive names in a guard and under it, the setting's own aside."""
    gate = guard.gate
    own = {id(node) for node in ast.walk(gate.term)}
    found = set()
    for node in (node for each in _guarded(guard) for node in ast.walk(each)):
        name = string_value(node) or getattr(node, "attr", None) or getattr(node, "id", "")
        is_distinctive = isinstance(node, ast.Constant) or "_" in name.strip("_")
        if is_distinctive and name.isidentifier() and id(node) not in own:
            found.add(name)
    path = access_path(guard.module, gate.read.node)
    return {name for name in found - set(path) if not _is_plumbing(name)}


def topics(guard: Guard) -> set[str]:
    """The telling words of its subjects: `compute_flops` and `log_flops` are about `flops`."""
    own = words_of(*access_path(guard.module, guard.gate.read.node))
    calls = (n for each in _guarded(guard) for n in ast.walk(each) if isinstance(n, ast.Call))
    called = (getattr(each.func, "attr", None) or getattr(each.func, "id", "") for each in calls)
    words = words_of(*subjects(guard), *called) - own - _COMMON_WORDS
    return {word for word in words if len(word) > 3 and not _is_plumbing(word)}


def _guarded(guard: Guard) -> list[ast.AST]:
    """The guard and, where it stops what follows, the first statements that it stops."""
    branch = guard.gate.branch
    stops = isinstance(branch, ast.Assert) or refuses(branch)
    block: list[ast.AST] = getattr(guard.module.parent(branch), "body", [])
    following = block[block.index(branch) + 1 :] if stops and branch in block else []
    # In a run of validations, each stands alone.
    plain = takewhile(lambda node: not isinstance(node, ast.Assert | ast.If), following[:2])
    return [branch, *plain]


def _is_plumbing(name: str) -> bool:
    return name in _GENERIC or bool(words_of(name) & {*_SETTINGS, "print", "log", "logger", "rank"})
