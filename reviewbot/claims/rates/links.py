"""Whether one figure of a run follows from another, or from the model alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from reviewbot.claims.intervals import Interval
from reviewbot.claims.rates import factors
from reviewbot.claims.rates.factors import Factor, Ways, rescoped
from reviewbot.claims.rates.measurement import (
    ANOTHER_SCALE,
    RATES,
    Measurement,
    Quantity,
    Setup,
    Stated,
)
from reviewbot.claims.units import Scope
from reviewbot.config import FlopsSettings
from reviewbot.prose import code, listing

_RATE_SLACK = Fraction(1, 1000)  # authors average rounded logs
_FLOAT_SLACK = Fraction(1, 10**12)
_LOG_SLACK = Fraction(1, 10**7)  # TensorBoard keeps float32
_ROUGH_SLACK = Fraction(3, 100)  # after "~"
_MEAN_SLACK = Fraction(2, 100)  # the mean of a rate is not the rate of the mean time
_SCOPED = Quantity.TOKEN_RATE, Quantity.FLOP_RATE, Quantity.STEP_FLOPS


@dataclass(frozen=True)
class Link:
    source: Stated | None  # None where the target follows from the model alone
    target: Stated
    outcome: Literal["agrees", "differs", "open"]
    # From the source as printed (for a time, its inverse) to the target as printed.
    factors: Sequence[Factor] = ()
    fit: Factor | None = None  # where it differs: that of a convention which the settings exclude
    remark: str | None = None  # a note where it agrees, the reason where it is open
    missing: tuple[str, ...] = ()


def link_to_model(target: Stated, setup: Setup, settings: FlopsSettings) -> Link:
    if target.quantity is Quantity.IMAGE_FLOPS:
        ways = factors.flops_of_an_image(setup)
    else:
        ways = factors.flops_of_a_token(setup)
    if target.quantity is Quantity.SEQUENCE_FLOPS:
        ways = factors.tokens_in_a_sequence(setup) * ways
    elif target.quantity is Quantity.STEP_FLOPS:
        ways = factors.tokens_in_a_step(setup) * ways * rescoped(setup, "total", target.scope)
    return _compare(None, target, ways, setup, settings)


def link_rates(source: Stated, target: Stated, run: Measurement, settings: FlopsSettings) -> Link:
    """`source` comes before `target` in `RATES`."""
    setup = run.setup
    crossed = RATES[RATES.index(source.quantity) + 1 : RATES.index(target.quantity) + 1]
    ways = rescoped(setup, _scope(source, setup), "gpu")
    if Quantity.TOKEN_RATE in crossed:
        work = factors.tokens_in_a_step(setup)
        if Quantity.FLOP_RATE in crossed:
            work = _or_stated(work * _token_flops(run), run.stated(Quantity.STEP_FLOPS), setup)
        ways *= work * rescoped(setup, "total", "gpu")
    elif Quantity.FLOP_RATE in crossed:
        ways *= _token_flops(run)
    if Quantity.MFU in crossed:
        ways *= factors.over_the_peak(setup, settings.peaks)
        ways *= factors.FROM_RECOMPUTED if source.quantity is Quantity.FLOP_RATE else Ways()
    elif Quantity.FLOP_RATE in crossed:
        ways *= factors.TO_RECOMPUTED
    ways *= rescoped(setup, "gpu", _scope(target, setup))
    return _compare(source, target, ways, setup, settings)


def _scope(stated: Stated, setup: Setup) -> Scope | None:
    is_the_same_for_all = stated.quantity in (Quantity.MFU, Quantity.STEP_TIME)
    return "gpu" if is_the_same_for_all else stated.scope or setup.scope


def _token_flops(run: Measurement) -> Ways:
    counted = factors.flops_of_a_token(run.setup)
    return _or_stated(counted, run.stated(Quantity.TOKEN_FLOPS), run.setup)


def _or_stated(counted: Ways, stated: Stated | None, setup: Setup) -> Ways:
    """The run's own count serves too, and needs no model."""
    if stated is None or stated.doubt or (stated.scope == "gpu" and setup.gpus is None):
        return counted
    figure = stated.figure
    own = Factor(
        figure.value * stated.units[0],
        f"\u00d7 the stated {stated.quantity.value} ({figure.text})",
        slack=lenient(stated).high / figure.value - 1,
    )
    ways = Ways([own])
    if stated.quantity is Quantity.STEP_FLOPS:
        ways *= rescoped(setup, stated.scope, "total")
    return Ways([*counted.factors, *ways.factors], doubt=setup.obstacle or setup.doubt)


