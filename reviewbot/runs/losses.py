"""What a training run shows of "the loss matches the golden" and of "the loss is unchanged".

The first holds within the golden's tolerance. A tolerance is a choice and no measurement, so the
second needs equality, or a difference within the noise of repeated runs of the base.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from reviewbot.golden.compare import Result, compare_series
from reviewbot.golden.meanings import varies
from reviewbot.golden.noise import is_within_noise
from reviewbot.golden.pairing import in_terms_of
from reviewbot.golden.recording import Recording
from reviewbot.golden.series import Series
from reviewbot.golden.tolerances import Criteria
from reviewbot.prose import code, count
from reviewbot.runs.golden_standard import Standard
from reviewbot.runs.job import Settlement


def describe(result: Result, other: str = "the golden's") -> str:
    largest = result.largest
    is_equal = largest and not largest.difference
    good = f"equals {other} at {count(len(result.judged), result.unit)}" if is_equal else None
    text = f"{code(result.name)} {'; '.join(result.problems) or good or 'is within tolerance'}."
    if largest and largest.difference:
        other = "the first run's" if result.is_resumed else other
        digits = 17 if f"{largest.actual:.7g}" == f"{largest.golden:.7g}" else 7
        values = f"{largest.actual:.{digits}g} for {other} {largest.golden:.{digits}g}"
        share = "" if largest.relative is None else f" ({largest.relative * 100:+.3g}%)"
        text += f" The largest difference is at {result.unit} {largest.step}: {values}{share}."
    return text


def matches_golden(standard: Standard, results: Sequence[Result]) -> Settlement | None:
    losses = [result for result in results if _is_loss(result.golden)]
    if not losses:
        return None
    if differing := [result for result in losses if result.differs]:
        return Settlement("refuted", describe(differing[0]))
    if wrong := [result for result in losses if not result.passed]:
        return Settlement("unverified", describe(wrong[0]))  # a value is lacking, not different
    if not _is_the_bases(standard, losses):
        reason = f"The run is held to a loss that the change records. {describe(losses[0])}"
        return Settlement("unverified", reason)
    return Settlement("verified", describe(losses[0]))


def same_as_golden(
    standard: Standard, results: Sequence[Result], actual: Recording
) -> Settlement | None:
    """Only the base's golden says what the loss was, whatever the change records."""
    judged = [result for result in results if _is_loss(result.golden)]
    if standard.before is None:
        return Settlement("unverified", "The base has no golden to say what the loss was.")
    actual = replace(actual, series=in_terms_of(standard.before.series, actual.series))
    if _is_the_bases(standard, judged) and (differing := [r for r in judged if r.differs]):
        return Settlement("refuted", describe(differing[0]))
    # A loss that the job does not judge has still changed, if the run has other values for it.
    metrics = {*actual.metrics, *(result.golden.metric for result in judged)}
    losses = [each for each in _losses(standard.before) if each.metric in metrics]
    exact = _exactly(losses, standard.before, actual, standard.criteria[0])
    if not exact:
        return None
    shown = min(exact, key=lambda each: (not each.differs, each.passed))
    reason = describe(shown, "the base golden's")
    if shown.differs:
        reason += " No noise was measured: `base-runs` does that."
    return Settlement("verified" if shown.passed else "unverified", reason, differs=shown.differs)


def against_base_runs(
    runs: Sequence[Recording], actual: Recording, criteria: Criteria
) -> Settlement | None:
    base, settlements = runs[0], []
    noise = f"the noise of {count(len(runs), 'run')} of the base"
    for result in _exactly(_losses(base), base, actual, criteria):
        reason = describe(result, "the base's")
        if result.passed:
            settlements.append(Settlement("verified", reason))
        elif not result.differs:
            settlements.append(Settlement("unverified", reason))
        elif len(runs) > 1 and _is_noise(result.golden, runs, actual):
            settlements.append(Settlement("verified", f"{reason} That is within {noise}."))
        else:
            reason += f" That is beyond {noise}." if len(runs) > 1 else " One run shows no noise."
            is_far = compare_series(result.golden, base, actual, criteria).differs
            settlements.append(
                Settlement("refuted" if is_far else "unverified", reason, differs=not is_far)
            )
    rank = ("refuted", "unverified", "verified").index
    return min(settlements, key=lambda each: (rank(each.verdict), not each.differs), default=None)


def _is_loss(series: Series) -> bool:
    return "loss" in series.metric.lower() and not varies(series.metric)


def _losses(recording: Recording) -> list[Series]:
    return list(filter(_is_loss, recording.series.values()))


def _is_the_bases(standard: Standard, losses: Sequence[Result]) -> bool:
    """Whether the base's golden has all these losses, and the change moves none."""
    known = standard.before.metrics if standard.before else []
    kept = set(known).difference(each.series.metric for each in standard.moved)
    return all(result.golden.metric in kept for result in losses)


def _exactly(
    losses: Sequence[Series], reference: Recording, actual: Recording, criteria: Criteria
) -> list[Result]:
    exact = replace(criteria, exact=True, rtol={}, atol={})
    return [compare_series(series, reference, actual, exact) for series in losses]


def _is_noise(series: Series, runs: Sequence[Recording], actual: Recording) -> bool:
    key = series.request, series.metric
    logged = [each.series[key] for each in (actual, *runs) if key in each.series]
    steps = sorted({step for each in logged for step in each.values.keys() - each.placeholders})
    curve, *repeats = ([each.values.get(step, math.nan) for step in steps] for each in logged)
    return len(repeats) == len(runs) and is_within_noise(repeats, curve)
