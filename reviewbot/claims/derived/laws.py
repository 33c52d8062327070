"""Columns and rows that follow from others, whatever their headings: the other cells show how."""

import math
from bisect import bisect_left
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from itertools import combinations, permutations, product
from statistics import fmean

from reviewbot.claims.derived import estimates as forms
from reviewbot.claims.derived import words
from reviewbot.claims.derived.estimates import Estimate, Form, estimate
from reviewbot.claims.derived.grid import FIRST, Grid, Series
from reviewbot.claims.derived.tables import WorkLimit
from reviewbot.claims.figures import Figure
from reviewbot.claims.units import whole_words
from reviewbot.model import Claim
from reviewbot.prose import count

_NEAREST = 7  # series that are tried in pairs
_MAX_SERIES, _MAX_RUN = 16, 64
# How likely an accident may be: for any formula, for a usual one, and for one that is named.
_CHANCE, _LIKELY, _NAMED = 0.005, 0.03, 0.5
_UNIQUE = whole_words("unique|distinct|files")
_Candidate = tuple[Form, Sequence[Series]]


@dataclass(frozen=True)
class _Law:
    operands: Sequence[Series]
    cells: dict[int, Estimate]  # by row
    is_expected: bool  # by its heading, or by its place

    @cached_property
    def fitting(self) -> list[Estimate]:
        return [each for each in self.cells.values() if each.fits]

    @cached_property
    def chance(self) -> float:
        """That so many would fit by accident. A cell shows little if it is like one before it."""
        cells = self.fitting[:12]
        return math.prod(c.chance(*(e.value for e in cells[:at])) for at, c in enumerate(cells))


def judge_laws(
    table: Grid,
    earlier: Sequence[Grid],
    known: Sequence[Figure],
    judged: dict[int, Claim],
    limit: WorkLimit,
) -> None:
    """Adds to `judged`, which is by the figure's id. `known` are the text's counts, in order."""
    settled = {key for key, claim in judged.items() if claim.verdict != "unverified"}
    used: list[set[int]] = []  # a law is told once, and not again for each of its operands
    for grid in (table, table.turned):
        plain = [s for s in grid.series if 2 * _among(s, settled) <= len(s.figures)]
        twins = [] if grid.sideways else _twins(grid, earlier)
        is_small = len(plain) <= _MAX_SERIES
        targets = plain[::-1] if is_small else [s for s in plain[-3:] if _summing(s.heading)]
        for target in sorted(targets, key=lambda s: not (_summing(s.heading) or _is_relative(s))):
            others = [s for s in plain if s is not target]
            sums = [(form, _run(grid, target, others)) for form in _summing(target.heading)]
            law = _best(target, sums, used, _NAMED)
            is_searched = is_small and not law and (target.column or not target.is_key)
            if is_searched and limit.spend(min(len(others), _NEAREST) ** 2):
                law = (
                    _best(target, [*_candidates(target, others, twins)], used, _CHANCE)
                    or _best(target, [*_of_own_sum(grid, target, others)], used, _LIKELY)
                    or _best(target, [*_of_counts(target, others, known)], used, _CHANCE)
                )
            if law:
                used.append({id(each) for each in (target, *law.operands)})
                for key, claim in _claims(grid, target, law, judged):
                    is_open = key not in settled and key in judged and not judged[key].differs
                    if key not in judged or (is_open and claim.verdict == "verified"):
                        judged[key] = claim
                        settled |= {key} if claim.verdict != "unverified" else set()
    for cell, text in _weighted_means(table):
        if id(cell.stated) not in settled or judged[id(cell.stated)].verdict == "refuted":
            judged[id(cell.stated)] = cell.judge(text, table.table.line)


def _weighted_means(grid: Grid) -> Iterator[tuple[Estimate, str]]:
    """A last row may weigh those above by a column of counts."""
    last, series = len(grid.labels) - 1, grid.series[:_MAX_SERIES]
    if not (1 < last <= _MAX_RUN and _summing(grid.labels[last])):
        return
    whole = [each for each in series if each.figures.keys() >= {*range(last)}]
    counts = [each for each in whole if all(f.is_count for f in each.figures.values())]
    for target, weights in product(whole, counts[:2]):
        numbers = [weights.figures[row].number for row in range(last)]
        if last in target.figures and target not in counts and min(numbers) > 0:
            form = Form("mean", "weighted mean", partial(fmean, weights=numbers))
            cell = estimate(target.figures[last], form, [target.figures[r] for r in range(last)])
            if cell and cell.fits and cell.chance() < 0.2:
                yield cell, grid.quote(last, target.column)


