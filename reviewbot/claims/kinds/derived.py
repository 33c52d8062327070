"""Deltas, speed-ups, ranges, counts and bounds, against the figures that they are derived from."""

from collections.abc import Iterator, Sequence

from reviewbot.claims.derived.description import MAX_CELLS, MAX_REFERENCES, judge_derived
from reviewbot.claims.document import Block
from reviewbot.model import Claim
from reviewbot.rule import Context


def claims(document: Sequence[Block], context: Context) -> Iterator[Claim]:
    found, complete = judge_derived(document)
    if not complete:
        context.skip(
            None,
            f"the description has more than {MAX_CELLS:,} derived cells, or more than "
            f"{MAX_REFERENCES} figures about them in prose, and the rest were not checked",
            "Keep the main results in the description, and link to the others.",
        )
    yield from found
