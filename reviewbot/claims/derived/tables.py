"""Find the derived figures of a table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from reviewbot.claims.derived import words
from reviewbot.claims.derived.columns import Column, Entry, read_column
from reviewbot.claims.derived.delta import Delta
from reviewbot.claims.derived.formulas import Pair
from reviewbot.claims.derived.grid import Cell, Grid, is_bare, with_unit
from reviewbot.claims.derived.sources import Source, is_baseline, sources
from reviewbot.claims.figures import Figure
from reviewbot.claims.html_tables import MAX_COLUMNS

MAX_CELLS = 1000  # of one column


@dataclass(frozen=True)
class Series:
    """The deltas of one column, or of one row."""

    heading: str
    metric: str  # the headings of its operands
    labels: Sequence[str]
    deltas: Sequence[Delta]


@dataclass
class WorkLimit:
    """A cap on work that is linear in the text, but with a large constant."""

    left: int
    is_cut: bool = False  # the end of some column was left out

    @property
    def exceeded(self) -> bool:
        return self.left < 0

    def spend(self) -> bool:
        self.left -= 1
        return not self.exceeded


def find_series(
    table: Grid, earlier: Sequence[Grid], work_limit: WorkLimit, *, positive_is_better: bool
) -> Iterator[Series]:
    """Each try of a cell against a pair of operands counts toward the limit."""
    taken: set[tuple[tuple[int, int], int]] = set()
    grids = [(table, earlier), (table.turned, [each.turned for each in earlier])]
    lines = [
        (grid, others, index)
        for grid, others in grids
        for index in range(len(grid.headings))
        # A long table lists cases, so only a name makes one of its rows a row of deltas.
        if len(grid.headings) <= MAX_COLUMNS or _is_named(grid, index)
    ]
    # A cell belongs to a row or column that is named as derived before any other.
    for grid, others, index in sorted(lines, key=lambda each: not _is_named(each[0], each[2])):
        for own, found in _entries(grid, index):
            entries = [e for e in found if (grid.place(e.row, index), e.stated.start) not in taken]
            if not entries:
                continue
            if len(entries) > MAX_CELLS:
                del entries[MAX_CELLS:]
                work_limit.is_cut = True
            heading = grid.headings[index]
            named = _is_named(grid, index) or (positive_is_better and not grid.sideways)
            column = Column(heading, grid.line, entries, named, positive_is_better, _is_mixed(grid))
            candidates = [
                replace(each, pair=partial(_metered, each, work_limit))
                for each in sources(grid, index, others, own=own)
            ]
            metric, deltas = read_column(column, candidates)
            if work_limit.exceeded:
                return
            taken |= {(grid.place(row, index), d.stated.start) for row, d in deltas.items()}
            if deltas:
                yield Series(heading, metric, [grid.labels[r] for r in deltas], [*deltas.values()])


def _metered(source: Source, work_limit: WorkLimit, row: int) -> Pair | None:
    return source.pair(row) if work_limit.spend() else None


def _is_named(grid: Grid, column: int) -> bool:
    cells = (row[column] for row in grid.rows)
    return words.names_derived(grid.headings[column]) or (
        not grid.sideways and any(cell.new and cell.extras for cell in cells)
    )


def _is_mixed(grid: Grid) -> bool:
    if grid.sideways or any(grid.label_quantities):
        return True
    return any(re.match(r"metric|measure|stat|$", each, re.I) for each in grid.headings[:3])


def _entries(grid: Grid, column: int) -> Iterator[tuple[bool, list[Entry]]]:
    """The column's candidates, split by their place in the cell, and whether an operand leads."""
    heading = grid.headings[column]
    named = words.names_derived(heading)
    hinted = bool(words.MAYBE_DERIVED.search(heading) or words.SUBTRACTION.search(heading))
    divides = words.divides_others(heading, grid.headings)
    hinted = hinted or divides
    slots: dict[tuple[bool, int], list[tuple[int, Figure]]] = {}
    for row, cells in enumerate(grid.rows):
        cell = cells[column]
        if cell.value is None:
            continue
        leads = not cell.new and (named or hinted or _compares(cell.value, cell))
        if leads:
            figure = _in_unit(cell.value, heading)
            if divides and not figure.unit:
                figure = replace(figure, unit="x")
            slots.setdefault((False, 0), []).append((row, figure))
        own = bool(cell.new) or not (named or _compares(cell.value, cell))
        for slot, extra in enumerate(cell.extras, start=1):
            if _compares(extra, cell) or (extra.unit and (cell.new or named)):
                slots.setdefault((own, slot), []).append((row, extra))
    for (own, _), found in slots.items():
        signs = {figure.sign for _, figure in found}
        if not (named or hinted or "+" in signs or any(each.unit for _, each in found)):
            continue  # measurements that happen to be negative
        plus_is_implied = "-" in signs and "+" not in signs
        yield (
            own,
            [_entry(grid, row, column, each, plus_is_implied, own=own) for row, each in found],
        )


def _compares(figure: Figure, cell: Cell) -> bool:
    worded = figure.unit == "%" and (words.has_trend(cell.text) or _has_arrow(cell.text))
    return bool(figure.sign) or figure.unit in ("x", "pp") or worded


def _has_arrow(text: str) -> bool:
    return bool(re.search("[\u2191\u2193\u25b2\u25bc\u2b06\u2b07]", text))


def _in_unit(figure: Figure, heading: str) -> Figure:
    figure = with_unit(figure, heading)
    return replace(figure, unit="%") if not figure.unit and "%" in heading else figure


def _entry(
    grid: Grid, row: int, column: int, stated: Figure, plus_is_implied: bool, *, own: bool
) -> Entry:
    cell, label, heading = grid.rows[row][column], grid.labels[row], grid.headings[column]
    worded = words.has_trend(cell.text) or _has_arrow(cell.text)
    if stated.unit == "x" or (not stated.unit and not stated.sign and words.RATIO.search(heading)):
        signed = not (worded or stated.sign)
    else:
        signed = bool(stated.sign) or (plus_is_implied and not worded)
    doubt = grid.doubt
    if words.AGGREGATE.search(label) and len(words.terms(words.AGGREGATE.sub("", label))) == 0:
        doubt = "A summary row may average the figures above it."
    elif is_baseline(grid, row, column, own=own) and words.OLD.search(label):
        doubt = "This row is a baseline."
    elif not (own or worded or is_bare(cell) or words.quantity(cell.unit_words)):
        doubt = "The cell qualifies the figure."
    where = ", ".join(filter(None, [label, heading]))
    return Entry(row, f"{where}: {cell.text}" if where else cell.text, stated, signed, doubt)