def _among(series: Series, keys: set[int]) -> int:
    return sum(id(each) in keys for each in series.figures.values())


def _is_relative(series: Series) -> bool:
    return "%" in series.heading or all(f.unit in ("%", "x") for f in series.figures.values())


def _summing(heading: str) -> list[Form]:
    """What a heading may say that its figures are."""
    if words.MEAN.search(heading):
        return forms.MEANS
    is_whole = words.WHOLE.match(heading) or heading.lower() == "all"
    return [forms.SUM, forms.MEAN] if is_whole else []


def _run(grid: Grid, target: Series, others: Sequence[Series]) -> list[Series]:
    """The series that a total or a mean stands after, back to the last such, or else before."""
    alike = [s for s in others if s.place == target.place and (grid.sideways or not s.is_key)]
    before = [s for s in alike if s.column < target.column]
    while before and _summing(before[-1].heading):
        before.pop()
    start = max((at + 1 for at, each in enumerate(before) if _summing(each.heading)), default=0)
    return before[start:] or [
        s for s in alike if s.column > target.column and not _summing(s.heading)
    ]


def _twins(grid: Grid, earlier: Sequence[Grid]) -> list[Series]:
    """The columns of an earlier table with the same rows."""
    same = (other for other in earlier if other.labels == grid.labels)
    return [s for other in same for s in other.series if not s.is_key][:_NEAREST]


def _candidates(
    target: Series, others: Sequence[Series], twins: Sequence[Series]
) -> Iterator[_Candidate]:
    near = sorted(others, key=lambda each: abs(each.column - target.column))[:_NEAREST]
    near.sort(key=lambda each: each.column)
    pairs = [(a, b) for a in near for b in twins if a.heading == b.heading]
    pairs = [*permutations(near, 2), *pairs, *(each[::-1] for each in pairs)]
    is_relative = _is_relative(target)
    for pair in pairs:
        yield from ((form, pair) for form in (forms.RATIO, forms.DIFFERENCE))
        if is_relative:
            yield from ((form, pair) for form in (forms.SHARE, forms.GROWTH, forms.SAVING))
        else:  # between seconds and milliseconds
            yield forms.RATIO._replace(scale=1000), pair
    yield from ((forms.PRODUCT, pair) for pair in combinations(near, 2))
    for side in (-1, 1):
        run = [s for s in others if (s.column - target.column) * side > 0 and s.place == FIRST]
        for start, end in combinations(range(len(run) + 1), 2):
            if end - start > 1 and (
                len(run) - end < 2 if side < 0 else start < 2 or end == len(run)
            ):
                yield from ((form, run[start:end]) for form in (forms.SUM, forms.MEAN))


def _over(part: Series, whole: Figure) -> tuple[Series, Series]:
    return part, Series(-1, FIRST, "", dict.fromkeys(part.figures, whole))


def _of_counts(
    target: Series, others: Sequence[Series], known: Sequence[Figure]
) -> Iterator[_Candidate]:
    """Shares of a count that stands anywhere in the description."""
    form = forms.SHARE if _is_relative(target) else forms.RATIO
    for part in (each for each in others if abs(each.column - target.column) <= 2):
        rows = [
            r for r, f in target.figures.items() if r in part.figures and 0 < f.number < form.scale
        ]
        for row in {*rows[:1], *rows[-1:]}:
            whole = form.scale * part.figures[row].number / target.figures[row].number
            at = bisect_left(known, whole, key=lambda each: each.number)
            yield from ((form, _over(part, each)) for each in known[max(0, at - 1) : at + 1])


def _of_own_sum(grid: Grid, target: Series, others: Sequence[Series]) -> Iterator[_Candidate]:
    for part in (s for s in others if _is_relative(target) and abs(s.column - target.column) < 2):
        cells = [f for row, f in part.figures.items() if not _summing(grid.labels[row])]
        if len(cells) > 1 and len({each.unit for each in cells}) == 1:
            total = Fraction(sum(each.value for each in cells))
            whole = replace(cells[0], value=total, text=cells[0].like(total))
            yield forms.SHARE, _over(part, whole)


