"""Work out a framework's constraints for one run."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, NoReturn

from reviewbot.checks.topology.guesses import Guess, hinted
from reviewbot.checks.topology.schema import PLACEHOLDER, Framework, Source
from reviewbot.lang.arithmetic import ExpressionError, parse
from reviewbot.lang.data.recipes.setting import UNKNOWN, Setting, show
from reviewbot.repo.snapshot import Snapshot


@dataclass(frozen=True)
class Run:
    """One way in which a recipe is started."""

    path: str  # where a fault is reported
    line: int | None
    name: str  # tells it from the other runs of that path
    get: Callable[[str], Setting | None]
    is_complete: bool = True  # a key that it lacks is surely not set
    started_by: tuple[str, int] | None = None


class Undecided(Exception):
    """A value that is needed cannot be known."""


class _Unsaid(Undecided):
    """The recipe does not mention it, and its default may not hold."""


def _unknown() -> NoReturn:
    raise Undecided


def _distinct(items: Any) -> int:
    return len(set(items.values() if isinstance(items, dict) else items))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": min,
    "max": max,
    "len": len,
    "distinct": _distinct,
    "unknown": _unknown,
}


class Sizes(Mapping[str, Any]):
    """A run's values and derived values by name, each worked out when it is first needed."""

    def __init__(
        self,
        framework: Framework,
        source: Source,
        snapshot: Snapshot,
        run: Run,
        given: Mapping[str, Any] | None = None,
    ) -> None:
        self.framework = framework
        self.source = source
        self.snapshot = snapshot
        self.run = run
        self.is_undecided = False
        self.guesses: dict[str, Guess] = {}  # among the values that have been needed so far
        self._given = dict(given or {})
        self._known = dict(self._given)

    def __getitem__(self, name: str) -> Any:
        if name not in self._known:
            formula = self.framework.derived.get(name)
            self._known[name] = self.of(formula) if formula else self._read(name)
        return self._known[name]

    def __iter__(self) -> Iterator[str]:
        """The names that have been needed so far."""
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)

    def of(self, formula: str) -> Any:
        return parse(formula).evaluate(self, FUNCTIONS)

    def setting(self, name: str) -> tuple[str, Setting] | None:
        unset = self.framework.unset
        for key in self.framework.values[name].key:
            if (found := self.run.get(key)) and not (unset and found.shown in unset):
                return key, found
        return None

    def default(self, name: str) -> Any:
        return self.source.defaults.get(name, self.framework.values[name].default)

    def broken(self) -> dict[str, str]:
        """The constraints that surely fail, each with its message."""
        messages = {}
        for name, each in self.framework.constraints.items():
            try:
                if (
                    self.of(self.framework.when)
                    and self.of(each.when)
                    and not self.of(each.require)
                ):
                    messages[name] = PLACEHOLDER.sub(lambda m: self._shown(m[1]), each.message)
            except Undecided as error:
                self.is_undecided |= not isinstance(error, _Unsaid)
            except ExpressionError:  # such as arithmetic on a value that this recipe does not have
                # A quoted number is there, but only the program knows whether it converts it.
                texts = (value for value in self._known.values() if isinstance(value, str))
                self.is_undecided |= any(text.isdecimal() for text in texts)
        return messages

    def given(self, values: Mapping[str, Any]) -> "Sizes":
        """The same run with these values put in, and nothing worked out yet."""
        return Sizes(
            self.framework, self.source, self.snapshot, self.run, {**self._given, **values}
        )

    def needed_by(self, broken: str) -> "Sizes":
        """The same run with only the names that this constraint needs."""
        sizes, constraint = self.given({}), self.framework.constraints[broken]
        for formula in (constraint.when, constraint.require):
            sizes.of(formula)
        scope = self.given({})  # its values explain nothing, but the failure rests on its guesses
        scope.of(self.framework.when)
        sizes.guesses |= scope.guesses
        return sizes

    def doubts(self, broken: str) -> set[str]:
        """The assumed values that a failure rests on: none, if it fails whatever they could be."""
        guesses = self.needed_by(broken).guesses
        if guesses and all(each.others for each in guesses.values()):
            choices = product(*((each.value, *each.others) for each in guesses.values()))
            trials = (self.given(dict(zip(guesses, each, strict=True))) for each in choices)
            unrelated = self.broken().keys() - {broken}
            if all(any(not t.doubts(n) for n in t.broken().keys() - unrelated) for t in trials):
                return set()
        return set(guesses)

    def _shown(self, name: str) -> str:
        value = self[name]
        return show(value) if isinstance(value, int | float | None) else f"a {type(value).__name__}"

    def _read(self, name: str) -> Any:
        if found := self.setting(name):
            return _unknown() if found[1].value is UNKNOWN else found[1].value
        value = self.framework.values[name]
        if guess := hinted(value, self.snapshot, self.run.path):
            return self._assume(name, guess)
        if self.run.is_complete or not value.key:
            if name in self.source.defaults:
                return self.source.defaults[name]
            if value.assume:
                return self._assume(name, Guess(value.assume[0], value.assume[1:]))
            if not value.key:
                return value.default
        if self.source.kind == "keywords":  # the callee has defaults of its own
            raise _Unsaid
        # Text that cannot be seen is not taken to flip a switch, or nothing could be judged.
        is_size = type(value.default) in (int, float) or value.default is None
        if is_size and not self.run.is_complete:
            raise _Unsaid if value.default is None else Undecided
        return self.default(name)

    def _assume(self, name: str, guess: Guess) -> Any:
        self.guesses[name] = guess
        return _unknown() if guess.value is UNKNOWN else guess.value
