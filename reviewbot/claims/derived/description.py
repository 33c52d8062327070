"""Walk a description: its tables first, then the paragraphs that may speak of them."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from reviewbot.claims.derived import words
from reviewbot.claims.derived.clauses import Clause, after, before, excerpt
from reviewbot.claims.derived.equations import read_equations
from reviewbot.claims.derived.grid import Grid, grids, stacks
from reviewbot.claims.derived.laws import judge_laws
from reviewbot.claims.derived.pairs import Link, Paragraph, paragraphs
from reviewbot.claims.derived.parts import read_parts, share_lists
from reviewbot.claims.derived.references import Rank, Result, select, table_results
from reviewbot.claims.derived.repeats import judge_repeats
from reviewbot.claims.derived.sentences import beside_operands
from reviewbot.claims.derived.summaries import find_summaries
from reviewbot.claims.derived.summary_verdicts import judge_summary
from reviewbot.claims.derived.tables import WorkLimit, find_derived
from reviewbot.claims.document import Block
from reviewbot.claims.estimates import Estimate, doubted, keep_best
from reviewbot.claims.figures import figures
from reviewbot.claims.relations import NO_OPERANDS, unjudged
from reviewbot.claims.statements.wording import is_asserted
from reviewbot.model import Claim

MAX_TRIES = 20_000  # of a cell against a pair of operands; a try in prose costs three
MAX_SEARCHES = 40_000  # for formulas that nothing names, in pairs of operands
MAX_REFERENCES = 100  # figures in prose that are looked up elsewhere
_REACH = 200  # characters between a figure and its operands
_MAX_LINKS = 8  # after it, and twice as many before


def judge_derived(document: Sequence[Block]) -> tuple[list[Claim], bool]:
    """The claims, and whether that is all of them."""
    tries, searches, references = map(WorkLimit, (MAX_TRIES, MAX_SEARCHES, MAX_REFERENCES))
    tables, texts = list(grids(document)), list(paragraphs(document))
    judged, results = _judge_tables(tables, texts, tries, searches)
    texts += (each for grid in tables for each in _cells_as_prose(grid, judged))
    texts.sort(key=lambda each: each.block)
    found: dict[Paragraph, dict[int, Claim]] = {each: {} for each in texts}
    for text, result, doubt in (*read_equations(texts), *read_parts(texts)):
        claim = result.judge(text.quote or _quote(text, result), text.line, doubt)
        keep_best(found[text], result.stated.start, claim)
    results += (result for each in texts if each.is_prose for result in _results(each))
    for text, own in found.items():
        for start, claim in _beside_operands(text, tries).items():
            keep_best(own, start, claim)
        if text.is_prose and results:
            for start, claim in _about_others(text, own, results, references).items():
                keep_best(own, start, claim)
    judge_repeats(found, tables, results)
    claims = [*judged.values(), *(claim for each in texts for claim in _shown(each, found[each]))]
    return claims, not any(each.exceeded or each.is_cut for each in (tries, searches, references))


def _judge_tables(
    tables: Sequence[Grid], texts: Sequence[Paragraph], tries: WorkLimit, searches: WorkLimit
) -> tuple[dict[int, Claim], list[Result]]:
    """The claims by the ids of their figures, and the comparisons that prose may speak of."""
    judged: dict[int, Claim] = {}
    results: list[Result] = []
    for at, grid in enumerate(tables):
        derived = list(find_derived(grid, tables[max(0, at - 2) : at][::-1], tries))
        judged.update(claim for each in derived for claim in each.claims())
        results += table_results(grid, derived)
    stacked = list(stacks(tables))
    results += (result for each in stacked for result in table_results(each, []))
    cells = (f for grid in tables for each in grid.series for f in each.figures.values())
    known = sorted([*cells, *(f for each in texts for f in each.figures)], key=lambda f: f.number)
    lists = (grid for each in share_lists(texts) for grid in grids([each]))
    for grid in (*stacked, *tables, *lists, *(each.turned for each in tables)):
        judge_laws(grid, known, judged, searches)
    # Part of a column cannot settle a range or a bound.
    return judged, [] if tries.is_cut or tries.exceeded else results


def _cells_as_prose(grid: Grid, judged: Container[int]) -> Iterator[Paragraph]:
    """Those that hold more than one figure, and all of a table that is a list of values."""
    is_list = len({each.column for each in grid.series}) < 2
    for row, texts in enumerate(grid.texts):
        for column, text in enumerate(texts):
            is_judged = any(id(each) in judged for each in grid.cells[row][column].values())
            if text and not is_judged and (is_list or len(figures(text[:200])) > 1):
                place = grid.table.line, grid.caption.block, grid.quote(row, column)
                yield Paragraph(text, *place, (grid.table.line, column), doubt=grid.table.doubt)


def _quote(text: Paragraph, result: Estimate) -> str:
    """With its operands, if they stand in the same text."""
    both = [result.stated, *result.operands]
    own = both if all(text.text.startswith(f.text, f.start) for f in both) else both[:1]
    return excerpt(text.text, min(f.start for f in own), max(f.end for f in own))


def _shown(text: Paragraph, claims: dict[int, Claim]) -> Iterator[Claim]:
    """With the changes that nothing bears on."""
    yield from (doubted(claim, text.doubt) for claim in claims.values())
    summed = " ".join(claim.stated or "" for start, claim in claims.items() if start < 0)
    for each in (f for f in text.figures if text.is_prose and f.unit in ("%", "x", "pp")):
        clause = Clause(text.text, text.line, each)
        is_open = not (each.start in claims or each.start in text.operands or each.text in summed)
        is_claimed = is_open and clause.is_change and (each.sign or words.trends(clause.words))
        is_level = clause.is_loose or "up from" in clause.words or "down from" in clause.words
        if is_claimed and not is_level and is_asserted(text.text, each.start):
            yield unjudged(excerpt(text.text, each.start, each.end), text.line, each, NO_OPERANDS)


def _near(paragraph: Paragraph, start: int) -> list[Link]:
    at = bisect_left(paragraph.links, start, key=lambda link: link.second.start)
    window = enumerate(paragraph.links[max(0, at - 64) : at + 64], -min(at, 64))
    links = [each for n, each in window if each.is_joined or -2 * _MAX_LINKS <= n < _MAX_LINKS]
    others = (each for each in links if start not in (each.first.start, each.second.start))
    return [each for each in others if each.first.start - _REACH < start < each.end + _REACH]


def _beside_operands(paragraph: Paragraph, tries: WorkLimit) -> dict[int, Claim]:
    """By where each figure starts."""
    relations = {}
    for figure in paragraph.figures:
        links = [] if figure.start in paragraph.operands else _near(paragraph, figure.start)
        clause = Clause(paragraph.text, paragraph.line, figure)
        if links and clause.may_compare and tries.spend(3 * len(links)):
            relations[figure.start] = beside_operands(clause, links)
    # Operands that one figure explains are not those of another of its kind.
    explained = {(r.pair, r.stated.unit) for r in relations.values() if r and r.holds}
    # Which side of "A vs B" is on top is shown by the figures that fit.
    usual = Counter(f for r in relations.values() if r and not r.pair.ordered for f in r.fits)
    for start, each in relations.items():
        if each and not (each.holds or each.pair.ordered):
            likeliest = sorted(each.formulas, key=usual.__getitem__, reverse=True)
            relations[start] = replace(each, formulas=tuple(likeliest))
    return {
        start: each.judge()
        for start, each in relations.items()
        if each and (each.holds or (each.pair, each.stated.unit) not in explained)
    }


def _about_others(
    paragraph: Paragraph, own: dict[int, Claim], results: Sequence[Result], limit: WorkLimit
) -> dict[int, Claim]:
    used = paragraph.operands | {at for at, claim in own.items() if claim.verdict != "unverified"}
    used |= {f.start for f in paragraph.figures if f.start in own and f.digits < 3}
    found: dict[int, Claim] = {}
    for summary in find_summaries(paragraph.text, paragraph.line, paragraph.figures, used):
        if not limit.spend():
            break
        others = [each for each in results if each.block != paragraph.block]
        scope = select(others, summary.metric, summary.setting)
        if summary.kind == "range":  # which may go on to give its pairs
            at = summary.figures[-1].end
            end = at + len(paragraph.text[at : at + _REACH].partition(". ")[0])
            given = [r for r in _results(paragraph) if r.pair and at < r.pair.old.start < end]
            scope = replace(scope, results=given) if len(given) > 1 else scope
        claim = judge_summary(summary, scope, paragraph.block)
        start = summary.figures[0].start if summary.kind == "figure" else -1 - len(found)
        # Beside measurements of its own, a figure that misses the table may be about those.
        if claim and start >= 0 and _near(paragraph, start):
            claim = doubted(claim, "The figure may not be about the table.")
        found |= {start: claim} if claim else {}
    return found


def _results(paragraph: Paragraph) -> list[Result]:
    text, found = paragraph.text, []
    for link in [each for each in paragraph.links if each.is_joined][:8]:
        around = before(text, link.first.start), after(text, link.first.end), after(text, link.end)
        names = words.terms(" ".join(around))
        found.append(Result(link.pair, link, Rank.PROSE, paragraph.block, names, names, names))
    return found
