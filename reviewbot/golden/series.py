"""The one type that every format of metric file is read into."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

# An unnumbered curve names no steps, and is counted from 1.
Form = Literal["steps", "listed-steps", "unnumbered", "sequence", "scalar"]
Place = int | tuple[str, ...]  # a line, or the keys that lead into a JSON document
UNNAMED = "value"  # the metric of a file that names none

# As Python, JavaScript, YAML and the C libraries print them.
_NON_FINITE = re.compile(r"\s*([+-]?)(?:\.|1\.#)?(?:([qs]?nan(?:\(\w*\))?|ind)|inf|infinity|∞)\s*")


class MalformedGolden(ValueError):
    """The message continues the file's name: "is empty"."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.line = line

    def with_its_line(self) -> str:
        return f"{self} at line {self.line}" if self.line else str(self)


class ForeignGolden(MalformedGolden):
    """It may be sound for its own reader, but here it would take a guess."""


class UnknownFormat(ForeignGolden):
    """Nothing says that it holds metrics at all."""


class Header(NamedTuple):
    start: int
    end: int
    interval: int


@dataclass(frozen=True)
class Series:
    metric: str
    request: str | None  # in an inference golden
    form: Form
    values: Mapping[int, float]  # by step, or by position from 0; in the file's order
    header: Header | None = None
    # The steps written as the text "nan", which is how Megatron-LM says that nothing was logged.
    placeholders: frozenset[int] = frozenset()
    # The first value of each step that was logged again. `values` has the last.
    superseded: Mapping[int, float] = field(default_factory=dict)
    places: Mapping[int, Place] = field(default_factory=dict, compare=False)  # of each step's row
    printed: str = ""  # one of its values in a console log, which shows how they are rounded
    is_keyed_by_step: bool = False  # as by Megatron-Bridge, whose step 0 is iteration 1

    @property
    def has_steps(self) -> bool:
        return self.form not in ("sequence", "scalar")

    def non_finite(self) -> list[int]:
        if all(map(math.isfinite, self.values.values())):
            return []
        return [step for step, value in self.values.items() if not math.isfinite(value)]

    def is_finite_at(self, step: int) -> bool:
        return math.isfinite(self.values.get(step, math.nan))

    def margin(self, value: float) -> float:
        """How far printing may have moved one of its values. Fewer digits earn no more room."""
        digits, exponent, _ = self.printed.lower().partition("e")
        if "." not in digits or not math.isfinite(value) or (exponent and not value):
            return 0
        size = math.floor(math.log10(abs(value))) if exponent else 0
        return 0.5 * 10.0 ** (size - max(len(digits.partition(".")[2]), 6 if exponent else 3))


Golden = dict[tuple[str | None, str], Series]  # by request and metric


def number(value: object) -> float | None:
    """A JSON value as a float, with NaN and infinity in any spelling; None for anything else."""
    if isinstance(value, str):
        if not (match := _NON_FINITE.fullmatch(value.lower())):
            return None
        return math.nan if match[2] else float(match[1] + "inf")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
