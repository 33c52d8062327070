"""A clone of our own has every commit and tree, and gets a file's content once it is needed.

Git is not told where to get it, since it would ask for one blob at a time, and has no token.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from reviewbot.repo.git import Git

_RAW = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--no-commit-id", "--root", "-m")


@dataclass(frozen=True)
class Supply:
    """Each method sees to it that one kind of git command finds what it reads."""

    fetch: Callable[[Sequence[str]], None]  # blobs, by id
    _done: set[object] = field(default_factory=set)

    def snapshots(self, git: Git, *commits: str) -> None:
        if new := set(commits) - self._done:
            if missing := lacking(git, *new):
                self.fetch(missing)
            self._done.update(new)

    def merge(self, git: Git, first: str, second: str) -> None:
        if (first, second) not in self._done:
            self.snapshots(git, first, second, *_merge_bases(git, first, second))
            self._done.add((first, second))

    def patch(self, git: Git, commit: str, pathspecs: Sequence[str]) -> None:
        self._both_sides(git, git.fields(*_RAW, commit, "--", *pathspecs))

    def blame(self, git: Git, commit: str, path: str) -> None:
        """Every version of the file, under its earlier names too."""
        if (commit, path) in self._done:
            return
        only = "--", f":(literal){path}"
        commits = git.run("rev-list", commit, *only)
        self._both_sides(git, git.fields(*_RAW, "--stdin", *only, stdin=commits))
        adding = ("diff-tree", "--stdin", "-r", "-m", "-s", "--format=%H", "--diff-filter=A")
        for birth in set(git.text(*adding, *only, stdin=commits).split()):
            for parent in git.text("rev-parse", f"{birth}^@").split():
                if former := self._former_name(git, parent, birth, path):
                    self.blame(git, parent, former)
        self._done.add((commit, path))

    def _former_name(self, git: Git, parent: str, commit: str, path: str) -> str | None:
        """Git compares the files that a commit adds with those that it deletes."""
        rows = git.fields(*_RAW, "--diff-filter=AD", parent, commit)
        statuses = {name: row[-1] for row, name in zip(rows[::2], rows[1::2], strict=True)}
        if path not in statuses or "D" not in statuses.values():
            return None
        self._both_sides(git, rows)
        rows = git.fields(*_RAW, "--find-renames", "-l0", "--diff-filter=R", parent, commit)
        return dict(zip(rows[2::3], rows[1::3], strict=True)).get(path)

    def _both_sides(self, git: Git, rows: Sequence[str]) -> None:
        """Of a raw diff with no renames, in which each header is followed by one path."""
        sides = (row[1:].split()[side:4:2] for row in rows[::2] for side in (0, 1))
        blobs = {f"{oid}\n" for mode, oid in sides if mode.startswith(("100", "120"))}
        known = git.text("cat-file", "--batch-check", stdin="".join(blobs).encode()).split("\n")
        if missing := [row.split()[0] for row in known if row.endswith(" missing")]:
            self.fetch(missing)


def lacking(git: Git, *commits: str) -> list[str]:
    """The trees and blobs of these commits that the clone lacks."""
    listed = git.text("rev-list", "--objects", "--no-walk", "--missing=print", *commits, "--")
    return [row[1:] for row in listed.split("\n") if row.startswith("?")]


def _merge_bases(git: Git, first: str, second: str) -> set[str]:
    """Where there are several, git merges them first."""
    bases = git.text("merge-base", "--all", first, second, ok=(0, 1)).split()
    return set(bases).union(*(_merge_bases(git, *pair) for pair in combinations(bases, 2)))
