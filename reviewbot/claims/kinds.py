"""The kinds of claim. Each finds its own in a description, and judges them."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from reviewbot.claims.derived.description import judge_derived
from reviewbot.claims.document import Block, read_document
from reviewbot.claims.estimates import doubted
from reviewbot.claims.statements.open_claims import find_open_statements, open_claim
from reviewbot.claims.statements.pin_verdicts import judge_commit_count, judge_pins
from reviewbot.claims.statements.pins import find_commit_counts, find_pins
from reviewbot.claims.statements.setting_verdicts import Configs, judge_setting
from reviewbot.claims.statements.settings import find_settings
from reviewbot.claims.statements.wording import MAX_STATEMENTS
from reviewbot.model import Claim
from reviewbot.rule import Context
from reviewbot.submodules.bumps import bumps

_MAX_RUNS = 500
_MENTIONS_RATES = re.compile(r"flop|mfu|tok(?:en)?s?(?: ?/|[ _-]per)|\b(?:[tw]ps|tgs)\b", re.I)
_Statement = TypeVar("_Statement", bound=Hashable)


def _derived_figures(document: Sequence[Block], context: Context) -> Iterator[Claim]:
    """Deltas, speed-ups, ranges, counts and bounds, against the figures behind them."""
    body = context.review.pull_request.body or ""
    found, complete = judge_derived(read_document(body, with_code=True))
    if not complete:
        context.skip(
            None,
            "the description has too many derived figures, and the later ones were not checked",
            "Keep the main results in the description, and link to the others.",
        )
    yield from found


def _open_statements(document: Sequence[Block], context: Context) -> Iterator[Claim]:
    """Statements that only a job can settle."""
    for each in _limited(find_open_statements(document), "runs", context):
        yield open_claim(each, context.review.settings.job)


def _pin_statements(document: Sequence[Block], context: Context) -> Iterator[Claim]:
    """Statements about a submodule's pins and commits, against the gitlink and its history."""
    pins = _limited(find_pins(document), "pins", context)
    counts = _limited(find_commit_counts(document), "commits", context)
    if not (pins or counts) or not context.head.gitlinks:
        return
    moved, judged = bumps(context.review), judge_pins(pins, context.review)
    yield from _allowing_for_drafts([(claim.place, claim) for claim in judged])
    yield from filter(None, (judge_commit_count(each, moved) for each in counts))


def _rates(document: Sequence[Block], context: Context) -> Iterator[Claim]:
    """FLOPs, TFLOP/s, tokens/s, step time and MFU, against each other and the model's shape."""
    pull_request = context.review.pull_request
    if not _MENTIONS_RATES.search(pull_request.body or ""):
        return
    from reviewbot.claims.rates.find import find_measurements  # slow to load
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


def _setting_statements(document: Sequence[Block], context: Context) -> Iterator[Claim]:
    """Statements that a key is set or switched, against the resolved configs at head."""
    if statements := _limited(find_settings(document), "settings", context):
        configs = Configs(context.change)
        judged = [(each.key, judge_setting(each, configs)) for each in statements]
        yield from _allowing_for_drafts([(key, claim) for key, claim in judged if claim])


KINDS = (_derived_figures, _open_statements, _pin_statements, _rates, _setting_statements)


def _limited(found: Iterable[_Statement], what: str, context: Context) -> list[_Statement]:
    statements = list(islice(found, MAX_STATEMENTS + 1))
    if len(statements) > MAX_STATEMENTS:
        context.skip(None, f"only the first {MAX_STATEMENTS} statements about {what} were read")
    return list(dict.fromkeys(statements[:MAX_STATEMENTS]))


def _allowing_for_drafts(judged: Sequence[tuple[Hashable, Claim]]) -> Iterator[Claim]:
    """Each claim comes with its subject. A list of commits may change one subject twice."""
    last_true = {subject: at for at, (subject, c) in enumerate(judged) if c.verdict == "verified"}
    for at, (subject, claim) in enumerate(judged):
        is_draft = at < last_true.get(subject, -1)
        yield doubted(claim, "A later statement says so, and may supersede this one." * is_draft)
