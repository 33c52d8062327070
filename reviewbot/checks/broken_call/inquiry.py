"""What the judges of a call are given, and what they hand back."""

import ast
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from reviewbot.checks.broken_call.misfits import Misfit
from reviewbot.checks.broken_call.sites import Site
from reviewbot.impact.places import Clue
from reviewbot.lang.python.resolver import Resolver, Value
from reviewbot.repo.search import search

# How the target comes to be called. But for the first two, it is one of several that may run.
Role = Literal["callee", "namesake", "override", "member", "callback", "return", "class"]


class Break(NamedTuple):
    site: Site | None  # a class that is left abstract needs no call
    misfit: Misfit
    role: Role = "callee"
    is_sure: bool = True
    reasons: Sequence[Clue] = ()  # why the call reaches this target


class Reshaped(NamedTuple):
    """A definition that callers see differently after the change. Only `old` has its node."""

    new: Value
    old: Value  # for a new override, the method that it hides
    owner: Value | None  # the class of a method
    old_owner: Value | None
    old_side: Resolver


@dataclass(frozen=True)
class Inquiry:
    """What the judges know of one side of the change."""

    resolver: Resolver
    reshaped: Mapping[str, Sequence[Reshaped]]  # by name, and the same for both sides
    # Whether the change edited a node. At the base all count, so that all can excuse the head.
    is_touched: Callable[[str, ast.expr | ast.stmt], bool]
    old_text: Callable[[str], str]  # of a file, at the base
    _expected: set[str] = field(default_factory=set, init=False)
    _definers: dict[str, dict[str, list[int]]] = field(default_factory=dict, init=False)

    def expect(self, names: Iterable[str]) -> None:
        """Add these to the next search that `definers` makes, which spares one for each."""
        self._expected.update(names)

    def definers(self, name: str) -> dict[str, list[int]]:
        """The lines that define a function of this name, by file."""
        if name not in self._definers:
            names = {name, *self._expected, *self.reshaped} - self._definers.keys()
            hits = search(self.resolver.tree.snapshot, [f"def {each}" for each in names], ["*.py"])
            self._definers.update({each: hits.of(f"def {each}") for each in names})
        return self._definers[name]

    def reshaping(self, target: Value) -> Reshaped | None:
        known = self.reshaped.get(target.name, ())
        return next((each for each in known if target in (each.new, each.old)), None)
