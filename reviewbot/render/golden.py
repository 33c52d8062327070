"""The output of `reviewbot golden`."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from reviewbot.golden.compare import Comparison, Point, Result
from reviewbot.golden.conditions import Outcome
from reviewbot.golden.tolerances import Tolerance
from reviewbot.prose import count, listing
from reviewbot.render.escape import printable
from reviewbot.render.json import json_text

_BARS = "\u2581\u2582\u2583\u2584\u2585\u2586\u2587\u2588"
_WIDTH = 50
_REQUESTS = 3  # failures that are shown for one metric


def all_passed(comparison: Comparison, outcomes: Sequence[Outcome]) -> bool:
    """The one verdict of the text, the JSON and the exit status."""
    return all(r.passed for r in comparison.results) and all(o.passed for o in outcomes)


def golden_json(comparison: Comparison, outcomes: Sequence[Outcome]) -> str:
    document = {
        "passed": all_passed(comparison, outcomes),
        "rule": comparison.rule,
        "metrics": [_result_json(result) for result in comparison.results],
        "not_compared": comparison.not_compared,
        "checks": [{**vars(each), "value": _finite(each.value)} for each in outcomes],
    }
    return json_text(document)


def golden_text(comparison: Comparison, outcomes: Sequence[Outcome]) -> str:
    by_metric: dict[str, list[Result]] = {}
    for result in sorted(comparison.results, key=lambda each: each.passed):
        by_metric.setdefault(result.title, []).append(result)
    lines = [line for results in by_metric.values() for line in _metric(results)]
    for each in outcomes:
        detail = each.error or (each.value is not None and f"the value is {_number(each.value)}")
        lines += [f"{_mark(each.passed)}{each.condition}", *([f"      {detail}"] if detail else [])]
    lines.append("")
    if any(each.unrecorded for each in comparison.results):
        lines.append("--skip-placeholders leaves out the steps that are not finite in the golden.")
    if comparison.rule:
        lines.append(f"Rule: {comparison.rule}.")
    if comparison.not_compared:
        lines.append(f"Not compared: {listing(comparison.not_compared, limit=12)}.")
    verdicts = {
        "metric": [results[0].passed for results in by_metric.values()],
        "check": [each.passed for each in outcomes],
    }
    tallies = [f"{sum(v)} of {count(len(v), noun)}" for noun, v in verdicts.items() if v]
    passed = all_passed(comparison, outcomes)
    lines.append(f"{'Match' if passed else 'Mismatch'}: {listing(tallies)} passed.")
    return "\n".join(map(printable, lines)) + "\n"


def _metric(results: Sequence[Result]) -> Iterator[str]:
    """Of many requests, the first failures, or else the one that differs most."""
    failed = [each for each in results if not each.passed]
    shown = failed[:_REQUESTS] or [max(results, key=lambda each: each.mean_difference or 0)]
    for result in shown:
        yield f"{_mark(result.passed)}{result.name}: {_limit(result.tolerance)}"
        yield from (f"      {line}" for line in _details(result))
    if len(results) > len(shown):
        yield f"      {len(results) - len(failed)} of {len(results)} requests passed"


def _details(result: Result) -> Iterator[str]:
    unit = result.unit
    yield from (f"it {problem}" for problem in result.problems)
    if result.outside and not result.differs:
        yield f"{count(len(result.outside), unit)} out of tolerance ({result.allowed} allowed)"
    if result.overall and len(result.points) > 1:
        span = f"{unit}s {result.window[0]}-{result.window[-1]}"
        yield f"{result.tolerance.method} of {span}: {_move(result.overall)}"
    if (largest := result.largest) and largest.difference:
        yield (
            f"largest difference {_number(largest.difference)} at {unit} {largest.step}: "
            f"{_move(largest)}; mean difference {_number(result.mean_difference or 0)}"
        )
    elif largest:
        yield f"no difference at {count(len(result.judged), unit)}"
    if result.first_diverging is not None:
        different = result.first_different
        earlier = different is not None and different < result.first_diverging
        since = f" (first difference at {different})" if earlier else ""
        yield f"first diverging {unit}: {result.first_diverging}{since}"
    if len(result.points) > 1 and (result.golden.has_steps or not result.passed):
        yield from _curves(result)


def _curves(result: Result) -> Iterator[str]:
    """Each column shows the step that differs most, so that a spike is never averaged away."""
    start = result.window[0] if result.overall else result.points[0].step  # past the warm-up
    points = [point for point in result.points if point.step >= start]
    width = min(_WIDTH, len(points))
    cuts = [len(points) * column // width for column in range(width + 1)]
    columns = [points[cuts[at] : cuts[at + 1]] for at in range(width)]
    shown = [max(column, key=lambda point: point.difference) for column in columns]
    values = [value for point in shown for value in (point.golden, point.actual)]
    low, high = min(values), max(values)

    def bar(value: float) -> str:
        spread = high / 2 - low / 2  # halves cannot overflow
        return _BARS[round((value / 2 - low / 2) / spread * 7) if spread else 3]

    span = f"{result.unit}s {points[0].step}-{points[-1].step}"
    yield f"golden {''.join(bar(point.golden) for point in shown)}  {span}"
    yield f"actual {''.join(bar(p.actual) for p in shown)}  {_number(low)} to {_number(high)}"
    if outside := set(result.outside):
        marks = "".join(" " if outside.isdisjoint(column) else "^" for column in columns)
        yield f"       {marks}".rstrip()


def _limit(tolerance: Tolerance) -> str:
    share = f"{tolerance.rtol * 100:g}%" if tolerance.rtol else ""
    if tolerance.rtol_above is not None:
        share = f"-{share} to +{tolerance.rtol_above * 100:g}%"
    room = " + ".join(filter(None, [share, f"{tolerance.atol:g}" if tolerance.atol else ""]))
    if tolerance.method == "peak":
        return f"peak at most {room or 0} higher"
    subject = "median " if tolerance.method == "median" else ""
    return subject + (f"within {room}" if room else "exact")


def _move(point: Point) -> str:
    share = "" if point.relative is None else f" ({point.relative * 100:+.3g}%)"
    alike = point.difference and _number(point.golden) == _number(point.actual)
    golden, actual = map(repr if alike else _number, (point.golden, point.actual))
    return f"golden {golden}, actual {actual}{share}"


def _number(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.7g}"


def _mark(passed: bool) -> str:
    return "ok    " if passed else "FAIL  "


def _result_json(result: Result) -> dict[str, Any]:
    largest, method = result.largest, result.tolerance.method
    overall = result.overall and {
        "golden": _finite(result.overall.golden),
        "actual": _finite(result.overall.actual),
        "steps": result.window,
    }
    return {
        "metric": result.golden.metric,
        "request": result.golden.request,
        "resumed": result.is_resumed,
        "passed": result.passed,
        "problems": result.problems,
        "tolerance": vars(result.tolerance),
        "compared": len(result.judged),
        "outliers": len(result.outside),
        "outliers_allowed": result.allowed,
        "largest_difference": largest and _finite(largest.difference),
        "largest_at": largest and largest._asdict(),
        "mean_difference": _finite(result.mean_difference),
        "first_different_step": result.first_different,
        "first_diverging_step": result.first_diverging,
        "median": overall if method == "median" else None,
        "peak": overall if method == "peak" else None,
    }


def _finite(value: float | None) -> float | None:
    """JSON has no infinity, which the difference of two huge values can be."""
    return None if isinstance(value, float) and not math.isfinite(value) else value
