"""Which lines differ between two versions of a file, as git sees them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from reviewbot.repo.git import Git

_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color", "--text", "--ignore-cr-at-eol")
_SHAPE = ("--unified=0", "--inter-hunk-context=0", "--diff-algorithm=histogram")
_PATCH = ("--patch", "--full-index", "--indent-heuristic", *_PLAIN, *_SHAPE)
# A file's own lines begin with a sign, so they cannot pass for either of these.
_BLOBS = re.compile(rb"\nindex (\w+)\.\.(\w+)")
_HUNK = re.compile(rb"\n@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


class Hunk(NamedTuple):
    """Line numbers. An empty range starts at the line that follows the gap."""

    removed: range
    added: range


def between_blobs(git: Git, old: str, new: str) -> list[Hunk]:
    return _hunks(git.run("diff", *_PATCH, old, new, "--"))


def between_texts(git: Git, old: str, new: str) -> list[Hunk]:
    blobs = (git.text("hash-object", "-w", "--stdin", stdin=text.encode()) for text in (old, new))
    return between_blobs(git, *blobs)


def between_trees(
    git: Git, old: str, new: str, paths: Iterable[str]
) -> dict[tuple[str, str], list[Hunk]]:
    """By the ids of a file's two blobs. A file in which no line differs may be left out."""
    pathspecs = (f":(top,literal){path}" for path in paths)
    patch = git.run("diff-tree", "-r", "--no-renames", *_PATCH, old, new, "--", *pathspecs)
    parts = iter(_BLOBS.split(patch)[1:])
    return {
        (before.decode(), after.decode()): _hunks(rest)
        for before, after, rest in zip(parts, parts, parts, strict=True)
    }


def _hunks(patch: bytes) -> list[Hunk]:
    return [Hunk(_span(*found[:2]), _span(*found[2:])) for found in _HUNK.findall(patch)]


def _span(start: bytes, length: bytes) -> range:
    size = int(length or 1)
    first = int(start) + (size == 0)
    return range(first, first + size)
