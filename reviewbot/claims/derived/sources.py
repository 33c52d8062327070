"""The ways in which a table pairs up its measurements. Each column has a bounded number."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import combinations

from reviewbot.claims.derived import words
from reviewbot.claims.derived.grid import ARROW, FIRST, SLASH, Grid, Series
from reviewbot.claims.relations import Pair

Rows = Sequence[int | None]  # for each row, another
_NEAREST = 10
_NO_CHANGE = re.compile(r"\W{0,3}|n/?a|\(?(base|ref)\w{0,6}\.?\)?", re.I)


class Evidence(IntEnum):
    """What the layout alone shows of two series."""

    NONE = 0
    RIVALS = 1  # they measure one thing in two runs
    SIDES = 2  # and which is the old one


@dataclass(frozen=True, eq=False)
class Source:
    old: Series
    new: Series
    evidence: Evidence = Evidence.NONE
    ordered: bool = False
    old_rows: Rows | None = None  # where an operand is not in the figure's own row
    new_rows: Rows | None = None

    @property
    def is_down(self) -> bool:
        return self.old is self.new

    def pair(self, row: int) -> Pair | None:
        old_row, new_row = (rows[row] if rows else row for rows in (self.old_rows, self.new_rows))
        if old_row not in self.old.figures or new_row not in self.new.figures:
            return None
        old, new = self.old.figures[old_row], self.new.figures[new_row]
        pair = Pair(old, new, self.ordered, is_part=self.old.place == SLASH != self.new.place)
        is_alike = self.old.column == self.new.column or bool(old.unit) == bool(new.unit)
        return pair if old is not new and is_alike and pair.is_comparable else None


def across(series: Sequence[Series]) -> Iterator[Source]:
    """Two figures of a row. Those of the first few series come first."""
    couples = sorted(combinations(enumerate(series), 2), key=lambda both: both[1][0])
    for (_, one), (_, other) in couples:
        first, second = sorted((one, other), key=lambda each: (each.column, each.place))
        if first.column == second.column and first.place == FIRST:
            if second.place == ARROW:
                yield Source(first, second, Evidence.SIDES, ordered=True)
            elif second.place == SLASH:
                is_count = all(f.step == 1 and not f.unit for f in first.figures.values())
                yield Source(second, first, Evidence(is_count), ordered=True)
        elif first.place == second.place:
            sides = words.side(first.heading), words.side(second.heading)
            old, new = (second, first) if sides[0] or sides[1] is False else (first, second)
            yield Source(old, new, _evidence(old, new), ordered=sides[0] != sides[1])


def _evidence(old: Series, new: Series) -> Evidence:
    row = next((row for row in old.figures if row in new.figures), None)
    if row is None or not words.are_rivals(old.heading, new.heading):
        return Evidence.NONE
    one, other = old.figures[row], new.figures[row]
    if one.dimension != other.dimension or (one.scope == "gpu") != (other.scope == "gpu"):
        return Evidence.NONE
    sides = {words.side(old.heading), words.side(new.heading)}
    if sides == {True, False}:
        return Evidence.SIDES
    is_alike = one.dimension or sides != {None} or one.step == other.step < 1
    return Evidence.RIVALS if is_alike else Evidence.NONE


def down(grid: Grid, series: Sequence[Series], target: Series | None = None) -> Iterator[Source]:
    """A figure and that of its baseline row, by each way of choosing one."""
    named = [words.side(label) is False for label in grid.labels]
    marked = unchanged_rows(grid, target) if target else named
    has_runs = not all(words.CASE.search(grid.headings[column]) for column in grid.keys)
    trusts_marks = has_runs and target and target.place == FIRST
    for number, rows in enumerate(_baselines(grid, marked, named)):
        used = {row for row in rows if row is not None}
        ordered = all(marked[row] or named[row] for row in used)
        is_evident = number == 0 and all(marked[r] and (named[r] or trusts_marks) for r in used)
        for each in series:
            yield Source(each, each, Evidence(is_evident), ordered, rows)


def _baselines(grid: Grid, marked: Sequence[bool], named: Sequence[bool]) -> list[Rows]:
    rows = [row for row, cells in enumerate(grid.cells) if any(cells)]
    if grid.upright:  # a column of settings is no run
        settings = {each.column for each in grid.upright.series if each.is_key}
        rows = [row for row in rows if row not in settings]
    if len(rows) < 2:
        return []
    keys = list(grid.keys.values())
    # In a long table one column names the run, and the others the case.
    runs = sorted(keys, key=lambda key: any(map(words.OLD.search, key)))[::-1]
    cases = [[key for key in keys if key is not run] for run in runs]
    ways: list[Mapping[int, int | None]] = []
    for case in [*cases, *([key] for key in keys), []]:
        heads: dict[object, int] = {}
        first = sorted(rows, key=lambda row: (not marked[row], not named[row]))
        way = {row: heads.setdefault(tuple(key[row] for key in case), row) for row in first}
        ways += [way] * (len(heads) < len(rows))
    for order, marks in ((rows, marked), (rows, named), (rows[::-1], marked)):
        latest = None
        ways.append({row: (latest := row if marks[row] else latest) for row in order})
    ways += [dict.fromkeys(rows, rows[0]), dict(zip(rows[1:], rows, strict=False))]
    ways += [dict.fromkeys(rows, row) for row in rows[-1:] if words.WHOLE.match(grid.labels[row])]
    return list(dict.fromkeys(tuple(map(way.get, range(len(marked)))) for way in ways))


def unchanged_rows(grid: Grid, target: Series) -> list[bool]:
    """Those in which a series of changes shows none, as it does for a baseline."""
    heading = target.heading
    none = {
        "x": 1,
        "": bool(words.RATIO.search(heading)),
        "%": 100 * bool(words.SHARE.search(heading)),
    }
    return [
        figure.value == none.get(figure.unit, 0) and not figure.sign
        if (figure := target.figures.get(row))
        else target.place != FIRST or bool(_NO_CHANGE.fullmatch(texts[target.column]))
        for row, texts in enumerate(grid.texts)
    ]


def sources(grid: Grid, target: Series, earlier: Sequence[Grid]) -> Iterator[Source]:
    """Where the operands of a series of derived figures may be, the likeliest first."""
    at = bisect_left(grid.operands, target.column + 1, key=lambda each: each.column)
    left, right = grid.operands[max(0, at - _NEAREST) : at][::-1], grid.operands[at : at + 4]
    # A baseline may be far away, so the first two are always there.
    near = [*dict.fromkeys([*left, *right, *grid.operands[:2]])]
    near = [each for each in near if each is not target and not each.is_key]
    # Under "Saved", the 19 s of "19 s (86%)" is no operand.
    is_alone = words.names_derived(target.heading) and not any(e.place == ARROW for e in near)
    places = () if is_alone else (FIRST, ARROW, SLASH)
    near = [e for e in near if e.column != target.column or e.place in places]
    named = words.terms(target.heading)
    near.sort(key=lambda e: (e.column != target.column, words.names_derived(e.heading)))
    own = [each for each in near if each.column == target.column and target.place[:1] == "("]
    found = [*across(near), *down(grid, own or near, target)]

    if own:  # a baseline has no change beside it
        compared = {each.column for each in grid.series if each.place[:1] == "("} - {target.column}
        has_baseline = len(target.figures) < len(own[0].figures)
        found = [e for e in found if {e.old, e.new} & {*own} and (has_baseline or not e.old_rows)]
        found = [e for e in found if e.old_rows or not {e.old.column, e.new.column} & compared]

    def likelihood(each: Source) -> tuple[object, ...]:
        mentioned = len(named & words.terms(f"{each.old.heading} {each.new.heading}"))
        is_placed = each.new.place == target.place
        return not each.evidence, each.old_rows is not None, -mentioned, not is_placed

    yield from sorted(found, key=likelihood)
    for other in () if own else earlier:
        yield from _elsewhere(grid, target, other)


def _elsewhere(grid: Grid, target: Series, other: Grid) -> Iterator[Source]:
    """Operands in an earlier table, under the same row labels."""
    if len(other.labels) > 4 * len(grid.labels) + _NEAREST:
        return
    index: dict[object, int | None] = {}
    for row, label in enumerate(other.labels):
        for key in (label, words.terms(label)):
            index[key] = None if key in index else row
    rows = [index.get(label, index.get(words.terms(label))) for label in grid.labels]
    name = words.terms(re.split(r"\bvs\b", target.heading)[0])
    found = across(other.operands[:_NEAREST]) if any(row is not None for row in rows) else ()
    for each in sorted(found, key=lambda each: words.terms(each.new.heading) != name):
        if each.evidence:
            yield replace(each, evidence=Evidence.NONE, old_rows=rows, new_rows=rows)
