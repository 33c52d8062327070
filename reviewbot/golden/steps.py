"""Whether a series has the steps that its header announces."""

from typing import Literal, NamedTuple

from reviewbot.golden.series import Series


class Mismatch(NamedTuple):
    kind: Literal["start", "end", "stray", "gap"]
    step: int  # the recorded step at which it shows
    text: str  # continues the metric's name


def mismatch(series: Series) -> Mismatch | None:
    """The first disagreement. A list names no steps, so it cannot disagree.

    With start 1 and interval 5 the steps are 1, 5, 10, and so on. 1, 6, 11 is accepted too.
    """
    if series.header is None or series.form != "steps":
        return None
    start, end, interval = series.header
    steps = sorted(series.values)
    first, last = steps[0], steps[-1]
    if first != start:
        return Mismatch("start", first, f"starts at step {first}, but `start_step` is {start}")
    if not end - interval < last <= end:
        return Mismatch("end", last, f"ends at step {last}, but `end_step` is {end}")
    origin = start if all((step - start) % interval == 0 for step in steps) else 0
    previous = first
    for step in steps[1:]:
        if (step - origin) % interval and step != end:
            text = f"has step {step}, which `step_interval` {interval} does not reach"
            return Mismatch("stray", step, text)
        if step - previous > interval:
            text = f"jumps from step {previous} to {step}, but `step_interval` is {interval}"
            return Mismatch("gap", step, text)
        previous = step
    return None