def driver(source: Stated | None, values: Interval | None = None) -> Interval:
    """What a link's factors multiply."""
    if source is None:
        return Interval.of(1)
    values = values or source.interval
    return Interval.of(1) / values if source.quantity is Quantity.STEP_TIME else values


def lenient(stated: Stated) -> Interval:
    """Allows for a "~", and for a whole number's last zeros being padding."""
    figure = stated.figure
    loose = figure.loose_interval.widened(share=_ROUGH_SLACK * figure.approximate)
    return Interval(loose.low, max(loose.high, stated.interval.high))


def needed(source: Stated | None, target: Stated) -> Interval:
    """The factors that would make the figures agree."""
    slack = _RATE_SLACK if source else _FLOAT_SLACK
    return (target.interval / driver(source)).widened(share=slack)


def fits(factor: Factor, wanted: Interval) -> bool:
    if factor.slack:
        wanted = wanted.widened(share=factor.slack)
    return wanted.low <= factor.value <= wanted.high


def _compare(
    source: Stated | None, target: Stated, ways: Ways, setup: Setup, settings: FlopsSettings
) -> Link:
    def link(outcome: Literal["agrees", "differs", "open"], remark: str | None = None) -> Link:
        return Link(source, target, outcome, allowed, remark=remark)

    every = (ways * _units(source, target)).factors
    formal = [each for each in every if not each.doubt]
    pinned = settings.convention
    allowed = [each for each in formal if not pinned or each.convention in (None, pinned)]
    if not every:
        lacks = f"Missing or ambiguous: {listing(ways.missing)}."
        return replace(
            link("open", ways.obstacle or lacks), missing=() if ways.obstacle else ways.missing
        )
    if not allowed:
        return link("open", f"The {code(pinned)} convention does not cover {setup.model}.")

    exact = needed(source, target)
    last_digit = lenient(target).widened(by=target.figure.step)
    near = last_digit / driver(source, lenient(source) if source else None)
    near = near.widened(share=_RATE_SLACK if source else _LOG_SLACK)
    for wanted in (exact, near):
        if fit := next((each for each in allowed if fits(each, wanted)), None):
            loosely = (
                None if wanted is exact else "It fits only if the figures are loosely rounded."
            )
            remark = " ".join(filter(None, [loosely, fit.note]))
            return replace(link("agrees", remark or None), fit=fit)

    excuses = [target.doubt, source and source.doubt, ways.doubt]
    if not pinned:
        excuses += [each.doubt for each in every if each.doubt and fits(each, exact)]
    if source and source.quantity is Quantity.STEP_TIME:
        averaged = near.widened(share=_MEAN_SLACK)
        if any(fits(each, averaged) for each in allowed):
            excuses.append("It is within 2% of what the step time gives, as means of steps can be.")
    if grain := _grain(source) + _grain(target):
        coarse = exact.widened(share=grain)
        if any(fits(each, coarse) for each in allowed):
            excuses.append("It fits if the tokens/s were worked out from a rounded sample rate.")
    scoped = (each for each in (source, target) if each and each.quantity in _SCOPED)
    if setup.gpus is None and any(_scope(each, setup) is None for each in scoped):
        middle = exact.middle / allowed[0].value
        if not 1 / ANOTHER_SCALE < middle < ANOTHER_SCALE:
            excuses.append("The description does not say whether the figures are for one GPU.")
    if source and source.quantity is target.quantity:
        is_whole = near.overlaps(gpus := round(near.middle)) and (gpus < 8 or gpus % 2 == 0)
        excuses += [
            f"It is the total of {gpus} GPUs, which may be some of all." * is_whole,
            setup.doubt,
        ]
    if excuse := next(filter(None, excuses), None):
        return link("open", excuse)
    return replace(link("differs"), fit=next((f for f in formal if fits(f, exact)), None))


def _grain(stated: Stated | None) -> Fraction:
    """A rate such as 5248, or 41 times 128, is only good to that power of two. As a share."""
    if not stated or stated.quantity is not Quantity.TOKEN_RATE or stated.figure.step != 1:
        return Fraction(0)
    rate = int(stated.figure.value)
    power = rate & -rate
    return min(Fraction(power, rate), _ROUGH_SLACK) if power >= 32 else Fraction(0)


def _units(source: Stated | None, target: Stated) -> Ways:
    power = -1 if source and source.quantity is Quantity.STEP_TIME else 1
    given = source.units if source else (Fraction(1),)
    return Ways([Factor(one**power / other) for one in given for other in target.units])
