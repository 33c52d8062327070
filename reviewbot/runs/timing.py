"""The times that a task reports, and the ratio between two sets of them."""

import math
import statistics
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

from reviewbot.errors import ReviewError, Unreadable
from reviewbot.golden.meanings import units_per_second
from reviewbot.golden.outputs import read_outputs
from reviewbot.golden.series import UNNAMED
from reviewbot.prose import code, listing
from reviewbot.runs.inputs import written
from reviewbot.runs.plan import OUTPUT, Result, RunFailed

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


def timing_of(result: Result) -> Timing:
    """From its timing.json, or else the time of a step among its metrics. Raises `RunFailed`."""
    if not result.files.get(FILE, b"[").lstrip().startswith(b"["):
        return written(result, FILE, Timing)
    lack = f"it wrote no {code(FILE)} into {OUTPUT}"
    own = {name: data for name, data in result.files.items() if name.startswith("timing.")}
    try:
        curves = read_outputs(own or result.files, OUTPUT, result.stdout).series.values()
    except (Unreadable, ReviewError) as error:
        raise RunFailed(f"{lack}, and {error}", result.log_tail) from None
    found = [
        (each, units)
        for each in curves
        if (units := 1 if own and each.metric == UNNAMED else units_per_second(each.metric))
        if each.form != "scalar"
    ]
    # Megatron-LM logs one time in two units, and the seconds have more digits.
    found = [pair for pair in found if pair[0].metric == "iteration-time"] or found
    if len(found) != 1:
        names = listing([code(each.metric) for each, _ in found])
        which = f"each of {names} may be" if found else "none of its metrics is known as"
        raise RunFailed(f"{lack}, and {which} the time of a step", result.log_tail)
    [(series, units)] = found
    steps = sorted(series.values.keys() - series.placeholders)
    seconds = [series.values[step] / units for step in steps]
    if not seconds or not all(1e-9 <= each <= 1e9 for each in seconds):
        raise RunFailed(f"its {code(series.metric)} holds a value that is no time", result.log_tail)
    return Timing(seconds=seconds)


def paired_ratio(base: Sequence[float], head: Sequence[float]) -> Ratio:
    """Pairs ran side by side, so a slow drift of the machine cancels. Needs three or more."""
    logs = [math.log(old / new) for old, new in zip(base, head, strict=True)]
    t = _T_99[max(degrees for degrees in _T_99 if degrees < len(logs))]
    mean, margin = statistics.fmean(logs), t * statistics.stdev(logs) / math.sqrt(len(logs))
    return Ratio(math.exp(mean), math.exp(mean - margin), math.exp(mean + margin))
