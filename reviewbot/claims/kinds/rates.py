"""FLOPs, TFLOP/s, tokens/s, step time and MFU, against each other and the model's shape."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from reviewbot.claims.document import Block
from reviewbot.model import Claim
from reviewbot.rule import Context

_MAX_RUNS = 500
_CONCERNS_US = re.compile(r"flop|mfu|tok(?:en)?s?(?: ?/|[ _-]per)|\b(?:[tw]ps|tgs)\b", re.I)


def claims(document: Sequence[Block], context: Context) -> Iterator[Claim]:
    pull_request = context.review.pull_request
    if not _CONCERNS_US.search(pull_request.body or ""):
        return
    from reviewbot.claims.rates.finding import find_measurements
    from reviewbot.claims.rates.judging import judge

    runs = find_measurements(document, pull_request.title or "")
    said = set()
    for run in islice(runs, _MAX_RUNS):
        for claim in judge(run, context.review.settings.flops):
            # A table of timings that cannot be checked needs saying once, not for each row.
            key = (claim.line, claim.reason) if claim.settled_by == "speed" else claim
            if key not in said:
                said.add(key)
                yield claim
    if next(runs, None):
        context.skip(None, f"only the first {_MAX_RUNS} runs' rates and FLOPs were checked")
