"""Walk a description: its tables first, then the paragraphs that may speak of them."""

from bisect import bisect_left
from collections.abc import Sequence

from reviewbot.claims.derived import words
from reviewbot.claims.derived.clauses import Clause, after, before
from reviewbot.claims.derived.grid import Grid, grids
from reviewbot.claims.derived.pairs import Link, Paragraph, paragraphs
from reviewbot.claims.derived.references import Rank, Result, select, table_results
from reviewbot.claims.derived.sentences import beside_operands
from reviewbot.claims.derived.summaries import find_summaries
from reviewbot.claims.derived.summary_verdicts import judge_repeat, judge_summary
from reviewbot.claims.derived.tables import WorkLimit, find_derived
from reviewbot.claims.derived.totals import judge_totals
from reviewbot.claims.document import Block
from reviewbot.model import Claim

MAX_TRIES = 10_000  # of a cell against a pair of operands; a try in prose costs three
MAX_REFERENCES = 100  # figures in prose that are looked up elsewhere
_REACH = 200  # characters between a figure and its operands
_MAX_LINKS = 8  # after it, and twice as many before


def judge_derived(document: Sequence[Block]) -> tuple[list[Claim], bool]:
    """The claims, and whether that is all of them."""
    tries, references = WorkLimit(MAX_TRIES), WorkLimit(MAX_REFERENCES)
    claims: list[Claim] = []
    results: list[Result] = []
    earlier: list[Grid] = []
    for grid in grids(document):
        derived = list(find_derived(grid, earlier, tries))
        claims += [claim for each in derived for claim in each.claims()]
        claims += judge_totals(grid, {each.series for each in derived})
        results += table_results(grid, derived)
        earlier = [grid, *earlier[:1]]
    if tries.is_cut or tries.exceeded:
        results = []  # part of a column cannot settle a range or a bound
    tabled, prose = list(results), list(paragraphs(document))
    results += [result for each in prose for result in _results(each)]
    for each in prose:
        found = _beside_operands(each, tries)
        is_prose = each.text.count("|") < 3  # and not the remains of a broken table
        if is_prose and len(results) > len(_results(each)):
            found |= _about_others(each, found, results, references)
        claims += found.values()
        # A change that its operands bear out shows them to be of another run.
        if is_prose and tabled and all(c.verdict != "verified" for c in found.values()):
            links = (link for link in each.links if link.is_firm and references.spend())
            claims += filter(None, (judge_repeat(each, link, tabled) for link in links))
    return claims, not (tries.exceeded or tries.is_cut or references.exceeded)


def _near(paragraph: Paragraph, start: int) -> list[Link]:
    at = bisect_left(paragraph.links, start, key=lambda link: link.second.start)
    links = paragraph.links[max(0, at - 2 * _MAX_LINKS) : at + _MAX_LINKS]
    others = (each for each in links if start not in (each.first.start, each.second.start))
    return [each for each in others if each.first.start - _REACH < start < each.end + _REACH]


def _beside_operands(paragraph: Paragraph, tries: WorkLimit) -> dict[int, Claim]:
    """By where each figure starts."""
    relations = {}
    for figure in paragraph.figures:
        # In "3/4 (75%) vs 1/2 (50%)", an operand is derived too.
        is_operand = figure.start in paragraph.operands
        links = [e for e in _near(paragraph, figure.start) if e.pair.is_part or not is_operand]
        clause = Clause(paragraph.text, paragraph.line, figure)
        if links and clause.may_compare and tries.spend(3 * len(links)):
            relations[figure.start] = beside_operands(clause, links)
    # Operands that one figure explains are not those of another of its kind.
    explained = {
        (each.pair, each.stated.unit) for each in relations.values() if each and each.holds
    }
    return {
        start: each.judge()
        for start, each in relations.items()
        if each and (each.holds or (each.pair, each.stated.unit) not in explained)
    }


def _about_others(
    paragraph: Paragraph, own: dict[int, Claim], results: Sequence[Result], limit: WorkLimit
) -> dict[int, Claim]:
    used = paragraph.operands | {at for at, claim in own.items() if claim.verdict != "unverified"}
    found: dict[int, Claim] = {}
    for summary in find_summaries(paragraph.text, paragraph.line, paragraph.figures, used):
        if not limit.spend():
            break
        others = [each for each in results if each.block != paragraph.block]
        scope = select(others, summary.metric, summary.setting)
        claim = judge_summary(summary, scope, paragraph.block)
        start = summary.figures[0].start if summary.kind == "figure" else -1 - len(found)
        # Beside measurements of its own, a figure that misses the table may be about those.
        if claim and (claim.verdict == "verified" or start < 0 or not _near(paragraph, start)):
            found[start] = claim
    return found


def _results(paragraph: Paragraph) -> list[Result]:
    text, found = paragraph.text, []
    for link in [each for each in paragraph.links if each.is_joined][:8]:
        around = before(text, link.first.start), after(text, link.first.end), after(text, link.end)
        names = words.terms(" ".join(around))
        found.append(Result(link.pair, link, Rank.PROSE, paragraph.block, names, names, names))
    return found
