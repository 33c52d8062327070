"""Statements that only a job can settle."""

from collections.abc import Iterator, Sequence

from reviewbot.claims.derived.description import judge_derived
from reviewbot.claims.document import Block
from reviewbot.claims.statements.open_claims import find_open_statements, open_claim
from reviewbot.claims.statements.verdicts import limited
from reviewbot.model import Claim
from reviewbot.rule import Context


def claims(document: Sequence[Block], context: Context) -> Iterator[Claim]:
    statements = limited(find_open_statements(document), "runs", context)
    # A speed-up whose operands are given is arithmetic, and is listed as that.
    derived = judge_derived(document)[0] if any(s.job == "speed" for s in statements) else []
    for each in statements:
        if each.job != "speed" or not any(
            claim.line == each.line and each.stated in claim.text for claim in derived
        ):
            yield open_claim(each, context.review.settings.job)
