"""Whether a curve differs from repeated runs by no more than they differ from each other."""

import math
from collections.abc import Sequence

Curve = Sequence[float]


def is_within_noise(runs: Sequence[Curve], curve: Curve) -> bool:
    """One run measures no noise, and then only equality will do."""
    if any(list(run) == list(curve) for run in runs):
        return True
    if any(len(run) != len(curve) for run in runs):
        return False
    if not all(math.isfinite(value) for each in (*runs, curve) for value in each):
        return False
    # A shift that hides in the noise of each step still shows in the mean.
    return _stays_near(runs, curve) and _stays_near([_mean(run) for run in runs], _mean(curve))


def _stays_near(runs: Sequence[Curve], curve: Curve) -> bool:
    """Noise grows as training goes on, so that of a later step excuses no earlier one."""
    spread = 0.0
    for value, *repeats in zip(curve, *runs, strict=True):
        low, high = min(repeats), max(repeats)
        spread = max(spread, high - low)
        if not low - spread <= value <= high + spread:
            return False
    return True


def _mean(curve: Curve) -> Curve:
    return [sum(value / len(curve) for value in curve)]
