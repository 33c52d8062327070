"""A change's diff as GitHub shows it, which decides where a comment may stand."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from reviewbot.repo.change import Change, FileChange, open_change
from reviewbot.repo.repository import Repository

_HEADER = re.compile(r"@@ -(\d{1,18})(?:,\d+)? \+(\d{1,18})(?:,\d+)? @@")
_AS_ON_GITHUB = (
    *("--no-ext-diff", "--no-textconv", "--no-color", "--indent-heuristic"),
    *("--unified=3", "--inter-hunk-context=0", "--diff-algorithm=myers"),
)


@dataclass
class ShownHunk:
    lines: dict[int, str] = field(default_factory=dict)  # the head's, added or context
    added: list[int] = field(default_factory=list)
    removed: list[int] = field(default_factory=list)  # numbered as in the base


class ShownDiff:
    def __init__(self, change: Change) -> None:
        self.change = change
        self._hunks: dict[FileChange, list[ShownHunk]] = {}

    def hunks(self, file: FileChange | None) -> list[ShownHunk]:
        """Empty for a binary file, a link, a submodule, or a file that cannot be read."""
        if file is None:
            return []
        if file not in self._hunks:
            self._hunks[file] = _parse(self._patch(file))
        return self._hunks[file]

    def _patch(self, file: FileChange) -> str:
        sides = (file.old, file.new)
        if any(entry and not entry.is_file for entry in sides):
            return ""
        git = self.change.repository.git
        blobs = [
            entry.oid if entry else git.text("hash-object", "-w", "--stdin") for entry in sides
        ]
        patch = git.with_config("diff.suppressBlankEmpty=false")
        return patch.text("diff", *_AS_ON_GITHUB, *blobs, "--", ok=(0, 128))


@contextmanager
def shown_diff(repo: Path, base: str, head: str) -> Iterator[ShownDiff]:
    with Repository(repo, offline=True) as repository:
        yield ShownDiff(open_change(repository, base, head))


def _parse(patch: str) -> list[ShownHunk]:
    hunks: list[ShownHunk] = []
    old = new = 0
    for line in patch.split("\n"):
        if header := _HEADER.match(line):
            old, new = int(header[1]), int(header[2])
            hunks.append(ShownHunk())
        elif hunks and line.startswith("-"):
            hunks[-1].removed.append(old)
            old += 1
        elif hunks and line.startswith(("+", " ")):
            hunks[-1].lines[new] = line[1:].removesuffix("\r")
            if line[0] == "+":
                hunks[-1].added.append(new)
            else:
                old += 1
            new += 1
    return hunks
