"""The times that a task reports, and the ratio between two sets of them."""

import math
import statistics
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

FILE = "timing.json"
Seconds = Annotated[float, Field(ge=1e-9, le=1e9)]
# Student's t for a two-sided 99% interval, by degrees of freedom.
_T_99 = {2: 9.925, 3: 5.841, 4: 4.604, 5: 4.032, 6: 3.707, 7: 3.499, 9: 3.25, 14: 2.977, 29: 2.756}


class Timing(BaseModel):
    seconds: Annotated[list[Seconds], Field(min_length=1)]  # of each step, warm-up included
    gpus: int | None = Field(default=None, ge=0)  # how many it used, if not all that it was given


class Ratio(NamedTuple):
    """The base's time over the head's: above 1, the head is faster."""

    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.estimate:.2f}x (99% interval {self.low:.2f}x to {self.high:.2f}x)"


def paired_ratio(base: Sequence[float], head: Sequence[float]) -> Ratio:
    """Pairs ran side by side, so a slow drift of the machine cancels. Needs three or more."""
    logs = [math.log(old / new) for old, new in zip(base, head, strict=True)]
    t = _T_99[max(degrees for degrees in _T_99 if degrees < len(logs))]
    mean, margin = statistics.fmean(logs), t * statistics.stdev(logs) / math.sqrt(len(logs))
    return Ratio(math.exp(mean), math.exp(mean - margin), math.exp(mean + margin))
