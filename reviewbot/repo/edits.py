"""Turn a rewritten file into line edits, and apply them to a text or to the working tree."""

import difflib
import os
import re
import signal
from collections.abc import Iterable, Sequence

from reviewbot.model import Edit
from reviewbot.prose import split_lines
from reviewbot.repo.snapshot import Snapshot
from reviewbot.repo.text import decode, encoding_of

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def edits_between(path: str, before: str, after: str) -> tuple[Edit, ...]:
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


def rewrite(reviewed: Snapshot, path: str, rounds: Sequence[Sequence[Edit]]) -> None:
    """In place, since a new file would lose the old one's owner, hard links and attributes."""
    assert reviewed.repository.work_tree
    file = reviewed.repository.work_tree.resolve() / path
    if file.resolve() != file:
        raise ValueError("it is reached through a symbolic link")
    with file.open("r+b", buffering=0) as stream:
        before = stream.readall()
        if decode(path, before) != reviewed.text(path):
            raise ValueError("it has changed since it was reviewed")
        encoding = encoding_of(path, before)
        text = before.decode(encoding)
        for edits in rounds:
            text = apply_edits(text, edits)
        after = text.encode(encoding)
        # Neither Ctrl-C nor a full disk may leave half a file.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
        try:
            _overwrite(stream.fileno(), after)
        except OSError:
            _overwrite(stream.fileno(), before)  # into the room that it already has
            raise
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _overwrite(descriptor: int, data: bytes) -> None:
    written = 0
    while written < len(data):
        written += os.pwrite(descriptor, data[written:], written)
    os.ftruncate(descriptor, len(data))
