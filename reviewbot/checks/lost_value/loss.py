"""What each kind of loss is given, and what it hands back."""

import ast
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from reviewbot.impact.places import step_in
from reviewbot.impact.sides import Sides
from reviewbot.lang.python.module import Function, Module, Node, per_module
from reviewbot.lang.python.resolver import Resolver, Value
from reviewbot.lang.python.signatures import Signature, signature
from reviewbot.model import Action, Severity, Step

_LINE = attrgetter("lineno")


@dataclass(frozen=True)
class Suspect:
    """What makes a loss the same on both sides of a change."""

    kind: str
    scope: str
    name: str


@dataclass(frozen=True, kw_only=True)
class Loss(Suspect):
    line: int
    summary: str
    evidence: Sequence[Step]
    fix: Action
    severity: Severity | None = None
    group: str | None = None
    callee: Value | None = None  # whose result it is


class File(NamedTuple):
    """One side of a Python file."""

    sides: Sides
    resolver: Resolver
    path: str
    module: Module

    @classmethod
    def of(cls, sides: Sides, resolver: Resolver, path: str) -> "File":
        return cls(sides, resolver, path, resolver.tree.module(path))

    def step(self, text: str, at: ast.expr | ast.stmt | ast.arg | ast.keyword | Value) -> Step:
        path, line = (at.path, at.line) if isinstance(at, Value) else (self.path, at.lineno)
        return step_in(self.sides, self.resolver.tree, text, path, line)

    def callee(self, call: ast.Call) -> Signature | None:
        return signature(self.resolver, self.path, self.module, call.func)

    def body_around(self, node: ast.AST) -> "Body | None":
        function = self.module.enclosing_function(node)
        return Body(self, function) if function else None


@dataclass(frozen=True)
class Body:
    """One side of a function."""

    file: File
    node: Function

    @cached_property
    def name(self) -> str:
        return self.file.module.qualified_name(self.node)

    def nodes(self, *kinds: type[Node]) -> list[Node]:
        """With those of the functions in it."""
        return [each for kind in kinds for each in _within(self.file.module, self.node, kind)]

    @property
    def reads(self) -> dict[str, list[ast.Name]]:
        return _reads(self.file.module, self.node)

    @property
    def reads_unseen(self) -> bool:
        """Whether it may read its variables without naming them."""
        text = self.file.module.segment(self.node)
        marks = "locals()", "vars()", "eval(f", "exec(", "currentframe", "save_hyperparameters"
        return any(each in text for each in marks)


@per_module
def _reads(module: Module, function: Function) -> dict[str, list[ast.Name]]:
    """`del` counts, since it says that the value is not wanted."""
    found: dict[str, list[ast.Name]] = {}
    for name in _within(module, function, ast.Name):
        if not isinstance(name.ctx, ast.Store) or isinstance(module.parent(name), ast.AugAssign):
            found.setdefault(name.id, []).append(name)
    return found


def _within(module: Module, function: Function, kind: type[Node]) -> list[Node]:
    """Cut from the file's index, which costs less than a walk."""
    nodes = _by_line(module, kind)
    lines = function.lineno, (function.end_lineno or function.lineno) + 1
    start, end = (bisect_left(nodes, line, key=_LINE) for line in lines)
    return nodes[start:end]


@per_module
def _by_line(module: Module, kind: type[Node]) -> list[Node]:
    return sorted(module.nodes(kind), key=_LINE)
