"""A figure that follows from two others: its operands, the formulas, and the verdict."""

import re
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, partial
from typing import Literal, NamedTuple

from reviewbot.claims.figures import Figure
from reviewbot.claims.intervals import Interval
from reviewbot.claims.units import Dimension, conversion, dimension, size
from reviewbot.model import Claim
from reviewbot.prose import code, count

# "points" is a difference of two fractions of one, in percentage points.
Family = Literal["percent", "ratio", "difference", "points", "share"]
Precision = Literal["printed", "interval", "rough"]  # which of a figure's intervals
_NOISE = Fraction(1, 50)  # a mean of ratios is not the ratio of the means


class Formula(NamedTuple):
    family: Family
    forward: bool  # new - old or new / old, rather than the reverse
    of_old: bool = True  # a percentage of old, rather than of new


@dataclass(frozen=True, eq=False)
class Pair:
    """Two measurements of one thing. Of a part and its whole, the whole is `old`."""

    old: Figure
    new: Figure
    ordered: bool = False  # the text says which is old; otherwise that is only the first
    is_part: bool = False
    _results: dict[object, Interval | None] = field(default_factory=dict, init=False)

    @property
    def unit(self) -> str:
        return self.old.unit or self.new.unit

    @property
    def dimension(self) -> Dimension | None:
        return self.old.dimension or self.new.dimension

    @property
    def is_cost(self) -> bool:
        return self.dimension in ("time", "memory", "error")

    @property
    def is_comparable(self) -> bool:
        alike = self.new.dimension in (None, self.dimension)
        return alike and conversion(self.new.unit, self.unit) is not None

    @property
    def doubt(self) -> str | None:
        """Why arithmetic on the two may not be what the text means."""
        both = self.old, self.new
        has_slash = any("/" in each.noun for each in both)  # beside "tok/s", "prior" is no unit
        nouns = (f.noun if not has_slash or f.unit or dimension(f.noun) else "" for f in both)
        old, new = (re.findall(r"\b(?!per\b)\w", each.lower()) for each in nouns)
        if old and old != new and (new or self.new.unit > self.old.unit) and not self.is_part:
            return "The operands may be in different units."
        if self.old.text.count(":") != self.new.text.count(":"):
            return "The operands may be in different units."
        return "An operand is negative." if min(self.old.value, self.new.value) < 0 else None

    def formulas(self, stated: Figure, *, ratio: bool, share: bool) -> tuple[Formula, ...]:
        """What a figure with this unit can be, the likeliest first."""
        unit, largest = stated.unit, max(abs(self.old.value), abs(self.new.value))
        is_ratio = unit == "x" or (ratio and not unit and not stated.sign)
        is_share = unit == "%" and not stated.sign
        if unit == "%":
            is_score = self.dimension in (None, "score", "error") and largest <= 100
            is_amount = self.unit == "%" or (is_score and not self.unit)
        else:
            is_amount = bool(self.unit) or self.dimension in (
                None,
                *(size(unit) or [self.dimension]),
            )
        possible: list[tuple[Family, bool]] = [
            ("percent", unit == "%" != self.unit),
            ("difference", is_amount),
            ("points", unit in ("%", "pp", "") and not self.unit and largest <= 1),
            ("percent", not unit or unit == self.unit == "%"),
            ("share", share and is_share),
        ]
        if is_ratio or self.is_part:
            possible = [("ratio", is_ratio), ("share", is_share)]
        return tuple(
            Formula(family, forward, of_old)
            for family, applies in possible
            for of_old in (True, False)[: applies * (1 + (family == "percent"))]
            for forward in ((True,) if self.is_part else (True, False))
        )

    def result(self, formula: Formula, unit: str, precision: Precision) -> Interval | None:
        """None where the formula has no value, or none in this unit."""
        key = formula, unit, precision
        if key not in self._results:  # exact arithmetic is slow
            self._results[key] = self._compute(*key)
        return self._results[key]

    def _compute(self, formula: Formula, unit: str, precision: Precision) -> Interval | None:
        family, forward, of_old = formula
        if family in ("percent", "share"):
            is_growth = of_old if family == "percent" else forward
            if ratio := self.result(Formula("ratio", is_growth), "x", precision):
                return (ratio - (family == "percent")) * (100 if forward == is_growth else -100)
            return None
        if self.is_part and self.old.is_count and self.new.is_count:
            precision = "printed"  # 7 of 8 is not rounded
        old: Interval = getattr(self.old, precision)
        new: Interval = getattr(self.new, precision)
        if self.new.unit not in ("", self.unit):
            if (factor := conversion(self.new.unit, self.unit)) is None:
                return None
            new *= factor
        if family in ("difference", "points"):
            factor = Interval.of(100) if family == "points" else conversion(self.unit, unit)
            return factor and (new - old if forward else old - new) * factor
        above, below = (new, old) if forward else (old, new)
        return None if below.overlaps(0) else above / below


