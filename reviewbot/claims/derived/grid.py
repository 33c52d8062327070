"""A table's cells as measurements and as figures derived from them."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from reviewbot.claims.derived import words
from reviewbot.claims.document import Table
from reviewbot.claims.figures import Figure, figures

_MAX_TEXT = 160  # a longer cell is prose
_DITTO = frozenset(["", ".", '"', "\u3003", "\u2033", "^"])
_UNIT_IN_HEADING = re.compile(r"[(\[,] ?(%|pp|pts|[mu\u00b5\u03bcn]?s|sec|min|h|[KMGT]i?B) ?[)\]]")
_ARROW = re.compile(r"[^\d(,;]{0,20}?(?:\u2192| to ) ?")
_PREFIX = re.compile(r"[^\w<>\u2264\u2265]{0,6}")
_BRACKET = re.compile(r"[^\d]{0,20}[(\[,/\u2191\u2193][^\w<>]{0,4}|[^\d\u2192]{0,12} ")
_SUFFIX = re.compile(r"[\W\u00b9\u00b2\u00b3\u2070-\u2079]*")


@dataclass(frozen=True)
class Cell:
    text: str
    value: Figure | None = None  # the figure that it opens with
    new: Figure | None = None  # what an arrow leads to from there
    extras: tuple[Figure, ...] = ()  # what follows, as in "120 (+20%)"
    unit_words: str = ""  # what stands after the value: "tok/s"


@lru_cache(maxsize=256)  # cells repeat, empty ones most of all
def read_cell(text: str) -> Cell:
    found = figures(text) if len(text) <= _MAX_TEXT else []
    if not found or not _PREFIX.fullmatch(text, 0, found[0].start) or found[0].sign == "\u00b1":
        return Cell(text)
    value, *rest = found
    new = rest.pop(0) if rest and _ARROW.fullmatch(text, value.end, rest[0].start) else None
    last = new or value
    after = text[last.end : rest[0].start if rest else None]
    if rest and rest[0].sign != "\u00b1" and not re.search(r"[(\[\u00b1]", after):
        compares = rest[0].sign or rest[0].unit in ("%", "x", "pp")
        if not (compares and _BRACKET.fullmatch(after)) or after.strip() in ("-", "\u2013"):
            return Cell(text)  # a range, a list or a duration in two units
    if re.match(r"[^(\[]{0,3}[0-9]", after):
        return Cell(text)
    extras = [
        each
        for each in rest[:3]
        if each.sign != "\u00b1" and "\u00b1" not in text[max(0, each.start - 2) : each.start]
    ]
    return Cell(text, value, new, tuple(extras), re.split(r"[(\[\u00b1,]", after)[0].strip())


def with_unit(figure: Figure, *headings: str) -> Figure:
    """A bare figure takes the unit that a heading gives it."""
    for heading in () if figure.unit else headings:
        if unit := _UNIT_IN_HEADING.search(heading):
            return replace(figure, unit=unit[1].replace("pts", "pp"))
    return figure


def is_bare(cell: Cell) -> bool:
    """Whether nothing but marks follows the value."""
    return bool(_SUFFIX.fullmatch(cell.unit_words))


@dataclass(frozen=True)
class Grid:
    """A table, or a table on its side, so that a row of deltas is read like a column of them."""

    headings: tuple[str, ...]
    labels: tuple[str, ...]  # of the rows
    rows: tuple[tuple[Cell, ...], ...]
    line: int
    sideways: bool = False
    doubt: str | None = None

    @classmethod
    def of(cls, table: Table) -> "Grid":
        rows = tuple(tuple(map(read_cell, row)) for row in table.rows)
        headings = tuple(heading[:_MAX_TEXT] for heading in table.header)
        naming = [
            column
            for column, heading in enumerate(headings[:4])
            if 2 * sum(row[column].value is not None for row in rows) < len(rows)
            and not words.names_derived(heading)
        ] or [0]
        labels, above = [], dict.fromkeys(naming, "")
        for row in rows:
            for column in naming:
                if row[column].text not in _DITTO or column == naming[-1]:
                    above[column] = row[column].text[:_MAX_TEXT]
            labels.append(" ".join(filter(None, above.values())))
        return cls(headings, tuple(labels), rows, table.line, doubt=table.doubt)

    @cached_property
    def turned(self) -> "Grid":
        rows = tuple(zip(*self.rows, strict=True))
        return Grid(self.labels, self.headings, rows, self.line, not self.sideways, self.doubt)

    def place(self, row: int, column: int) -> tuple[int, int]:
        """The same for a cell whichever way up the table is."""
        return (column, row) if self.sideways else (row, column)

    @cached_property
    def measurements(self) -> list[int]:
        """The columns that can hold operands."""
        return [
            column
            for column, heading in enumerate(self.headings)
            if not words.names_derived(heading) and any(row[column].value for row in self.rows)
        ]

    @cached_property
    def heading_quantities(self) -> list[words.Quantity | None]:
        return [words.quantity(heading) for heading in self.headings]

    @cached_property
    def label_quantities(self) -> list[words.Quantity | None]:
        return [words.quantity(label) for label in self.labels]

    def measured(self, row: int, column: int) -> words.Quantity | None:
        cell = self.rows[row][column]
        last = cell.new or cell.value
        unit = f"{last.unit if last else ''}{cell.unit_words}"
        own = words.quantity(unit) if unit else None
        return own or self.heading_quantities[column] or self.label_quantities[row]

    def operand(self, row: int, column: int) -> Figure | None:
        cell = self.rows[row][column]
        if cell.value is None or cell.new:
            return None
        return with_unit(cell.value, self.headings[column], self.labels[row])
