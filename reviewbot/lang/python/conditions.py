"""Conditions on yes-or-no questions, as binary decision diagrams.

Two conditions that mean the same are equal, however they were built. One that can never hold is
false, so `not a & b` says that two are exclusive, and `not a & ~b` that one implies the other.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from reviewbot.errors import Unreadable

_MAX_STEPS = 200_000
_MAX_DEPTH = 400  # of the recursion
_NEVER, _ALWAYS = 0, 1


class Question(NamedTuple):
    # Does a test hold? Does a statement raise, and into this handler? Does a loop run its body,
    # and has it done so before?
    kind: Literal["test", "raises", "runs", "repeats"]
    node: ast.AST  # where it is first asked


class _Choice(NamedTuple):
    question: int  # earlier ones are nearer the root, since they choose what later ones ask of
    yes: int
    no: int


class Logic:
    """Holds the conditions that can be combined. Too many raise `too_large`."""

    def __init__(self, too_large: Unreadable) -> None:
        self.too_large = too_large
        self.questions: list[Question] = []
        self.choices = [_Choice(_MAX_STEPS, _NEVER, _NEVER), _Choice(_MAX_STEPS, _ALWAYS, _ALWAYS)]
        self._ids: dict[_Choice, int] = {}
        self._known: dict[tuple[int, int, int], int] = {}
        self._steps = 0

    def spend(self, depth: int = 0) -> None:
        self._steps += 1
        if self._steps > _MAX_STEPS or depth > _MAX_DEPTH:
            raise self.too_large

    def constant(self, holds: bool) -> "Condition":
        return Condition(self, _ALWAYS if holds else _NEVER)

    def ask(self, question: Question) -> "Condition":
        """That the answer is yes. It is independent of every other."""
        self.spend()
        self.questions.append(question)
        return Condition(self, self._id(_Choice(len(self.questions) - 1, _ALWAYS, _NEVER)))

    def choose(self, test: int, yes: int, no: int, depth: int = 0) -> int:
        if test == _ALWAYS or yes == no:
            return yes
        if test == _NEVER:
            return no
        if (yes, no) == (_ALWAYS, _NEVER):
            return test
        key = test, yes, no
        if key not in self._known:
            self.spend(depth)
            top = min(self.choices[each].question for each in key)
            a, b, c = (
                choice if (choice := self.choices[each]).question == top else (top, each, each)
                for each in key
            )
            if_yes = self.choose(a[1], b[1], c[1], depth + 1)
            if_no = self.choose(a[2], b[2], c[2], depth + 1)
            self._known[key] = self._id(_Choice(top, if_yes, if_no))
        return self._known[key]

    def _id(self, choice: _Choice) -> int:
        if choice.yes == choice.no:
            return choice.yes
        if choice not in self._ids:
            self._ids[choice] = len(self.choices)
            self.choices.append(choice)
        return self._ids[choice]


@dataclass(frozen=True, slots=True)
class Condition:
    logic: Logic
    id: int

    def __bool__(self) -> bool:
        """Whether it can hold."""
        return self.id != _NEVER

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(self.logic, self.logic.choose(self.id, other.id, _NEVER))

    def __or__(self, other: "Condition") -> "Condition":
        return Condition(self.logic, self.logic.choose(self.id, _ALWAYS, other.id))

    def __invert__(self) -> "Condition":
        return Condition(self.logic, self.logic.choose(self.id, _NEVER, _ALWAYS))

    def questions(self) -> set[Question]:
        """Those on whose answers it depends."""
        return {self.logic.questions[self.logic.choices[each].question] for each in self._parts()}

    def for_some(self, is_free: Callable[[Question], bool]) -> "Condition":
        """That some answers to these questions make it hold. It no longer depends on them."""
        logic, done = self.logic, {_NEVER: _NEVER, _ALWAYS: _ALWAYS}
        for each in sorted(self._parts()):  # a choice is made after those that it leads to
            question, yes, no = logic.choices[each]
            if is_free(logic.questions[question]):
                done[each] = logic.choose(done[yes], _ALWAYS, done[no])
            else:
                done[each] = logic._id(_Choice(question, done[yes], done[no]))
        return Condition(logic, done[self.id])

    def _parts(self) -> set[int]:
        found, pending = set(), [self.id]
        for each in pending:
            if each > _ALWAYS and each not in found:
                found.add(each)
                pending += self.logic.choices[each][1:]
        return found
