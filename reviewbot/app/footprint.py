"""What a diff touches, to tell whether two that are merged could bear on each other."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple, Self

from reviewbot.model import Report
from reviewbot.repo.git import Git, GitError

_SOURCES = ("*.py", "*.sh", "*.yaml", "*.yml")
_WORD = re.compile(r"--[\w-]+|[A-Za-z_]\w{2,}")
_DEFINITION = re.compile(
    r"\s*(?:async +)?(?:def|class) +(?!__)(\w+)"
    r"|(?!__)(\w+) *="  # a constant
    r"""|.*?["'](--[\w-]+)["']"""  # a flag
    r"|\s*(\w+_\w+):"  # a parameter, field or key that is no plain word
)
_LONGEST_LINE = 500


class Footprint(NamedTuple):
    paths: frozenset[str] = frozenset()
    altered: frozenset[str] = frozenset()  # names whose definitions it edits or removes
    used: frozenset[str] = frozenset()  # words of the lines that it adds

    @classmethod
    def of(cls, git: Git, *span: str) -> Self:
        """Between the commits that `git diff` takes `span` for."""
        diff = ("diff", "--no-renames", "--no-ext-diff", *span)
        rows = git.fields(*diff, "--name-status", "-z", "--")
        deleted = (path for kind, path in zip(rows[::2], rows[1::2], strict=True) if kind == "D")
        altered, used = {PurePosixPath(path).stem for path in deleted} - {"__init__"}, set()
        removed: dict[str, str] = {}  # by line, of the file at hand
        kept: set[str] = set()
        for line in _lines(git, *diff, "--unified=0", "--", *_SOURCES):
            if line.startswith("diff "):
                altered.update(name for text, name in removed.items() if text not in kept)
                removed, kept = {}, set()
            elif line.startswith("+") and not line.startswith("+++ "):
                used.update(_WORD.findall(line))
                kept.add(line[1:].strip())
            elif line.startswith("-") and (found := _DEFINITION.match(line, 1)):
                removed[line[1:].strip()] = found[found.lastindex or 0]
        altered.update(name for text, name in removed.items() if text not in kept)
        return cls(frozenset(rows[1::2]), frozenset(altered), frozenset(used))

    def with_evidence(self, report: Report) -> Self:
        """With every file that the review cites, as its conflicts and heads-ups do too."""
        findings = (*report.findings, *(each.finding for each in report.waived))
        steps = (step.place for each in findings for step in each.evidence)
        places = filter(None, (*steps, *(claim.place for claim in report.claims)))
        cited = {each.submodule or each.path for each in places} | {each.path for each in findings}
        return self._replace(paths=self.paths.union(filter(None, cited)))

    def meets(self, other: "Footprint") -> bool:
        pairs = (self.paths, other.paths), (self.altered, other.used), (self.used, other.altered)
        return any(not ours.isdisjoint(theirs) for ours, theirs in pairs)

    def dump(self) -> str:
        return json.dumps(list(map(list, self)))

    @classmethod
    def load(cls, text: str | None) -> Self:
        return cls(*map(frozenset, json.loads(text or "[]")))


def _lines(git: Git, *command: str) -> Iterator[str]:
    """One at a time, since the server must not hold a diff of any size."""
    unless_large = git.with_config("core.bigFileThreshold=1m")
    with unless_large.start(*command, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        for line in process.stdout:
            yield line[:_LONGEST_LINE].decode(errors="replace")
    if process.returncode:
        raise GitError(command[0], b"")
