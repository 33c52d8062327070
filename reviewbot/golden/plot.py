"""Draw both curves of each metric, beside their difference and what the tolerance allows."""

import io
import warnings
from typing import Any

from reviewbot.errors import ReviewError, missing_extra
from reviewbot.golden.compare import Comparison, Result

MAX_ROWS = 8
FORMATS = ("png", "svg", "pdf")
_GOLDEN, _PASSED, _FAILED = "#8c8c8c", "#0072b2", "#d55e00"


def plot(comparison: Comparison, form: str) -> bytes:
    """The picture, in one of FORMATS. Failures come first."""
    if form not in FORMATS:
        raise ReviewError(f"the name of a plot must end in one of: .{', .'.join(FORMATS)}")
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise missing_extra("plot", error) from None

    results = sorted(comparison.results, key=lambda each: (each.passed, len(each.points) < 2))
    shown = results[:MAX_ROWS]
    figure = Figure(figsize=(11, 0.3 + 2.5 * len(shown)), layout="constrained")
    for result, row in zip(shown, figure.subplots(len(shown), 2, squeeze=False), strict=True):
        _draw(result, *row)
    if len(shown) < len(results):
        figure.suptitle(f"{len(shown)} of {len(results)} metrics")
    picture = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of glyphs that the font lacks
        figure.savefig(picture, format=form, dpi=110)
    return picture.getvalue()


def _draw(result: Result, curves: Any, gap: Any) -> None:
    colour = _PASSED if result.passed else _FAILED
    steps = [point.step for point in result.points]
    marker = "." if len(result.golden.values) <= 30 else None
    golden_steps = sorted(result.golden.values)
    golden_values = [result.golden.values[step] for step in golden_steps]
    curves.plot(golden_steps, golden_values, color=_GOLDEN, lw=3, marker=marker, label="golden")
    curves.plot(steps, [p.actual for p in result.points], colour, marker=marker, label="actual")
    title = f"{result.name[:60]}: {'passed' if result.passed else 'FAILED'}"
    curves.set_title(title, loc="left", parse_math=False)

    judged, tolerance = result.judged, result.tolerance
    steps = [point.step for point in judged]
    room = [tolerance.room(point.golden) for point in judged]
    above = [tolerance.rtol_above * p.golden for p in judged] if tolerance.rtol_above else room
    gap.fill_between(steps, [-each for each in room], above, color="0.9", label="tolerance")
    gap.plot(steps, [p.actual - p.golden for p in judged], colour, marker=marker)
    gap.set_title("actual - golden", loc="left")
    if result.overall:
        span = result.window[0], result.window[-1]
        curves.axvspan(*span, color=_PASSED, alpha=0.1, label="steady window")
        if 0 < 10 * min(point.golden for point in result.points) < result.points[0].golden:
            curves.set_yscale("log")  # or the warm-up flattens the rest
    if result.first_diverging is not None:
        curves.axvline(result.first_diverging, color=_FAILED, ls=":", label="first diverging")
    for axes in (curves, gap):
        axes.set_xlabel(result.unit)
        axes.locator_params(axis="x", integer=True)
        axes.legend(fontsize="small")
