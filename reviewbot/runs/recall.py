"""Put what the jobs showed at this head into a later review, without running them again."""

from collections.abc import Iterator
from dataclasses import dataclass

from reviewbot.claims.ledger import ledger_of
from reviewbot.model import Claim, Report
from reviewbot.rule import Context, Fault


@dataclass(frozen=True)
class Recall:
    earlier: Report

    def check(self, context: Context) -> Iterator[Fault]:
        earlier = self.earlier
        context.review.runs += earlier.runs
        for gap in earlier.not_checked:
            if gap.rule == context.rule_id:
                context.skip(gap.path, gap.reason, gap.remedy)
        for finding in (*earlier.findings, *(each.finding for each in earlier.waived)):
            if finding.rule == context.rule_id:
                yield Fault(
                    path=finding.path,
                    line=finding.line,
                    symbol=finding.symbol,
                    summary=finding.summary,
                    origin=finding.origin,
                    evidence=finding.evidence,
                    actions=finding.actions[:1],  # any other is about a waiver, and is added anew
                )
        # The description may have been edited. A claim keeps its verdict while its words stand.
        settled = {_words(claim): claim for claim in earlier.claims if claim.job}
        claims = ledger_of(context)
        for index, claim in enumerate(claims):
            if claim.verdict == "unverified" and (known := settled.get(_words(claim))):
                claims[index] = known.model_copy(update={"line": claim.line})


def _words(claim: Claim) -> tuple[object, ...]:
    return claim.kind, claim.text, claim.stated, claim.settled_by
