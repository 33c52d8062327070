"""Any formula over any figures: its value, its rounding error, and how easily chance would fit."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from reviewbot.claims.figures import Figure
from reviewbot.model import Claim
from reviewbot.prose import code


class Form(NamedTuple):
    kind: str  # of claim
    working: str  # with a field for each operand, or else the name of what sums them up
    compute: Callable[[Sequence[float]], float]
    scale: float = 1


def _deviation(values: Sequence[float], lost: int) -> float:
    mean = sum(values) / len(values)
    return math.sqrt(sum((each - mean) ** 2 for each in values) / (len(values) - lost))


SUM = Form("total", "sum", sum)
MEAN = Form("mean", "mean", lambda v: sum(v) / len(v))
MEANS = [
    MEAN,
    Form("mean", "median", statistics.median),
    Form("mean", "geometric mean", lambda v: math.prod(abs(x) ** (1 / len(v)) for x in v)),
]
SPREADS = [Form("spread", "standard deviation", partial(_deviation, lost=n)) for n in (1, 0)]
RATIO = Form("ratio", "{} / {}", lambda v: v[0] / v[1])
SHARE = RATIO._replace(kind="share", scale=100)
PRODUCT = Form("product", "{} * {}", lambda v: v[0] * v[1])
DIFFERENCE = Form("delta", "{} - {}", lambda v: v[0] - v[1])
GROWTH = Form("delta", "{} / {} - 1", lambda v: v[0] / v[1] - 1, 100)
SAVING = Form("delta", "1 - {} / {}", lambda v: 1 - v[0] / v[1], 100)
_SLACK = 1e-12  # for floating point


@dataclass(frozen=True, eq=False)
class Estimate:
    stated: Figure
    form: Form
    operands: Sequence[Figure]
    value: float
    error: float  # from the rounding of the operands

    @property
    def miss(self) -> float:
        return abs(self.value - self.stated.number) - self.error - abs(self.value) * _SLACK

    @property
    def fits(self) -> bool:
        return self.miss <= self.stated.unit_step / 2

    @property
    def holds(self) -> bool:
        """It fits, or comes too close for it to be a fault. Sums of counts are exact."""
        stated = self.stated
        is_exact = stated.is_count and not self.error and self.value.is_integer()
        near = stated.rough if is_exact or (stated.digits < 2 and not stated.approximate) else None
        return self.miss <= float((near or stated.tolerance).high - stated.value)

    @property
    def width(self) -> float:
        """Of the values that would fit as well. Round numbers meet more often than others."""
        whole = int(self.stated.value) if self.stated.is_count else 0
        if self.form.kind in ("total", "delta"):
            whole = math.gcd(whole, *(int(each.value) for each in self.operands)) * bool(whole)
        roundness = max(whole & -whole, math.gcd(whole, 10**9)) if whole else 0
        if self.stated.step < 1 and self.stated.value % 10 == 0:
            roundness = 10
        return max(self.stated.unit_step, roundness) + 2 * self.error

    def chance(self, *others: float) -> float:
        """Of so good a fit by accident. Many formulas come close to an operand, 1x or 100%."""
        values = [each.number for each in self.operands]
        farthest = max(values, key=lambda each: abs(each - self.value))
        usual = [farthest] if self.form.kind == "mean" else values
        usual = [0, self.form.scale, *others, *usual]
        return self.width / max(self.width, min(abs(self.value - each) for each in usual))

    @property
    def is_near(self) -> bool:
        return abs(self.value) / 2 < abs(self.stated.number) < abs(self.value) * 2

    @property
    def has_hidden_factor(self) -> bool:
        """Whether a whole factor, or a change of unit, is all that parts it from the figure."""
        low, high = sorted((abs(self.value), abs(self.stated.number)))
        factor = high / low if low else 0
        return factor > 50 or (factor > 1.5 and abs(factor / round(factor) - 1) < 0.01)

    def judge(self, text: str, line: int, doubt: str | None = None, proof: str = "") -> Claim:
        """`doubt` says why a figure that misses may still be true."""
        stated, form, texts = self.stated, self.form, [each.text for each in self.operands]
        claim = partial(Claim, kind=form.kind, text=text, line=line, stated=stated.text)
        correct = stated.like(Fraction(self.value))
        if "{" in form.working:
            is_shown = form.scale != 1 and (form.scale, stated.unit) != (100, "%")
            working = form.working.format(*texts)
            working = code(f"{working} * {form.scale:g}" if is_shown else working, limit=200)
        else:
            working = f"The {form.working} of {code(', '.join(texts), limit=200)}"
        reason = f"{working} is {correct}."
        if self.holds:
            note = None if self.fits else f"Slightly off: {reason}"
            return claim(verdict="verified", reason=reason, note=note)
        if doubt:
            return claim(verdict="unverified", reason=f"{reason} {doubt}", differs=True)
        reason += f" Rounding does not explain the figure.{proof}"
        return claim(verdict="refuted", reason=reason, correct=correct)


def estimate(stated: Figure, form: Form, operands: Sequence[Figure]) -> Estimate | None:
    """None where the formula has no value."""
    values, error = [each.number for each in operands], 0.0
    try:
        value = form.compute(values)
        for at, each in enumerate(operands):
            if each.error:
                values[at] += each.error
                up = form.compute(values)
                values[at] = each.number - each.error
                error += max(abs(up - value), abs(form.compute(values) - value))
                values[at] = each.number
    except ZeroDivisionError:
        return None
    if not math.isfinite((value + error) * form.scale):
        return None
    return Estimate(stated, form, operands, float(value * form.scale), error * abs(form.scale))
