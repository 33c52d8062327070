"""Statements that only a job can settle."""

from collections.abc import Iterator, Sequence

from reviewbot.claims.document import Block
from reviewbot.claims.statements.open_claims import find_open_statements, open_claim
from reviewbot.claims.statements.verdicts import limited
from reviewbot.model import Claim
from reviewbot.rule import Context


def claims(document: Sequence[Block], context: Context) -> Iterator[Claim]:
    for each in limited(find_open_statements(document), "runs", context):
        yield open_claim(each, context.review.settings.job)
