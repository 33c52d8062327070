"""Walk a description: its tables first, then the paragraphs that may speak of them."""

from bisect import bisect_left
from collections.abc import Container, Iterable, Iterator, Sequence

from reviewbot.claims.derived import words
from reviewbot.claims.derived.clauses import Clause, after, before
from reviewbot.claims.derived.equations import find_equations, judge_equations
from reviewbot.claims.derived.grid import Grid, grids
from reviewbot.claims.derived.laws import judge_laws
from reviewbot.claims.derived.nearby import Mention, judge_nearby
from reviewbot.claims.derived.pairs import Link, Paragraph, paragraphs
from reviewbot.claims.derived.references import Rank, Result, select, table_results
from reviewbot.claims.derived.sentences import beside_operands
from reviewbot.claims.derived.summaries import find_summaries
from reviewbot.claims.derived.summary_verdicts import judge_repeat, judge_summary
from reviewbot.claims.derived.tables import WorkLimit, find_derived
from reviewbot.claims.document import Block
from reviewbot.claims.figures import figures
from reviewbot.model import Claim

MAX_TRIES = 10_000  # of a cell against a pair of operands; a try in prose costs three
MAX_SEARCHES = 40_000  # for formulas that nothing names, in pairs of operands
MAX_REFERENCES = 100  # figures in prose that are looked up elsewhere
_REACH = 200  # characters between a figure and its operands
_MAX_LINKS = 8  # after it, and twice as many before


def judge_derived(document: Sequence[Block]) -> tuple[list[Claim], bool]:
    """The claims, and whether that is all of them."""
    tries, references = WorkLimit(MAX_TRIES), WorkLimit(MAX_REFERENCES)
    searches = WorkLimit(MAX_SEARCHES)
    tables, prose = list(grids(document)), list(paragraphs(document))
    counts = (f for each in prose for f in each.figures if f.is_count)
    cells = (f for grid in tables for each in grid.series for f in each.figures.values())
    known = sorted([*counts, *(f for f in cells if f.is_count)], key=lambda each: each.number)
    claims: list[Claim] = []
    results: list[Result] = []
    texts = list(prose)
    for at, grid in enumerate(tables):
        earlier = tables[max(0, at - 2) : at][::-1]
        derived = list(find_derived(grid, earlier, tries))
        judged = {key: claim for each in derived for key, claim in each.claims()}
        judge_laws(grid, earlier, known, judged, searches)
        claims += judged.values()
        results += table_results(grid, derived)
        texts += _cells_as_prose(grid, judged)
    if tries.is_cut or tries.exceeded:
        results = []  # part of a column cannot settle a range or a bound
    texts.sort(key=lambda each: each.block)
    written = list(
        judge_equations([e for each in texts if not each.is_measured for e in find_equations(each)])
    )
    found: dict[Paragraph, dict[int, Claim]] = {each: {} for each in texts}
    sources = {}
    for equation, claim in written:
        found[equation.paragraph][equation.result.stated.start] = claim
        starts = {each.start for each in equation.result.operands}
        sources[equation.paragraph, equation.result.stated.start] = starts
    _judge_changes(found, results, tries, references)
    mentions = [
        Mention(each, f, False, sources.get((each, f.start), each.operands))
        if each.is_measured or _is_settled(found[each].get(f.start))
        else Mention(each, f, True, ())
        for each in texts
        for f in each.figures
    ]
    for mention, claim in judge_nearby(mentions, tables, searches):
        found[mention.paragraph][mention.figure.start] = claim
    claims += (claim for each in texts for claim in _shown(each, found[each].values()))
    return claims, not any(e.exceeded or e.is_cut for e in (tries, references, searches))


def _is_settled(claim: Claim | None) -> bool:
    return claim is not None and (claim.verdict != "unverified" or claim.differs)


def _cells_as_prose(grid: Grid, judged: Container[int]) -> Iterator[Paragraph]:
    """Those that hold more than one figure, and all of a table that is a list of values."""
    is_list = len({each.column for each in grid.series}) < 2
    for row, texts in enumerate(grid.texts):
        for column, text in enumerate(texts):
            is_judged = any(id(each) in judged for each in grid.cells[row][column].values())
            if text and (is_list or (not is_judged and len(figures(text[:200])) > 1)):
                place = grid.table.line, grid.caption.block, grid.quote(row, column)
                yield Paragraph(text, *place, (grid.table.line, column), is_measured=is_judged)


def _shown(paragraph: Paragraph, claims: Iterable[Claim]) -> Iterator[Claim]:
    """A code block may quote the very output that the change corrects."""
    for claim in claims:
        if paragraph.is_code and claim.verdict == "refuted":
            reason = f"{claim.reason} It may be quoted output."
            update = {"verdict": "unverified", "reason": reason, "correct": None, "differs": True}
            yield claim.model_copy(update=update)
        elif claim.verdict != "unverified" or not (paragraph.is_code or paragraph.is_measured):
            yield claim


def _judge_changes(
    found: dict[Paragraph, dict[int, Claim]],
    tabled: Sequence[Result],
    tries: WorkLimit,
    references: WorkLimit,
) -> None:
    """Adds to each text's claims, which are by where their figures start."""
    texts = [each for each in found if not each.is_measured]
    # Not a cell, a log, or the remains of a broken table.
    prose = {e for e in texts if not (e.quote or e.is_code) and e.text.count("|") < 3}
    results = [*tabled, *(result for each in texts if each in prose for result in _results(each))]
    for each in texts:
        own = _beside_operands(each, tries)
        if each in prose and len(results) > len(_results(each)):
            own |= _about_others(each, own | found[each], results, references)
        # A change that its operands bear out shows them to be of another run.
        if each in prose and tabled and all(c.verdict != "verified" for c in own.values()):
            for link in (link for link in each.links if link.is_firm and references.spend()):
                own |= judge_repeat(each, link, tabled)
        for start, claim in own.items():
            other = found[each].get(start)
            if (
                not other
                or (other.verdict != "verified" and claim.verdict == "verified")
                or (other.verdict == "unverified" and claim.verdict == "refuted" and not each.quote)
            ):
                found[each][start] = claim


def _near(paragraph: Paragraph, start: int) -> list[Link]:
    at = bisect_left(paragraph.links, start, key=lambda link: link.second.start)
    links = paragraph.links[max(0, at - 2 * _MAX_LINKS) : at + _MAX_LINKS]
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
