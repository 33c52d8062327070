"""Whether a curve differs from repeated runs by no more than they differ from each other."""

import math
from collections.abc import Sequence
from statistics import median_high, median_low

Curve = Sequence[float]

_STRAY = 5  # times as far from the middle of the runs as is usual among them
_NEARBY = 5  # steps on either side
_MARGIN = 1.5  # spreads


def is_within_noise(runs: Sequence[Curve], curve: Curve) -> bool:
    """One run measures no noise, and then only equality will do."""
    if any(list(run) == list(curve) for run in runs):
        return True
    if any(len(run) != len(curve) for run in runs):
        return False
    if not all(math.isfinite(value) for each in (*runs, curve) for value in each):
        return False
    runs = _without_strays(runs)
    ranges = [(min(values), max(values)) for values in zip(*runs, strict=True)]
    margins = _margins([high - low for low, high in ranges])
    steps = zip(curve, ranges, margins, strict=True)
    return (
        all(low - margin <= value <= high + margin for value, (low, high), margin in steps)
        and not _is_to_one_side(curve, ranges)
        and _has_their_mean(runs, curve, margins)
    )


def _without_strays(runs: Sequence[Curve]) -> list[Curve]:
    """A run that spiked or diverged on its own is no measure of the others."""
    middle = _middle(runs)
    distances = [sum(abs(a - b) for a, b in zip(run, middle, strict=True)) for run in runs]
    limit = _STRAY * median_high(distances)
    return [run for run, distance in zip(runs, distances, strict=True) if distance <= limit]


def _margins(spreads: Curve) -> Curve:
    """Noise varies along a run. A median of the nearby steps follows that, and ignores a spike."""
    return [
        _MARGIN * median_low(spreads[max(0, step - _NEARBY) : step + _NEARBY + 1])
        for step in range(len(spreads))
    ]


def _is_to_one_side(curve: Curve, ranges: Sequence[tuple[float, float]]) -> bool:
    """At most of the steps at which anything differs."""
    sides = [
        (value > high) - (value < low)
        for value, (low, high) in zip(curve, ranges, strict=True)
        if not low == value == high
    ]
    return max(sides.count(1), sides.count(-1)) > len(sides) / 2


def _has_their_mean(runs: Sequence[Curve], curve: Curve, margins: Curve) -> bool:
    """A shift that hides in the noise of each step still shows in the mean."""
    middle = _middle(runs)

    def offset(each: Curve) -> float:
        """No step counts for more than its margin, or a spike would widen the range."""
        steps = zip(each, middle, margins, strict=True)
        return sum(max(-margin, min(value - usual, margin)) for value, usual, margin in steps)

    offsets = list(map(offset, runs))
    low, high = min(offsets), max(offsets)
    return low - (high - low) <= offset(curve) <= high + (high - low)


def _middle(runs: Sequence[Curve]) -> Curve:
    return [median_low(values) for values in zip(*runs, strict=True)]
