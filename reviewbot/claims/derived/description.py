"""Walk a description: its tables first, then the sentences that may speak of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from reviewbot.claims.derived import scope, words
from reviewbot.claims.derived.delta import Delta, holds, judge_delta
from reviewbot.claims.derived.grid import Grid
from reviewbot.claims.derived.sentences import (
    Comparison,
    after,
    before,
    delta_about,
    deltas_with_operands,
    excerpt,
    is_change,
    with_sides_joined,
)
from reviewbot.claims.derived.summaries import find_summaries
from reviewbot.claims.derived.summary_verdicts import judge_summary
from reviewbot.claims.derived.tables import WorkLimit, find_series
from reviewbot.claims.document import Block, Heading, Sentence, Table
from reviewbot.claims.figures import Figure, figures
from reviewbot.model import Claim

MAX_TRIES = 10_000  # of a cell against a pair of operands; most cells take one to ten
MAX_REFERENCES = 100  # figures in prose that are looked up in the tables
_NEARBY = (-1, 1, -2, 2, -3, 3)  # blocks


def judge_derived(document: Sequence[Block]) -> tuple[list[Claim], bool]:
    """The claims, and whether that is all of them."""
    document = list(with_sides_joined(document))
    tries, references = WorkLimit(MAX_TRIES), WorkLimit(MAX_REFERENCES)
    grids = {at: Grid.of(block) for at, block in enumerate(document) if isinstance(block, Table)}
    results = list(_results(document, grids, tries))
    comparisons = {at: Comparison.of(grid) for at, grid in grids.items()}
    claims = [judge_delta(each.delta) for each in results]
    if tries.is_cut:
        results = []  # part of a column cannot settle a range or a bound
    for at, block in enumerate(document):
        if isinstance(block, Sentence):
            nearby = next((comparisons[at + by] for by in _NEARBY if at + by in grids), None)
            if len(grids) == 1:
                [nearby] = comparisons.values()
            claims += _sentence(block, results, nearby, references)
    return claims, not (tries.exceeded or tries.is_cut or references.exceeded)


def _results(
    document: Sequence[Block], grids: dict[int, Grid], work_limit: WorkLimit
) -> Iterator[scope.Result]:
    title, section = "", frozenset[str]()
    earlier: list[Grid] = []
    number = 0
    for at, block in enumerate(document):
        if isinstance(block, Heading):
            title = block.text[:200]
            section = scope.names(title) or section
        if not isinstance(block, Table):
            continue
        stated = any(map(words.POSITIVE_IS_BETTER.search, [*block.header, *_around(document, at)]))
        caption = _text(document[at - 1]) if at else ""
        setting = (scope.names(caption) if caption.endswith(":") else None) or section
        for series in find_series(grids[at], earlier, work_limit, positive_is_better=stated):
            number += 1
            yield from scope.results(series, number, title, setting)
        earlier = [grids[at], *earlier[:1]]


def _around(document: Sequence[Block], at: int) -> list[str]:
    """The sentences that introduce a table, and those after it unless they introduce another."""
    above = takewhile(
        lambda block: not isinstance(block, Table), document[max(0, at - 3) : at][::-1]
    )
    below = document[at + 1 : at + 4]
    return list(map(_text, [*above, *([] if any(isinstance(b, Table) for b in below) else below)]))


def _text(block: Block) -> str:
    return block.text[-400:] if isinstance(block, Sentence) else ""


def _sentence(
    sentence: Sentence,
    results: Sequence[scope.Result],
    nearby: Comparison | None,
    work_limit: WorkLimit,
) -> Iterator[Claim]:
    text, line = sentence.text.replace("`", ""), sentence.line
    found = figures(text)
    deltas, used = deltas_with_operands(text, line, found)
    yield from map(judge_delta, deltas)
    if not (results or nearby) or text.count("|") > 2:  # pipes: the remains of a broken table
        return
    used |= {delta.stated.start for delta in deltas}
    summaries, summed_up = find_summaries(text, line, found)
    for summary in summaries if results else ():
        if work_limit.spend() and (claim := judge_summary(summary, results)):
            yield claim
    for figure in found:
        if figure.start in used or figure.start in summed_up or not is_change(text, figure):
            continue
        if work_limit.spend():
            about = nearby and delta_about(nearby, text, line, figure)
            quoted = None if about and holds(about) else _quoted(text, line, figure, results)
            if delta := quoted or about:
                yield judge_delta(delta)


def _quoted(text: str, line: int, figure: Figure, results: Sequence[scope.Result]) -> Delta | None:
    """A figure that repeats a table's delta, perhaps more roughly."""
    clause = f"{before(text, figure.start)} {after(text, figure.end)}"
    meant = scope.select(results, clause, clause, figure.unit)
    if not meant.results:
        return None
    nearest = min(meant.results, key=lambda each: abs(abs(each.figure.value) - abs(figure.value)))
    delta = replace(
        nearest.delta,
        text=excerpt(text, figure.start, figure.end),
        line=line,
        stated=figure,
        signed=False,
        doubt="The figure may be about something other than the table.",
    )
    return delta if holds(delta) or (meant.named and len(meant.results) == 1) else None
