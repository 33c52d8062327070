"""Judge a range, count or bound against the cells that it speaks of."""

from collections.abc import Sequence
from itertools import groupby

from reviewbot.claims.derived.delta import tolerance
from reviewbot.claims.derived.scope import Result, Scope, select
from reviewbot.claims.derived.summaries import Bound, Count, Range, Subject, Summary
from reviewbot.claims.figures import NUMBER_WORDS, Figure
from reviewbot.model import Claim, Verdict
from reviewbot.prose import code, count

_UNCLEAR = "It is not clear that those are the cells meant."


def judge_summary(summary: Summary, results: Sequence[Result]) -> Claim | None:
    """None where no table has figures of the kind that it sums up."""
    subject = summary.subject
    unit = None
    if not isinstance(summary, Count):
        unit = summary.unit if isinstance(summary, Range) else summary.limit.unit
    scope = select(results, subject.metric, subject.setting, unit)
    if not scope.results:
        return None
    if isinstance(summary, Range):
        return _range(summary, scope)
    if not scope.named:
        return None
    return _count(summary, scope) if isinstance(summary, Count) else _bound(summary, scope)


def _claim(
    kind: str,
    subject: Subject,
    stated: str,
    verdict: Verdict,
    reason: str,
    *,
    correct: str | None = None,
    note: str | None = None,
) -> Claim:
    return Claim(
        kind=kind,
        text=subject.text,
        line=subject.line,
        stated=stated,
        verdict=verdict,
        reason=reason,
        correct=correct,
        note=note,
    )


def _is_certain(subject: Subject, scope: Scope) -> bool:
    """A wrong cell is reported on its own, and settles nothing about a summary."""
    one_thing = len({each.measured for each in scope.results}) == 1
    return scope.named and one_thing and not subject.hedged and all(r.sound for r in scope.results)


def _following(subject: Subject, results: Sequence[Result]) -> list[Result]:
    """Those that went the way that the sentence says, or may have."""
    trend = subject.trend
    opposite = {"up": "down", "down": "up", "better": "worse", "worse": "better"}.get(trend or "")
    return [each for each in results if opposite not in (each.trends or ())]


def _matches(stated: Figure, cell: Figure, *, signed: bool, nearly: bool = False) -> bool:
    allowed = tolerance(stated, signed=True) if nearly else stated.interval
    return allowed.overlaps(cell.interval) if signed else abs(allowed).overlaps(abs(cell.interval))


def _extremes(results: Sequence[Result], *, signed: bool) -> tuple[Figure, Figure]:
    cells = sorted((r.figure for r in results), key=lambda f: f.value if signed else abs(f.value))
    return cells[0], cells[-1]


def _range(claim: Range, scope: Scope) -> Claim | None:
    subject = claim.subject
    signed = len({end.value < 0 for end in claim.ends}) == 2
    ends = sorted(claim.ends, key=lambda end: end.value if signed else abs(end.value))
    both_ways = signed or (claim.unit == "x" and ends[0].value < 1 < ends[1].value)
    meant = scope.results if both_ways else _following(subject, scope.results) or scope.results
    by_series = [list(group) for _, group in groupby(meant, lambda each: each.series)]
    for nearly in (False, True):
        for cells in (meant, scope.results, *by_series):
            extremes = _extremes(cells, signed=signed)
            pairs = zip(ends, extremes, strict=True)
            if all(_matches(end, cell, signed=signed, nearly=nearly) for end, cell in pairs):
                reason = _span(cells, extremes)
                note = f"Slightly off. {reason}" if nearly else None
                return _claim("range", subject, claim.stated, "verified", reason, note=note)
    extremes = _extremes(meant, signed=signed)
    wrong = [
        (end, cell)
        for end, cell in zip(ends, extremes, strict=True)
        if not _matches(end, cell, signed=signed, nearly=True)
    ]
    if not scope.named and len(wrong) == 2:
        return None
    reason = _span(meant, extremes)
    counted = claim.count is not None and claim.count.total == len(scope.results)
    whole = counted and claim.count is not None and claim.count.some == len(meant)
    # An end that is some other cell's figure may be the end of a part of the table.
    partial = any(_matches(e, r.figure, signed=signed) for e, _ in wrong for r in meant)
    anchored = len(wrong) == 1 and claim.count is None and not partial
    if not (_is_certain(subject, scope) and (whole or anchored)):
        return _claim("range", subject, claim.stated, "unverified", f"{reason} {_UNCLEAR}")
    right = [
        end.like(cell.value if signed or end.value * cell.value > 0 else -cell.value)
        for end, cell in wrong
    ]
    stated = wrong[0][0].text if len(wrong) == 1 else claim.stated
    return _claim("range", subject, stated, "refuted", reason, correct="\u2013".join(right))


