"""Put what the jobs showed at this head into a later review, without running them again."""

from collections.abc import Sequence

from reviewbot.model import Claim, Finding, Report
from reviewbot.rule import Context, Fault
from reviewbot.runs.results import JobResults


def recall(earlier: Report, context: Context, claims: Sequence[Claim]) -> JobResults:
    for gap in earlier.not_checked:
        if gap.rule == context.rule_id:
            (context.fail if gap.blocks else context.skip)(gap.path, gap.reason, gap.remedy)
    findings = (*earlier.findings, *(each.finding for each in earlier.waived))
    # The description may have been edited. A claim keeps its verdict while its words stand.
    settled = {_words(claim): claim for claim in earlier.claims if claim.job}

    def recalled(claim: Claim) -> Claim:
        known = settled.get(_words(claim)) if claim.verdict == "unverified" else None
        return known.model_copy(update={"line": claim.line}) if known else claim

    return JobResults(
        claims=list(map(recalled, claims)),
        runs=earlier.runs,
        faults=[_fault(each) for each in findings if each.rule == context.rule_id],
    )


def _fault(finding: Finding) -> Fault:
    return Fault(
        path=finding.path,
        line=finding.line,
        symbol=finding.symbol,
        summary=finding.summary,
        origin=finding.origin,
        evidence=finding.evidence,
        actions=finding.actions[:1],  # any other is about a waiver, and is added anew
    )


def _words(claim: Claim) -> tuple[object, ...]:
    return claim.kind, claim.text, claim.stated, claim.settled_by, claim.read_by
