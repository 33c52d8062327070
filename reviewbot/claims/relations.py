"""A figure that follows from two others: its operands, the formulas, and the verdict."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, NamedTuple

from reviewbot.claims import estimates as forms
from reviewbot.claims.estimates import Estimate, Form, estimate, precedents
from reviewbot.claims.figures import Figure
from reviewbot.claims.units import Dimension, conversion, dimension, size
from reviewbot.model import Claim

# "points" is a difference of two fractions of one, in percentage points.
Family = Literal["percent", "ratio", "difference", "points", "share"]
_FORMS: dict[Family, Form] = {
    "ratio": forms.RATIO._replace(kind="speed-up"),
    "share": forms.SHARE._replace(kind="delta"),
    "difference": forms.DIFFERENCE,
    "points": forms.DIFFERENCE._replace(scale=100),
}
NO_OPERANDS = "The description does not give the two measurements."
_NOISE = 0.02  # a mean of ratios is not the ratio of the means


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
    def change(self) -> float:
        factors = conversion(self.new.unit, self.unit)
        return self.new.number * factors[1] - self.old.number if factors else 0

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
        have_units = (old or self.old.unit > self.new.unit) and (
            new or self.new.unit > self.old.unit
        )
        is_clock = self.old.text.count(":") != self.new.text.count(":")
        if (have_units and old != new and not self.is_part) or is_clock:
            return "The operands may be in different units."
        return "An operand is negative." if min(self.old.value, self.new.value) < 0 else None

    def formulas(self, stated: Figure, *, ratio: bool, share: bool) -> tuple[Formula, ...]:
        """What a figure with this unit can be, the likeliest first."""
        unit, largest = stated.unit, max(abs(self.old.value), abs(self.new.value))
        is_ratio = unit == "x" or (ratio and not unit and not stated.sign)
        is_share = unit == "%" and not stated.sign
        if unit == "%":
            is_counted = not self.dimension and self.old.is_count and self.new.is_count
            is_score = self.dimension in (None, "score", "error") and not is_counted
            is_amount = self.unit == "%" or (is_score and largest <= 100 and not self.unit)
        elif self.unit:
            is_amount = conversion(self.unit, unit) is not None
        else:
            is_amount = not size(unit) or self.dimension in (None, dimension(unit))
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

    def estimate(self, stated: Figure, formula: Formula) -> Estimate | None:
        family, forward, of_old = formula
        form = _FORMS.get(family) or (forms.GROWTH if forward == of_old else forms.SAVING)
        is_new_first = of_old if family == "percent" else forward
        operands = (self.new, self.old) if is_new_first else (self.old, self.new)
        kind = "share" if self.is_part and family == "share" else form.kind
        return estimate(stated, form._replace(kind=kind, is_counted=self.is_part), operands)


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

    @cached_property
    def estimates(self) -> dict[Formula, Estimate]:
        """Of the formulas that have a value. The size of a change is the one that is positive."""
        stated, found = self.stated, dict[Formula, Estimate]()
        if not self.signed and stated.number < 0:
            stated = replace(stated, value=-stated.value)
        for formula in self.formulas:
            result = self.pair.estimate(stated, formula)
            if result and result.value < 0 and not self.signed:
                result = self.pair.estimate(stated, formula._replace(forward=not formula.forward))
            found |= {formula: result} if result else {}
        return found

    @cached_property
    def fits(self) -> list[Formula]:
        return [formula for formula, each in self.estimates.items() if each.fits]

    @cached_property
    def holds(self) -> list[Formula]:
        """The formulas that fit, or else those that come too close for it to be a fault."""
        return self.fits or [formula for formula, each in self.estimates.items() if each.holds]

    @property
    def is_telling(self) -> bool:
        """It fits, and not as "0%" or "1x" fit nearly anything, or anything fits 2 and 4."""
        if not self.fits:
            return False
        result, step = self.estimates[self.fits[0]], self.stated.unit_step * 1.999
        change = abs(self.stated.number - (self.fits[0].family == "ratio"))
        return result.high - result.low <= max(change / 4, step * 1.01) and change >= step

    def goes_against(self, formula: Formula) -> bool:
        """Whether the formula gives a loss for a gain. Such a one is not the likeliest."""
        result, level = self.estimates.get(formula), int(formula.family == "ratio")
        return result is None or (result.value > level) != (result.stated.number > level)

    def judge(self) -> Claim:
        if not self.estimates:
            return unjudged(self.text, self.line, self.stated, "It would divide by zero.")
        formula = (self.holds or [*self.estimates])[0]
        proof = precedents(self.precedents)
        others = [each for f, each in self.estimates.items() if f.family != formula.family]
        if others and self.pair.unit == "%":
            proof = f" Read another way, {others[0].working}.{proof}"
        doubt = self._excuse(formula)
        return self.estimates[formula].judge(self.text, self.line, doubt, proof, self.flaw or "")

    def _excuse(self, formula: Formula) -> str | None:
        miss = min(e.miss for f, e in self.estimates.items() if f.family == formula.family)
        near = self.stated.unit_step / 2 + abs(self.stated.number) * _NOISE
        if self.precedents < 3 and miss <= near:
            return "It misses by under 2%, as a figure from repeated runs can."
        is_multiple = abs(self.stated.number) > 1.99 * abs(self.estimates[formula].value)
        if self.precedents < 2 and size(self.stated.unit) and is_multiple:
            return "The figure may be that of many steps, calls or GPUs."
        if ":" in self.pair.old.text and self.stated.unit not in ("%", "x"):
            return "The operands may be in another unit."
        return self.doubt or self.pair.doubt


def unjudged(text: str, line: int, stated: Figure, reason: str) -> Claim:
    """Of a change that no operands bear on."""
    claim = partial(Claim, text=text, line=line, stated=stated.text, verdict="unverified")
    return claim(kind="speed-up" if stated.unit == "x" else "delta", reason=reason)
