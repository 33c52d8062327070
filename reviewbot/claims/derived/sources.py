"""Where the operands of a column of derived figures may be. Each column has a bounded number."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

from reviewbot.claims.derived import words
from reviewbot.claims.derived.formulas import Pair
from reviewbot.claims.derived.grid import Grid

_NEAREST = 8
_NO_CHANGE = re.compile(
    r"\W{0,3}|n/?a|\(?(base|ref)\w{0,6}\.?\)?|1(\.0{1,4})? ?[x\u00d7]?|0 ?%", re.I
)


@dataclass(frozen=True)
class Source:
    pair: Callable[[int], Pair | None]  # for a row
    metric: str  # the headings of the operands
    evident: bool = False  # the layout alone shows that these are the operands


def sources(grid: Grid, column: int, earlier: Sequence[Grid], *, own: bool) -> Iterator[Source]:
    """The likeliest first. `own` is for figures that follow an operand in their cell."""
    others = _near(grid, column)
    arrows = [each for each in [column] * own + others if _has_arrows(grid, each)]
    for each in arrows:
        evident = each == column or (each == column - 1 and column not in arrows)
        yield Source(partial(_arrow, grid, each), grid.headings[each], evident)
    plain = [each for each in others if each not in arrows]
    if own:
        couples = [(each, column) for each in plain]
    else:
        couples = [(min(both), max(both)) for both in combinations(plain, 2)]
        couples.sort(key=lambda both: sum(map(plain.index, both)))
    sides = [e for e in plain if _side(grid.headings[e]) is not None]
    for first, second in couples:
        order = _order(grid.headings[first], grid.headings[second])
        old, new = (second, first) if order is False else (first, second)
        yield Source(
            partial(_across, grid, old, new, order is not None),
            f"{grid.headings[old]} {grid.headings[new]}",
            evident=order is not None and {*sides} <= {old, new} and len(plain) + own == 2,
        )
    for baselines in _baseline_rows(grid, column, own=own):
        for each in [column] if own else plain:
            yield Source(partial(_down, grid, each, baselines), grid.headings[each])
    for other in () if own else earlier:
        yield from _elsewhere(grid, column, other)


def _near(grid: Grid, column: int) -> list[int]:
    """Those to the left first. A baseline may be far away, so the first two are always there."""
    at = bisect_left(grid.measurements, column)
    left = grid.measurements[max(0, at - _NEAREST) : at][::-1]
    right = grid.measurements[at : at + 4]
    return [e for e in dict.fromkeys([*left, *right, *grid.measurements[:2]]) if e != column]


def _has_arrows(grid: Grid, column: int) -> bool:
    return any(row[column].new for row in grid.rows)


def _side(heading: str) -> bool | None:
    """True for the new side of a comparison, False for the old."""
    old, new = bool(words.OLD.search(heading)), bool(words.NEW.search(heading))
    return None if old == new else new


def _order(first: str, second: str) -> bool | None:
    """Whether the first is the old one, where their names tell."""
    one, other = _side(first), _side(second)
    return None if one == other else (one is False or other is True)


def _arrow(grid: Grid, column: int, row: int) -> Pair | None:
    cell = grid.rows[row][column]
    if cell.value is None or cell.new is None:
        return None
    return Pair(cell.value, cell.new, grid.measured(row, column), ordered=True)


def _pair(grid: Grid, old: tuple[int, int], new: tuple[int, int], ordered: bool) -> Pair | None:
    first, second = grid.operand(*old), grid.operand(*new)
    if first is None or second is None:
        return None
    one, other = grid.measured(*old), grid.measured(*new)
    return None if one and other and one != other else Pair(first, second, one or other, ordered)


def _across(grid: Grid, old: int, new: int, ordered: bool, row: int) -> Pair | None:
    return _pair(grid, (row, old), (row, new), ordered)


def in_order(grid: Grid, first: int, second: int, row: int) -> Pair | None:
    """Two columns of a row, with the old one first where the headings tell which that is."""
    order = _order(grid.headings[first], grid.headings[second])
    old, new = (second, first) if order is False else (first, second)
    return _across(grid, old, new, order is not None, row)


def _down(grid: Grid, column: int, baselines: Sequence[int | None], row: int) -> Pair | None:
    baseline = baselines[row]
    if baseline is None or baseline == row:
        return None
    return _pair(grid, (baseline, column), (row, column), ordered=True)


def is_baseline(grid: Grid, row: int, column: int, *, own: bool) -> bool:
    cell = grid.rows[row][column]
    if own:
        return not cell.extras or cell.extras[0].value == (cell.extras[0].unit == "x")
    unchanged = cell.value is not None and cell.value.value == (cell.value.unit == "x")
    return unchanged or bool(_NO_CHANGE.fullmatch(cell.text) or words.OLD.search(cell.text))


def _baseline_rows(grid: Grid, column: int, *, own: bool) -> list[tuple[int | None, ...]]:
    """For each way of choosing a baseline, the row that each row is compared with."""
    rows = range(len(grid.rows))
    marked = [is_baseline(grid, row, column, own=own) for row in rows]
    named = [_side(label) is False for label in grid.labels]
    ways = [
        tuple(0 for _ in rows),
        _latest(rows, marked),
        (None, *rows[:-1]),
        _latest(rows, named),
        _latest(rows[::-1], marked)[::-1],
    ]
    for key in range(min(3, column)):  # the first row with the same model, or the same size
        first: dict[str, int] = {}
        ways.append(tuple(first.setdefault(grid.rows[row][key].text, row) for row in rows))
    return list(dict.fromkeys(ways))


def _latest(rows: Sequence[int], marked: Sequence[bool]) -> tuple[int | None, ...]:
    latest = None
    return tuple(latest := row if marked[row] else latest for row in rows)


def _elsewhere(grid: Grid, column: int, other: Grid) -> Iterator[Source]:
    """Operands in an earlier table, under the same row labels."""
    if len(other.measurements) < 2 or len(other.rows) > 4 * len(grid.rows) + _NEAREST:
        return
    candidates = other.measurements[:_NEAREST]
    name = _name(grid.headings[column])
    same = [each for each in candidates if name and _name(other.headings[each]) == name]
    couples = [(old, new) for new in same[:1] for old in candidates if old != new]
    if not couples and len(candidates) == 2:
        couples = [(candidates[0], candidates[1])]
    rows = _matching_rows(grid.labels, other.labels) if couples else []
    for old, new in couples:
        ordered = _order(other.headings[old], other.headings[new]) is True
        yield Source(partial(_looked_up, other, old, new, ordered, rows), other.headings[new])


def _name(heading: str) -> list[str]:
    """The run that a heading names: "fused" in "Fused vs main" and in "Fused (ms)"."""
    return re.findall(r"\w+", re.split(r"\bvs\b|\((?:%|\w?s)\)", heading.lower())[0])


def _looked_up(
    other: Grid, old: int, new: int, ordered: bool, rows: Sequence[int | None], row: int
) -> Pair | None:
    match = rows[row]
    return None if match is None else _across(other, old, new, ordered, match)


def _matching_rows(labels: Sequence[str], others: Sequence[str]) -> list[int | None]:
    index: dict[object, int | None] = {}
    for row, label in enumerate(others):
        for key in _keys(label):
            index[key] = None if key in index else row
    return [next((index[key] for key in _keys(label) if key in index), None) for label in labels]


def _keys(label: str) -> list[object]:
    """The label, and what is left of it without units and words such as "latency"."""
    bare = re.sub(r"\([^()]{0,20}\)|\b(latency|time)\b", " ", label.lower())
    return [label.lower(), tuple(bare.split())]
