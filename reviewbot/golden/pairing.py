"""Put one file's series in the terms of another, since each format has its own names and steps."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from reviewbot.golden.meanings import is_loss, plain, units_per_second
from reviewbot.golden.series import UNNAMED, Golden, Series


def in_terms_of(golden: Golden, run: Golden) -> Golden:
    """The run, with the golden's names, units and numbering wherever only those differ."""
    shift = _lag(run, golden) - _lag(golden, run)
    result = {key: _renumbered(each, lambda step: step + shift) for key, each in run.items()}
    wanted, offered = _curves(golden), _curves(result)
    for metric, source in _pairs(wanted, offered).items():
        series, target = replace(offered[source], metric=metric), wanted[metric]
        ours, theirs = units_per_second(source), units_per_second(metric)
        if ours and theirs and ours != theirs:
            values = {step: value * theirs / ours for step, value in series.values.items()}
            earlier = {step: value * theirs / ours for step, value in series.superseded.items()}
            series = replace(series, values=values, superseded=earlier, printed="")
        if "unnumbered" in (series.form, target.form) and len(series.values) == len(target.values):
            order = dict(zip(sorted(series.values), sorted(target.values), strict=True))
            series = (
                series if series.form == target.form else _renumbered(series, order.__getitem__)
            )
        result[None, metric] = series
    return result


def _curves(golden: Golden) -> dict[str, Series]:
    return {each.metric: each for each in golden.values() if each.has_steps}


def _pairs(wanted: Mapping[str, Series], offered: Mapping[str, Series]) -> dict[str, str]:
    """The run's name for each metric of the golden, where only one can be meant."""
    spare: dict[str, list[str]] = {}
    for metric in offered:
        if metric not in wanted:
            spare.setdefault(_meaning(metric), []).append(metric)
    pairs = {metric: metric for metric in wanted if metric in offered}
    for metric in wanted:
        if metric not in pairs and len(alike := spare.get(_meaning(metric), [])) == 1:
            pairs[metric] = alike[0]
    if not pairs and (ours := _main(wanted)) and (theirs := _main(offered)):
        return {ours: theirs} if UNNAMED in (plain(ours), plain(theirs)) else {}
    return pairs


def _meaning(metric: str) -> str:
    return "step_time" if units_per_second(metric) else plain(metric)


def _main(curves: Mapping[str, Series]) -> str | None:
    """What a curve with no name stands for: the only one, or else the training loss."""
    found = [metric for metric in curves if len(curves) == 1 or is_loss(metric)]
    return found[0] if len(found) == 1 else None


def _lag(golden: Golden, other: Golden) -> int:
    """Megatron-Bridge's goldens give iteration 1 as step 0. Its logs and events do not."""
    ours, theirs = golden.get((None, "lm loss")), other.get((None, "lm loss"))
    if not (ours and theirs and ours.is_keyed_by_step and not theirs.is_keyed_by_step):
        return 0
    return int(0 in ours.values and 0 not in theirs.values)


def _renumbered(series: Series, new: Callable[[int], int]) -> Series:
    if not series.has_steps or all(new(step) == step for step in series.values):
        return series
    return replace(
        series,
        values={new(step): value for step, value in series.values.items()},
        superseded={new(step): value for step, value in series.superseded.items()},
        placeholders=frozenset(map(new, series.placeholders)),
        places={},
    )
