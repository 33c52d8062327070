"""What each kind of loss is given, and what it hands back."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from reviewbot.impact.places import step_in
from reviewbot.impact.sides import Sides
from reviewbot.lang.python.module import Function, Module
from reviewbot.lang.python.resolver import Resolver, Value
from reviewbot.lang.python.signatures import Signature, signature
from reviewbot.model import Action, Severity, Step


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


@dataclass(frozen=True)
class File:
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

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """With those of the functions in it."""
        return [each for statement in self.node.body for each in ast.walk(statement)]

    @cached_property
    def reads(self) -> dict[str, list[ast.Name]]:
        """`del` counts, since it says that the value is not wanted."""
        found: dict[str, list[ast.Name]] = {}
        for node in self.nodes:
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store):
                found.setdefault(node.id, []).append(node)
            elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                found.setdefault(node.target.id, []).append(node.target)
        return found

    @property
    def reads_unseen(self) -> bool:
        """Whether it may read its variables without naming them."""
        text = self.file.module.segment(self.node)
        marks = "locals()", "vars()", "eval(f", "exec(", "currentframe", "save_hyperparameters"
        return any(each in text for each in marks)
