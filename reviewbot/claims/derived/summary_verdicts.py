"""Judge what prose says against the comparisons that it speaks of."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import groupby, product

from reviewbot.claims.derived import words
from reviewbot.claims.derived.clauses import free_relation
from reviewbot.claims.derived.references import Rank, Result, Scope
from reviewbot.claims.derived.summaries import Summary
from reviewbot.claims.estimates import MEANS, UNSETTLED, estimate
from reviewbot.claims.figures import NUMBER_WORDS, Figure
from reviewbot.claims.relations import Relation
from reviewbot.model import Claim
from reviewbot.prose import code, count

_UNCLEAR = "It is not clear that those are the cells meant."
_PARTS = words.terms("phase stage component kernel op")
_MAX_TRIED = 300  # comparisons, for one figure


def judge_summary(summary: Summary, scope: Scope, block: int) -> Claim | None:
    """None where nothing shows it to be about these. `block` is where it stands."""
    if summary.kind == "figure":
        return _figure(summary, scope, block)
    if summary.kind == "count":
        return _count(summary, scope) if scope.is_named and scope.results else None
    is_one_way = len({each.value < (each.unit == "x") for each in summary.figures}) == 1
    going = (is_one_way and _following(summary, scope.results)) or scope.results
    by_series = [list(group) for _, group in groupby(going, lambda each: each.series)]
    groups = (
        [going, scope.results, *by_series[:8]] if summary.kind in ("range", "most") else [going]
    )
    views = (view for each in groups for view in _views(summary, each))
    is_beside = all(each.block == block for each in scope.results)
    claims = [_extremes(summary, scope, view, is_beside=is_beside) for view in views]
    verified = [each for each in claims if each and each.verdict == "verified"]
    return min(verified, key=lambda each: bool(each.note), default=next(iter(claims), None))


def _claim(summary: Summary, kind: str) -> partial[Claim]:
    return partial(Claim, kind=kind, text=summary.text, line=summary.line, stated=summary.stated)


def _relations(summary: Summary, results: Sequence[Result]) -> dict[Result, Relation]:
    relate = partial(free_relation, summary.text, summary.line, summary.figures[-1])
    found = {each: relate(each.pair, summary.metric) for each in results[:_MAX_TRIED] if each.pair}
    return {result: each for result, each in found.items() if each.estimates}


def _views(summary: Summary, results: Sequence[Result]) -> Iterator[list[Figure]]:
    """Their figures in the summary's unit: the table's own, and then those of each formula."""
    like = replace(summary.figures[-1], approximate=False)
    if own := [r.figure for r in results if r.figure and r.figure.unit == like.unit]:
        yield own
    views: dict[object, list[Figure]] = {}
    for relation in _relations(summary, results).values() if len(results) <= _MAX_TRIED else ():
        for formula, result in relation.estimates.items():
            is_odd = words.has_odd_base(relation, formula, summary.trends)
            if formula.family != "share" and not is_odd:
                value, step = Fraction(result.value), Fraction(result.high - result.low)
                figure = replace(like, text=result.correct, value=value, step=step)
                views.setdefault(formula, []).append(figure)
    yield from views.values()


def _following(summary: Summary, results: Sequence[Result]) -> list[Result]:
    """Those that went the way that the sentence says, or may have."""
    return [r for r in results if not words.opposes(summary.trends, r.trends or frozenset())]


def _matches(stated: Figure, cell: Figure, *, nearly: bool = False) -> bool:
    value, error = abs(cell.number) * (-1 if stated.value < 0 else 1), cell.unit_step / 2
    error *= not (nearly and stated.unit == "x")
    return stated.admits(value - error, value + error, nearly=nearly)


def _figure(summary: Summary, scope: Scope, block: int) -> Claim | None:
    def is_tied(result: Result, relation: Relation) -> bool:
        """By its words, by standing next to the table, or as a copy of a precise cell."""
        is_next = abs(block - result.block) < 3 and result.rank != Rank.PROSE
        is_copy = result.figure is not None and stated.digits > 2
        return is_next or is_copy or words.may_name(summary.metric, result.known, relation.pair)

    [stated], found = summary.figures, _relations(summary, scope.results)
    meant = list(found.values())
    is_mean = words.MEAN.search(summary.setting)
    if is_mean and len(meant) > 1 and "mean" not in scope.results[0].metric:
        views = _views(summary, scope.results[:64])
        means = [e for view in views for form in MEANS if (e := estimate(stated, form, view))]
        is_own = scope.is_own and scope.foreign <= {"mean"}
        for mean in [e for e in means if e.fits and stated.digits > 1] or means * is_own:
            return mean.judge(summary.text, summary.line, UNSETTLED)
    # The fewer of its words the table has, the closer a figure must fit to be about the table.
    fitting = [each for each in meant if each.fits] or [each for each in meant if each.holds]
    for each in [each for r, each in found.items() if each in fitting and is_tied(r, each)][:1]:
        if not scope.foreign or stated.digits + each.is_telling > 2:
            return replace(each, flaw=words.flaw(each, summary.metric)).judge()
    rivals = {r: each for r, each in _relations(summary, scope.others).items() if each.fits}
    is_meant = scope.is_anchored and scope.is_certain and not scope.foreign
    for result, rival in () if is_meant else rivals.items():
        is_precise = stated.digits + (not scope.is_own) > 2 and rival.is_telling
        if is_precise and (result.figure or not scope.foreign) and is_tied(result, rival):
            return rival.judge()
    # With no word of the table in it, it must follow a table that compares just one thing.
    is_about = scope.is_anchored or (
        len(meant) < 3 and all(0 < block - r.block < 3 for r in scope.results)
    )
    is_said = summary.trends or stated.sign or (stated.unit == "x" and scope.is_anchored)
    is_claimed = stated.unit and is_said and not summary.is_hedged
    if fitting or not (meant and is_about and is_claimed and scope.is_own):
        return None
    sizes = {abs(next(iter(each.estimates.values())).value): each for each in meant}
    nearest = sizes[min(sizes, key=lambda size: abs(size - abs(stated.number)))]
    is_typical = stated.digits < 3 and min(sizes) <= abs(stated.value) <= max(sizes)
    operands = {id(figure) for each in meant for figure in (each.pair.old, each.pair.new)}
    is_elsewhere = len(scope.others) > _MAX_TRIED or any(
        result.rank < Rank.POSSIBLE or operands & {id(each.pair.old), id(each.pair.new)}
        for result, each in rivals.items()
    )
    is_copied = any(r.figure and not r.pair and _matches(stated, r.figure) for r in scope.others)
    # Under the timings of one phase, a bare "1.3x" may be of the whole step.
    is_wider = not scope.is_anchored and any(each.known & _PARTS for each in scope.results)
    if scope.is_certain and not any((scope.foreign, is_typical, is_elsewhere, is_copied, is_wider)):
        return nearest.judge()
    is_named = not scope.foreign or words.terms(summary.metric) & scope.results[0].metric
    if len(meant) == 1 and is_named:
        return replace(nearest, doubt="The figure may not be about the table.").judge()
    return None


def _extremes(
    summary: Summary, scope: Scope, cells: Sequence[Figure], *, is_beside: bool
) -> Claim | None:
    """A range gives both, and a bound one."""
    kind, signed = summary.kind, len({end.value < 0 for end in summary.figures}) == 2
    ends, cells = (
        sorted(each, key=lambda f: f.value if signed else abs(f.value))
        for each in (summary.figures, cells)
    )
    extremes = {"range": (cells[0], cells[-1]), "least": cells[:1]}.get(kind, cells[-1:])
    pairs = list(zip(ends, extremes, strict=True))
    claim = _claim(summary, "range" if kind == "range" else "bound")
    reason = f"The matching figures, {count(len(cells), 'cell')}, run from "
    reason += f"{code(cells[0].text)} to {code(cells[-1].text)}."
    hits = [end for end, cell in pairs if _matches(end, cell)]
    wrong = [(end, cell) for end, cell in pairs if not _matches(end, cell, nearly=True)]
    is_above = abs(ends[0].value) > abs(extremes[0].value)
    is_anchored = any(end.digits > 1 or not scope.foreign for end in hits)
    is_named = scope.is_named and scope.is_own and (scope.results[0].figure or not scope.foreign)
    if is_beside and len(cells) < 2:
        return None
    if not (is_anchored or is_named or is_beside or (kind == "range" and not wrong)):
        return None
    # "Up to" also says that the limit is reached.
    if len(hits) == len(pairs) or kind == ("within" if is_above else "least"):
        return claim(verdict="verified", reason=reason)
    if not wrong and (kind == "range" or (kind == "most" and ends[0].value >= 5 * ends[0].step)):
        return claim(verdict="verified", reason=reason, note=f"Slightly off. {reason}")
    if kind == "range":
        # An end that is some other cell's figure may be the end of a part of the table.
        is_partial = any(_matches(end, cell) for (end, _), cell in product(wrong, cells))
        is_one = len(wrong) == 1 < len(cells) and (is_anchored or not scope.foreign)
        is_whole = summary.count == (len(cells), len(scope.results))
        is_shown = is_whole or (is_one and not (summary.count or is_partial))
    else:
        is_shown = not scope.foreign and (kind != "most" or (is_above and len(cells) > 1))
    if not (wrong and is_shown and scope.is_named and scope.is_certain) or summary.is_hedged:
        differs = bool(wrong and is_shown)
        return claim(verdict="unverified", reason=f"{reason} {_UNCLEAR}", differs=differs)
    right = (e.like(c.value if signed or e.value * c.value > 0 else -c.value) for e, c in wrong)
    stated = wrong[0][0].text if len(wrong) == 1 else summary.stated
    return claim(verdict="refuted", reason=reason, stated=stated, correct="\u2013".join(right))


def _count(summary: Summary, scope: Scope) -> Claim:
    claim, (some, total) = _claim(summary, "count"), summary.count or (0, 0)
    cells = list({id(r.pair.new if r.pair else r): r for r in scope.results}.values())
    possible = _following(summary, cells)
    agreeing = sum({*summary.trends} <= (each.trends or set()) for each in cells)
    reason = f"{agreeing} of the {count(len(cells), 'matching cell')} go that way."
    unchanged = sum(each.trends == frozenset() for each in cells)
    if len(cells) != total or agreeing + unchanged < len(possible):
        return claim(verdict="unverified", reason=f"{reason} {_UNCLEAR}")
    for pair in [each.pair for each in cells if each not in possible and each.pair][:1]:
        reason += f" {code(f'{pair.old.text} to {pair.new.text}')} does not."
    if agreeing <= some <= len(possible):
        return claim(verdict="verified", reason=reason)
    if some < agreeing or summary.is_hedged or not scope.is_certain:
        return claim(verdict="unverified", reason=f"{reason} {_UNCLEAR}")
    is_spelled = not summary.stated[-1].isdigit() and total < len(NUMBER_WORDS)
    correct = " of ".join(NUMBER_WORDS[n] if is_spelled else str(n) for n in (agreeing, total))
    return claim(verdict="refuted", reason=reason, correct=correct)