def _span(cells: Sequence[Result], extremes: tuple[Figure, Figure]) -> str:
    low, high = (code(each.text) for each in extremes)
    return f"The matching figures, {count(len(cells), 'cell')}, run from {low} to {high}."


def _count(claim: Count, scope: Scope) -> Claim:
    subject, cells = claim.subject, scope.results
    if len(cells) != claim.total:
        reason = f"The matching figures are in {count(len(cells), 'cell')}, not {claim.total}."
        return _claim("count", subject, claim.stated, "unverified", f"{reason} {_UNCLEAR}")
    agreeing = [each for each in cells if subject.trend in (each.trends or ())]
    possible = _following(subject, cells)
    if any(r.trends is None or (r.trends and subject.trend not in r.trends) for r in possible):
        reason = "The table does not show which way each figure went."
        return _claim("count", subject, claim.stated, "unverified", reason)
    reason = f"{len(agreeing)} of the {len(cells)} matching cells go that way."
    if against := [each for each in cells if not _following(subject, [each])]:
        reason += f" {code(against[0].delta.text)} does not."
    if len(agreeing) <= claim.some <= len(possible):
        return _claim("count", subject, claim.stated, "verified", reason)
    if claim.some < len(agreeing):
        reason += " The count may leave out the smallest changes."
    elif _is_certain(subject, scope):
        spelled = not claim.stated[-1].isdigit() and len(cells) < len(NUMBER_WORDS)
        some, total = (NUMBER_WORDS[n] if spelled else n for n in (len(agreeing), len(cells)))
        return _claim(
            "count", subject, claim.stated, "refuted", reason, correct=f"{some} of {total}"
        )
    return _claim("count", subject, claim.stated, "unverified", reason)


def _bound(claim: Bound, scope: Scope) -> Claim:
    subject, limit = claim.subject, claim.limit
    cells = _following(subject, scope.results) or scope.results
    smallest, largest = _extremes(cells, signed=False)
    lower = claim.kind == "at least"
    extreme = smallest if lower else largest
    reason = (
        f"The {'smallest' if lower else 'largest'} of {count(len(cells), 'matching cell')} "
        f"is {code(extreme.text)}."
    )

    def respects(cell: Figure) -> bool:
        inside = (
            abs(cell.value) >= abs(limit.value) if lower else abs(cell.value) <= abs(limit.value)
        )
        return inside or _matches(limit, cell, signed=False)

    inside = sum(respects(each.figure) for each in cells)
    # "Up to" also says that the limit is reached.
    reached = claim.kind != "up to" or _matches(limit, extreme, signed=False)
    if reached and (inside == len(cells) or (subject.hedged and 4 * inside >= 3 * len(cells))):
        return _claim("bound", subject, limit.text, "verified", reason)
    if _matches(limit, extreme, signed=False, nearly=True):
        if claim.kind == "up to" and 5 * limit.step <= abs(limit.value):
            note = f"Slightly off. {reason}"
            return _claim("bound", subject, limit.text, "verified", reason, note=note)
        return _claim("bound", subject, limit.text, "unverified", f"{reason} That is a near miss.")
    understated = claim.kind == "up to" and inside < len(cells)
    sound = all(each.sound for each in cells)
    certain = _is_certain(subject, scope) or (subject.hedged and sound and 2 * inside < len(cells))
    if understated or not (certain and scope.complete):
        return _claim("bound", subject, limit.text, "unverified", f"{reason} {_UNCLEAR}")
    correct = limit.like(abs(extreme.value) * (-1 if limit.value < 0 else 1))
    return _claim("bound", subject, limit.text, "refuted", reason, correct=correct)
