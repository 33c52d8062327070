"""How far one recording of a series is from another."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from reviewbot.golden.meanings import is_timing
from reviewbot.golden.pairing import in_terms_of
from reviewbot.golden.series import Golden, Series

Scale = Literal["relative", "logarithm", "identifier"]


@dataclass(frozen=True)
class Drift:
    series: Series  # the new one
    scale: Scale
    first: int  # the first step that differs
    worst: int  # the step that differs most
    old: float  # the values at `worst`
    new: float
    # A share of the old value; for logarithms their difference, which comes to the same; for
    # identifiers the share of positions that differ. A move away from zero counts as 1.
    size: float
    differing: int
    compared: int
    omits_warm_up: bool = False  # a timing's first step moved too, which is not in `size`


def drift(old: Series, new: Series) -> Drift | None:
    """Over the steps that are finite in both. None where they all agree."""
    if old.values == new.values:
        return None
    pairs = [
        (step, before, after)
        for step, after in sorted(new.values.items())
        if math.isfinite(after) and math.isfinite(before := old.values.get(step, math.nan))
    ]
    moved = [pair for pair in pairs if pair[1] != pair[2]]
    if not moved:
        return None
    scale, first, differing = _scale(new.metric), moved[0][0], len(moved)
    is_timed = new.has_steps and is_timing(new.metric)
    if omits_warm_up := is_timed and differing > 1 and first == min(new.values):
        del moved[0]
    if scale == "identifier":
        sizes = [len(moved) / len(pairs)]
    elif scale == "logarithm":
        sizes = [abs(after - before) for _, before, after in moved]
    else:
        sizes = [abs((after - before) / before) if before else 1.0 for _, before, after in moved]
    size = max(sizes)
    worst = moved[sizes.index(size)]
    return Drift(new, scale, first, *worst, size, differing, len(pairs), omits_warm_up)


def drifts(old: Golden, new: Golden) -> list[Drift]:
    """One for each metric that moved. Of several requests, the one that moved most stands."""
    worst: dict[str, Drift] = {}
    old = in_terms_of(new, old)
    for key, series in new.items():
        found = drift(old[key], series) if key in old else None
        if found and found.size >= worst.setdefault(series.metric, found).size:
            worst[series.metric] = found
    return list(worst.values())


def _scale(metric: str) -> Scale:
    if re.search(r"log_?probs$", metric):
        return "logarithm"
    return "identifier" if re.search(r"generated_tokens$|_(ids|indices)$", metric) else "relative"
