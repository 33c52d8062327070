"""The diff that GitHub shows, and the lines of it that can take a comment."""

import functools
import re
from dataclasses import dataclass

from tests.fake_github.routing import Refused

_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


@dataclass(frozen=True)
class Line:
    hunk: int  # the position of its hunk's header
    position: int  # below the file's first header


@dataclass(frozen=True)
class FileDiff:
    old_path: str
    text: list  # from the first hunk's header
    lines: dict  # by side and number. LEFT holds deleted lines; RIGHT, added ones and context.

    def excerpt(self, line):
        return "\n".join(self.text[line.hunk : line.position + 1])


def unprocessable(reason):
    return Refused(422, "Unprocessable Entity", errors=[reason])


@functools.lru_cache(256)
def _old_paths(repository, base, head):
    """By the new path of each changed file."""
    fields = iter(repository.git("diff", "--name-status", "-z", "-M", base, head).split("\0")[:-1])
    paths = {}
    for status in fields:
        old = next(fields)
        paths[next(fields) if status.startswith("R") else old] = old
    return paths


@functools.lru_cache(256)
def file_diff(repository, base, head, path):
    """Between two full SHAs. None if the file did not change."""
    if (old_path := _old_paths(repository, base, head).get(path)) is None:
        return None
    patch = repository.git("diff", "-U3", "-M", base, head, "--", old_path, path)
    text = patch[patch.index("\n@@ ") + 1 :].split("\n") if "\n@@ " in patch else []
    lines, hunk = {}, None
    for position, row in enumerate(text):
        if header := _HEADER.match(row):
            hunk, left, right = position, int(header[1]), int(header[3])
        elif row.startswith("diff "):  # a file that changes its type has two patches
            hunk = None
        elif hunk is not None and row.startswith(("-", "+", " ")):
            lines[("LEFT", left) if row[0] == "-" else ("RIGHT", right)] = Line(hunk, position)
            left, right = left + (row[0] != "+"), right + (row[0] != "-")
    return FileDiff(old_path, text, lines)


def locate(diff, anchor):
    """The last line of a comment's anchor. What is unconfirmed on GitHub is refused."""
    if diff is None:
        raise unprocessable("Path could not be resolved")
    if (last := diff.lines.get((anchor.get("side", "RIGHT"), anchor.get("line")))) is None:
        raise unprocessable("Line could not be resolved")
    if "start_line" in anchor:
        if (first := diff.lines.get((anchor.get("start_side"), anchor["start_line"]))) is None:
            raise unprocessable("Start line could not be resolved")
        if first.hunk != last.hunk:
            raise unprocessable("Start line must be part of the same hunk as the line")
        if first.position >= last.position:
            raise unprocessable("Start line must precede the end line")
    return last


def moved(repository, old, new, path, number):
    """Where a line of one commit is in another, or None if it has changed."""
    shift = 0
    patch = "" if old == new else repository.git("diff", "-U0", old, new, "--", path)
    for header in filter(None, map(_HEADER.match, patch.split("\n"))):
        start, removed, added = int(header[1]), int(header[2] or 1), int(header[4] or 1)
        if start <= number < start + removed:
            return None
        if start < number:
            shift += added - removed
    return number + shift
