"""Columns that follow from others, whatever their headings: the formula of most rows is theirs."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import combinations, permutations

from reviewbot.claims import estimates as forms
from reviewbot.claims.derived import words
from reviewbot.claims.derived.grid import FIRST, Grid, Series
from reviewbot.claims.derived.tables import WorkLimit
from reviewbot.claims.derived.totals import summed_up
from reviewbot.claims.estimates import Estimate, Form, chance, estimate, keep_best, precedents
from reviewbot.claims.figures import Figure
from reviewbot.claims.units import conversion
from reviewbot.model import Claim

_NEAREST = 7  # series that are tried in pairs
_MAX_SERIES, _MAX_TOTALS = 32, 8
# How likely an accident may be: for any formula, and for one that the table suggests.
_CHANCE, _LIKELY = 0.005, 0.03
_UNIQUE = re.compile(r"unique|distinct|files", re.I)
_Candidate = tuple[Form, Sequence[Series]]


@dataclass(frozen=True)
class _Law:
    cells: dict[int, Estimate]  # by row
    is_expected: bool = True  # by a heading, or by the table's own sum
    constant: Figure | None = None  # that a row has supplied, and so does not bear out

    @cached_property
    def fitting(self) -> list[Estimate]:
        return [each for each in self.cells.values() if each.fits]

    @cached_property
    def chance(self) -> float:
        spent = chance(self.fitting[:1]) * (1 + 9 * self.constant.is_count) if self.constant else 1
        return chance(self.fitting) / spent


def judge_laws(
    grid: Grid, known: Sequence[Figure], judged: dict[int, Claim], limit: WorkLimit
) -> None:
    """Adds to `judged`, which is by the figure's id. `known` are the text's figures, by size."""

    def is_open(series: Series) -> bool:
        claims = (judged.get(id(each)) for each in series.figures.values())
        return 2 * sum(bool(c and c.verdict != "unverified") for c in claims) <= len(series.figures)

    for target in [each for each in grid.series if words.sums_up(each.heading)][-_MAX_TOTALS:]:
        _judge(grid, target, _Law(summed_up(grid, target)), judged)
    plain = [each for each in grid.series if len(grid.series) <= _MAX_SERIES and is_open(each)]
    for target in sorted(plain, key=lambda s: (_is_relative(s), _is_rate(s)))[::-1]:
        others = [s for s in grid.series if s is not target and not s.is_comparison]
        near = sorted(others, key=lambda each: abs(each.column - target.column))
        near = sorted([s for s in near if s in plain][:_NEAREST], key=lambda each: each.column)
        if (target.column or not target.is_key) and limit.spend(len(near) ** 2):
            law = (
                _best(target, [*_per_second(target, others)], is_expected=True)
                or _best(target, [*_scaling(target, others)], is_expected=True)
                or _best(target, [*_any_formula(target, near)])
                or _best(target, [*_of_a_whole(grid, target, near, known)], is_expected=True)
                or _best(target, [*_in_proportion(target, near, known)])
            )
            if law:
                _judge(grid, target, law, judged)
                plain.remove(target)  # a law is told once, and not again for each operand


def _judge(grid: Grid, target: Series, law: _Law, judged: dict[int, Claim]) -> None:
    """A cell that misses is listed if it is like those that fit, and nothing else is at fault."""
    kinds = {each.kind for each in law.fitting}
    cells = {r: c for r, c in law.cells.items() if c.kind in kinds or (not kinds and c.is_near)}
    misses = sum(not each.holds for each in cells.values())
    for row, cell in cells.items():
        said = (judged.get(id(each)) for each in (cell.stated, *cell.operands))
        is_told = any(each and (each.verdict == "refuted" or each.differs) for each in said)
        if not is_told or (cell.fits and words.sums_up(target.heading)):
            doubt = None if cell.holds else grid.table.doubt or _doubt(grid, row, law, misses)
            text, proof = grid.quote(row, target.column), precedents(len(law.fitting))
            keep_best(judged, id(cell.stated), cell.judge(text, grid.line(row), doubt, proof))


def _is_relative(series: Series) -> bool:
    return "%" in series.heading or all(f.unit in ("%", "x") for f in series.figures.values())


def _is_rate(series: Series) -> bool:
    return all(each.dimension == "rate" for each in series.figures.values())


def _per_second(target: Series, others: Sequence[Series]) -> Iterator[_Candidate]:
    """A rate is the count that its heading names, or all those, over a time."""
    what = re.search(r"([a-z]{3})[a-z]* ?/ ?s(?:ec)?\b(?!/)", target.heading.lower())
    if not what or words.STATISTIC.search(target.heading):
        return
    others = [each for each in others if not words.STATISTIC.search(each.heading)]
    cells = {each: next(iter(each.figures.values())) for each in others}
    named = [s for s, f in cells.items() if f.is_count and not f.dimension]
    named = [each for each in named if what[1] in each.heading.lower()][:3]
    for time in [s for s, f in cells.items() if f.unit and f.dimension == "time"][:3]:
        form = forms.RATIO._replace(scale=(conversion("s", cells[time].unit) or [1])[0])
        yield from ((form, (count, time)) for count in named)
        both = form._replace(working="({} + {}) / {}", compute=lambda v: (v[0] + v[1]) / v[2])
        yield from ((both, (*counts, time)) for counts in combinations(named, 2))


def _scaling(target: Series, others: Sequence[Series]) -> Iterator[_Candidate]:
    """An efficiency is the speed for each GPU, against that of the first row."""
    if not (_is_relative(target) and re.search("efficiency|scaling", target.heading, re.I)):
        return
    form = Form("share", "({} / {}) / ({} / {})", lambda v: v[0] / v[1] / (v[2] / v[3]), 100)
    whole = [each for each in others if 0 in each.figures]
    for gpus in [s for s in whole if s.is_key and re.search("gpu|node", s.heading, re.I)][:1]:
        for speed in (each for each in whole[:_NEAREST] if each.figures[0].dimension):
            first, fewest = (_constant(each, each.figures[0]) for each in (speed, gpus))
            yield (
                form,
                (speed, gpus, first, fewest) if _is_rate(speed) else (first, gpus, speed, fewest),
            )


def _any_formula(target: Series, near: Sequence[Series]) -> Iterator[_Candidate]:
    ways = [forms.RATIO._replace(scale=1000)]  # between seconds and milliseconds
    ways = [forms.SHARE, forms.GROWTH, forms.SAVING] if _is_relative(target) else ways
    for pair in permutations(near, 2):
        yield from ((form, pair) for form in (forms.RATIO, forms.DIFFERENCE, *ways))
    yield from ((forms.PRODUCT, pair) for pair in combinations(near, 2))


def _constant(series: Series, figure: Figure) -> Series:
    return Series(-1, FIRST, "", dict.fromkeys(series.figures, figure))


def _of_a_whole(
    grid: Grid, target: Series, near: Sequence[Series], known: Sequence[Figure]
) -> Iterator[_Candidate]:
    """Shares of a total beside them, of their column's sum, or of a figure that it nearly makes."""
    for size in (s for s in near if _is_relative(target) and s.heading.lower() in ("total", "n")):
        yield from ((forms.SHARE, (part, size)) for part in near if part is not size)
    for part in (s for s in near if _is_relative(target) and abs(s.column - target.column) < 2):
        rows = [row for row in part.figures if row in target.figures]
        cells = [part.figures[row] for row in rows if not words.sums_up(grid.labels[row])]
        if len(cells) > 1 and len({each.unit for each in cells}) == 1:
            total = Fraction(sum(each.value for each in cells))
            wholes = _between(known, float(total) * 0.998, float(total) * 1.1)
            wholes = [each for each in wholes if each.unit == cells[0].unit][:3]
            for whole in (*wholes, replace(cells[0], value=total, text=cells[0].like(total))):
                yield forms.SHARE, (part, _constant(part, whole))


