"""Statements about a submodule's pins and commits, against the gitlink and its history."""

from collections.abc import Iterator, Sequence

from reviewbot.claims.document import Block
from reviewbot.claims.statements.pins import find_commit_counts, find_pins
from reviewbot.claims.statements.verdicts import allowing_for_drafts, limited
from reviewbot.model import Claim
from reviewbot.rule import Context


def claims(document: Sequence[Block], context: Context) -> Iterator[Claim]:
    pins = limited(find_pins(document), "pins", context)
    counts = limited(find_commit_counts(document), "commits", context)
    if not (pins or counts) or not context.head.gitlinks:
        return
    from reviewbot.claims.statements.pin_verdicts import judge_commit_count, judge_pins
    from reviewbot.submodules.bumps import bumps

    moved, judged = bumps(context.review), judge_pins(pins, context.review)
    yield from allowing_for_drafts([(claim.place, claim) for claim in judged])
    yield from filter(None, (judge_commit_count(each, moved) for each in counts))
