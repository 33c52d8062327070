"""A table as series of quantities: one for each place in the cells of a column."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise, takewhile

from reviewbot.claims.derived import words
from reviewbot.claims.derived.clauses import CHANGE
from reviewbot.claims.document import Block, Heading, Table, without_dittos
from reviewbot.claims.figures import Figure, figures
from reviewbot.claims.units import dimension, unit_in

FIRST, ARROW, SLASH = "", "\u2192", "/"  # a figure's place in its cell; any other is an aside
_MAX_STACKED = 200  # rows
_MAX_TEXT = 160  # a longer cell is prose
_PREFIX = re.compile(r"[^\w<>\u2264\u2265]{0,6}(?:(?:up|down|saves?|\w{1,9}er by) )?")
_PLACES = {
    ARROW: re.compile(r"[^\d(,;]{0,20}?(?:\u2192| to ) ?"),
    SLASH: re.compile(r"[^\d(,;]{0,20}?(?:/| (?:out )?of ) ?"),
    "(": re.compile(r"[^\d]{0,20}[(\[,;=\u2191\u2193][^\d<>]{0,12}"),
}
_INTERVAL = re.compile(r"[\[(][^\d]?[\d.]{1,12}%?, ")
_SPREAD = re.compile(r"\u00b1 ?[\d.]{1,12}%?")


@lru_cache(maxsize=256)  # cells repeat, empty ones most of all
def read_cell(text: str) -> dict[str, Figure]:
    """By their place. A range or a list is no quantity."""
    text = _SPREAD.sub(lambda match: " " * len(match[0]), text) if len(text) <= _MAX_TEXT else ""
    found = figures(text)
    if not found or not _PREFIX.fullmatch(text, 0, found[0].start) or _INTERVAL.match(text):
        return {}
    placed = {FIRST: found[0]}
    for last, figure in pairwise(found[:5]):
        gap = text[last.end : figure.start]
        place = next((name for name, link in _PLACES.items() if link.fullmatch(gap)), None)
        if place is None and not (gap.endswith(" ") and (figure.compares or figure.unit == "%")):
            return placed if "(" in text[: figure.start] or last.compares else {}
        if gap.strip() in ("-", "\u2013", ",") and not (figure.compares and gap.strip() == ","):
            return placed if last is not found[0] else {}
        if place in (ARROW, SLASH) and len(placed) == 1 and not (figure.compares > last.compares):
            placed[place] = figure
        elif place == ARROW and not figure.compares:
            return {}
        elif figure.unit or figure.sign or (last.unit == "%" and text[figure.end :] == ")"):
            placed[f"({sum(key[:1] == '(' for key in placed)}"] = figure
    return placed


@dataclass(frozen=True, eq=False)
class Series:
    column: int
    place: str
    heading: str
    figures: dict[int, Figure]  # by row

    @cached_property
    def is_key(self) -> bool:
        """Whether it holds a setting, such as the batch size."""
        is_set = self.column == 0 or len(self.heading) < 3 or words.is_setting(self.heading)
        is_whole = all(f.step >= 1 and not f.unit for f in self.figures.values())
        is_named = words.side(self.heading) is not None or dimension(self.heading)
        return bool(is_set and is_whole and not is_named)

    @cached_property
    def is_comparison(self) -> bool:
        is_named = words.names_derived(self.heading)
        return all(f.compares or (is_named and f.unit == "%") for f in self.figures.values())


@dataclass(frozen=True)
class Caption:
    """What stands around a table."""

    block: int  # its place in the document
    title: str
    names: frozenset[str]  # such as "H100", which hold for a whole section
    terms: frozenset[str]
    positive_is_better: bool
    run: str  # the last words before it, such as "Before"
    is_paired: bool  # its ratios were taken run by run


@dataclass(frozen=True, eq=False)
class Grid:
    """A table, or a table on its side, so that a row of deltas is read like a column of them."""

    headings: tuple[str, ...]
    labels: tuple[str, ...]  # of the rows
    texts: tuple[tuple[str, ...], ...]
    cells: tuple[tuple[dict[str, Figure], ...], ...]
    table: Table
    caption: Caption
    upright: "Grid | None" = None  # of one that is on its side
    lines: tuple[int, ...] = ()  # by row, of one that is made of several tables

    @property
    def sideways(self) -> bool:
        return self.upright is not None

    @cached_property
    def turned(self) -> "Grid":
        texts, cells = (tuple(zip(*rows, strict=True)) for rows in (self.texts, self.cells))
        return Grid(self.labels, self.headings, texts, cells, self.table, self.caption, self)

    @cached_property
    def series(self) -> list[Series]:
        found: dict[tuple[int, str], dict[int, Figure]] = {}
        for row, cells in enumerate(self.cells):
            for column, cell in enumerate(cells):
                for place, figure in cell.items():
                    found.setdefault((column, place), {})[row] = figure
        ordered = sorted(found.items(), key=lambda each: each[0][0])
        return [Series(at, place, self.headings[at], each) for (at, place), each in ordered]

    @cached_property
    def operands(self) -> list[Series]:
        """A column named "delta" may hold the times of a mode of that name."""
        arrows = {each.column for each in self.series if each.place == ARROW}
        return [
            each
            for each in self.series
            if not each.is_comparison or (each.column in arrows and each.place in (FIRST, ARROW))
        ]

    @cached_property
    def keys(self) -> dict[int, tuple[str, ...]]:
        """The columns that tell the rows apart."""
        if self.sideways:
            return {0: self.labels}
        measured = {
            each.column
            for each in self.series
            if each.is_comparison or (not each.is_key and 2 * len(each.figures) >= len(self.labels))
        }
        measured -= {0} if self.lines else set()  # it tells which rows of two tables go together
        columns = enumerate(zip(*without_dittos(self.texts), strict=True))
        return dict([(at, texts) for at, texts in columns if at not in measured][:5])

    @cached_property
    def vocabulary(self) -> Counter[str]:
        """Each term, and how many headings and labels have it."""
        names = {*self.headings, *self.labels, *(t for key in self.keys.values() for t in key)}
        return Counter(term for name in names for term in words.terms(name[:_MAX_TEXT]))

    @cached_property
    def rows_apart(self) -> set[int]:
        """Those with a remark that most rows lack."""
        rows = {at for at, texts in enumerate(self.texts) if any(map(words.APART.search, texts))}
        return rows if 2 * len(rows) < len(self.texts) else set()

    def line(self, row: int) -> int:
        return self.lines[row] if self.lines else self.table.line

    def quote(self, row: int, column: int) -> str:
        where = ", ".join(filter(None, [self.labels[row], self.headings[column]]))
        return f"{where}: {self.texts[row][column]}" if where else self.texts[row][column]


def grids(document: Sequence[Block]) -> Iterator[Grid]:
    title, section = "", frozenset[str]()
    for at, block in enumerate(document):
        if isinstance(block, Heading):
            title = block.text[:200]
            section = _names(title) or section
        elif isinstance(block, Table):
            # What follows a table speaks of it, unless it introduces another.
            above, below = _prose(document[max(0, at - 3) : at][::-1]), document[at + 1 : at + 4]
            around = above + _prose(below) * (len(_prose(below)) == len(below))
            nearest = "".join(above[:1])
            # A sentence that claims something cannot vouch for its own words.
            terms = words.terms(" ".join([title, *(t for t in around if not CHANGE.search(t))]))
            names = (nearest.endswith(":") and _names(nearest)) or section
            is_merit = any(map(words.POSITIVE_IS_BETTER.search, [*block.header, *around]))
            short = [each for each in above if len(each) <= 60]
            run = min([*short, title], key=lambda each: words.side(each) is None).strip(":")
            is_paired = any(map(words.PAIRED.search, [*block.header, *around]))
            caption = Caption(at, title, names, terms | names, is_merit, run, is_paired)
            yield _grid(block, caption, nearest)


def stacks(tables: Sequence[Grid]) -> Iterator[Grid]:
    """Tables with the same headings as one, with a last column that tells them apart."""
    alike: dict[object, list[Grid]] = {}
    for each in tables:
        alike.setdefault(each.headings, []).append(each)
    for group in (each for each in alike.values() if len(each) > 1):
        rows = [(each, row) for each in group for row in range(len(each.labels))][:_MAX_STACKED]
        yield Grid(
            (*group[0].headings, ""),
            tuple(f"{g.caption.run} {g.labels[row] * (len(g.labels) > 1)}" for g, row in rows),
            tuple((*each.texts[row], each.caption.run) for each, row in rows),
            tuple((*each.cells[row], {}) for each, row in rows),
            next((each.table for each in group if each.table.doubt), group[0].table),
            group[-1].caption,
            lines=tuple(each.table.line for each, _ in rows),
        )


def _prose(blocks: Sequence[Block]) -> list[str]:
    texts = (None if isinstance(each, Table) else each.text[-400:] for each in blocks)
    return list(filter(None, takewhile(bool, texts)))


def _names(text: str) -> frozenset[str]:
    return frozenset(t for t in words.terms(text) if re.search(r"[a-z]\d(?!e)|\db", t))


def _grid(table: Table, caption: Caption, above: str) -> Grid:
    headings = tuple(heading[:_MAX_TEXT] for heading in table.header)
    read = [[read_cell(text) for text in row] for row in table.rows]
    *outer, inner = [
        column
        for column, heading in enumerate(headings[:4])
        if 2 * sum(bool(row[column]) for row in read) < len(read)
        and not words.names_derived(heading)
    ] or [0]
    labels = tuple(
        " ".join(text[:_MAX_TEXT] for text in [*(filled[c] for c in outer), row[inner]] if text)
        for row, filled in zip(table.rows, without_dittos(table.rows), strict=True)
    )
    corner = "" if any(row[0] for row in read) else headings[0]

    def named(figure: Figure, *texts: str) -> Figure:
        unit = figure.unit or next(
            (unit_in(t) for t in texts if unit_in(t) and not figure.noun), ""
        )
        if unit != figure.unit and any(f"{unit}/s" in text for text in texts):
            figure = replace(figure, noun="/s")
        return replace(figure, unit=unit).named_by(*texts)

    def named_row(label: str, row: Sequence[dict[str, Figure]]) -> Iterator[dict[str, Figure]]:
        for column, cell in enumerate(row):  # a label says nothing of the settings before it
            texts = headings[column], *(label, corner, above) * (column >= inner)
            yield {place: named(each, *texts) for place, each in cell.items()}

    cells = tuple(map(tuple, map(named_row, labels, read)))
    return Grid(headings, labels, table.rows, cells, table, caption)
