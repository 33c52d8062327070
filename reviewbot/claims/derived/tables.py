"""Find the derived figures of a table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from reviewbot.claims.derived import words
from reviewbot.claims.derived.columns import Column, read_column
from reviewbot.claims.derived.grid import ARROW, FIRST, SLASH, Grid, Series
from reviewbot.claims.derived.sources import Evidence, Source, sources, unchanged_rows
from reviewbot.claims.figures import Figure
from reviewbot.claims.html_tables import MAX_COLUMNS
from reviewbot.claims.relations import Relation, unjudged
from reviewbot.claims.units import dimension, unit_in
from reviewbot.model import Claim

MAX_CELLS = 1000  # of one column
_NO_SOURCE = "No two measurements in the table give the figure."


@dataclass(frozen=True)
class Derived:
    """The derived figures of one column, or of one row."""

    grid: Grid
    series: Series
    stated: dict[int, Figure]
    source: Source | None
    relations: dict[int, Relation]

    def claims(self) -> Iterator[tuple[int, Claim]]:
        """Each with the id of its figure."""
        for row, figure in self.stated.items():
            if cell := self.relations.get(row):
                yield id(self.series.figures[row]), cell.judge()
            else:
                place = self.grid.quote(row, self.series.column), self.grid.table.line
                yield id(self.series.figures[row]), unjudged(*place, figure, _NO_SOURCE)


@dataclass
class WorkLimit:
    """A cap on work that is linear in the text, but with a large constant."""

    left: int
    is_cut: bool = False  # the end of some column was left out

    @property
    def exceeded(self) -> bool:
        return self.left < 0

    def spend(self, tries: int = 1) -> bool:
        self.left -= tries
        return not self.exceeded


def find_derived(table: Grid, earlier: Sequence[Grid], limit: WorkLimit) -> Iterator[Derived]:
    """Each try of a cell against a pair of operands counts toward the limit."""
    candidates = [
        (grid, series, stated)
        for grid in (table, table.turned)
        for series in grid.series
        # A long table lists cases, so only a name makes one of its rows a row of deltas.
        if len(grid.headings) <= MAX_COLUMNS or words.names_derived(series.heading)
        if (stated := _stated(grid, series))
    ]
    taken: set[int] = set()  # figures that are derived, or plain operands
    for grid, series, found in sorted(candidates, key=lambda each: _precedence(*each)):
        stated = {row: each for row, each in found.items() if id(series.figures[row]) not in taken}
        if not stated:
            continue
        limit.is_cut |= len(stated) > MAX_CELLS
        stated = dict(list(stated.items())[:MAX_CELLS])
        column = _column(grid, series, stated, limit)
        others = [each.turned if grid.sideways else each for each in earlier]
        source, cells = read_column(column, list(sources(grid, series, others)))
        if limit.exceeded:
            return
        listed = {*cells, *(column.changed if _is_headed(series, stated) else ())}
        taken |= {id(series.figures[row]) for row in listed}
        pairs = (cell.pair for cell in cells.values())
        taken |= {id(each) for pair in pairs for each in (pair.old, pair.new) if not each.compares}
        if listed:
            yield Derived(grid, series, {row: stated[row] for row in sorted(listed)}, source, cells)


def _is_headed(series: Series, stated: dict[int, Figure]) -> bool:
    """Whether it is surely derived: "Max diff" and "delta_sync" head measurements."""
    is_factor = words.RATIO.search(series.heading) and not words.terms(series.heading)
    return words.names_derived(series.heading) and any(
        each.compares or each.unit == "%" or (is_factor and each.step < 1)
        for each in stated.values()
    )


def _precedence(grid: Grid, series: Series, stated: dict[int, Figure]) -> tuple[int, int]:
    """A cell belongs to a row or column that is headed as derived before any other."""
    if _is_headed(series, stated):
        return 0, grid.sideways
    if series.place == FIRST:
        return 2 + (not series.is_comparison), grid.sideways
    has_operands = any({ARROW, SLASH} & {*grid.cells[row][series.column]} for row in stated)
    return 1, grid.sideways - MAX_CELLS if has_operands else -len(stated)


def _stated(grid: Grid, series: Series) -> dict[int, Figure]:
    """Those of its figures that may be derived. A bare one has its own heading's unit, or none."""
    heading = series.heading
    divides = words.divides_others(heading, grid.headings)
    is_hinted = divides or words.names_derived(heading) or words.MAYBE_DERIVED.search(heading)
    unit = "%" if "%" in heading else unit_in(heading) or "x" * divides
    stated = {}
    for row, figure in series.figures.items():
        has_arrow = ARROW in grid.cells[row][series.column]
        if has_arrow and series.place in (FIRST, ARROW):
            continue
        is_share = figure.unit == "%" and (series.place != FIRST or words.side(heading) is None)
        if is_hinted or figure.compares or is_share or (has_arrow and figure.unit):
            is_bare = figure.text[-1].isdigit() and figure.unit != "x"
            is_bare = is_bare and bool(unit or series.place == FIRST)
            stated[row] = replace(figure, unit=unit) if is_bare else figure
    # Measurements may happen to be negative.
    return stated if is_hinted or any(f.unit or f.sign == "+" for f in stated.values()) else {}