def _between(known: Sequence[Figure], low: float, high: float) -> list[Figure]:
    at = bisect_left(known, low, key=lambda each: each.number)
    return [each for each in known[at : at + 8] if each.number <= high]


def _in_proportion(
    target: Series, near: Sequence[Series], known: Sequence[Figure]
) -> Iterator[_Candidate]:
    """A share of a whole that the table lacks, or a rate for a fixed amount of work."""
    form = forms.SHARE if _is_relative(target) else forms.RATIO
    for other in near if _is_relative(target) or _is_rate(target) else ():
        rows = [r for r, f in target.figures.items() if r in other.figures and not f.compares]
        for row in sorted(rows, key=lambda r: -target.figures[r].digits)[: 2 * (len(rows) > 1)]:
            cell, given = target.figures[row], other.figures[row]
            is_time, bare = given.dimension == "time" and _is_rate(target), replace(cell, unit="")
            way = (forms.PRODUCT if is_time else form)._replace(is_counted=False)
            if (implied := estimate(bare, way, [given, cell])) and implied.value > 0:
                counts = [f for f in _between(known, implied.low, implied.high) if f.is_count]
                value, step = Fraction(implied.value), Fraction(implied.high - implied.low)
                text = f"{implied.value:.5g} (as in another row)"
                fitted = replace(bare, value=value, step=step, text=text)
                for each in counts[:1] or [fitted] * (len(rows) > 2):
                    yield form, (other, _constant(other, each))[:: -1 if is_time else 1]


