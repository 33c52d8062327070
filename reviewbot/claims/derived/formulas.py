"""Two measurements, and the ways in which one figure can compare them."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple

from reviewbot.claims.derived.words import Quantity, higher_is_better
from reviewbot.claims.figures import Figure
from reviewbot.claims.intervals import Interval

# "points" is a difference of two fractions of one, in percentage points.
Family = Literal["percent", "ratio", "difference", "points", "share"]

_SECONDS = {
    "ns": Fraction(1, 10**9),
    **dict.fromkeys(("us", "\u00b5s", "\u03bcs"), Fraction(1, 10**6)),
    "ms": Fraction(1, 1000),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), Fraction(1)),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), Fraction(60)),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), Fraction(3600)),
}
_BYTES = {f"{size}{i}B": power for power, size in enumerate("KMGT") for i in ("", "i")}


class Formula(NamedTuple):
    family: Family
    forward: bool  # new - old or new / old, rather than the reverse
    of_old: bool = True  # a percentage of old, rather than of new


@dataclass(frozen=True)
class Pair:
    old: Figure
    new: Figure
    measured: Quantity | None = None
    ordered: bool = False  # the text says which is old; otherwise that is only the first

    @property
    def unit(self) -> str:
        return self.old.unit or self.new.unit

    @property
    def higher_is_better(self) -> bool | None:
        return higher_is_better(self.measured)

    @cached_property
    def exact(self) -> "Operands | None":
        """None where the two are in units that cannot be compared."""
        return self._operands(self.old.interval, self.new.interval)

    @cached_property
    def rough(self) -> "Operands | None":
        return self._operands(_roughly(self.old), _roughly(self.new))

    @cached_property
    def printed(self) -> "Operands | None":
        return self._operands(Interval.of(self.old.value), Interval.of(self.new.value))

    def _operands(self, old: Interval, new: Interval) -> "Operands | None":
        if self.new.unit in ("", self.unit):
            return Operands(old, new, self.unit)
        factor = conversion(self.new.unit, self.unit)
        return Operands(old, new * factor, self.unit) if factor else None


@dataclass(frozen=True)
class Operands:
    old: Interval
    new: Interval
    unit: str

    @cached_property
    def growth(self) -> Interval | None:
        return None if self.old.overlaps(0) else self.new / self.old

    @cached_property
    def shrinkage(self) -> Interval | None:
        return None if self.new.overlaps(0) else self.old / self.new

    def result(self, formula: Formula, unit: str) -> Interval | None:
        """None where the formula has no value, or none in this unit."""
        if (formula, unit) not in self._results:
            self._results[formula, unit] = self._compute(formula, unit)
        return self._results[formula, unit]

    @cached_property
    def _results(self) -> dict[tuple[Formula, str], Interval | None]:
        """Exact arithmetic is slow, and a cell is asked for the same result several times."""
        return {}

    def _compute(self, formula: Formula, unit: str) -> Interval | None:
        family, forward, of_old = formula
        if family in ("ratio", "share"):
            ratio = self.growth if forward else self.shrinkage
            return ratio and ratio * (100 if family == "share" else 1)
        if family == "percent":
            if (ratio := self.growth if of_old else self.shrinkage) is None:
                return None
            return (ratio - 1) * (100 if forward == of_old else -100)
        factor = Interval.of(100) if family == "points" else conversion(self.unit, unit)
        return factor and (self.new - self.old if forward else self.old - self.new) * factor


def conversion(unit: str, to: str) -> Interval | None:
    if unit == to or not unit or not to or {unit, to} == {"%", "pp"}:
        return Interval.of(1)
    if unit in _SECONDS and to in _SECONDS:
        return Interval.of(_SECONDS[unit] / _SECONDS[to])
    if unit in _BYTES and to in _BYTES:
        # People write GB for both 10^9 and 2^30 bytes.
        return Interval.spanning(a / b for a in _sizes(unit) for b in _sizes(to))
    return None


def _sizes(unit: str) -> list[Fraction]:
    bases = (1024,) if "i" in unit else (1000, 1024)
    return [Fraction(base) ** (_BYTES[unit] + 1) for base in bases]


def _roughly(figure: Figure) -> Interval:
    """Allows for "~", and for a few padding zeros: 2,700 may be 2,712, but 100 is not 140."""
    padding = figure.loose_interval.high - figure.interval.high
    if figure.approximate:
        return figure.interval.widened(by=max(padding / 2, abs(figure.value) / 20))
    return figure.interval.widened(by=min(padding, abs(figure.value) / 100))


def families(stated: Figure, pair: Pair, *, ratio: bool, share: bool) -> Iterator[Family]:
    """What a figure with this unit can be, the likeliest first."""
    largest = max(abs(pair.old.value), abs(pair.new.value))
    if stated.unit == "x" or (ratio and not stated.unit and not stated.sign):
        yield "ratio"
        return
    if stated.unit == "%" and pair.unit != "%":
        yield "percent"
    may_be_percentages = pair.unit == "%" or (not pair.unit and largest <= 100)
    if stated.unit != "%" or may_be_percentages:
        yield "difference"
    if stated.unit in ("%", "pp", "") and not pair.unit and largest <= 1:
        yield "points"
    if not stated.unit or stated.unit == pair.unit == "%":
        yield "percent"
    if share and stated.unit == "%" and not stated.sign:
        yield "share"


def formulas(family: Family) -> list[Formula]:
    bases = (True, False) if family == "percent" else (True,)
    return [Formula(family, forward, of_old) for of_old in bases for forward in (True, False)]


def working(formula: Formula, pair: Pair) -> str:
    old, new = pair.old.text, pair.new.text
    first, second = (new, old) if formula.forward else (old, new)
    if formula.family == "percent":
        ratio = f"{new} / {old}" if formula.of_old else f"{old} / {new}"
        return f"{ratio} - 1" if formula.forward == formula.of_old else f"1 - {ratio}"
    return f"{first} {'/' if formula.family in ('ratio', 'share') else '-'} {second}"
