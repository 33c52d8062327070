"""Conditions on a run's metrics, in the language of NeMo-RL's test scripts."""

import ast
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from reviewbot.errors import ReviewError
from reviewbot.golden.recording import Recording
from reviewbot.lang import arithmetic
from reviewbot.lang.arithmetic import Expression, ExpressionError
from reviewbot.prose import code, did_you_mean, nearest


@dataclass(frozen=True)
class Outcome:
    condition: str
    passed: bool
    value: float | None = None  # of the first side of a comparison that reads the metrics
    error: str | None = None  # why it has no answer, which is a failure


class _Values(dict[str, Any]):
    """Refuses to hand out a NaN, which `max` would skip and `!=` would accept."""

    def __init__(self, metric: str | None, values: dict[str, Any]) -> None:
        super().__init__(values)
        self.metric = metric

    def __getitem__(self, key: str) -> Any:
        if key not in self and self.metric is None:
            hint = nearest(str(key), self)
            raise ExpressionError(
                f"there is no metric {code(key)}"
                + (f"; did you mean {code(hint)}?" if hint else "")
            )
        if key not in self:
            raise ExpressionError(f"{code(self.metric)} has no step {key!r}")
        value = super().__getitem__(key)
        if isinstance(value, float) and not math.isfinite(value):
            where = f"{code(self.metric)} at step {key}" if self.metric else code(key)
            raise ExpressionError(f"{where} is {value}")
        return value


def parse_condition(text: str) -> Expression:
    """Raises `ReviewError` for text that could not be judged against any run."""
    try:
        expression = arithmetic.parse(text)
    except ExpressionError as error:
        raise ReviewError(f"cannot read the check {code(text)}: {error}") from None
    for used, known in ((expression.names, ["data"]), (expression.functions, list(_FUNCTIONS))):
        if unknown := sorted(used.difference(known)):
            hint = did_you_mean(unknown[0], known)
            raise ReviewError(f"the check {code(text)} uses the unknown {code(unknown[0])}. {hint}")
    if not expression.names:
        raise ReviewError(f"the check {code(text)} does not read `data`")
    return expression


def check_conditions(conditions: Sequence[str], run: Recording) -> list[Outcome]:
    """`data` is `{metric: {"step": value}}`. Raises `ReviewError` as `parse_condition` does."""
    data = _Values(None, {})
    for (request, metric), series in run.series.items():
        if (None, request) in run.series:  # another file has a metric of this name
            continue
        values = _Values(metric, {str(step): value for step, value in series.values.items()})
        holder = data if request is None else data.setdefault(request, _Values(None, {}))
        holder[metric] = series.values[0] if series.form == "scalar" else values
    return [_outcome(parse_condition(text), {"data": data}) for text in conditions]


def _outcome(expression: Expression, names: dict[str, Any]) -> Outcome:
    value = None
    try:
        answer = expression.evaluate(names, _FUNCTIONS)
        if isinstance(tree := expression.tree, ast.Compare):
            left = any(isinstance(node, ast.Name) for node in ast.walk(tree.left))
            side = tree.left if left else tree.comparators[0]
            value = arithmetic.evaluate(side, names, _FUNCTIONS)
    except ExpressionError as error:
        return Outcome(expression.text, passed=False, error=str(error))
    if not isinstance(answer, bool):
        return Outcome(expression.text, passed=False, error="it is neither true nor false")
    return Outcome(expression.text, answer, value if isinstance(value, int | float) else None)


def _between(value: object, start: int | None = None, end: int = 0) -> list[float]:
    """The end is exclusive. A negative bound, or an end of 0, counts from past the last step."""
    if not isinstance(value, _Values) or value.metric is None:
        raise ExpressionError('expected the steps of a metric, such as data["loss"], each a number')
    steps = list(map(int, value))
    past = max(steps) + 1
    first = min(steps) if start is None else start + past if start < 0 else start
    stop = end + past if end <= 0 else end
    if found := [value[str(step)] for step in steps if first <= step < stop]:
        return found
    raise ExpressionError(f"{code(value.metric)} has no step from {first} to {stop - 1}")


def _mean(
    value: object, range_start: int = 1, range_end: int = 0, ignore_top_p: float = 0
) -> float:
    if not 0 <= ignore_top_p <= 1:
        raise ExpressionError("ignore_top_p must be between 0 and 1")
    values = sorted(_between(value, range_start, range_end))
    return statistics.mean(values[: max(1, int(len(values) * (1 - ignore_top_p)))])


def _median(value: object, range_start: int = 1, range_end: int = 0) -> float:
    return statistics.median(_between(value, range_start, range_end))


def _ratio_above(value: object, threshold: float) -> float:
    values = _between(value)
    return sum(each >= threshold for each in values) / len(values)


def _step_name(step: object) -> str:
    if not isinstance(step, int):
        raise ExpressionError("str() takes a whole number")
    return str(step)


_FUNCTIONS: arithmetic.Functions = {
    "min": lambda value: min(_between(value)),
    "max": lambda value: max(_between(value)),
    "mean": _mean,
    "median": _median,
    "ratio_above": _ratio_above,
    "str": _step_name,
    "abs": abs,
    "len": len,
    "int": int,
    "float": float,
}