def _best(target: Series, found: Sequence[_Candidate], *, is_expected: bool = False) -> _Law | None:
    limit = _LIKELY if is_expected else _CHANCE / max(1, len(found) / 20)  # most are nowhere near
    stated, rows, laws = target.figures, [*target.figures], []
    sample = {rows[0], rows[-1], rows[len(rows) // 2]}
    for form, series in found:
        if any(_is_close(stated[r], form, [s.figures.get(r) for s in series]) for r in sample):
            whole = (row for row in rows if all(row in each.figures for each in series))
            cells = {r: estimate(stated[r], form, [s.figures[r] for s in series]) for r in whole}
            constants = (f for s in series if s.column < 0 for f in s.figures.values())
            constant = None if is_expected else next(constants, None)
            law = _Law({row: each for row, each in cells.items() if each}, is_expected, constant)
            laws += [law] * (2 * len(law.fitting) >= len(law.cells) > 0 and law.chance < limit)
    return max(laws, key=lambda law: len(law.fitting), default=None)


def _is_close(stated: Figure, form: Form, operands: Sequence[Figure | None]) -> bool:
    """A first look, in which bare arithmetic spares nearly all of the work."""
    given = [each for each in operands if each and each.number]
    value = form.compute([f.number for f in given]) if len(given) == len(operands) else 0
    is_near = abs(value * form.scale - stated.number) < abs(stated.number) / 8
    return bool(is_near and (found := estimate(stated, form, given)) and found.fits)


def _doubt(grid: Grid, row: int, law: _Law, misses: int) -> str | None:
    cell, fits, label = law.cells[row], len(law.fitting), grid.labels[row]
    stated, values, kind = cell.stated.number, [f.number for f in cell.operands], cell.form.kind
    is_shown = law.chance < _CHANCE / 10 and (fits > 1 or kind == "share")
    is_shown = is_shown or (law.is_expected and law.chance < 0.05)
    may_weigh = (kind in ("total", "mean") and grid.sideways) or (kind == "mean" and fits < 2)
    is_less = kind == "total" and max(values) <= stated < cell.value
    is_slight = cell.miss < abs(stated) * 0.03 and not (grid.sideways and fits > 2)
    may_overlap = fits < 2 or cell.stated.dimension or _UNIQUE.search(label)
    may_omit = cell.stated.is_count and kind in ("total", "delta") and not grid.sideways
    doubts = {
        forms.UNSETTLED: not is_shown or misses > max(1, fits // 4),
        "It may sum up the others in another way.": (
            (kind != "share" and words.sums_up(label))
            or (may_weigh and min(values) <= stated <= max(values))
        ),
        "The parts may overlap.": is_less and may_overlap,
        "Something that the table does not show may differ here.": (
            (law.constant and (kind != "share" or fits < 6))
            or (kind in ("ratio", "product") and cell.has_hidden_factor)
            or (kind == "total" and "(" in label and not grid.sideways)
            or (may_omit and cell.miss < max(stated, *values) / 10)
        ),
        "It misses by under 3%.": is_slight,
    }
    return next((doubt for doubt, applies in doubts.items() if applies), None)
