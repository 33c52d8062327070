"""Which lines differ between two versions of a file, as git sees them."""

from collections.abc import Iterable
from typing import NamedTuple

from reviewbot.repo.git import Git
from reviewbot.repo.patch import FileDiff, read_patch

_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color", "--text", "--ignore-cr-at-eol")
_SHAPE = ("--unified=0", "--inter-hunk-context=0", "--diff-algorithm=histogram")
_PATCH = ("--patch", "--full-index", "--indent-heuristic", *_PLAIN, *_SHAPE)


class Hunk(NamedTuple):
    """Line numbers. An empty range starts at the line that follows the gap."""

    removed: range
    added: range


def between_blobs(git: Git, old: str, new: str) -> list[Hunk]:
    files = read_patch(git.text("diff", *_PATCH, old, new, "--"))
    return [hunk for file in files for hunk in _hunks(file)]


def between_texts(git: Git, old: str, new: str) -> list[Hunk]:
    blobs = (git.text("hash-object", "-w", "--stdin", stdin=text.encode()) for text in (old, new))
    return between_blobs(git, *blobs)


def between_trees(
    git: Git, old: str, new: str, paths: Iterable[str]
) -> dict[tuple[str, str], list[Hunk]]:
    """By the ids of a file's two blobs. A file in which no line differs may be left out."""
    pathspecs = (f":(top,literal){path}" for path in paths)
    patch = git.text("diff-tree", "-r", "--no-renames", *_PATCH, old, new, "--", *pathspecs)
    return {file.blobs: _hunks(file) for file in read_patch(patch)}


def _hunks(file: FileDiff) -> list[Hunk]:
    return [Hunk(hunk.old, hunk.new) for hunk in file.hunks]
