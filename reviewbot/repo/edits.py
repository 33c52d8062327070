"""Turn a rewritten file into line edits, and apply them to a text or to the working tree."""

import difflib
import os
import re
import signal
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from reviewbot.model import Edit
from reviewbot.prose import split_lines
from reviewbot.repo.snapshot import Snapshot
from reviewbot.repo.text import decode, encoding_of

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_FEW_LINES = 200


def edits_between(path: str, before: str, after: str, first_line: int = 1) -> tuple[Edit, ...]:
    old, new = split_lines(before), split_lines(after)
    return tuple(
        Edit(path=path, line=first_line + i, old="".join(old[i:i_end]), new="".join(new[j:j_end]))
        for i, i_end, j, j_end in differences(old, new)
    )


def differences(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int, int, int]]:
    """The slices of each that differ. Difflib is quadratic, so it gets one stretch at a time."""
    shortest = min(len(old), len(new))
    lead = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - lead) if old[~n] != new[~n]), shortest - lead)
    old, new = old[lead : len(old) - tail], new[lead : len(new) - tail]
    cuts = [
        (-1, -1),
        *(_landmarks(old, new) if len(old) > _FEW_LINES else ()),
        (len(old), len(new)),
    ]
    found = []
    for (i, j), (i_end, j_end) in pairwise(cuts):
        if (ours := old[i + 1 : i_end]) != (theirs := new[j + 1 : j_end]):
            at, to = lead + i + 1, lead + j + 1
            steps = difflib.SequenceMatcher(None, ours, theirs).get_opcodes()
            found += [
                (at + a, at + b, to + c, to + d) for tag, a, b, c, d in steps if tag != "equal"
            ]
    return found


def _landmarks(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The most lines that each has once, and both in the same order."""
    times, there = Counter(old) + Counter(new), {line: j for j, line in enumerate(new)}
    once = [(i, there[line]) for i, line in enumerate(old) if times[line] == 2 and line in there]
    ends: list[tuple[int, int]] = []  # of the best chain of each length
    before: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for pair in once:
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        before[pair] = ends[max(length - 1, 0) : length]
        ends[length : length + 1] = [pair]
    chain = ends[-1:]
    for pair in chain:
        chain += before[pair]
    return chain[::-1]


def overlap(first: Edit, second: Edit) -> bool:
    """Whether two edits touch, so that the second must be worked out again after the first."""
    return first.path == second.path and first.line <= _end(second) and second.line <= _end(first)


def reach(edit: Edit) -> range:
    """Two edits of a file touch where these meet."""
    return range(edit.line, _end(edit) + 1)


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
