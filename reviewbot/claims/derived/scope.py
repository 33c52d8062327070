"""Which of a description's table cells a sentence speaks of."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from reviewbot.claims.derived import words
from reviewbot.claims.derived.delta import Delta, holds
from reviewbot.claims.derived.tables import Series
from reviewbot.claims.figures import Figure


@dataclass(frozen=True)
class Result:
    """A derived cell, with the words that a sentence could know it by."""

    delta: Delta
    series: int
    measured: words.Quantity | None
    metric: frozenset[str]  # from its headings
    setting: frozenset[str]  # from its row, and the hardware or model of its section
    trends: frozenset[words.Trend] | None  # None where the way that it went is not known
    sound: bool

    @property
    def figure(self) -> Figure:
        return self.delta.stated


@dataclass(frozen=True)
class Scope:
    results: Sequence[Result]
    named: bool  # the sentence names what they measure
    complete: bool  # and nothing that the tables do not have


def names(text: str) -> frozenset[str]:
    """Terms such as "H100", which hold for a whole section."""
    return frozenset(t for t in words.terms(text) if re.search(r"\d", t) and t != "e2e")


def results(series: Series, number: int, title: str, section: frozenset[str]) -> list[Result]:
    headings = words.terms(f"{series.metric} {series.heading} {title}")
    found = []
    for label, delta in zip(series.labels, series.deltas, strict=True):
        row = words.terms(label)
        metric = headings | row if words.quantity(label) else headings
        trends = _trends(delta, series.heading)
        measured = delta.pair.measured
        found.append(Result(delta, number, measured, metric, row | section, trends, holds(delta)))
    return found


def _trends(delta: Delta, heading: str) -> frozenset[words.Trend] | None:
    pair, stated = delta.pair, delta.stated
    change = stated.value - (stated.unit == "x")
    by_merit = bool(words.IMPROVEMENT.search(heading))
    if pair.ordered and pair.printed and (pair.measured or not by_merit):
        change = pair.printed.new.middle - pair.printed.old.middle
    elif not delta.signed:
        return None
    elif by_merit:
        return _way(change, "better", "worse")
    elif words.has_trend(heading):
        return None
    if pair.higher_is_better is None:
        return _way(change, "up", "down")
    gain = change if pair.higher_is_better else -change
    return _way(change, "up", "down") | _way(gain, "better", "worse")


def _way(change: Fraction, positive: words.Trend, negative: words.Trend) -> frozenset[words.Trend]:
    return frozenset([positive if change > 0 else negative] if change else [])


def select(every: Sequence[Result], metric: str, setting: str, unit: str | None) -> Scope:
    """The cells that best match the words for what was measured, and for where."""
    measured, subjects = words.quantity(metric), words.subjects(metric)
    wanted = words.terms(metric)
    pool = [
        each
        for each in every
        if unit in (None, each.figure.unit) and (not measured or each.measured in (None, measured))
    ]
    scores = [len(wanted & r.metric) + (bool(measured) and r.measured == measured) for r in pool]
    top = max(scores, default=0)
    pool = [each for each, score in zip(pool, scores, strict=True) if score == top]
    known = frozenset[str]().union(*(each.metric | each.setting for each in pool))
    for term in sorted(words.terms(setting)):
        pool = [each for each in pool if term in each.setting] or pool
    alone = len({each.series for each in every}) == 1 and len({r.measured for r in every}) == 1
    return Scope(pool, named=top > 0 or alone, complete=subjects | names(setting) <= known)
