"""A table's last rows may give the sum or the mean of those above."""

from collections.abc import Sequence
from fractions import Fraction
from statistics import geometric_mean

from reviewbot.claims.derived import words
from reviewbot.claims.derived.grid import Grid, Series
from reviewbot.claims.figures import Figure
from reviewbot.claims.intervals import Interval
from reviewbot.model import Claim


def means(found: Sequence[Figure]) -> dict[str, Interval]:
    """Each usual average, by its name."""
    ordered, size = sorted((each.interval for each in found), key=lambda each: each.low), len(found)
    averages = {"mean": sum(ordered[1:], ordered[0]) / size}
    averages["median"] = (ordered[(size - 1) // 2] + ordered[size // 2]) / 2
    if ordered[0].low > 0:
        ends = zip(*((float(each.low), float(each.high)) for each in ordered), strict=True)
        averages["geometric mean"] = Interval.spanning(Fraction(geometric_mean(e)) for e in ends)
    return averages


def summed_up(grid: Grid, series: Series, row: int) -> Claim | None:
    """Of a cell in a row such as "Total" or "Mean". The row may cover more, so none is refuted."""
    label, stated = grid.labels[row], series.figures[row]
    is_total = not stated.compares and (words.WHOLE.match(label) or label.lower() == "all")
    if row < len(grid.labels) - 3 or not (words.MEAN.search(label) or is_total):
        return None
    above = [
        f for at, f in series.figures.items() if at < row and not words.MEAN.match(grid.labels[at])
    ]
    if len(above) < 2 or {each.unit for each in above} != {stated.unit}:
        return None
    values = means(above)
    values = values if words.MEAN.search(label) else {"sum": values["mean"] * len(above)}
    fitting = [name for name, value in values.items() if value.overlaps(stated.interval)]
    name = (fitting or list(values))[0]
    reason = f"The {name} of the {len(above)} cells above is {stated.like(values[name].middle)}."
    return Claim(
        kind="total" if name == "sum" else "mean",
        text=grid.quote(row, series.column),
        line=grid.table.line,
        stated=stated.text,
        verdict="verified" if fitting else "unverified",
        reason=reason if fitting else f"{reason} The row may cover more than those.",
        differs=not fitting,
    )