def _column(grid: Grid, series: Series, stated: dict[int, Figure], limit: WorkLimit) -> Column:
    heading, signs = series.heading, {figure.sign for figure in stated.values()}
    texts = {row: grid.texts[row][series.column] for row in stated}
    is_aside = series.place != FIRST and not words.names_derived(heading)
    is_sure = _is_headed(series, stated) or (series.is_comparison and " vs" in f" {heading}")
    is_sure = is_sure or all(
        is_aside
        and (each.compares or words.trends(texts[row]) or len(grid.cells[row][series.column]) > 2)
        for row, each in stated.items()
    )
    is_merit = grid.caption.positive_is_better
    named = is_sure or words.names_derived(heading) or (is_merit and not grid.sideways)
    is_hinted = named or is_aside or words.MAYBE_DERIVED.search(heading)
    ratio, share = bool(words.RATIO.search(heading)), bool(words.SHARE.search(heading)) or not named

    @cache
    def trial(source: Source, row: int) -> Relation | None:
        pair = source.pair(row) if limit.spend() else None
        is_a_metric = dimension(grid.labels[row]) and not dimension(heading)
        if pair is None or not (is_aside or is_a_metric or words.may_measure(heading, pair)):
            return None
        figure, said = stated[row], words.trends(texts[row])
        formulas = pair.formulas(figure, ratio=ratio, share=share and not said)
        if not (is_hinted or said or figure.compares):  # a plain percentage
            formulas = tuple(f for f in formulas if f.family == "share" and pair.unit != "%")
        if not formulas:
            return None
        signed = bool(figure.sign) or (not said and "-" in signs and "+" not in signs)
        signed = not (said or figure.sign) if formulas[0].family == "ratio" else signed
        quote, doubt = grid.quote(row, series.column), _doubt(grid, series, row, source)
        cell = Relation(quote, grid.line(row), figure, pair, formulas, signed, doubt)
        is_worded = said and source.evidence
        return replace(cell, flaw=words.flaw(cell, texts[row])) if is_worded else cell

    unchanged, terms = unchanged_rows(grid, series), words.terms(heading)
    changed = {row for row in stated if not unchanged[row]} or {*stated}
    is_plain = named and not terms and all(f.unit or f.step < 1 for f in stated.values())
    needs = Evidence.SIDES if is_plain or series.is_comparison else None
    is_local = is_aside or all(grid.vocabulary[term] > 1 for term in terms)
    needs = Evidence.RIVALS if is_sure else needs
    return Column(heading, list(stated), changed, trial, named, needs, is_local, is_merit)


def _doubt(grid: Grid, series: Series, row: int, source: Source) -> str | None:
    text = grid.texts[row][series.column]
    remark = re.split(r"\d", text[series.figures[row].end :])[0]
    if not words.terms(remark) <= grid.vocabulary.keys() | {"noise"}:
        return "The cell qualifies the figure."
    if row in grid.rows_apart:
        return "A remark sets this row apart from the others."
    if grid.caption.is_paired:
        return "A mean of ratios is not the ratio of the means."
    columns = set() if source.old_rows else {source.old.column, source.new.column}
    cells = (grid.cells[row][each] for each in columns)
    halved = [each for each in cells if SLASH in each and each[SLASH].unit == each[FIRST].unit]
    if len(halved) == 2 and len(grid.labels) == 1:  # no other row shows which half is meant
        return "The figure may be of both parts of a cell together."
    operands = " ".join(grid.texts[row][each] for each in columns)
    asides = {*re.findall(r"\(\d[\d,]* [a-z]+\)", operands)}
    if len(asides) > 1:  # "9 s (100 steps)" and "6 s (200 steps)"
        return "The operands may be of different workloads."
    return grid.table.doubt
