"""Numbers as a spreadsheet writes them: with decimal commas, or with grouped thousands."""

import re

from reviewbot.golden.series import ForeignGolden
from reviewbot.prose import code

_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SPACES = "[ \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}']"
_GROUPING = {".": re.compile(f",|{_SPACES}"), ",": re.compile(rf"\.|{_SPACES}")}
# By its decimal mark.
_NUMBER = {
    mark: re.compile(
        rf"[-+\N{{MINUS SIGN}}]?([1-9]\d{{0,2}}(({group.pattern})\d{{3}})+|\d+)"
        rf"([{mark}]\d+)?([eE][-+]?\d+)?"
    )
    for mark, group in _GROUPING.items()
}
_ODD = re.compile(rf"\d(,|{_SPACES})\d")


def with_decimal_points(rows: list[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
    """The rows, by line, with their numbers as Python reads them. A file has one decimal mark."""
    if not any(_ODD.search("\n".join(cells)) for _, cells in rows):
        return rows
    shown_by: dict[str, str] = {}
    unclear = None
    for line, cell in ((line, cell) for line, cells in rows for cell in cells):
        marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
        if len(marks) == 1:
            shown_by.setdefault(marks[0], cell)
        elif "," in cell and _EITHER.fullmatch(cell):
            unclear = unclear or ForeignGolden(
                f"has {code(cell)}, whose comma may mark decimals or thousands", line
            )
        if len(shown_by) > 1:
            both = f"{code(shown_by['.'], 40)} and {code(shown_by[','], 40)}"
            raise ForeignGolden(f"mixes decimal points and commas, in {both}", line)
    if unclear and not shown_by:
        raise unclear
    mark = next(iter(shown_by), ".")

    def rewritten(cell: str) -> str:
        is_number = _NUMBER[mark].fullmatch(cell)
        return _GROUPING[mark].sub("", cell).replace(mark, ".") if is_number else cell

    return [(line, list(map(rewritten, cells))) for line, cells in rows]
