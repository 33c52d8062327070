"""Which commit wrote a line."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.repo.git import GitError
from reviewbot.repo.patch import read_patch
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import USE_A_FULL_CLONE

_SECONDS = 60  # a partial clone fetches old blobs one at a time
_HEADER = re.compile(r"([0-9a-f]{40,64}) \d+ (\d+)")


class Commit(NamedTuple):
    sha: str
    subject: str
    # A shallow clone's history is cut here, so the line may be older than this commit.
    is_boundary: bool


def blame(
    repository: Repository, commit: str, path: str, lines: Collection[int]
) -> dict[int, Commit]:
    """The commit that last changed each line, whitespace aside. Raises `Unreadable`."""
    if not lines:
        return {}
    if repository.supply:
        repository.supply.blame(repository.git, commit, path)
    ranges = [f"-L{line},{line}" for line in sorted(set(lines))]
    # A configured ignore-revs file is a path in a work tree that may not exist.
    options = ("--line-porcelain", "-w", "--no-textconv", "--no-ignore-revs-file")
    found: dict[int, Commit] = {}
    sha, number = "", 0
    output = _history(repository, path, "blame", *options, *ranges, commit, "--", path)
    for row in output.split("\n"):
        if header := _HEADER.match(row):
            sha, number = header[1], int(header[2])
        elif row.startswith("summary "):
            subject = row.removeprefix("summary ")
            found[number] = Commit(sha, subject, sha in repository.shallow_commits)
    if found.keys() != set(lines):
        raise Unreadable(path, "git blame does not account for all of its lines")
    return found


def lines_added_by(
    repository: Repository, commit: str, pathspecs: Sequence[str], about: str
) -> dict[str, list[str]]:
    """The lines that a commit added, by path. A failure is `Unreadable` for the path `about`."""
    if repository.supply:
        repository.supply.patch(repository.git, commit, pathspecs)
    shape = ("-r", "-p", "--root", "--unified=0", "--no-ext-diff", "--no-textconv", "--no-renames")
    command = ("-c", "core.quotePath=false", "diff-tree", *shape, commit, "--", *pathspecs)
    added: dict[str, list[str]] = {}
    for file in read_patch(_history(repository, about, *command)):
        if lines := [line for hunk in file.hunks for line in hunk.lines.values()]:
            added[file.path] = lines
    return added


def history_is_cut(path: str, question: str) -> Unreadable:
    return Unreadable(
        path,
        f"this clone is shallow, so blame cannot tell {question}",
        "Run `git fetch --unshallow`, or check out with `fetch-depth: 0`.",
    )


def _history(repository: Repository, path: str, *command: str) -> str:
    try:
        return repository.git.run(*command, timeout=_SECONDS).decode(errors="replace")
    except GitError as error:
        raise Unreadable(path, f"its history cannot be read ({error})", USE_A_FULL_CLONE) from None
