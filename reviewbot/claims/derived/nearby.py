"""Figures that follow from those near them, or from a table, though no words say how.

These are only ever verified, and only where so few formulas come near that a fit is no accident.
"""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import permutations, product
from typing import NamedTuple

from reviewbot.claims.derived import estimates as forms
from reviewbot.claims.derived import words
from reviewbot.claims.derived.clauses import after, before, excerpt
from reviewbot.claims.derived.estimates import Estimate, Form, estimate
from reviewbot.claims.derived.grid import SLASH, Grid
from reviewbot.claims.derived.pairs import Paragraph
from reviewbot.claims.derived.tables import WorkLimit
from reviewbot.claims.figures import Figure
from reviewbot.model import Claim
from reviewbot.prose import code

_WINDOWS = 2, 4, 8  # the nearest figures, of which the fewest are tried first
_LINES = 12  # between a figure and its operands
_MAX_COLUMNS, _MAX_ROWS = 24, 40
# How likely an accident may be: for a figure that looks derived, and for any other.
_CHANCES = {True: 0.03, False: 0.011}
_SUMS_UP = re.compile(r"\b(?:total|sum|mean|av(?:era)?ge?|overall|all|remaining|other|net)\b", re.I)
_REST = re.compile(r"\b(?:remain\w*|other|rest|left|missing|net|add\w*|gap|within)\b", re.I)
_Candidate = tuple[Form, Sequence[Figure]]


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
    told: defaultdict[int, set[int]] = defaultdict(set)  # by id: those derived from a figure
    order = sorted(range(len(mentions)), key=lambda at: (not _looks_derived(mentions[at]), -at))
    for at in order:
        mention = mentions[at]
        paragraph, stated = mention.paragraph, mention.figure
        is_spread = "\u00b1" in paragraph.text[max(0, stated.start - 2) : stated.start + 1]
        if not stated.value or not (mention.is_open or (is_spread and paragraph.quote)):
            continue
        quote = paragraph.quote or excerpt(paragraph.text, stated.start, stated.end)
        found = None
        if is_spread:
            found = _spread(mentions, at, tables) if at and limit.spend(20) else None
        elif reason := _repeated(mention, cells):
            claim = partial(Claim, kind="repeated figure", verdict="verified", reason=reason)
            yield mention, claim(text=quote, line=paragraph.line, stated=stated.text)
        elif (stated.digits > 1 or _looks_derived(mention)) and limit.spend(20):
            found = _derived(mention, _pools(mentions, at, told[id(stated)], tables))
        if found:
            for each in found.operands:
                told[id(each)].add(id(stated))
            yield mention, found.judge(quote, paragraph.line)


def _around(mention: Mention) -> str:
    figure, paragraph = mention.figure, mention.paragraph
    return f"{paragraph.quote[-60:]} {before(paragraph.text, figure.start)[-32:]}{figure.noun}"


def _looks_derived(mention: Mention) -> bool:
    figure = mention.figure
    is_marked = figure.unit in ("%", "x") or figure.approximate or figure.sign
    return bool(is_marked or _SUMS_UP.search(_around(mention)))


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


