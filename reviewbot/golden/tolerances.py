"""How close each metric must be. The defaults are those of Megatron-LM's functional tests."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Literal

from reviewbot.errors import ReviewError
from reviewbot.golden.recording import ROUTING, TEXT, Recording
from reviewbot.golden.series import Series
from reviewbot.prose import code, did_you_mean

Method = Literal["each", "median"]
EVERY = "*"
# The rest of an inference golden is latencies and counters, which Megatron-LM never compares.
_INFERENCE = ("generated_tokens", "*logprobs", ROUTING, "throughput", "mem-*")
_TIMING = re.compile(r"(?<![a-z])(time|timing|latency|ttft|tpot|throughput|per_sec(ond)?)(?![a-z])")
_MEMORY = re.compile(r"(?<![a-z])mem(ory)?(?![a-z])")
_IDENTIFIERS = re.compile(rf"(generated_tokens|{TEXT}|_ids|_indices)$")


@dataclass(frozen=True)
class Criteria:
    """What a caller may choose. Metrics are named exactly, or by a pattern with `*`."""

    metrics: Sequence[str] = ()  # by default, those of the golden
    exact: bool = False
    rtol: Mapping[str, float] = field(default_factory=dict)
    atol: Mapping[str, float] = field(default_factory=dict)
    outliers: int | None = None  # steps that may be out of tolerance; by default, 1%
    skip_placeholders: bool = False  # leave out the steps at which the golden is not finite


@dataclass(frozen=True)
class Tolerance:
    method: Method = "each"
    rtol: float = 0
    atol: float = 0
    rtol_above: float | None = None  # where a rise has a limit of its own, which it may not reach

    @property
    def is_exact(self) -> bool:
        return not (self.rtol or self.atol)

    def allows(self, golden: float, actual: float) -> bool:
        if self.rtol_above is not None and actual > golden:
            return actual < golden * (1 + self.rtol_above)
        return abs(actual - golden) <= self.atol + self.rtol * abs(golden)


def names(pattern: str, metric: str) -> bool:
    return pattern == metric or fnmatchcase(metric, pattern)


def chosen_metrics(golden: Recording, criteria: Criteria) -> list[str]:
    """Raises `ReviewError` for criteria that cannot be what was meant."""
    known = golden.metrics
    for pattern in (*criteria.metrics, *criteria.rtol, *criteria.atol):
        if not any(names(pattern, metric) for metric in known):
            hint = did_you_mean(pattern, known[:200])
            raise ReviewError(f"the golden has no metric {code(pattern)}. {hint}")
    for limit in (*criteria.rtol.values(), *criteria.atol.values()):
        if not 0 <= limit < math.inf:
            raise ReviewError(f"a tolerance must be a finite number, zero or more, not {limit}")
    patterns = criteria.metrics
    if not patterns and golden.is_inference:
        patterns = (*_INFERENCE, *(() if "generated_tokens" in known else (TEXT,)))
    return [each for each in known if any(names(p, each) for p in patterns or [EVERY])]


def tolerance_for(series: Series, criteria: Criteria) -> Tolerance:
    metric = series.metric
    default = _default(series)
    varies = bool(_TIMING.search(metric) or _MEMORY.search(metric))
    if criteria.exact and not varies:
        default = Tolerance()
    # A tolerance for everything loosens nothing that is exact.
    rtol, atol = (
        _given(limits, metric, general=not default.is_exact)
        for limits in (criteria.rtol, criteria.atol)
    )
    if rtol is None and atol is None:
        return default
    return replace(default, rtol=rtol or 0, atol=atol or 0, rtol_above=None)


def allowed_outliers(series: Series, tolerance: Tolerance, steps: int, criteria: Criteria) -> int:
    if tolerance.is_exact or tolerance.method == "median" or not series.has_steps:
        return 0
    allowed = min(max(steps // 100, 1), 50) if criteria.outliers is None else criteria.outliers
    return min(allowed, max(steps - 1, 0))


def steady_window(series: Series) -> list[int]:
    """The finite steps over which a median is taken, past the warm-up."""
    steps = sorted(filter(series.is_finite_at, series.values))
    if series.has_steps and steps:
        window = range(5, 21) if steps[-1] <= 25 else range(30, 46)
        late = [step for step in steps if step >= window.start]
        if late:
            return [step for step in late if step in window] or late[:4]
    return steps[1:] or steps


def _default(series: Series) -> Tolerance:
    metric = series.metric
    if not series.has_steps:
        if _IDENTIFIERS.search(metric):
            return Tolerance()
        if re.search(r"log_?probs$", metric):
            return Tolerance(atol=0.001)
        if metric == "throughput":
            return Tolerance("median", rtol=0.1, rtol_above=0.2)
    if _TIMING.search(metric) or (_MEMORY.search(metric) and not series.has_steps):
        return Tolerance("median", rtol=0.05)
    return Tolerance(rtol=0.2 if metric == "num-zeros" else 0.05)


def _given(limits: Mapping[str, float], metric: str, *, general: bool) -> float | None:
    """The metric's own name wins, then the longest pattern."""
    patterns = [each for each in limits if names(each, metric) and (general or each != EVERY)]
    return limits[max(patterns, key=lambda p: (p == metric, len(p)))] if patterns else None