@dataclass(frozen=True, eq=False)
class Relation:
    text: str
    line: int
    stated: Figure
    pair: Pair
    formulas: tuple[Formula, ...]  # the readings that are open, the likeliest first
    signed: bool  # False where the figure gives only the size of the change
    doubt: str | None = None  # why a figure that fits no formula may still be true
    flaw: str | None = None  # why one that fits is not verified
    precedents: int = 0  # other cells that have the same formula

    def value(self, formula: Formula, precision: Precision = "interval") -> Interval | None:
        result = self.pair.result(formula, self.stated.unit, precision)
        return result if self.signed or result is None else abs(result)

    def within(self, claimed: Interval, precision: Precision = "interval") -> list[Formula]:
        claimed = claimed if self.signed else abs(claimed)
        values = ((each, self.value(each, precision)) for each in self.formulas)
        return [formula for formula, value in values if value and value.overlaps(claimed)]

    @cached_property
    def fits(self) -> list[Formula]:
        return self.within(self.stated.interval)

    @cached_property
    def holds(self) -> list[Formula]:
        """The formulas that fit, or else those that come too close for it to be a fault."""
        return self.fits or self.within(self.stated.tolerance, "rough")

    @property
    def is_telling(self) -> bool:
        """It fits, and not as "0%" or "1x" fit nearly anything, or anything fits 2 and 4."""
        if not (self.fits and (result := self.value(self.fits[0]))):
            return False
        change, step = abs(self.stated.value - (self.fits[0].family == "ratio")), self.stated.step
        return result.high - result.low <= max(change / 4, 2 * step) and change >= 2 * step

    def goes_against(self, formula: Formula) -> bool:
        """Whether the formula gives a loss for a gain. Such a one is not the likeliest."""
        result, level = self.value(formula, "printed"), int(formula.family == "ratio")
        stated = self.stated.value if self.signed else abs(self.stated.value)
        return result is None or (result.low > level) != (stated > level)

    def judge(self) -> Claim:
        stated, formula = self.stated, (self.holds or self.formulas)[0]
        kind = (
            "speed-up" if formula.family == "ratio" else "share" if self.pair.is_part else "delta"
        )
        claim = partial(Claim, kind=kind, text=self.text, line=self.line, stated=stated.text)
        result, working = self.value(formula, "printed"), self._working(formula)
        if result is None or not (self.holds or self.value(formula)):
            reason = f"{working} has no definite value at the precision and in the units printed."
            return claim(verdict="unverified", reason=reason)
        correct = stated.like(result.middle)
        reason = f"{working} is {correct}"
        is_small = 5 * abs(abs(result.middle) - abs(stated.value)) <= abs(stated.value)
        if self.fits and not self.flaw:
            rounding = ", which agrees within rounding" * (stated.like(stated.value) != correct)
            return claim(verdict="verified", reason=f"{reason}{rounding}.")
        if self.holds and is_small and not self.flaw:
            return claim(verdict="verified", reason=f"{reason}.", note=f"Slightly off: {reason}.")
        doubt = (
            (self.flaw or "The figure is too coarse to fault.") if self.holds else self._excuse()
        )
        if doubt:
            return claim(verdict="unverified", reason=f"{reason}. {doubt}", differs=True)
        other = next((each for each in self.formulas if each.family != formula.family), None)
        if other and self.pair.unit == "%" and (second := self.value(other, "printed")):
            reason += f", and {self._working(other)} is {stated.like(second.middle)}"
        reason += ". Rounding does not explain the figure."
        if self.precedents:
            reason += f" That is the formula of {count(self.precedents, 'other cell')}."
        return claim(verdict="refuted", reason=reason, correct=correct)

    def _excuse(self) -> str | None:
        close = self.within(self.stated.interval.widened(share=_NOISE))
        if self.precedents < 3 and any(each.family == self.formulas[0].family for each in close):
            return "It misses by under 2%, as a figure from repeated runs can."
        if ":" in self.pair.old.text and self.stated.unit not in ("%", "x"):
            return "The operands may be in another unit."
        return self.doubt or self.pair.doubt

    def _working(self, formula: Formula) -> str:
        """The size of a change is shown as the subtraction that comes out positive."""
        result = self.pair.result(formula, self.stated.unit, "printed")
        forward = formula.forward != bool(not self.signed and result and result.high < 0)
        old, new = self.pair.old.text, self.pair.new.text
        if formula.family == "percent":
            ratio = f"{new} / {old}" if formula.of_old else f"{old} / {new}"
            return code(f"{ratio} - 1" if forward == formula.of_old else f"1 - {ratio}")
        operator = " / " if formula.family in ("ratio", "share") else " - "
        return code(operator.join((new, old) if forward else (old, new)))
