"""What the jobs' stage hands on. It stands alone, so that a review with no job loads no runner."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from threading import Event
from typing import TYPE_CHECKING, Literal

from reviewbot.model import Claim, Experiment, Finding, Report, Run, Step
from reviewbot.prose import code
from reviewbot.rule import Context, Fault, Review

if TYPE_CHECKING:
    from reviewbot.runs.job import Failure


UNPROVEN, UNTESTED = "unproven-fix", "untested-lines"


@dataclass(frozen=True, kw_only=True)
class JobResults:
    claims: Sequence[Claim]  # those that it was given, some of them now settled
    runs: Sequence[Run] = ()
    faults: Mapping[str, Sequence[Fault]] = field(default_factory=dict)  # by rule, if it judged
    not_exercised: str | None = None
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
                return replace(fault, evidence=[*fault.evidence, proof], proof="reproduced")
        return fault


Verdict = Literal["reproduced", "passed", "inconclusive", "not run"]


@dataclass(frozen=True)
class Trial:
    """What became of an experiment."""

    outcome: Verdict
    account: Sequence[str]  # a sentence for each step
    log: str = ""
    provenance: str | None = None
    fails: bool = False  # at the head, and for a reason of the repository's own
    is_refused: bool = False  # nothing was started


RunTest = Callable[[Context, Experiment], Trial]


def stop_signal(review: Review) -> Event:
    """For `review.once`. It ends an experiment, whose thread Ctrl-C does not reach."""
    return Event()


def recall(earlier: Report, context: Context, claims: Sequence[Claim]) -> JobResults:
    """What the jobs showed in an earlier review of this head, without running them again."""
    for gap in earlier.not_checked:
        if gap.rule == context.rule_id:
            (context.fail if gap.blocks else context.skip)(gap.path, gap.reason, gap.remedy)
    findings = (*earlier.findings, *(each.finding for each in earlier.waived))
    judged = {context.rule_id, *({UNPROVEN, UNTESTED} & {each.rule for each in earlier.checked})}
    # The description may have been edited. A claim keeps its verdict while its words stand.
    settled = {_words(claim): claim for claim in earlier.claims if claim.job}

    def recalled(claim: Claim) -> Claim:
        known = settled.get(_words(claim)) if claim.verdict == "unverified" else None
        return known.model_copy(update={"line": claim.line}) if known else claim

    return JobResults(
        claims=list(map(recalled, claims)),
        runs=earlier.runs,
        faults={rule: [_fault(each) for each in findings if each.rule == rule] for rule in judged},
        not_exercised=earlier.not_exercised,
    )


def _fault(finding: Finding) -> Fault:
    return Fault(
        path=finding.path,
        line=finding.line,
        symbol=finding.symbol,
        summary=finding.summary,
        origin=finding.origin,
        evidence=finding.evidence,
        proof=finding.proof,
        actions=finding.actions[:1],  # any other is about a waiver, and is added anew
    )


def _words(claim: Claim) -> tuple[object, ...]:
    return claim.kind, claim.text, claim.stated, claim.settled_by, claim.read_by
