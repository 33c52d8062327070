"""Whether two runs logged the same curves."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reviewbot.golden.meanings import varies
from reviewbot.golden.recording import Recording
from reviewbot.golden.series import Series
from reviewbot.golden.tolerances import EVERY, limit_for, names
from reviewbot.prose import code

_RTOL = 1e-4  # for fp32, whose sums a layout takes in another order


class Point(NamedTuple):
    step: int
    metric: str
    expected: float
    actual: float | None  # None if it was not logged
    rounding: float = 0  # how far apart a console log may print two values that all but agree

    @property
    def share(self) -> float:
        """Of the expected value, by which the actual one differs."""
        if self.actual is None or not math.isfinite(self.actual - self.expected):
            return math.inf
        return abs(self.actual - self.expected) / (abs(self.expected) or 1)

    def describe(self, other: str) -> str:
        where = f"at step {self.step}, {code(self.metric)}"
        if self.actual is None:
            return f"{where} is not logged"
        if not math.isfinite(self.actual):
            return f"{where} is {self.actual}"
        return f"{where} is {self.actual:.8g} for {other} {self.expected:.8g}"


@dataclass(frozen=True)
class Agreement:
    metrics: Sequence[str]  # by default, all that do not measure the machine
    rtol: Mapping[str, float]
    atol: Mapping[str, float]

    def chosen(self, recording: Recording) -> list[Series]:
        return [
            series
            for series in recording.series.values()
            if any(names(each, series.metric) for each in self.metrics or [EVERY])
            if not varies(series.metric)
        ]

    def absent(self, recording: Recording) -> str | None:
        """A metric that was asked for and not logged."""
        logged = [series.metric for series in self.chosen(recording)]
        wanted = self.metrics or [EVERY]
        return next((each for each in wanted if not any(names(each, m) for m in logged)), None)

    def points(self, expected: Recording, actual: Recording) -> Iterator[Point]:
        for series in self.chosen(expected):
            other = actual.series.get((series.request, series.metric))
            for step in series.values.keys() - series.placeholders:
                value = other.values.get(step) if other else None
                wanted = series.values[step]
                yield Point(step, series.metric, wanted, value, 2.001 * series.margin(wanted))

    def first_beyond(self, expected: Recording, actual: Recording) -> Point | None:
        beyond = (each for each in self.points(expected, actual) if not self._allows(each))
        return min(beyond, key=lambda each: (each.step, -each.share), default=None)

    def farthest(self, expected: Recording, actual: Recording) -> Point:
        return max(self.points(expected, actual), key=lambda each: (each.share, -each.step))

    def _allows(self, point: Point) -> bool:
        rtol = limit_for({EVERY: _RTOL, **self.rtol}, point.metric) or 0
        room = (limit_for(self.atol, point.metric) or 0) + rtol * abs(point.expected)
        room += point.rounding
        return point.actual is not None and abs(point.actual - point.expected) <= room < math.inf
