"""Turn a rewritten file into line edits, and apply them."""

import re
from collections.abc import Iterable

from reviewbot.model import Edit
from reviewbot.prose import split_lines


def edits_between(path: str, before: str, after: str) -> tuple[Edit, ...]:
    import difflib

    old, new = split_lines(before), split_lines(after)
    return tuple(
        Edit(path=path, line=i + 1, old="".join(old[i:i_end]), new="".join(new[j:j_end]))
        for tag, i, i_end, j, j_end in difflib.SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    )


def overlap(first: Edit, second: Edit) -> bool:
    """Whether two edits touch, so that the second must be worked out again after the first."""
    return first.path == second.path and first.line <= _end(second) and second.line <= _end(first)


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Apply edits of one file, keeping its line endings. ValueError if they do not fit it."""
    lines = split_lines(text)
    first_ending = re.search(r"\r\n|\r|\n", text)
    ending = first_ending[0] if first_ending else "\n"
    for edit in sorted(edits, key=lambda edit: edit.line, reverse=True):
        span = slice(edit.line - 1, _end(edit) - 1)
        if re.sub(r"\r\n?", "\n", "".join(lines[span])) != edit.old:
            raise ValueError(f"line {edit.line} is not what was reviewed")
        lines[span] = [edit.new.replace("\n", ending)]
    return "".join(lines)


def _end(edit: Edit) -> int:
    return edit.line + len(split_lines(edit.old))
