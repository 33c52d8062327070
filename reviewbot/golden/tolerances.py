"""How close each metric must be: by the caller's options, a Megatron-LM case, or the defaults.

The defaults are the limits of a Megatron-LM test that allows nondeterminism.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from statistics import median
from typing import Literal

from reviewbot.errors import ReviewError
from reviewbot.golden.case import Case
from reviewbot.golden.meanings import is_memory, is_timing, plain, varies
from reviewbot.golden.recording import ROUTING, TEXT, Recording
from reviewbot.golden.series import Series
from reviewbot.prose import code, did_you_mean, listing

Method = Literal["each", "median", "peak"]
EVERY = "*"
# The rest of an inference golden is latencies and counters, which Megatron-LM never compares.
_INFERENCE = ("generated_tokens", "*logprobs", ROUTING, "throughput", "mem-*")
_IDENTIFIERS = re.compile(rf"(generated_tokens|{TEXT}|_ids|_indices)$")
# An outlier is within this many tolerances, or this share of the curve's size. More is divergence.
_OUTLIER_TOLERANCES, _OUTLIER_SHARE = 10, 0.5


@dataclass(frozen=True)
class Criteria:
    """What a caller may choose. Metrics are named exactly, or by a pattern with `*`."""

    metrics: Sequence[str] = ()  # by default, those of the case or else of the golden
    exact: bool = False
    rtol: Mapping[str, float] = field(default_factory=dict)
    atol: Mapping[str, float] = field(default_factory=dict)
    outliers: int | None = None  # steps that may be out of tolerance; by default, 1%
    skip_placeholders: bool = False  # leave out the steps at which the golden is not finite
    case: Case | None = None  # gives what the choices above leave open

    def __str__(self) -> str:
        """Which rule of comparison applies, and where it comes from."""
        options = {
            "`metrics`": self.metrics,
            "`exact`": self.exact,
            "`rtol`": self.rtol,
            "`atol`": self.atol,
            "`outliers`": self.outliers is not None,
            "`skip-placeholders`": self.skip_placeholders,
        }
        given = listing([name for name, value in options.items() if value], limit=len(options))
        rule = str(self.case or "the default tolerances")
        return f"{rule}; overridden by {given}" if given else rule


@dataclass(frozen=True)
class Tolerance:
    method: Method = "each"
    rtol: float = 0
    atol: float = 0
    rtol_above: float | None = None  # where a rise has a limit of its own, which it may not reach

    @property
    def is_exact(self) -> bool:
        return not (self.rtol or self.atol)

    def room(self, golden: float) -> float:
        return self.atol + self.rtol * abs(golden)

    def allows(self, golden: float, actual: float) -> bool:
        if self.method == "peak" and actual < golden:
            return True
        if self.rtol_above is not None and actual > golden:
            return actual < golden * (1 + self.rtol_above)
        return abs(actual - golden) <= self.room(golden)


def names(pattern: str, metric: str) -> bool:
    return pattern == metric or fnmatchcase(metric, pattern)


def chosen_metrics(golden: Recording, criteria: Criteria) -> list[str]:
    """A case may ask for some that the golden lacks.

    Raises `ReviewError` for criteria that cannot be what was meant.
    """
    known = golden.metrics
    for pattern in (*criteria.metrics, *criteria.rtol, *criteria.atol):
        if not any(names(pattern, metric) for metric in known):
            hint = did_you_mean(pattern, known[:200])
            raise ReviewError(f"the golden has no metric {code(pattern)}. {hint}")
    for limit in (*criteria.rtol.values(), *criteria.atol.values()):
        if not 0 <= limit < math.inf:
            raise ReviewError(f"a tolerance must be a finite number, zero or more, not {limit}")
    patterns, case = criteria.metrics, criteria.case
    if case and not patterns:
        if not case.metrics:
            raise ReviewError(f"{case.source} asks for no metric that could be compared")
        return list(case.metrics)
    if not patterns and golden.is_inference:
        patterns = (*_INFERENCE, *(() if "generated_tokens" in known else (TEXT,)))
    return [each for each in known if any(names(p, each) for p in patterns or [EVERY])]


def tolerance_for(series: Series, criteria: Criteria) -> Tolerance:
    metric, case = series.metric, criteria.case
    default = (_grpo(metric) if case and case.mode == "rl" else None) or _default(series)
    if criteria.exact and not varies(metric):
        default = Tolerance()
    # A tolerance for everything loosens nothing that is exact, unless only the case made it so.
    rtol, atol = (
        limit_for(limits, metric, general=not default.is_exact)
        for limits in (criteria.rtol, criteria.atol)
    )
    if rtol is None and atol is None:
        return Tolerance() if case and case.is_exact and not varies(metric) else default
    return replace(default, rtol=rtol or 0, atol=atol or 0, rtol_above=None)


def allowed_outliers(series: Series, tolerance: Tolerance, steps: int, criteria: Criteria) -> int:
    """`steps` is how many are finite in the golden. Never all of those may miss."""
    if tolerance.is_exact or tolerance.method != "each" or not series.has_steps:
        return 0
    case = criteria.case
    total = len(series.values) if case else steps  # Megatron-LM counts its placeholders too
    usual = 0 if case and case.mode == "rl" else min(max(total // 100, 1), 50)
    if case and (total - usual) / total < 1 - usual / total:  # as it rounds, at 3, 7, 19... steps
        usual -= 1
    return min(usual if criteria.outliers is None else criteria.outliers, max(steps - 1, 0))


def outlier_bounds(values: Mapping[int, float], tolerance: Tolerance) -> dict[int, float]:
    """For each finite golden value, how far from it an outlier may lie."""
    # The median gives a size to the steps at which a curve crosses zero.
    usual = median(map(abs, values.values()))
    sizes = {step: max(abs(value), usual) for step, value in values.items()}
    return {
        step: max(_OUTLIER_TOLERANCES * tolerance.room(size), _OUTLIER_SHARE * size)
        for step, size in sizes.items()
    }


def steady_window(series: Series, tolerance: Tolerance, case: Case | None) -> list[int]:
    """The finite steps over which a median or a peak is taken, past the warm-up."""
    steps = sorted(filter(series.is_finite_at, series.values))
    if case and case.mode == "rl":
        warm_up = sorted(series.values)[: 1 if tolerance.method == "peak" else case.untimed]
        return sorted(set(steps).difference(warm_up)) or steps
    if series.has_steps and steps:
        window = range(5, 21) if steps[-1] <= 25 else range(30, 46)
        late = [step for step in steps if step >= window.start]
        if late:
            return [step for step in late if step in window] or late[:4]
    return steps[1:] or steps


def _grpo(metric: str) -> Tolerance | None:
    if metric == "iteration-time":
        return Tolerance("median", rtol=0.15)
    if metric.startswith("mem-"):
        return Tolerance("peak", rtol=0.1)
    return Tolerance(rtol=0.01, atol=1e-6) if metric in ("lm loss", "lm-loss") else None


def _default(series: Series) -> Tolerance:
    metric = series.metric
    if not series.has_steps:
        if _IDENTIFIERS.search(metric):
            return Tolerance()
        if re.search(r"log_?probs$", metric):
            return Tolerance(atol=0.001)
        if metric == "throughput":
            return Tolerance("median", rtol=0.1, rtol_above=0.2)
    if is_timing(metric) or (is_memory(metric) and not series.has_steps):
        return Tolerance("median", rtol=0.05)
    return Tolerance(rtol=0.2 if plain(metric) == "num_zeros" else 0.05)


def limit_for(limits: Mapping[str, float], metric: str, *, general: bool = True) -> float | None:
    """The metric's own name wins, then the longest pattern."""
    patterns = [each for each in limits if names(each, metric) and (general or each != EVERY)]
    return limits[max(patterns, key=lambda p: (p == metric, len(p)))] if patterns else None
