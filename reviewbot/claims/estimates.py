"""Any formula over any figures: its value in the right unit, its rounding, and the verdict."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import NamedTuple

from reviewbot.claims.figures import Figure
from reviewbot.claims.units import conversion
from reviewbot.model import Claim
from reviewbot.prose import code, count


class Form(NamedTuple):
    kind: str  # of claim
    working: str  # with a field for each operand, or else the name of what sums them up
    compute: Callable[[Sequence[float]], float]  # monotonic in each operand, near its value
    scale: float = 1
    unit: str = ""  # of operands that have none
    is_counted: bool = True  # operands that are bare whole numbers are exact


SUM = Form("total", "sum", sum)
MEAN = Form("mean", "mean", statistics.fmean)
MEANS = [
    MEAN,
    Form("mean", "median", statistics.median),
    Form("mean", "geometric mean", lambda v: math.prod(abs(x) ** (1 / len(v)) for x in v)),
]
RATIO = Form("ratio", "{} / {}", lambda v: v[0] / v[1])
SHARE = RATIO._replace(kind="share", scale=100)
PRODUCT = Form("product", "{} * {}", math.prod)
DIFFERENCE = Form("delta", "{} - {}", lambda v: v[0] - v[1])
GROWTH = Form("delta", "{} / {} - 1", lambda v: v[0] / v[1] - 1, 100)
SAVING = Form("delta", "1 - {} / {}", lambda v: 1 - v[0] / v[1], 100)
UNSETTLED = "Too little shows that this is how the figure is derived."
_SAME = 1.0, 1.0, 1.0


@dataclass(frozen=True, eq=False)
class Estimate:
    stated: Figure
    form: Form
    operands: Sequence[Figure]
    value: float
    low: float  # as far as the rounding of the operands allows
    high: float

    @property
    def miss(self) -> float:
        return max(self.low - self.stated.number, self.stated.number - self.high)

    @cached_property
    def fits(self) -> bool:
        return self.stated.admits(self.low, self.high)

    @cached_property
    def holds(self) -> bool:
        """It fits, or comes too close for it to be a fault. Sums of counts are exact."""
        if self.fits or (self.stated.is_count and self.low == self.high == round(self.value)):
            return self.fits or self.miss < self.stated.error(is_rough=True)
        rough = estimate(self.stated, self.form, self.operands, is_rough=True) or self
        # One unit may be a slip, but not on top of all the rounding, in a figure so small.
        step, off = self.stated.unit_step * 0.999, abs(self.value - self.stated.number)
        is_far = rough.miss > step < 0.5 and off > max(2 * step, abs(self.stated.number) / 5)
        return not is_far and self.stated.admits(rough.low, rough.high, nearly=True)

    @property
    def width(self) -> float:
        """Of the values that would fit as well. Round numbers meet more often than others."""
        whole = int(self.stated.number) if self.stated.is_count else 0
        if whole and self.form.kind in ("total", "delta"):
            whole = math.gcd(whole, *(int(each.number) for each in self.operands))
        roundness = max(whole & -whole, math.gcd(whole, 10**9)) if whole else 0
        step = self.stated.unit_step
        if step < 1 and round(self.stated.number / step) % 100 == 0:
            step *= 100
        return max(step, roundness) + self.high - self.low

    def chance(self, *others: float) -> float:
        """Of so good a fit by accident. Many formulas come close to an operand, 1x or 100%."""
        values = [each.number for each in self.operands]
        farthest = max(values, key=lambda each: abs(each - self.value))
        usual = [0, self.form.scale, *others, *([farthest] if self.form.kind == "mean" else values)]
        return self.width / max(self.width, min(abs(self.value - each) for each in usual))

    @property
    def kind(self) -> object:
        """What two cells share if the same formula may give both."""
        stated, units = self.stated, {each.unit for each in self.operands}
        return stated.unit, stated.dimension, stated.is_count, stated.compares, *sorted(units)

    @property
    def is_near(self) -> bool:
        return abs(self.value) / 2.5 < abs(self.stated.number) < abs(self.value) * 2.5

    @property
    def has_hidden_factor(self) -> bool:
        """Whether a whole factor, or a change of unit, is all that parts it from the figure."""
        ratio = abs(self.stated.number / self.value) if self.value else 0
        if not 1 / 50 < ratio < 50:
            return True
        factor = round(ratio) if ratio > 1 else 1 / round(1 / ratio)
        return factor != 1 and self.stated.admits(self.low * factor, self.high * factor)

    @property
    def correct(self) -> str:
        return self.stated.like(Fraction(self.value))

    @property
    def working(self) -> str:
        form, texts = self.form, [each.text for each in self.operands]
        if "{" not in form.working:
            return f"The {form.working} of {code(', '.join(texts), limit=200)} is {self.correct}"
        working = form.working.format(*texts)
        if form.scale != 1 and self.stated.unit not in ("%", "pp"):
            working = f"({working}) * {form.scale:g}"
        return f"{code(working, limit=200)} is {self.correct}"

    def judge(
        self, text: str, line: int, doubt: str | None = None, proof: str = "", flaw: str = ""
    ) -> Claim:
        """`doubt` says why a figure that misses may be true, `flaw` why one that fits may not."""
        stated, working = self.stated, self.working
        claim = partial(Claim, kind=self.form.kind, text=text, line=line, stated=stated.text)
        if self.fits and not flaw:
            is_rounded = stated.like(stated.value) != self.correct
            rounding = ", which agrees within rounding" * is_rounded
            return claim(verdict="verified", reason=f"{working}{rounding}.")
        if self.holds and not flaw and 5 * abs(self.value - stated.number) <= abs(stated.number):
            return claim(verdict="verified", reason=f"{working}.", note=f"Slightly off: {working}.")
        if doubt := (flaw or "The figure is too coarse to fault.") if self.holds else doubt:
            return claim(verdict="unverified", reason=f"{working}. {doubt}", differs=True)
        reason = f"{working}. Rounding does not explain the figure.{proof}"
        return claim(verdict="refuted", reason=reason, correct=self.correct)


def estimate(
    stated: Figure, form: Form, operands: Sequence[Figure], *, is_rough: bool = False
) -> Estimate | None:
    """None where the formula has no value. Units that measure the same thing are converted."""
    unit = next((each.unit for each in operands if each.unit), form.unit)
    values, bounds = [], []
    for each in operands:
        least, factor, most = conversion(each.unit, unit) or _SAME
        error = each.error(is_counted=form.is_counted, is_rough=is_rough)
        values.append(each.number * factor)
        bounds.append(((each.number - error) * least, (each.number + error) * most))
    try:
        value = form.compute(values)
        for at, (low, high) in enumerate(bounds):
            if low < high and form.compute([*values[:at], high, *values[at + 1 :]]) < value:
                bounds[at] = high, low
        ends = [form.compute(each) * form.scale for each in zip(*bounds, strict=True)]
    except (ZeroDivisionError, OverflowError):
        return None
    factors = conversion(unit, stated.unit) or _SAME
    ends = [end * factor for end in (*ends, value * form.scale) for factor in factors]
    if not math.isfinite(sum(ends)):
        return None
    return Estimate(stated, form, operands, float(ends[-2]), min(ends), max(ends))


def chance(fitting: Sequence[Estimate]) -> float:
    """That so many would fit by accident. A cell shows little if it is like one before it."""
    cells = fitting[:12]
    return math.prod(c.chance(*(e.value for e in cells[:at])) for at, c in enumerate(cells))


def precedents(cells: int) -> str:
    return f" That is the formula of {count(cells, 'other cell')}." * bool(cells)


def keep_best(claims: dict[int, Claim], key: int, claim: Claim) -> None:
    """Of two readings of one figure, one that bears it out wins, and then the surer."""

    def rank(each: Claim) -> tuple[bool, bool, bool]:
        return each.verdict == "verified", each.verdict == "refuted", each.differs

    claims[key] = max(claims.get(key, claim), claim, key=rank)


def doubted(claim: Claim, doubt: str | None) -> Claim:
    """Takes back a refutation, where there is a reason to."""
    if not doubt or claim.verdict != "refuted":
        return claim
    reason = f"{claim.reason.partition(' Rounding does')[0]} {doubt}"
    update = {"verdict": "unverified", "reason": reason, "correct": None, "differs": True}
    return claim.model_copy(update=update)
