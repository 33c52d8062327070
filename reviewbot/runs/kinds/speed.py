"""Time a command at base and at head, interleaved and repeated."""

import math
import re
import statistics
from collections.abc import Sequence

from pydantic import Field

from reviewbot.claims.rates.mentions import mentions_in
from reviewbot.claims.statements.open_claims import claimed_speed_ratio
from reviewbot.model import Claim
from reviewbot.rule import Context
from reviewbot.runs.job import BaseJob, Command, Outcome, Settlement
from reviewbot.runs.plan import Measurements, Plan, Result, RunFailed, Side, Task
from reviewbot.runs.timing import FILE, Ratio, paired_ratio, timing_of

_SIDES: tuple[Side, Side] = ("base", "head")


class Job(BaseJob):
    command: Command
    repeats: int = Field(default=7, ge=3, le=100)
    warm_up: int = Field(default=1, ge=0, le=100)  # runs of each side that are not counted
    max_slowdown: float = Field(default=0.05, ge=0)

    @property
    def measures_the_device(self) -> bool:
        return True

    def plan(self, context: Context) -> Plan:
        # Taking turns to go first keeps a warm cache from favouring one side.
        return Plan(
            [
                Task(f"{side} {number}", side, self.command)
                for number in range(1, self.warm_up + self.repeats + 1)
                for side in (_SIDES if number % 2 else _SIDES[::-1])
            ]
        )

    def judge(self, context: Context, measured: Measurements, claims: Sequence[Claim]) -> Outcome:
        counted = range(self.warm_up + 1, self.warm_up + self.repeats + 1)
        results = [[measured.results[f"{side} {number}"] for number in counted] for side in _SIDES]
        # A side's own timing may leave out its start-up, so it counts only if both have it.
        base, head = ([s for result in side if (s := _own_seconds(result))] for side in results)
        own = len(base) == len(head) == self.repeats
        if not own:
            base, head = ([max(result.seconds, 1e-9) for result in side] for side in results)
        ratio, allowed = paired_ratio(base, head), 1 / (1 + self.max_slowdown)
        summary = f"The head runs at {ratio} the speed of the base."
        if ratio.low < allowed <= ratio.high:
            summary += (
                f" Inconclusive: the noise hides whether it is over {self.max_slowdown:.0%} slower."
            )
        medians = (
            f"{statistics.median(base):.4g} s at base and {statistics.median(head):.4g} s at head"
        )
        clock = "by its own timing" if own else "for the whole command"
        return Outcome(
            "failed" if ratio.high < allowed else "passed" if ratio.low >= allowed else "skipped",
            summary,
            [f"The medians of {self.repeats} interleaved runs are {medians}, {clock}."],
            settled={
                claim: each for claim in claims if (each := settle(claim, ratio, measured.gpus))
            },
        )


def _own_seconds(result: Result) -> float | None:
    try:
        return statistics.median(timing_of(result).seconds)
    except RunFailed:
        if FILE in result.files:
            raise
        return None


def settle(claim: Claim, ratio: Ratio, gpus: Sequence[str]) -> Settlement | None:
    if (claimed := claimed_speed_ratio(claim)) is None:
        return None
    measured = f"The head ran at {ratio} the speed of the base."
    named, ours = mentions_in(claim.text).get("gpu"), " ".join(gpus).upper()
    if named and not any(re.search(rf"\b{re.escape(gpu.split()[0])}\b", ours) for gpu in named):
        return Settlement("unverified", f"{measured} The claim is about other hardware.")
    if ratio.high < claimed.low:
        return Settlement("refuted", measured, f"{ratio.estimate:.2f}x")
    if math.log(ratio.high / ratio.estimate) > abs(math.log(claimed.middle)):
        return Settlement(
            "unverified", f"Inconclusive: the noise is larger than the claim. {measured}"
        )
    if ratio.estimate < claimed.low or ratio.low <= 1 < claimed.low:
        return Settlement("unverified", f"Inconclusive: it is within the noise. {measured}")
    # A gain may be understated. "As fast" and "5% slower" are not shown by any faster head.
    if claimed.low <= 1 and ratio.low > claimed.high:
        return Settlement("unverified", f"It is faster than the claim says. {measured}")
    if claimed.high < 1 <= ratio.high:
        return Settlement("unverified", f"Inconclusive: it is within the noise. {measured}")
    return Settlement("verified", measured)
