"""Compare a run's metrics with golden values."""

import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

from reviewbot.golden.pairing import in_terms_of
from reviewbot.golden.recording import DECIMALS, ROUTING, TEXT, Recording
from reviewbot.golden.series import Series
from reviewbot.golden.tolerances import (
    Criteria,
    Tolerance,
    allowed_outliers,
    chosen_metrics,
    outlier_bounds,
    steady_window,
    tolerance_for,
)
from reviewbot.prose import count, listing


class Point(NamedTuple):
    step: int
    golden: float
    actual: float

    @property
    def difference(self) -> float:
        return abs(self.actual - self.golden)

    @property
    def relative(self) -> float | None:
        """Signed, as a share of the golden value. None for a move away from zero."""
        if not self.golden:
            return None if self.actual else 0.0
        return (self.actual - self.golden) / abs(self.golden)


@dataclass(frozen=True)
class Result:
    """One metric, or in an inference golden one metric of one request."""

    golden: Series
    tolerance: Tolerance
    problems: Sequence[str]  # why it fails; each continues the metric's name
    points: Sequence[Point] = ()  # the steps that are finite on both sides
    outside: Sequence[Point] = ()  # those out of tolerance, where each step is judged
    allowed: int = 0  # how many may be
    window: Sequence[int] = ()  # the steps of the medians, or of the peaks
    overall: Point | None = None  # those two figures
    first_diverging: int | None = None  # the first step out of tolerance, missing or not finite
    diverged: bool = False  # the run is not finite somewhere, or beyond the bound of an outlier
    unrecorded: Sequence[int] = ()  # the steps that fail because the golden has no number there
    is_resumed: bool = False  # it holds the resumed half of a run to the first run

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def differs(self) -> bool:
        """Whether it fails for the run's values, rather than for values that one side lacks."""
        return self.diverged or len(self.outside) > self.allowed

    @property
    def title(self) -> str:
        return self.golden.metric + " (resumed, against the first run)" * self.is_resumed

    @property
    def name(self) -> str:
        request = self.golden.request
        return self.title + ("" if request is None else f" [{request}]")

    @property
    def unit(self) -> str:
        return _unit(self.golden)

    @property
    def judged(self) -> Sequence[Point]:
        window = set(self.window)
        return [p for p in self.points if p.step in window] if window else self.points

    @property
    def largest(self) -> Point | None:
        return max(self.judged, key=lambda point: point.difference, default=None)

    @property
    def mean_difference(self) -> float | None:
        """Of magnitudes, since signed differences cancel."""
        judged = self.judged
        return sum(point.difference / len(judged) for point in judged) if judged else None

    @property
    def first_different(self) -> int | None:
        return next((point.step for point in self.judged if point.difference), None)


@dataclass(frozen=True)
class Comparison:
    results: Sequence[Result] = ()
    not_compared: Sequence[str] = ()  # the golden's other metrics
    rule: str | None = None  # which one applied, and where it came from

    @property
    def passed(self) -> bool:
        return bool(self.results) and all(result.passed for result in self.results)


def compare(golden: Recording, actual: Recording, criteria: Criteria | None = None) -> Comparison:
    """Raises `ReviewError` where the criteria name a metric that the golden lacks."""
    criteria = criteria or Criteria()
    chosen = dict.fromkeys(chosen_metrics(golden, criteria))
    actual = replace(actual, series=in_terms_of(golden.series, actual.series))
    resumed: list[Result] = []
    rule = str(criteria)
    if criteria.case and criteria.case.resumes:
        actual, resumed = _resumed(actual, list(chosen), criteria)
        if not resumed:
            rule += "; no resumed half was compared, since the run logs no step twice"
    results = [
        compare_series(series, golden, actual, criteria)
        for series in golden.series.values()
        if series.metric in chosen
    ]
    known = dict.fromkeys(golden.metrics)
    results += [
        Result(Series(metric, None, "steps", {}), Tolerance(), ["is missing from the golden"])
        for metric in chosen
        if metric not in known
    ]
    return Comparison([*results, *resumed], [each for each in known if each not in chosen], rule)


def compare_series(
    series: Series, golden: Recording, actual: Recording, criteria: Criteria
) -> Result:
    """`series` is one of the golden's."""
    metric, tolerance = series.metric, tolerance_for(series, criteria)
    if (run := actual.series.get((series.request, metric))) is None:
        return Result(series, tolerance, ["is missing from the run"])
    # Judge no digits that one side could not record.
    if bool(series.printed) != bool(run.printed):
        is_rounded = metric in golden.rounded or metric in actual.rounded
        run = _within_print(series, run, 0.5 * 10**-DECIMALS * is_rounded)
    elif metric in actual.float32 and metric in golden.rounded:
        run = _rounded(run)
    elif (metric in actual.float32) != (metric in golden.float32):
        series, run = (replace(each, values=_as_float32(each.values)) for each in (series, run))
    return _judge(series, run, tolerance, criteria)


