"""Rows and columns that are named as the total or the mean of those beside them."""

from collections import Counter

from reviewbot.claims.derived import words
from reviewbot.claims.derived.grid import Grid, Series
from reviewbot.claims.estimates import MEAN, MEANS, SUM, Estimate, chance, estimate
from reviewbot.claims.units import conversion

_MAX_PARTS = 64


def summed_up(grid: Grid, target: Series) -> dict[int, Estimate]:
    """By row. A cell takes any formula that it fits, or else the one that the others fit."""
    parts, ways = _parts(grid, target), MEANS if words.MEAN.search(target.heading) else [SUM, MEAN]
    readings = {}
    for row, stated in target.figures.items() if len(parts) <= _MAX_PARTS else ():
        given = (each.figures[row] for each in parts if row in each.figures)
        operands = [each for each in given if conversion(each.unit, stated.unit)]
        if len(operands) > 1:
            readings[row] = [found for way in ways if (found := estimate(stated, way, operands))]
    fitting = [fit for each in readings.values() for fit in [e for e in each if e.fits][:1]]
    usual = Counter(each.form for each in fitting)
    # "Total tokens" and "Mean TTFT" may be measurements of their own.
    is_plain = not words.terms(words.WHOLE.sub("", words.MEAN.sub("", target.heading)))
    is_plain = is_plain and not any(words.STATISTIC.search(each.heading) for each in parts)
    if not (chance(fitting) < 0.05 or (is_plain and (fitting or len(readings) == 1))):
        return {}
    for each in readings.values():
        each.sort(key=lambda cell: (not cell.fits, -usual[cell.form]))
    return {row: c for row, each in readings.items() for c in each[:1] if c.fits or _adds_up(c)}


def _parts(grid: Grid, target: Series) -> list[Series]:
    """The series that it stands after, back to the last that sums up, or else before."""
    alike = [s for s in grid.series if s.place == target.place and (grid.sideways or not s.is_key)]
    before = [s for s in alike if s.column < target.column]
    while before and words.sums_up(before[-1].heading):
        before.pop()
    start = max((at + 1 for at, s in enumerate(before) if words.sums_up(s.heading)), default=0)
    after = (s for s in alike if s.column > target.column and not words.sums_up(s.heading))
    return before[start:] or list(after)


def _adds_up(cell: Estimate) -> bool:
    """The "total" of rates and changes is that of the whole, and no sum."""
    stated = cell.stated
    is_rate = stated.compares or stated.unit == "%" or stated.dimension in ("rate", "score")
    return not (cell.form is SUM and is_rate)
