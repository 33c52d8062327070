"""What the jobs' stage hands on. It stands alone, so that a review with no job loads no runner."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from reviewbot.model import Claim, Edit, Run, Step
from reviewbot.prose import code
from reviewbot.rule import Context, Fault

if TYPE_CHECKING:
    from reviewbot.runs.job import Failure


@dataclass(frozen=True, kw_only=True)
class JobResults:
    claims: Sequence[Claim]  # those that it was given, some of them now settled
    runs: Sequence[Run] = ()
    faults: Sequence[Fault] = ()
    failures: "Sequence[tuple[Run, Failure]]" = ()  # of single tests

    def with_proof(self, fault: Fault) -> Fault:
        """A rule's fault, with the error of a test that ran into it."""
        if not (fault.path and fault.error_names):
            return fault
        about = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, fault.error_names))})(?!\w)")
        for run, failure in self.failures:
            if fault.path in failure.traceback and about.search(failure.message):
                error = f"{code(failure.test)} fails with {code(failure.message, limit=300)}"
                proof = Step(text=f"Reproduced: {error}. {run.provenance}")
                return replace(fault, evidence=[*fault.evidence, proof])
        return fault


@dataclass(frozen=True)
class Trial:
    """What became of running a proposed test at the head."""

    outcome: Literal["failed", "passed", "not run"]
    account: str  # a sentence with the error, or with why it was not run
    provenance: str | None = None


RunTest = Callable[[Context, Edit], Trial]
