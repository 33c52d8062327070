"""Split a change into parts of related files, each small enough for one conversation."""

import math
import posixpath
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, groupby

from reviewbot.ai.diffs import file_diff
from reviewbot.ai.tools import CUT
from reviewbot.ai.trees import Trees, precedence
from reviewbot.errors import BinaryFile
from reviewbot.lang.credentials import MASK
from reviewbot.prose import code, listing
from reviewbot.repo import globs
from reviewbot.repo.change import FileChange
from reviewbot.repo.text import is_source
from reviewbot.rule import Context

PART_CHARACTERS = 90_000
_ONE_PIECE = "[One piece of this file's diff. Others review the rest.]"
_SPARE_TOKENS = 130_000  # that a part needs beside its diff, which it sends three times at least
_NAME = re.compile(r"\b(?:[a-z]\w*_\w+|_\w+|[A-Z][a-z]+[A-Z]\w*)")
_DELICATE = re.compile(
    r"rank|group|reduce|gather|shard|parallel|dtype|device|loss|grad|mask|seed|state_dict|checkpoint"
    r"|async|await|lock\b|\b(?:if|elif|except|return)\b"
)


@dataclass
class Part:
    diffs: dict[str, str] = field(default_factory=dict)  # by path
    pieces: dict[str, int] = field(default_factory=dict)  # into how many each file's diff was cut
    size: int = 0

    @property
    def text(self) -> str:
        return "\n\n".join(self.diffs[path] for path in sorted(self.diffs, key=precedence))

    def has_room_for(self, file: "_File") -> bool:
        return self.size + len(file.diff) <= PART_CHARACTERS and file.path not in self.diffs

    def add(self, file: "_File") -> None:
        self.diffs[file.path], self.pieces[file.path] = file.diff, file.pieces
        self.size += len(file.diff)


@dataclass
class _File:
    """Or one of its pieces."""

    path: str
    diff: str
    pieces: int

    @cached_property
    def names(self) -> set[str]:
        """What ties it to others: the names in its changed lines, and its own."""
        changed = "\n".join(line for line in self.diff.split("\n") if line.startswith(("+", "-")))
        return set(_NAME.findall(changed))

    @cached_property
    def risk(self) -> float:
        """It grows slowly with the size. Editing old code is riskier than writing new."""
        lines = [line for line in self.diff.split("\n") if line.startswith(("+", "-"))]
        is_edited = not self.diff.partition("\n")[0].endswith(("(new)", "(deleted)"))
        delicate = sum(bool(_DELICATE.search(line)) for line in lines)
        return (1 + is_edited) * (len(lines) + 4 * delicate) / math.sqrt(len(lines) + 1)

    @cached_property
    def stem(self) -> str:
        return posixpath.basename(self.path).rsplit(".", 1)[0].removeprefix("test_")


def split(context: Context, trees: Trees, done: Container[str] = ()) -> list[Part]:
    """The riskiest first. What is left out is admitted."""
    settings = context.review.settings.ai
    # A few parts that can be reviewed are worth more than many that cannot start.
    most = min(
        settings.max_parts, max(1, settings.max_tokens // (3 * PART_CHARACTERS + _SPARE_TOKENS))
    )
    due = (file for file in _files(context, trees) if file.path not in done)
    ranked = sorted(due, key=lambda f: (precedence(f.path)[0], -f.risk, f.path))
    # Chosen before they are grouped, or the tests of one risky file would crowd out the next.
    sizes = accumulate(len(file.diff) for file in ranked)
    fitting = sum(size <= most * PART_CHARACTERS for size in sizes)
    waiting, spare = ranked[:fitting], ranked[fitting:]
    parts: list[Part] = []
    while waiting and len(parts) < most:
        parts.append(_gather(waiting))
    cap = "`ai.max-parts`" if most == settings.max_parts else "`ai.max-tokens` pays for"
    left_out = []
    for file in (*waiting, *spare):
        if roomy := next((part for part in parts if part.has_room_for(file)), None):
            roomy.add(file)
        else:
            left_out.append(file)
    for file in left_out:
        is_begun = any(file.path in part.diffs for part in parts)
        so = ", so only some of this diff was read" * is_begun
        context.skip(file.path, f"the change has more parts than {cap}{so}")
    return parts


def _files(context: Context, trees: Trees) -> list[_File]:
    files, passed_over = [], []
    for file in context.change.files:
        if _is_passed_over(context, trees, file):
            passed_over.append(file.path)
            continue
        with context.reading():
            try:
                lines = file_diff(context.change, trees, file)
            except BinaryFile:
                passed_over.append(file.path)
                continue
            added = [line for line in lines if line.startswith("+")]
            if any(MASK in line for line in added):
                context.skip(file.path, "the model was not shown text that looks like a credential")
            if is_source(file.path) and any(line.endswith(CUT) for line in added):
                context.skip(file.path, "the model was shown only the start of a very long line")
            pieces = list(_pieces(lines))
            files += [_File(file.path, each, len(pieces)) for each in pieces]
    if passed_over:
        paths = listing(list(map(code, passed_over)))
        context.details.append(
            f"left out as generated, binary, linked, excluded or withheld: {paths}"
        )
    return files


def _pieces(lines: list[str]) -> Iterator[str]:
    """A diff that no part could hold is cut evenly, and each piece gets its title."""
    if len(whole := "\n".join(lines)) <= PART_CHARACTERS:
        yield whole
        return
    title, *rows = lines
    most = PART_CHARACTERS - len(f"{title}\n{_ONE_PIECE}\n") - max(map(len, rows))
    room = len(whole) / math.ceil(len(whole) / most)
    starts = accumulate((len(row) + 1 for row in rows), initial=0)
    for _, piece in groupby(zip(starts, rows, strict=False), lambda each: each[0] // room):
        yield "\n".join([title, _ONE_PIECE, *(row for _, row in piece)])


def _is_passed_over(context: Context, trees: Trees, file: FileChange) -> bool:
    generated = context.review.settings.submodules.generated
    return (
        context.is_excluded(file.path)
        or globs.matches(file.path, generated)
        or trees.is_withheld(file.path)
        or any(entry.is_link for entry in (file.old, file.new) if entry)
    )


def _gather(waiting: list[_File]) -> Part:
    """Take the first file, and then always the one most tied to those taken, while they fit."""
    part = Part()
    ties = dict.fromkeys((file.path for file in waiting), 0.0)
    taken: _File | None = waiting[0]
    while taken:
        waiting.remove(taken)
        part.add(taken)
        fitting = list(filter(part.has_room_for, waiting))
        for file in fitting:
            ties[file.path] = max(ties[file.path], _tie(taken, file))
        taken = max(fitting, key=lambda file: ties[file.path], default=None)
    return part


def _tie(one: _File, other: _File) -> float:
    """A module and its tests, or a recipe and its launcher, share a stem."""
    shared = len(one.names & other.names) / (min(len(one.names), len(other.names)) + 5)
    are_neighbours = posixpath.dirname(one.path) == posixpath.dirname(other.path)
    return (one.stem == other.stem) + shared + 0.2 * are_neighbours
