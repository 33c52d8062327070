"""CSV, with Weights & Biases' export of a chart, and columns of text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from reviewbot.golden.formats.decimals import with_decimal_points
from reviewbot.golden.formats.rows import LAST_STEP, Row, as_number, collect, numbered, step_names
from reviewbot.golden.series import UNNAMED, ForeignGolden, Series, UnknownFormat
from reviewbot.prose import code, count, listing

Cells = tuple[int, list[str]]  # with their line

_SEPARATORS = (";", "\t", ",", "|", " ")  # a comma beside one of the first two is a decimal mark
_LINES_ABOVE = 100  # titles and comments, before the first row
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")  # a spreadsheet's errors begin alike
_RULE = re.compile(r'([\s,;|]|"")*(:?[-=]{3}[-=:+|,;\s]*)?')  # or an empty row
_NUMBERS = re.compile(r"([-+\N{MINUS SIGN}\d.,;|\"\se]|nan|inf)+", re.IGNORECASE)


def read_table(text: str) -> Iterator[Series]:
    lines = text.split("\n")
    body = ["" if _COMMENT.match(line) or _RULE.fullmatch(line) else line for line in lines]
    filled = list(islice((at for at, line in enumerate(body) if line), _LINES_ABOVE))
    above = 0
    for at in filled:
        # A header is the line above the first row, or a comment between the two.
        for header in reversed(range(max(above, at - _LINES_ABOVE), at)):
            if found := _header(lines[header], body[at]):
                return _named(*found, [""] * at + body[at:])
        if _NUMBERS.fullmatch(body[at].partition(" #")[0]):
            return _unnamed([body[each] for each in filled if each < at], [""] * at + body[at:])
        above = at
    if len(filled) == 1 and step_names(re.split(r'[",;\t]', body[above])):
        raise UnknownFormat("has a header and no rows")
    raise UnknownFormat("fits no known format")


def _header(line: str, below: str) -> tuple[list[str], list[str], str] | None:
    """Its cells, the metrics that they name, and the separator: if a step stands below it."""
    is_comment, line = _COMMENT.match(line), line.lstrip("# ")
    below += '"' * (below.count('"') % 2)  # a quoted cell may go on in the next line
    for separator in _SEPARATORS:
        try:
            [(_, cells)], [(_, row)] = _split([line], separator), _split([below], separator)
        except ValueError:  # a title need not be CSV
            continue
        if separator == " " and len(cells) != len(row):
            cells = re.split(r"\s{2,}", line.strip())  # names may hold single spaces
        is_ragged = len(cells) != len(row) and (is_comment or separator == " ")
        if len(cells) < 2 or is_ragged or any(as_number(each) is not None for each in cells):
            continue
        names = _without_runs(cells)
        steps = [row[at] for name in step_names(names) if (at := names.index(name)) < len(row)]
        if any(step[:1].isdigit() for step in steps):
            return cells, names, separator
    return None


def _without_runs(cells: list[str]) -> list[str]:
    """Weights & Biases heads a column `run - metric`, and adds its least and greatest values."""
    is_chart = cells[0] == "Step" and all(" - " in cell for cell in cells[1:])
    if not (is_chart or any(cell.endswith("__MIN") for cell in cells)):
        return cells
    runs = dict.fromkeys(cell.rpartition(" - ")[0] for cell in cells if " - " in cell)
    if len(runs) > 1:
        raise ForeignGolden(f"holds the runs {listing(list(map(code, runs)))}; export only one")
    axis, *names = (cell.rpartition(" - ")[2] for cell in cells)
    return ["step" if axis.endswith("/step") else axis, *names]  # such as `rollout/step`


def _named(
    header: list[str], names: list[str], separator: str, body: Sequence[str]
) -> Iterator[Series]:
    columns: dict[str, int] = {}
    for at, name in enumerate(names):
        if name and not name.endswith(("__MIN", "__MAX")) and columns.setdefault(name, at) != at:
            raise ForeignGolden(f"has two columns named {code(name)}")
    width = max(at for at, name in enumerate(names) if name) + 1
    nameless = [at for at in range(1, width) if not names[at]]  # the first may be pandas' index
    rows = [row for row in _rows(_split(body, separator), width) if row[1] != header[:width]]
    for line, cells in rows:
        if any(cells[at] for at in nameless):
            raise ForeignGolden("has a value in a column with no name", line)
    records = [
        (line, {name: cells[at] for name, at in columns.items()})
        for line, cells in with_decimal_points(rows)
    ]
    return collect(numbered(records))


def _unnamed(above: Sequence[str], body: Sequence[str]) -> Iterator[Series]:
    """One column is a curve, which a word above it may name. Of more, the first is the step."""
    line, first = next((at, text) for at, text in enumerate(body, 1) if text)
    first = first.partition(" #")[0].strip()
    is_spaced = re.search(r"[^,\s]\s+[^,\s]", first)
    separator = next((s for s in ";|," if s in first and not (s == "," and is_spaced)), " ")
    width = len(first.replace(separator, " ").split())
    name = above[0].strip('" \t') if above else UNNAMED
    is_named = len(above) == width == 1 and re.fullmatch(r"[^\W\d][\w ()/-]*", name)
    if not width or (above and not is_named):
        raise UnknownFormat("has no header with a `step` directly above its numbers", line)
    rows = list(_rows(_split(body, separator), width))
    if separator == "," and width == 2 and all(cells[1].isdigit() for _, cells in rows):
        raise ForeignGolden(f"needs a header, since {code(first)} may be one number or two", line)
    rows = with_decimal_points(rows)
    if width == 1:
        if first == "0" and not above and len(rows) > 1 and all("." in c[0] for _, c in rows[1:]):
            raise ForeignGolden("begins with `0`, which may be a value or pandas' header", line)
        found = collect(Row(at, step, {name: c[0]}) for step, (at, c) in enumerate(rows, 1))
        return (replace(each, form="unnumbered") for each in found)
    steps = [as_number(cells[0]) for _, cells in rows[:2]]
    if not all(step is not None and step.is_integer() and step < LAST_STEP for step in steps):
        raise UnknownFormat("has no header, and no steps in its first column", line)
    names = [UNNAMED] if width == 2 else [f"column {at}" for at in range(2, width + 1)]
    return collect(Row(at, c[0], dict(zip(names, c[1:], strict=True))) for at, c in rows)


def _split(lines: Iterable[str], separator: str) -> Iterator[Cells]:
    if separator == " ":
        spaced = (line.partition(" #")[0].split() for line in lines)
        yield from ((at, cells) for at, cells in enumerate(spaced, 1) if cells)
        return
    if separator == "|":
        lines = (line.strip().removeprefix("|") for line in lines)
    trimmed = (line.rstrip(" ") for line in lines)
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        yield from ((reader.line_num, [c.strip() for c in cells]) for cells in reader if any(cells))
    except csv.Error as error:
        raise ForeignGolden(f"is not valid CSV ({error})", reader.line_num) from None


def _rows(rows: Iterable[Cells], width: int) -> Iterator[Cells]:
    for line, cells in rows:
        if len(cells) < width or any(cells[width:]):
            raise ForeignGolden(f"has {count(len(cells), 'cell')} for {width} columns", line)
        yield line, cells[:width]
