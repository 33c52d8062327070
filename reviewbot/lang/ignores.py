"""What `.gitignore` keeps out of git."""

import posixpath
from functools import lru_cache
from typing import TYPE_CHECKING

from reviewbot.lang.locations import folders_above
from reviewbot.lang.python.tree import Tree

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def ignoring_line(tree: Tree, file: str) -> tuple[str, str, int] | None:
    """The pattern, its file and its line.

    Git does not look into an ignored folder, so no later `!` brings a file of it back.
    """
    prefix = tree.holder(file)[0]
    folders = [each for each in folders_above(file) if len(each) >= len(prefix)]
    for depth in reversed(range(len(folders))):
        target = f"{folders[depth - 1]}/" if depth else file
        if found := _last_match(tree, target, folders[depth:]):
            return found
    return None


def _last_match(tree: Tree, target: str, folders: list[str]) -> tuple[str, str, int] | None:
    """The innermost `.gitignore` that speaks of it decides."""
    for folder in folders:
        if tree.kind(path := posixpath.join(folder, ".gitignore")) == "file":
            lines, patterns = _parsed(tree.text(path))
            result = patterns.check_file(target.removeprefix(folder).lstrip("/"))
            if result.index is not None:
                number, line = lines[result.index]
                return (line.strip(), path, number) if result.include else None
    return None


@lru_cache(maxsize=32)
def _parsed(text: str) -> "tuple[list[tuple[int, str]], GitIgnoreSpec]":
    from pathspec import GitIgnoreSpec

    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line]
    try:
        return lines, GitIgnoreSpec.from_lines(line for _, line in lines)
    except ValueError:
        return [], GitIgnoreSpec.from_lines([])
