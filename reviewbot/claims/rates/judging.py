"""The verdict on each figure of a run."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import combinations
from typing import Any, Literal

from reviewbot.claims.intervals import Interval
from reviewbot.claims.rates import factors
from reviewbot.claims.rates.factors import Factor
from reviewbot.claims.rates.links import Link, driver, fits, link_rates, link_to_model, needed
from reviewbot.claims.rates.measurement import ANOTHER_SCALE, RATES, Measurement, Quantity, Stated
from reviewbot.config import FlopsSettings
from reviewbot.model import Claim
from reviewbot.prose import code

_KINDS: dict[Quantity, tuple[str, Literal["flops", "mfu", "speed"]]] = {
    Quantity.STEP_FLOPS: ("FLOPs figure", "flops"),
    Quantity.STEP_TIME: ("step time", "speed"),
    Quantity.TOKEN_RATE: ("tokens/s figure", "speed"),
    Quantity.FLOP_RATE: ("TFLOP/s figure", "mfu"),
    Quantity.MFU: ("MFU figure", "mfu"),
}


def judge(run: Measurement, settings: FlopsSettings) -> list[Claim]:
    """A time or a token rate is a measurement, listed only where something could check it."""
    claims = []
    for stated in run.figures:
        if stated.quantity not in RATES:
            link = link_to_model(stated, run.setup, settings)
            if link.outcome == "differs":
                claims.append(_refuted(run, stated, [link], settings))
                run = replace(run, figures=tuple(f for f in run.figures if f is not stated))
            else:
                claims.append(_unrefuted(run, stated, [link]))

    rates = [each for each in map(run.stated, RATES) if each]
    pairs = list(combinations(rates, 2))
    for share in rates[:]:  # a total is held only to its own share
        totals = [f for f in run.figures if f.quantity is share.quantity and f is not share]
        pairs += [(share, total) for total in totals]
        rates += totals
    links = [_unless_shared(link_rates(*pair, run, settings), run) for pair in pairs]
    blamed = False
    while culprit := _odd_one_out(rates, links, run):
        own = [link for link in links if culprit in (link.source, link.target)]
        claims.append(_refuted(run, culprit, own, settings))
        rates.remove(culprit)
        links = [link for link in links if culprit not in (link.source, link.target)]
        blamed = True
    for stated in rates:
        if incoming := [link for link in links if link.target is stated]:
            claims.append(_unrefuted(run, stated, incoming))
        elif stated.quantity in (Quantity.FLOP_RATE, Quantity.MFU):
            claims.append(_alone(run, stated, blamed=blamed))
    return claims


def _in_neighbour(run: Measurement, source: Stated | None, target: Stated) -> Interval | None:
    """The factor between the same two quantities in the adjacent run."""
    theirs = {each.quantity: each for each in run.neighbour[::-1]}
    if source is None or len({source.quantity, target.quantity} & theirs.keys()) < 2:
        return None
    pair = theirs[source.quantity], theirs[target.quantity]
    same_units = all(a.units == b.units for a, b in zip(pair, (source, target), strict=True))
    repeats = pair[1].figure.value == target.figure.value
    return needed(*pair) if same_units and not repeats else None


def _as_in_neighbour(run: Measurement, link: Link) -> bool:
    theirs = _in_neighbour(run, link.source, link.target)
    return theirs is not None and theirs.overlaps(needed(link.source, link.target))


def _unless_shared(link: Link, run: Measurement) -> Link:
    """Two runs that miss by the same factor show another set-up or formula, not a slip."""
    if link.outcome != "differs" or link.fit or not _as_in_neighbour(run, link):
        return link
    reason = (
        "The runs agree with each other but fit no convention or known peak, so the set-up or "
        "the formula is not the one that the text suggests."
    )
    return replace(link, outcome="open", remark=reason)


def _odd_one_out(rates: Sequence[Stated], links: Sequence[Link], run: Measurement) -> Stated | None:
    def suspicion(stated: Stated) -> tuple[int, int, int, bool]:
        own = [link for link in links if stated in (link.source, link.target)]
        # Where only the convention is wrong, the measurement is not at fault.
        against = sum(
            link.outcome == "differs" and not (link.fit and link.source is stated) for link in own
        )
        support = sum(link.outcome == "agrees" or _as_in_neighbour(run, link) for link in own)
        return against, -support, RATES.index(stated.quantity), stated.scope == "total"

    worst = max(rates, key=suspicion, default=None)
    return worst if worst and suspicion(worst)[0] else None


def _claim(run: Measurement, stated: Stated, **verdict: Any) -> Claim:
    kind, job = _KINDS.get(stated.quantity) or _KINDS[Quantity.STEP_FLOPS]
    label = f"{run.label}: " if run.label else ""
    return Claim(
        kind=kind,
        text=label + _named(stated),
        line=run.line,
        stated=stated.text,
        settled_by=job if verdict["verdict"] == "unverified" else None,
        **verdict,
    )


def _named(stated: Stated) -> str:
    if stated.quantity is Quantity.STEP_TIME:
        return f"{stated.text} per step"
    if stated.quantity in (Quantity.TOKEN_RATE, Quantity.MFU):
        return f"{stated.text} {stated.quantity.value}"
    prefix = {10**9: "G", 10**12: "T", 10**15: "P", 10**18: "E"}.get(int(stated.units[0]), "")
    return f"{stated.text} {prefix}{stated.quantity.value.removeprefix('T')}"


def _unrefuted(run: Measurement, stated: Stated, links: Sequence[Link]) -> Claim:
    # The nearest source makes the shortest working.
    for link in reversed(links):
        if link.outcome == "agrees" and link.fit:
            reason = f"{_working(link, link.fit)}."
            return _claim(run, stated, verdict="verified", reason=reason, note=link.remark)
    link = min(reversed(links), key=lambda each: len(each.missing))
    return _claim(run, stated, verdict="unverified", reason=link.remark)


def _alone(run: Measurement, stated: Stated, *, blamed: bool) -> Claim:
    """Nothing that it could follow from stands beside it."""
    if blamed:
        reason = "It rests on a figure that is refuted."
    elif run.stated(Quantity.STEP_FLOPS):
        reason = "The description does not give the step's time."
    else:
        reason = (
            factors.flops_of_a_token(run.setup).obstacle
            or "The description gives no tokens/s or step time for this run."
        )
    return _claim(run, stated, verdict="unverified", reason=reason)


def _predicted(link: Link, factor: Factor, stated: Stated) -> Fraction:
    """What `stated`, at either end of the link, would be if the other end is right."""
    if stated is link.target:
        printed = Interval.of(link.source.figure.value) if link.source else None
        return driver(link.source, printed).low * factor.value
    value = link.target.figure.value / factor.value
    return 1 / value if stated.quantity is Quantity.STEP_TIME else value


def _working(link: Link, factor: Factor) -> str:
    start = ""
    if source := link.source:
        start = f"1 / {source.text}" if source.quantity is Quantity.STEP_TIME else _named(source)
    steps = f"{start} {factor.working}".strip().removeprefix("\u00d7 ")
    result = link.target.figure.like(_predicted(link, factor, link.target))
    equals = "\u2248" if link.outcome == "agrees" and result not in link.target.text else "="
    return f"{steps} {equals} {result}"


def _refuted(
    run: Measurement, stated: Stated, links: Sequence[Link], settings: FlopsSettings
) -> Claim:
    differing = [link for link in links if link.outcome == "differs"]
    # A link through the model's count is the most telling, and the nearest is the shortest.
    link, *others = sorted(differing, key=lambda e: (not e.factors[0].convention, _span(e)))
    factor = _likeliest(run, stated, link, others)
    correct = stated.figure.like(_predicted(link, factor, stated))
    sentences = [f"{_working(link, factor)}, not {link.target.text}."]
    if link.fit:
        fitting, pinned = code(link.fit.convention), code(settings.convention)
        sentences.append(f"It fits {fitting}, but the settings pin {pinned}.")
    elif factor.convention and not settings.convention:
        sentences.append("No other convention fits, with or without vocabulary padding or MTP.")
    ends = (each.source if each.target is stated else each.target for each in others)
    if names := [_named(each) for each in ends if each]:
        sentences.append(f"{stated.text} also disagrees with {' and '.join(names)}.")
    return _claim(run, stated, verdict="refuted", reason=" ".join(sentences), correct=correct)


def _span(link: Link) -> int:
    if link.source is None:
        return 0
    return RATES.index(link.target.quantity) - RATES.index(link.source.quantity)


def _likeliest(run: Measurement, stated: Stated, link: Link, others: Sequence[Link]) -> Factor:
    """The factor that the run's other figures bear out, else its neighbour, else the usual."""
    theirs = _in_neighbour(run, link.source, link.target)
    elsewhere = [
        float(_predicted(other, factor, stated)) for other in others for factor in other.factors
    ]

    def merit(factor: Factor) -> tuple[bool, bool, bool]:
        value = _predicted(link, factor, stated)
        rough = float(value)
        return (
            any(abs(each - rough) < rough / 500 for each in elsewhere),
            theirs is not None and fits(factor, theirs),
            1 / ANOTHER_SCALE < value / stated.figure.value < ANOTHER_SCALE,
        )

    return max(link.factors, key=merit)
