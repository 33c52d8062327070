"""Figures that repeat a table's cell, and spreads of the figures whose mean stands before them.

No formula is guessed for any other figure, since among many one fits by accident.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

from reviewbot.claims.derived import estimates as forms
from reviewbot.claims.derived import words
from reviewbot.claims.derived.clauses import excerpt
from reviewbot.claims.derived.estimates import Estimate, estimate
from reviewbot.claims.derived.grid import SLASH, Grid
from reviewbot.claims.derived.pairs import Paragraph
from reviewbot.claims.derived.tables import WorkLimit
from reviewbot.claims.figures import Figure
from reviewbot.model import Claim
from reviewbot.prose import code

_WINDOW = 8  # figures on either side
_LINES = 12  # between a figure and its operands
_MAX_COLUMNS, _MAX_ROWS = 24, 40
_SUMS_UP = re.compile(r"\b(?:total|sum|mean|av(?:era)?ge?|overall|all|remaining|other|net)\b", re.I)


@dataclass(frozen=True)
class Mention:
    paragraph: Paragraph
    figure: Figure
    is_open: bool  # it has no verdict yet
    sources: Container[int]  # where the figures start that it may have been derived from


def judge_nearby(
    mentions: Sequence[Mention], tables: Sequence[Grid], limit: WorkLimit
) -> Iterator[tuple[Mention, Claim]]:
    cells = sorted(_cells(tables), key=lambda each: abs(each.figure.number))
    for at, mention in enumerate(mentions):
        paragraph, stated = mention.paragraph, mention.figure
        is_spread = "\u00b1" in paragraph.text[max(0, stated.start - 2) : stated.start + 1]
        if not stated.value or not (mention.is_open or (is_spread and paragraph.quote)):
            continue
        quote = paragraph.quote or excerpt(paragraph.text, stated.start, stated.end)
        if is_spread:
            if at and limit.spend(20) and (found := _spread(mentions, at, tables)):
                yield mention, found.judge(quote, paragraph.line)
        elif reason := _repeated(mention, cells):
            claim = partial(Claim, kind="repeated figure", verdict="verified", reason=reason)
            yield mention, claim(text=quote, line=paragraph.line, stated=stated.text)


class _Cell(NamedTuple):
    figure: Figure
    grid: Grid
    row: int
    column: int


def _cells(tables: Sequence[Grid]) -> Iterator[_Cell]:
    for grid in tables:
        for series in (each for each in grid.series if not each.is_key and each.place != SLASH):
            yield from (_Cell(f, grid, row, series.column) for row, f in series.figures.items())


def _repeated(mention: Mention, cells: Sequence[_Cell]) -> str | None:
    """A cell that rounds to it. With few digits, its row or column must be named too."""
    stated, paragraph = mention.figure, mention.paragraph
    if paragraph.quote or paragraph.is_code or not cells:
        return None
    said = words.terms(paragraph.text[max(0, stated.start - 40) : stated.end + 30])
    digits = len(str(abs(stated.value) // stated.step).rstrip("0")) - stated.is_count
    best, top = None, (False, -1)
    for scale in (1, 100) if stated.unit == "%" else (1,):
        low, high = ((abs(stated.number) + way * stated.unit_step / 2) / scale for way in (-1, 1))
        at = bisect_left(cells, low, key=lambda each: abs(each.figure.number))
        for cell, grid, row, column in cells[at : at + 8]:
            units = ("", stated.unit or cell.unit) if scale == 1 else ("",)
            if abs(cell.number) <= high and cell.unit in units:
                named = len(said & words.terms(f"{grid.labels[row]} {grid.headings[column]}"))
                is_same = cell.value * scale == stated.value
                is_copy = is_same and bool(stated.unit) and stated.unit == cell.unit
                is_placed = named > 0 and (is_same or stated.digits > 2 or named > 1)
                if digits + (is_placed or is_copy) > 2 and (is_same, named) > top:
                    best, top = grid.quote(row, column), (is_same, named)
    return best and f"A table has {code(best)}."


def _near(mentions: Sequence[Mention], at: int) -> list[int]:
    """The nearest first."""
    own, stated = mentions[at].paragraph, mentions[at].figure
    start = max(0, at - _WINDOW)
    near = [
        place
        for place, each in enumerate(mentions[start : at + _WINDOW + 1], start)
        if abs(each.paragraph.line - own.line) <= _LINES
        if not (each.paragraph is own and stated.start in each.sources)
        if each.figure.value and place != at
    ]
    return sorted(near, key=lambda n: (mentions[n].paragraph is not own, abs(n - at + 0.25)))


def _runs(mentions: Sequence[Mention], at: int, near: Sequence[int]) -> Iterator[list[Figure]]:
    """Of figures that stand next to it, or next but one."""
    for side in (sorted(n for n in near if n < at)[::-1], sorted(n for n in near if n > at)):
        for start, end in product((0, 1), range(2, len(side) + 1)):
            yield [mentions[n].figure for n in sorted(side[start:end])]


def _columns(mention: Mention, tables: Sequence[Grid]) -> list[list[Figure]]:
    """Of the tables before and after it, without the rows that sum up."""
    place = bisect_right(tables, mention.paragraph.block, key=lambda each: each.caption.block)
    return [
        [f for row, f in series.figures.items() if not _SUMS_UP.match(grid.labels[row])]
        for grid in tables[max(0, place - 1) : place + 1]
        if len(grid.labels) <= _MAX_ROWS
        for series in grid.series[:_MAX_COLUMNS]
        if series.column or not series.is_key
    ]


def _alike(stated: Figure, runs: Iterable[list[Figure]]) -> Iterator[list[Figure]]:
    for run in runs:
        units = {each.unit for each in run}
        if len(run) > 1 and len(units) == 1 and units <= {stated.unit, stated.unit or "%", ""}:
            yield run


def _spread(mentions: Sequence[Mention], at: int, tables: Sequence[Grid]) -> Estimate | None:
    """That of the figures whose mean stands before it."""
    mean, stated = mentions[at - 1].figure, mentions[at].figure
    runs = [*_runs(mentions, at - 1, _near(mentions, at - 1)), *_columns(mentions[at], tables)]
    for run in _alike(mean, runs):
        if (centre := estimate(mean, forms.MEAN, run)) and centre.fits:
            spreads = (estimate(stated, form, run) for form in forms.SPREADS)
            return next((each for each in spreads if each and each.fits), None)
    return None