def _resumed(
    actual: Recording, metrics: Sequence[str], criteria: Criteria
) -> tuple[Recording, list[Result]]:
    """The first run alone, and how the resumed run agrees with its second half."""
    first, results = dict(actual.series), []
    for metric in metrics:
        if not ((both := actual.series.get((None, metric))) and (earlier := both.superseded)):
            continue
        first[None, metric] = whole = replace(both, values={**both.values, **earlier})
        middle = max(whole.values) // 2
        half = replace(both, values={s: v for s, v in whole.values.items() if s > middle})
        again = replace(both, values={step: both.values[step] for step in earlier})
        result = _judge(_rounded(half), _rounded(again), tolerance_for(half, criteria), criteria)
        results.append(replace(result, is_resumed=True))
    return replace(actual, series=first), results


def _judge(series: Series, run: Series, tolerance: Tolerance, criteria: Criteria) -> Result:
    expected, found, unit = series.values, run.values, _unit(series)
    by_step = tolerance.method == "each"
    steps = sorted(filter(series.is_finite_at, expected))
    window = [] if by_step else steady_window(series, tolerance, criteria.case)
    if series.metric == TEXT:  # the longer text may simply have been allowed more tokens
        steps = steps[: len(found)]
    # Megatron-LM asks nothing of a timing outside its window.
    needed = window if criteria.case and not by_step else steps
    # A first iteration is often not timed.
    holes = series.non_finite() if by_step and not criteria.skip_placeholders else []
    unrecorded = sorted(
        step
        for step in holes
        if step not in series.placeholders or (step in found and step not in run.placeholders)
    )
    not_finite = [
        step
        for step in (sorted(found) if by_step else needed)
        if not math.isfinite(found.get(step, 0))
        and (series.is_finite_at(step) or step not in expected)
    ]
    is_whole_list = by_step and not (series.has_steps or series.metric in (TEXT, ROUTING))
    gaps = {
        "is missing": [step for step in needed if step not in found],
        "is not finite": not_finite,
        "is not finite in the golden": unrecorded,
        "goes on past the golden": sorted(found.keys() - expected.keys()) if is_whole_list else [],
    }
    problems = [f"{what} at {_places(unit, at)}" for what, at in gaps.items() if at]
    if not steps and not unrecorded:
        problems.append("has no finite value in the golden")
    points = [Point(s, expected[s], found[s]) for s in steps if run.is_finite_at(s)]

    overall = _overall(window, points, tolerance)
    if overall and not tolerance.allows(overall.golden, overall.actual):
        problems.append(f"has a {tolerance.method} that is out of tolerance")
    outside = [p for p in points if by_step and not tolerance.allows(p.golden, p.actual)]
    allowed = allowed_outliers(series, tolerance, len(steps), criteria)
    wild = []
    if len(outside) > allowed:
        how = "differs" if tolerance.is_exact else "is out of tolerance"
        spare = f" ({allowed} allowed)" if allowed else ""
        problems.append(f"{how} at {len(outside)} of {count(len(steps), unit)}{spare}")
    elif outside:
        bounds = outlier_bounds({point.step: point.golden for point in points}, tolerance)
        if wild := [point.step for point in outside if point.difference > bounds[point.step]]:
            problems.append(f"diverges at {_places(unit, wild)}, too far for an outlier")
    diverging = [*(at[0] for at in gaps.values() if at), *(point.step for point in outside[:1])]
    return Result(
        series,
        tolerance,
        problems,
        points,
        outside,
        allowed,
        window,
        overall,
        first_diverging=min(diverging, default=None),
        diverged=bool(not_finite or wild),
        unrecorded=unrecorded,
    )


def _overall(window: Sequence[int], points: Sequence[Point], tolerance: Tolerance) -> Point | None:
    steps = set(window)
    if not (inside := [point for point in points if point.step in steps]):
        return None
    golden, actual = [p.golden for p in inside], [p.actual for p in inside]
    if tolerance.method == "peak":
        return Point(window[0], max(golden), max(actual))
    return Point(window[0], median(golden), median(actual))


def _rounded(series: Series) -> Series:
    return replace(series, values={s: round(v, DECIMALS) for s, v in series.values.items()})


def _within_print(golden: Series, run: Series, rounding: float) -> Series:
    """The run, with the golden's value wherever a console log's digits cannot tell them apart."""
    values = dict(run.values)
    for step in values.keys() & golden.values.keys():
        expected, found = golden.values[step], values[step]
        if (
            abs(found - expected)
            <= (golden.margin(expected) + run.margin(found) + rounding) * 1.001
        ):
            values[step] = expected
    return replace(run, values=values)


def _as_float32(values: Mapping[int, float]) -> dict[int, float]:
    return {
        step: struct.unpack("f", struct.pack("f", value))[0] if abs(value) < 3.4e38 else value
        for step, value in values.items()
    }


def _unit(series: Series) -> str:
    return "step" if series.has_steps else "position"


def _places(unit: str, steps: Sequence[int]) -> str:
    return f"{unit}{'s' * (len(steps) > 1)} {listing(list(map(str, steps)), limit=3)}"
