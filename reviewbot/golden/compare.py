"""Compare a run's metrics with golden values."""

import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from reviewbot.golden.recording import DECIMALS, ROUTING, TEXT, Recording
from reviewbot.golden.series import Series
from reviewbot.golden.tolerances import (
    Criteria,
    Tolerance,
    allowed_outliers,
    chosen_metrics,
    steady_window,
    tolerance_for,
)
from reviewbot.prose import count, listing

PLACEHOLDERS = "is not finite in the golden"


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
    window: Sequence[int] = ()  # the steps of the medians
    medians: Point | None = None
    first_diverging: int | None = None  # the first step out of tolerance, missing or not finite

    @property
    def passed(self) -> bool:
        return not self.problems

    @property
    def name(self) -> str:
        request = self.golden.request
        return self.golden.metric + ("" if request is None else f" [{request}]")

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

    @property
    def passed(self) -> bool:
        return bool(self.results) and all(result.passed for result in self.results)


def compare(golden: Recording, actual: Recording, criteria: Criteria | None = None) -> Comparison:
    """Raises `ReviewError` where the criteria name a metric that the golden lacks."""
    criteria = criteria or Criteria()
    chosen = set(chosen_metrics(golden, criteria))
    results = []
    for key, series in golden.series.items():
        metric = series.metric
        if metric not in chosen:
            continue
        tolerance = tolerance_for(series, criteria)
        if key not in actual.series:
            results.append(Result(series, tolerance, ["is missing from the run"]))
            continue
        expected, found = series.values, actual.series[key].values
        # Judge no digits that one side could not record.
        if metric in actual.float32 and metric in golden.rounded:
            found = {step: round(value, DECIMALS) for step, value in found.items()}
        elif (metric in actual.float32) != (metric in golden.float32):
            expected, found = _as_float32(expected), _as_float32(found)
        results.append(_judge(series, expected, found, tolerance, criteria))
    return Comparison(results, [metric for metric in golden.metrics if metric not in chosen])


def _judge(
    series: Series,
    expected: Mapping[int, float],
    found: Mapping[int, float],
    tolerance: Tolerance,
    criteria: Criteria,
) -> Result:
    by_median, unit = tolerance.method == "median", _unit(series)
    steps = sorted(filter(series.is_finite_at, expected))
    if series.metric == TEXT:  # the longer text may simply have been allowed more tokens
        steps = steps[: len(found)]
    # A first iteration is often not timed.
    placeholders = [] if by_median or criteria.skip_placeholders else sorted(series.non_finite())
    logged = steps if by_median else sorted(found)
    is_whole_list = not (series.has_steps or by_median or series.metric in (TEXT, ROUTING))
    gaps = {
        "is missing": [step for step in steps if step not in found],
        "is not finite": [
            step
            for step in logged
            if not math.isfinite(found.get(step, 0))
            and (series.is_finite_at(step) or step not in expected)
        ],
        PLACEHOLDERS: placeholders,
        "goes on past the golden": sorted(found.keys() - expected.keys()) if is_whole_list else [],
    }
    problems = [f"{what} at {_places(unit, at)}" for what, at in gaps.items() if at]
    if not steps and not placeholders:
        problems.append("has no finite value in the golden")
    points = [
        Point(s, expected[s], found[s]) for s in steps if math.isfinite(found.get(s, math.nan))
    ]
    diverging = [at[0] for at in gaps.values() if at]

    window = steady_window(series) if by_median else []
    medians = _medians(window, points)
    if medians and not tolerance.allows(medians.golden, medians.actual):
        problems.append("has a median that is out of tolerance")
    outside = [p for p in points if not by_median and not tolerance.allows(p.golden, p.actual)]
    allowed = allowed_outliers(series, tolerance, len(steps), criteria)
    if len(outside) > allowed:
        how = "differs" if tolerance.is_exact else "is out of tolerance"
        spare = f" ({allowed} allowed)" if allowed else ""
        problems.append(f"{how} at {len(outside)} of {count(len(steps), unit)}{spare}")
    first = min([*diverging, *(point.step for point in outside[:1])], default=None)
    return Result(series, tolerance, problems, points, outside, allowed, window, medians, first)


def _medians(window: Sequence[int], points: Sequence[Point]) -> Point | None:
    steps = set(window)
    if inside := [point for point in points if point.step in steps]:
        return Point(window[0], median(p.golden for p in inside), median(p.actual for p in inside))
    return None


def _as_float32(values: Mapping[int, float]) -> dict[int, float]:
    return {
        step: struct.unpack("f", struct.pack("f", value))[0] if abs(value) < 3.4e38 else value
        for step, value in values.items()
    }


def _unit(series: Series) -> str:
    return "step" if series.has_steps else "position"


def _places(unit: str, steps: Sequence[int]) -> str:
    return f"{unit}{'s' * (len(steps) > 1)} {listing(list(map(str, steps)), limit=3)}"
