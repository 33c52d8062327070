"""Digests by which lines and changes are known again. They need no commit, which a rebase loses."""

import hashlib
import re
import zlib
from bisect import bisect_left
from contextlib import suppress
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.python.module import read_module
from reviewbot.model import Cited
from reviewbot.repo.change import Change, FileChange
from reviewbot.repo.snapshot import Snapshot

_AROUND = 3  # lines, which tell copies of a text apart
_LANDMARKS = re.compile(r"\s*\S"), re.compile(r"\s*(?:async def|def|class) ")


class Row(NamedTuple):
    """A line that the change adds or removes."""

    sign: str
    number: int  # on its own side
    at: int  # in the head
    text: str


class Spot(NamedTuple):
    path: str
    line: int  # only the likeliest, unless it is the same
    is_same: bool


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def mark(line: str) -> str:
    return f"{zlib.crc32(line.encode(errors='backslashreplace')):08x}"


def rows_of(change: Change, file: FileChange) -> list[Row]:
    """Raises `Unreadable`."""
    old = change.base.lines(file.old_file) if file.old_file else []
    new = change.head.lines(file.new_file) if file.new_file else []
    rows = []
    for hunk in change.hunks(file):
        rows += [Row("-", n, hunk.added.start, old[n - 1]) for n in hunk.removed if n <= len(old)]
        rows += [Row("+", n, n, new[n - 1]) for n in hunk.added if n <= len(new)]
    return rows


def change_digest(change: Change, file: FileChange) -> str:
    """It has no line number, but what is above each hunk, so that moving a line changes it."""
    new = change.head.lines(file.new_file) if file.new_file else []
    above = []
    for landmark in _LANDMARKS:
        numbers = [number for number, line in enumerate(new, 1) if landmark.match(line)]
        places = (bisect_left(numbers, hunk.added.start) for hunk in change.hunks(file))
        above.append([new[numbers[place - 1] - 1] if place else "" for place in places])
    pins = [entry.oid for entry in (file.old, file.new) if entry and entry.is_gitlink]
    rows = [row.sign + row.text for row in rows_of(change, file)]
    return digest(file.old_path, file.new_path, pins, above, rows)


def function_digest(change: Change, path: str, line: int) -> str:
    """Of what the change does in the function around a line, comments aside."""
    rows: list[Row] = []
    if (file := change.by_new_path.get(path)) and path.endswith(".py"):
        with suppress(Unreadable):
            functions = read_module(change.head, path).functions()
            spans = (range(each.lineno, (each.end_lineno or 0) + 1) for each in functions)
            span = min((each for each in spans if line in each), key=len, default=range(0))
            rows = [row for row in rows_of(change, file) if row.at - (row.sign == "-") in span]
    return digest([row.sign + row.text for row in rows if row.text.strip()[:1] not in ("", "#")])


def cite(change: Change, path: str, line: int, length: int, *, at_base: bool) -> Cited:
    """Raises `Unreadable`."""
    marks = (change.base if at_base else change.head).derive(_marks, path)
    window = marks[line - 1 : line - 1 + length + 2 * _AROUND]
    return Cited(
        path=path,
        at_base=at_base,
        line=line,
        length=length,
        marks=" ".join(window),
        copies=len(_starts(marks, window)),
        is_changed=_is_changed(change, path, range(line, line + length), at_base=at_base),
    )


def find(change: Change, cited: Cited) -> Spot | None:
    """None if its file is gone."""
    side = change.base if cited.at_base else change.head
    path = cited.path if cited.at_base else change.head_path(cited.path) or cited.path
    try:
        marks, window = side.derive(_marks, path), cited.marks.split()

        def likeness(line: int) -> tuple[int, int]:
            alike = sum(
                mark == marks[n] for n, mark in enumerate(window, line - 1) if n < len(marks)
            )
            return alike, -abs(line - cited.line)

        # With a copy fewer, the one that was edited may be ours.
        if not (starts := _starts(marks, window)) or len(starts) < cited.copies:
            return Spot(path, max(range(1, len(side.lines(path)) + 1), key=likeness), False)
        line = max(starts, key=likeness)
        # A removed line that was put back is still in the base.
        is_changed = _is_changed(
            change, path, range(line, line + cited.length), at_base=cited.at_base
        )
        return Spot(path, line, is_changed == cited.is_changed)
    except Unreadable:
        return None


def _marks(snapshot: Snapshot, path: str) -> list[str]:
    """Padded, with one more at the end, where an edit may insert."""
    return [*"-" * _AROUND, *map(mark, snapshot.lines(path)), *"-" * (_AROUND + 1)]


def _starts(marks: list[str], window: list[str]) -> list[int]:
    own, lines = window[_AROUND:-_AROUND], range(len(marks) - 2 * _AROUND)
    return [n + 1 for n in lines if marks[n + _AROUND : n + _AROUND + len(own)] == own]


def _is_changed(change: Change, path: str, lines: range, *, at_base: bool) -> bool:
    if (file := (change.by_old_path if at_base else change.by_new_path).get(path)) is None:
        return False
    return not (change.removed_lines if at_base else change.added_lines)(file).isdisjoint(lines)
