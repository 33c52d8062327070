"""Put back into a golden what an edit took out of it."""

from dataclasses import replace
from typing import NamedTuple

from reviewbot.golden.recording import Recording
from reviewbot.golden.series import Series


class Lost(NamedTuple):
    series: Series  # the old one
    values: int  # how many of its finite values the new golden lacks


def restored(old: Recording, new: Recording) -> tuple[Recording, list[Lost]]:
    """The new golden, with the old value wherever it has none. Re-recorded values stand."""
    series, losses = dict(new.series), []
    for key, before in old.series.items():
        after = new.series.get(key)
        if after is None or after.has_steps != before.has_steps:
            series[key], lost = before, len(before.values) - len(before.non_finite())
        else:
            series[key], lost = (_by_step if before.has_steps else _whole)(before, after)
        if lost:
            losses.append(Lost(before, lost))
    mixed = {each.series.metric for each in losses}
    rounded, float32 = new.rounded | (old.rounded & mixed), new.float32 | (old.float32 & mixed)
    return Recording(series, rounded, float32), losses


def _by_step(before: Series, after: Series) -> tuple[Series, int]:
    lost = {
        step: value
        for step, value in before.values.items()
        if before.is_finite_at(step) and not after.is_finite_at(step)
    }
    # Padding with placeholders would raise the number of outliers that are allowed.
    kept = {s: v for s, v in after.values.items() if after.is_finite_at(s) or s in before.values}
    placeholders = (after.placeholders & before.placeholders).difference(lost)
    return replace(after, values=kept | lost, placeholders=placeholders), len(lost)


def _whole(before: Series, after: Series) -> tuple[Series, int]:
    """A list of other values, such as a new answer that is shorter, is a new recording."""
    lost = sum(before.is_finite_at(at) and not after.is_finite_at(at) for at in before.values)
    is_cut = after.values.items() <= before.values.items()
    return (before, lost) if lost and (is_cut or after.non_finite()) else (after, 0)
