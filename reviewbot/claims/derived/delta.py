"""A figure that compares two others, and the verdict on it."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from reviewbot.claims.derived.formulas import Formula, Operands, Pair, working
from reviewbot.claims.figures import Figure
from reviewbot.claims.intervals import Interval
from reviewbot.model import Claim, Verdict
from reviewbot.prose import code

_SMALL = Fraction(1, 10)  # what "~" allows, as a share of the figure


@dataclass(frozen=True)
class Delta:
    text: str
    line: int
    stated: Figure
    pair: Pair
    formulas: tuple[Formula, ...]  # the readings that are open, the likeliest first; at least one
    signed: bool  # False where the figure gives only the size of the change
    doubt: str | None = None  # why a figure that fits no formula may still be true
    basis: str = ""  # a sentence on where the formula comes from
    is_backwards: bool = False  # it fits, but only with a sign that shows a loss as a gain


def value(
    stated: Figure, operands: Operands | None, formula: Formula, *, signed: bool
) -> Interval | None:
    result = operands.result(formula, stated.unit) if operands else None
    return result if signed or result is None else abs(result)


def fits(stated: Figure, pair: Pair, formula: Formula, *, signed: bool) -> bool:
    result = value(stated, pair.exact, formula, signed=signed)
    return result is not None and result.overlaps(_claimed(stated, signed))


def nearly_fits(stated: Figure, pair: Pair, formula: Formula, *, signed: bool) -> bool:
    if fits(stated, pair, formula, signed=signed):
        return True
    result = value(stated, pair.rough, formula, signed=signed)
    return result is not None and result.overlaps(tolerance(stated, signed=signed))


def tolerance(stated: Figure, *, signed: bool) -> Interval:
    """What is too close to be a fault: one unit in the last digit, or a tenth after "~"."""
    share = _SMALL if stated.approximate else 0
    return _claimed(stated, signed).widened(by=max(stated.step, share * abs(stated.value)))


def _claimed(stated: Figure, signed: bool) -> Interval:
    return stated.interval if signed else abs(stated.interval)


def judge_delta(delta: Delta) -> Claim:
    stated, pair, signed = delta.stated, delta.pair, delta.signed
    exact = [each for each in delta.formulas if fits(stated, pair, each, signed=signed)]
    near = exact or [e for e in delta.formulas if nearly_fits(stated, pair, e, signed=signed)]
    formula = (near or delta.formulas)[0]
    result = value(stated, pair.printed, formula, signed=signed)
    sum_ = _working(delta, formula)
    if result is None or (not near and value(stated, pair.exact, formula, signed=signed) is None):
        reason = f"{sum_} has no definite value at the precision and in the units printed."
        return _claim(delta, formula, "unverified", reason)
    correct = stated.like(result.middle)
    reason = f"{sum_} is {correct}."
    if near and delta.is_backwards:
        reason += " That is old against new, so its sign is opposite to the change."
        return _claim(delta, formula, "unverified", reason)
    if exact:
        if stated.like(stated.value) != correct:
            reason = f"{sum_} is {correct}, which agrees within rounding."
        return _claim(delta, formula, "verified", reason)
    if near:
        # One unit of "2x" is too much to call the figure right, and too little to call it wrong.
        small = abs(abs(result.middle) - abs(stated.value)) <= 2 * _SMALL * abs(stated.value)
        if small:
            return _claim(delta, formula, "verified", reason, note=f"Slightly off: {reason}")
        return _claim(delta, formula, "unverified", f"{reason} The figure is too coarse to fault.")
    if delta.doubt:
        return _claim(delta, formula, "unverified", f"{reason} {delta.doubt}")
    other = next((each for each in delta.formulas if each.family != formula.family), None)
    if other and (second := value(stated, pair.printed, other, signed=signed)) and pair.unit == "%":
        reason = (
            f"{sum_} is {correct}, and {_working(delta, other)} is {stated.like(second.middle)}."
        )
    reason = f"{reason} Rounding does not explain the figure. {delta.basis}".strip()
    return _claim(delta, formula, "refuted", reason, correct=correct)


def _working(delta: Delta, formula: Formula) -> str:
    """The size of a change is shown as the subtraction that comes out positive."""
    result = value(delta.stated, delta.pair.printed, formula, signed=True)
    if not delta.signed and result and result.high < 0:
        formula = formula._replace(forward=not formula.forward)
    return code(working(formula, delta.pair))


def _claim(
    delta: Delta,
    formula: Formula,
    verdict: Verdict,
    reason: str,
    *,
    note: str | None = None,
    correct: str | None = None,
) -> Claim:
    return Claim(
        kind="speed-up" if formula.family == "ratio" else "delta",
        text=delta.text,
        line=delta.line,
        stated=delta.stated.text,
        verdict=verdict,
        reason=reason,
        note=note,
        correct=correct,
    )


def holds(delta: Delta) -> bool:
    return any_close(delta.stated, delta.pair, delta.formulas, signed=delta.signed)


def any_close(stated: Figure, pair: Pair, formulas: Iterable[Formula], *, signed: bool) -> bool:
    return any(nearly_fits(stated, pair, formula, signed=signed) for formula in formulas)
