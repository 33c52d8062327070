"""Tables that are not valid Markdown: wrapped by a commit message, or laid out in a code block."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

PIPE = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r"^\|(?:\s{0,3}:?-{1,200}:?\s{0,3}\|){1,64} {0,9}$", re.M)
_MAX_PIECES = 12  # lines of one row
_BARS = re.compile(r"[|\u2502\u2503\u2551]")
_BORDER = re.compile(r"[-=+:|\s\u2500-\u257f]*")
_NUMBER = re.compile(r"[~+\u2212-]?\.?\d\S*")


def unwrapped(text: str) -> list[str]:
    """The lines, with each row on one. The numbers of those outside a table stay."""
    lines = text.split("\n")
    at = position = done = 0
    for rule in _RULE.finditer(text):
        at, position = at + text.count("\n", position, rule.start()), rule.start()
        width, end = rule[0].count("|"), at + rule[0].count("\n") + 1
        last = at - (at > 0 and not lines[at - 1].strip())  # a rule too long to wrap is set apart
        starts = range(last - 1, max(done, last - _MAX_PIECES) - 1, -1)
        start = next((each for each in starts if _is_row(lines[each:last], width)), None)
        if start is None:
            continue
        rows = [" ".join(lines[start:last]), rule[0].replace("\n", " ")]
        while end < len(lines) and lines[end].startswith("|"):
            sizes = range(1, _MAX_PIECES)
            size = next((n for n in sizes if _is_row(lines[end : end + n], width)), 1)
            rows.append(" ".join(lines[end : end + size]))
            end += size
        lines[start:end] = rows + [""] * (end - start - len(rows))
        done = end
    return lines


def _is_row(pieces: Sequence[str], width: int) -> bool:
    if not (pieces[0].startswith("|") and pieces[-1].rstrip().endswith("|") and all(pieces)):
        return False
    # Two short rows are not one with an empty cell.
    is_two = len(pieces) > 1 and len(pieces[0]) < 60 and pieces[0][-1] == pieces[1][0] == "|"
    return not is_two and sum(len(PIPE.findall(each)) for each in pieces) == width


def laid_out(lines: Sequence[str]) -> Iterator[tuple[int, list[list[str]]]]:
    """A code block's tables and other lines, each with its offset. A line is a lone cell."""
    kept = [(at, line) for at, line in enumerate(lines) if not line or not _BORDER.fullmatch(line)]
    above: tuple[int, str] | None = None
    for width, group in groupby(kept, key=lambda each: len(_row(each[1]))):
        run = list(group)
        rows = [_row(line) for _, line in run]
        if above and width > 1 and not _BARS.search(run[0][1]):
            splits = _cells(above[1]), above[1].split(), ["", *_cells(above[1])]
            if header := next((each for each in splits if len(each) == width), None):
                run, rows, above = [above, *run], [header, *rows], None
        yield from [(above[0], [[above[1]]])] if above else []
        above = None
        if width > 1 and len(rows) > 1 and not any(map(_NUMBER.fullmatch, rows[0][1:2])):
            yield run[0][0], rows
        else:
            *others, above = run
            yield from ((at, [[line]]) for at, line in others)
    yield from [(above[0], [[above[1]]])] if above else []


def _cells(line: str) -> list[str]:
    return re.split(r"\s{2,}|\t", line.strip())


def _row(line: str) -> list[str]:
    """Empty for a line that is no row of figures."""
    if _BARS.search(line):
        return [each.strip() for each in _BARS.split(line.strip().strip("|\u2502\u2503\u2551"))]
    cells = _cells(line)
    return cells if any(map(_NUMBER.match, cells[1:])) and not cells[0].endswith(":") else []
