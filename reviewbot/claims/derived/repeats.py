"""Figures in prose that repeat a table's cell or a column's mean, or misquote a cell.

No formula is guessed for any other figure, since among many one fits by accident.
"""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from reviewbot.claims.derived import words
from reviewbot.claims.derived.clauses import HEDGE, Clause, after, excerpt
from reviewbot.claims.derived.grid import SLASH, Grid
from reviewbot.claims.derived.pairs import Paragraph, side_of
from reviewbot.claims.derived.references import Result, select
from reviewbot.claims.derived.tables import WorkLimit
from reviewbot.claims.estimates import MEAN, estimate
from reviewbot.claims.figures import Figure
from reviewbot.model import Claim
from reviewbot.prose import code

_KIND = "repeated figure"
_MAX_AVERAGED = 40  # cells


class _Known(NamedTuple):
    number: float
    unit: str
    names: str
    reason: str
    kind: str = _KIND


def judge_repeats(
    found: Mapping[Paragraph, dict[int, Claim]], tables: Sequence[Grid], results: Sequence[Result]
) -> None:
    """Adds to each text's claims, which are by where their figures start."""
    known, limit = sorted(_cells(tables)), WorkLimit(20_000)
    tabled = [each for each in results if each.pair and not each.rank]
    for text in (each for each in found if each.is_prose and known):
        for stated in [f for f in text.named if f.value and f.start not in found[text]]:
            quote, equal = excerpt(text.text, stated.start, stated.end), [*_equal(stated, known)]
            claim = partial(Claim, kind=_KIND, text=quote, line=text.line, stated=stated.text)
            if same := _repeated(text.text, stated, equal):
                verified = claim(kind=same.kind, verdict="verified", reason=same.reason)
                found[text][stated.start] = verified
            elif tabled and not (equal or stated.compares) and limit.spend(len(tabled)):
                found[text].update(_misquoted(text, stated, tabled, claim))


def _cells(tables: Sequence[Grid]) -> Iterator[_Known]:
    for grid, series in ((g, s) for g in tables for s in g.series if s.place != SLASH):
        for row, each in () if series.is_key else series.figures.items():
            names = f"{grid.labels[row]} {series.heading}"
            reason = f"A table has {code(grid.quote(row, series.column))}."
            yield _Known(abs(each.number), each.unit, names, reason)
        cells = [f for row, f in series.figures.items() if not words.sums_up(grid.labels[row])]
        is_averaged = series.column and 1 < len(cells) <= _MAX_AVERAGED
        if is_averaged and (mean := estimate(cells[0], MEAN, cells)):
            yield _Known(mean.value, cells[0].unit, "mean", f"{mean.working}.", "mean")


def _equal(stated: Figure, known: Sequence[_Known]) -> Iterator[_Known]:
    """Those that round to it, in its own unit."""
    for scale in (1, 100) if stated.unit == "%" else (1,):
        low, high = ((abs(stated.number) + way * stated.unit_step / 2) / scale for way in (-1, 1))
        at = bisect_left(known, low, key=lambda each: each.number)
        for each in known[at : at + 8]:
            units = ("", stated.unit or each.unit) if scale == 1 else ("",)
            if each.number <= high and each.unit in units:
                yield each._replace(number=round(each.number * scale, 12))


def _repeated(text: str, stated: Figure, equal: Sequence[_Known]) -> _Known | None:
    """With few digits, its row or column must be named too. A mean always must."""
    said = words.terms(text[max(0, stated.start - 40) : stated.end + 30]) - {stated.text}
    noun = words.terms(" ".join(after(text, stated.end).split()[: 2 * bool(stated.noun)]))
    digits = len(str(abs(stated.value) // stated.step).rstrip("0")) - stated.is_count
    digits = max(digits, 2 * (stated.digits > 2 and stated.step < 1 < stated.value))
    best, top = None, (False, -1)
    for each in equal:
        names, is_same = words.terms(each.names), each.number == abs(stated.number)
        named, is_counted = len(said & names), is_same and bool(noun & names)
        is_copy = is_same and stated.unit == each.unit != ""
        is_placed = named > 0 and (is_same or stated.digits > 2 or named > 1)
        is_meant = each.kind == _KIND or named
        if is_meant and digits + (is_placed or is_copy) + is_counted > 2 and (is_same, named) > top:
            best, top = each, (is_same, named)
    return best


def _misquoted(
    text: Paragraph, stated: Figure, tabled: Sequence[Result], claim: partial[Claim]
) -> Iterator[tuple[int, Claim]]:
    """Where the words name one side of a comparison, or "from A to B" has the other side for A."""
    links = (each for each in text.links if each.is_firm and stated in (each.first, each.second))
    link, side = next(links, None), side_of(text.text, stated)
    start, end = (link.first.start, link.end) if link else (stated.start, stated.end)
    earlier, _, lead = text.text[max(0, start - 200) : start].rpartition(". ")
    said = f"{lead} {after(text.text, end)}"
    scope = select(tabled, f"{said} {stated.unit}{stated.noun}", said)
    sides = [(r.pair.old, r.pair.new) for r in scope.results if r.pair]
    if link:
        other = link.first if link.second is stated else link.second
        sides += [each[::-1] for each in sides]
        cells = [b for a, b in sides if other.value == a.value and other.digits > 2]
    else:
        is_next = all(abs(text.block - each.block) == 1 for each in scope.results)
        is_named = side is not None and scope.is_anchored and scope.is_certain and is_next
        cells = [each[bool(side)] for each in sides if is_named and stated.dimension]
        cells = [each for each in cells if each.number / 2.5 < stated.number < each.number * 2.5]
    cells = [each for each in cells if each.unit == stated.unit or not stated.unit]
    if not cells or Clause(text.text, 0, stated).is_loose:
        return
    cell = min(cells, key=lambda each: abs(each.number - stated.number))
    reason, error = f"The table has {code(cell.text)} there.", cell.error(is_rough=True)
    if stated.admits(cell.number - error, cell.number + error, nearly=True):
        return
    if len(cells) > 1 or scope.foreign or HEDGE.search(said) or (earlier and not link):
        reason += " The figure may be of another run."
        yield stated.start, claim(verdict="unverified", reason=reason, differs=True)
    else:
        yield stated.start, claim(verdict="refuted", reason=reason, correct=stated.like(cell.value))
