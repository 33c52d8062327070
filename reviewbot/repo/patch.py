"""Read the patches that git prints."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

# A file's own lines begin with a sign, so they cannot pass for any of these.
_FILE = re.compile(r"^diff --git ", re.MULTILINE)
_BLOBS = re.compile(r"^index (\w+)\.\.(\w+)", re.MULTILINE)
_PATH = re.compile(r"^\+\+\+ (.*)", re.MULTILINE)
_SPAN = r"(\d{1,18})(?:,(\d{1,18}))?"
_HUNK = re.compile(rf"^@@ -{_SPAN} \+{_SPAN} @@.*\n?", re.MULTILINE)


@dataclass(frozen=True)
class PatchHunk:
    """Its ranges include any context. An empty one starts at the line that follows the gap."""

    old: range
    new: range
    body: str

    @cached_property
    def lines(self) -> dict[int, str]:
        """The new side's, added or context, by number."""
        return {number: row[1:].removesuffix("\r") for number, row in self._side(self.new, "+")}

    @cached_property
    def added(self) -> list[int]:
        return [number for number, row in self._side(self.new, "+") if row[0] == "+"]

    @cached_property
    def removed(self) -> list[int]:
        """Numbered as on the old side."""
        return [number for number, row in self._side(self.old, "-") if row[0] == "-"]

    def _side(self, span: range, sign: str) -> Iterator[tuple[int, str]]:
        rows = (row for row in self.body.split("\n") if row.startswith((sign, " ")))
        return enumerate(rows, span.start)


class FileDiff(NamedTuple):
    path: str  # on the new side, with any escapes that git put in it
    blobs: tuple[str, str]
    hunks: list[PatchHunk]


def read_patch(patch: str) -> list[FileDiff]:
    """The files in which some line differs."""
    return [file for text in _FILE.split(patch) if (file := _read_file(text)).hunks]


def _read_file(text: str) -> FileDiff:
    header, *parts = _HUNK.split(text)
    hunks = [
        PatchHunk(_span(*parts[at : at + 2]), _span(*parts[at + 2 : at + 4]), parts[at + 4])
        for at in range(0, len(parts), 5)
    ]
    path, blobs = _PATH.search(header), _BLOBS.search(header)
    return FileDiff(
        path[1].strip('"\t').removeprefix("b/") if path else "",
        (blobs[1], blobs[2]) if blobs else ("", ""),
        hunks,
    )


def _span(start: str, length: str | None) -> range:
    size = int(length or 1)
    first = int(start) + (size == 0)
    return range(first, first + size)
