"""One file's diff for the model, with the line numbers that it must cite."""

import re
from collections.abc import Iterator, Sequence

from reviewbot.ai.tools import shortened
from reviewbot.ai.trees import Located, Trees
from reviewbot.repo.change import Change, FileChange
from reviewbot.repo.hunks import Hunk

LEGEND = (
    "Each line has its sign, its number, a tab and its text. The number of a `-` line is the "
    "base's; every other is the head's."
)
_CONTEXT = 6
_HEADING = re.compile(r"\s*(?:async def|def|class) ")


def heading(file: FileChange) -> str:
    if file.old_path and file.new_path and file.old_path != file.new_path:
        return f"{file.new_path} (renamed from {file.old_path})"
    return file.path + " (new)" * (file.old is None) + " (deleted)" * (file.new is None)


def file_diff(change: Change, trees: Trees, file: FileChange) -> list[str]:
    """Raises `Unreadable`."""
    title = f"=== {heading(file)}"
    if pins := [entry.oid for entry in (file.old, file.new) if entry and entry.is_gitlink]:
        return [title, f"A submodule, pinned at {' and then at '.join(pins)}."]
    old, new = (
        trees.lines(Located(snapshot, path, None)) if path else []
        for snapshot, path in ((change.base, file.old_path), (change.head, file.new_path))
    )
    return [title, *map(shortened, _lines(change.hunks(file), old, new))]


def _lines(hunks: Sequence[Hunk], old: list[str], new: list[str]) -> Iterator[str]:
    def rows(sign: str, lines: list[str], numbers: range) -> list[str]:
        return [f"{sign}{n}\t{lines[n - 1]}" for n in numbers if n <= len(lines)]

    unshown = 1  # the first line of the head that has not been shown
    for index, hunk in enumerate(hunks):
        start = max(unshown, hunk.added.start - _CONTEXT)
        if start > unshown:
            yield f"... {_enclosing(new, start)}".rstrip()
        yield from rows(" ", new, range(start, hunk.added.start))
        yield from rows("-", old, hunk.removed)
        yield from rows("+", new, hunk.added)
        following = hunks[index + 1].added.start if index + 1 < len(hunks) else len(new) + 1
        unshown = min(hunk.added.stop + _CONTEXT, following)
        yield from rows(" ", new, range(hunk.added.stop, unshown))


def _enclosing(lines: list[str], number: int) -> str:
    """The nearest definition above a line that is indented less than all between."""
    depth = None
    for index in range(min(number, len(lines)) - 1, -1, -1):
        line = lines[index]
        indent = len(line) - len(line.lstrip())
        if line.strip() and not line.lstrip().startswith(")") and (depth is None or indent < depth):
            if depth is not None and _HEADING.match(line):
                return f"within line {index + 1}: {line.strip()}"
            if not (depth := indent):
                break
    return ""
