"""The cells of an HTML table."""

import re
from itertools import zip_longest

from reviewbot.claims.cleaning import plain

# `html.parser` is quadratic on malformed input in the Python versions that we support.
_TAG = re.compile(r"<(/?)(tr|td|th|table)\b([^<>]{0,1000})>", re.IGNORECASE)
_SPAN = re.compile(r"(col|row)span ?= ?[\"']?(\d{1,3})", re.IGNORECASE)
MAX_COLUMNS = 64


def html_rows(source: str) -> list[list[str]]:
    """A cell that spans rows or columns is repeated in each. Stacked header rows are joined."""
    rows: list[dict[int, str]] = []
    header_rows = 0
    carried: dict[int, tuple[str, int]] = {}  # column -> text, and the rows that it still covers
    tags = list(_TAG.finditer(source))
    for tag, following in zip_longest(tags, tags[1:]):
        name = "" if tag[1] else tag[2].lower()
        if name == "tr" or (name in ("td", "th") and not rows):
            rows.append({column: text for column, (text, _) in carried.items()})
            carried = {c: (text, left - 1) for c, (text, left) in carried.items() if left > 1}
            header_rows += header_rows == len(rows) - 1
        if name not in ("td", "th"):
            continue
        if name == "td":
            header_rows = min(header_rows, len(rows) - 1)
        text = plain(source[tag.end() : following.start() if following else None])
        spans = {kind.lower(): int(size) for kind, size in _SPAN.findall(tag[3])}
        free = [column for column in range(MAX_COLUMNS) if column not in rows[-1]]
        for column in free[: max(1, spans.get("col", 1))]:
            rows[-1][column] = text
            if spans.get("row", 1) > 1:
                carried[column] = (text, spans["row"] - 1)
    grid = [[row.get(column, "") for column in range(max(row, default=-1) + 1)] for row in rows]
    if 1 < header_rows < len(grid):
        width = max(map(len, grid[:header_rows]))
        stacks = ([row.get(column, "") for row in rows[:header_rows]] for column in range(width))
        grid[:header_rows] = [[" ".join(dict.fromkeys(stack)).strip() for stack in stacks]]
    return [row for row in grid if row]