def _best(
    target: Series, candidates: Sequence[_Candidate], used: Sequence[set[int]], chance: float
) -> _Law | None:
    best, chance = None, chance / max(1, len(candidates) / 20)  # most are nowhere near
    for form, operands in candidates:
        if not 1 < len(operands) <= _MAX_RUN:
            continue
        rows = [row for row in target.figures if all(row in s.figures for s in operands)]
        sample = {*rows[:1], *rows[-1:], *rows[len(rows) // 2 :][:1]}
        if any(each.fits for each in _cells(target, form, operands, sorted(sample)).values()):
            law = _Law(operands, _cells(target, form, operands, rows), chance > _CHANCE)
            is_told = any(each <= {*map(id, (target, *operands))} for each in used)
            is_usual = 2 * len(law.fitting) >= len(law.cells) or chance == _NAMED
            if law.chance < chance and is_usual and not is_told:
                best = law if not best or len(law.fitting) > len(best.fitting) else best
    return best


def _cells(
    target: Series, form: Form, operands: Sequence[Series], rows: Sequence[int]
) -> dict[int, Estimate]:
    found = ((r, estimate(target.figures[r], form, [s.figures[r] for s in operands])) for r in rows)
    return {row: each for row, each in found if each}


def _claims(
    grid: Grid, target: Series, law: _Law, judged: Mapping[int, Claim]
) -> Iterator[tuple[int, Claim]]:
    """A cell that misses is listed only if it is like those that fit."""
    kinds = {_kind(each) for each in law.fitting}
    alike = {
        row: each for row, each in law.cells.items() if each.fits or _is_like(each, law, kinds)
    }
    misses = sum(not each.holds for each in alike.values())
    proof = f" That is the formula of {count(len(law.fitting), 'other cell')}."
    for row, cell in alike.items():
        operands = (judged.get(id(each)) for each in cell.operands)
        if cell.fits or not any(each and each.verdict == "refuted" for each in operands):
            doubt = None if cell.holds else grid.table.doubt or _doubt(grid, row, law, misses)
            text = grid.quote(row, target.column)
            yield id(cell.stated), cell.judge(text, grid.table.line, doubt, proof)


def _is_like(cell: Estimate, law: _Law, kinds: Container[object]) -> bool:
    """A total that is above all of its parts can only be a sum."""
    is_above = all(0 <= f.number < cell.stated.number for f in cell.operands)
    is_alike = {f.unit for f in cell.operands} == {cell.stated.unit} - {"%", "x"}
    is_total = law.is_expected and cell.form is forms.SUM and is_above and is_alike
    return is_total or _kind(cell) in kinds


def _kind(cell: Estimate) -> object:
    units = tuple(each.unit for each in (cell.stated, *cell.operands))
    return units, cell.stated.dimension, cell.stated.is_count, cell.stated.compares


def _doubt(grid: Grid, row: int, law: _Law, misses: int) -> str | None:
    cell, fits, label = law.cells[row], len(law.fitting), grid.labels[row]
    stated, values, kind = cell.stated.number, [f.number for f in cell.operands], cell.form.kind
    is_between, is_less = min(values) <= stated <= max(values), stated < cell.value
    is_shown = law.chance < (0.05 if law.is_expected else _CHANCE / 10) and misses <= max(
        1, fits // 4
    )
    may_overlap = fits < 2 or cell.stated.dimension in ("time", "memory") or _UNIQUE.search(label)
    may_omit = cell.stated.is_count and kind in ("total", "delta") and not grid.sideways
    doubts = {
        "Too little in the table shows that this is how the figure is derived.": (
            not is_shown or (fits < 2 and kind != "share" and not law.is_expected)
        ),
        "It may sum up the others in another way.": (
            (_summing(label) and kind != "share") or (kind == "total" and is_between)
        ),
        "The parts may overlap.": kind == "total" and is_less and may_overlap,
        "The mean may be weighted.": kind == "mean" and is_between and fits < 2,
        "Something that the table does not show may differ here.": (
            (kind != "share" and cell.has_hidden_factor)
            or (law.operands[-1].column < 0 and not law.is_expected)
            or (may_omit and cell.miss < max(stated, *values) / 10)
        ),
        "It misses by under 3%.": cell.miss < abs(stated) * 0.03
        and not (grid.sideways and fits > 2),
    }
    return next((doubt for doubt, applies in doubts.items() if applies), None)
