"""Where NaN only stands for a step at which a healthy run logs nothing."""

import math
from collections.abc import Sequence

from reviewbot.golden.meanings import is_timing
from reviewbot.golden.series import Golden, Series
from reviewbot.lang.data.goldens import importance

_STRAY_SHARE = 0.01
_FEWEST_LOGGED = 3


def skipped_steps(golden: Golden) -> set[int]:
    """Those before a resume, at which none of several metrics has a value."""
    starts = [next(filter(each.is_finite_at, each.values), None) for each in golden.values()]
    start = min((each for each in starts if each is not None), default=0)
    skipped = {number for each in golden.values() for number in each.values if number < start}
    return skipped if len(golden) > 1 and len(skipped) > 1 else set()


def are_placeholders(
    series: Series, steps: Sequence[int], before: Series | None, skipped: set[int]
) -> bool:
    """Nobody records a run again for these."""
    if not (series.has_steps and all(math.isnan(series.values[each]) for each in steps)):
        return False
    is_lost = before is not None and any(map(before.is_finite_at, steps))
    if is_timing(series.metric) and not is_lost and _has_an_interval(series):
        return True
    if not series.is_finite_at(max(series.values)):
        return False
    was_finite = before is not None and any(map(before.is_finite_at, skipped & set(steps)))
    left = set(steps) if was_finite else set(steps) - skipped
    if is_timing(series.metric):
        # The first step that runs has no timing, and a long run now and then fails to log one.
        left.discard(min(series.values.keys() - skipped, default=0))
        if len(left) <= _STRAY_SHARE * len(series.values):
            return True
    # A count is never computed as NaN: the loss scaler of fp16 skips steps while it settles.
    if "zeros" in series.metric and not is_lost and 2 * max(steps) <= max(series.values):
        return True
    # The gaps of a count that is not always logged move with each recording.
    has_moved = before is not None and len(series.non_finite()) <= len(before.non_finite())
    return not left or (has_moved and importance(series.metric) < 2)


def _has_an_interval(series: Series) -> bool:
    """Whether it is logged at every multiple of some number of steps, and at no other."""
    logged = [each for each in series.values if series.is_finite_at(each)]
    if len(logged) < _FEWEST_LOGGED:
        return False
    interval = math.gcd(*logged)
    return logged == [each for each in series.values if each and each % interval == 0]