def _near(mentions: Sequence[Mention], at: int, barred: Container[int]) -> list[int]:
    """The nearest first, without those that were derived from it."""
    own, stated = mentions[at].paragraph, mentions[at].figure
    start = max(0, at - _WINDOWS[-1])
    near = [
        place
        for place, each in enumerate(mentions[start : at + _WINDOWS[-1] + 1], start)
        if abs(each.paragraph.line - own.line) <= _LINES and id(each.figure) not in barred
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


def _pools(
    mentions: Sequence[Mention], at: int, barred: Container[int], tables: Sequence[Grid]
) -> Iterator[Iterable[_Candidate]]:
    """Ever wider sets of formulas."""
    mention, near = mentions[at], _near(mentions, at, barred)
    stated, columns = mention.figure, _columns(mention, tables)
    is_marked = _looks_derived(mention)
    summing = [forms.SUM] * (stated.unit != "%")
    summing += [forms.MEAN] * bool(words.MEAN.search(_around(mention)))
    for size in _WINDOWS:
        yield _pairs(mention, [mentions[n].figure for n in sorted(near[:size])])
        if size == _WINDOWS[0]:
            own = [n for n in near if is_marked or mentions[n].paragraph is mention.paragraph]
            runs = (run for run in _runs(mentions, at, own) if is_marked or len(run) > 2)
            yield product(summing, _alike(stated, runs))
    yield product(summing, _alike(stated, columns))
    cells = [each for column in columns for each in column]
    if len(cells) <= 12 and not mention.paragraph.quote:
        yield _pairs(mention, cells)


def _alike(stated: Figure, runs: Iterable[list[Figure]]) -> Iterator[list[Figure]]:
    for run in runs:
        units = {each.unit for each in run}
        if len(run) > 1 and len(units) == 1 and units <= {stated.unit, stated.unit or "%", ""}:
            yield run


def _spread(mentions: Sequence[Mention], at: int, tables: Sequence[Grid]) -> Estimate | None:
    """That of the figures whose mean stands before it."""
    mean, stated = mentions[at - 1].figure, mentions[at].figure
    runs = [*_runs(mentions, at - 1, _near(mentions, at - 1, ())), *_columns(mentions[at], tables)]
    for run in _alike(mean, runs):
        if (centre := estimate(mean, forms.MEAN, run)) and centre.fits:
            spreads = (estimate(stated, form, run) for form in forms.SPREADS)
            return next((each for each in spreads if each and each.fits), None)
    return None


def _pairs(mention: Mention, near: Sequence[Figure]) -> Iterator[_Candidate]:
    """The formulas whose units agree with the figure's. A change must be said to be one."""
    stated, paragraph = mention.figure, mention.paragraph
    unit, is_relative = stated.unit, stated.unit in ("%", "pp", "x")
    said = f"{_around(mention)} {after(paragraph.text, stated.end)[:24]}"
    is_change = stated.compares or words.trends(said) or words.DERIVED.search(said)
    is_rest = is_change or _REST.search(said)
    for pair in permutations(near, 2):
        one, other = pair
        is_alike, is_less = one.unit == other.unit != "x", one.value < other.value
        are_fractions = not one.unit and max(one.value, other.value) <= 1
        is_rate = one.unit in (unit, "") and other.unit not in ("%", "x")
        possible = [
            (forms.SHARE, is_alike and unit == "%" and not stated.sign and is_less),
            (forms.GROWTH, is_alike and unit == "%" and is_change),
            (forms.SAVING, is_alike and unit == "%" and is_rest and not stated.sign),
            (forms.POINTS, is_alike and unit in ("%", "pp") and are_fractions and is_change),
            (forms.DIFFERENCE, is_alike and one.unit == unit.replace("pp", "%") and is_rest),
            (forms.RATIO, is_alike and unit == "x" if is_relative else is_rate),
            (forms.PRODUCT, one.unit == unit and not is_relative and other.is_count),
        ]
        for form, applies in possible:
            is_twice = form is forms.PRODUCT and one.is_count and is_less
            yield from [(form, pair)] if applies and not is_twice else []


def _derived(mention: Mention, pools: Iterable[Iterable[_Candidate]]) -> Estimate | None:
    stated, allowed = mention.figure, _CHANCES[_looks_derived(mention)]
    for pool in pools:
        found = filter(None, (estimate(stated, form, operands) for form, operands in pool))
        close = [each for each in found if 1 / 3 < each.value / stated.number < 3]
        # Values within that range are taken to be spread evenly over their logarithms.
        chance = sum(each.width for each in close) / abs(stated.number) / math.log(9)
        for each in close:
            if each.fits and max(chance, each.chance() / 3) < allowed:
                return each
    return None
