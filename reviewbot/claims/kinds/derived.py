"""Deltas, speed-ups, ranges, counts and bounds, against the figures that they are derived from."""

from collections.abc import Iterator, Sequence

from reviewbot.claims.derived.description import judge_derived
from reviewbot.claims.document import Block
from reviewbot.model import Claim
from reviewbot.rule import Context


def claims(document: Sequence[Block], context: Context) -> Iterator[Claim]:
    found, complete = judge_derived(document)
    if not complete:
        context.skip(
            None,
            "the description has too many derived figures, and the later ones were not checked",
            "Keep the main results in the description, and link to the others.",
        )
    yield from found
