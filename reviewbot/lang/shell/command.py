"""A command that a file may run."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass

from reviewbot.lang.shell.state import ROOT, State, in_repository
from reviewbot.lang.shell.text import Site, Text


@dataclass(frozen=True)
class Command:
    words: tuple[Text, ...]  # expanded; a word may hold UNKNOWN
    argv: tuple[Text, ...]  # the last of them, without launchers such as `uv run` and `python -m`
    is_module: bool  # the first of those followed `-m`
    site: Site
    folders: tuple[str, ...]  # from the root, likeliest first; none if unknown or outside the tree
    moved_by: Site | None  # the line that chose the folder
    callers: tuple[Site, ...]  # the lines that started the enclosing scripts, outermost first
    environment: Mapping[str, str]
    mounts: Mapping[str, str]
    is_example: bool = False  # it is shown to a reader, and nothing runs it

    @property
    def directory(self) -> str | None:
        return self.folders[0] if self.folders else None

    def paths(self, word: str) -> list[str]:
        """The paths from the root that a word may name, whether or not the tree has them."""
        starts = [posixpath.join(ROOT, folder) for folder in self.folders] or ["/"]
        found = (in_repository(State(each, mounts=self.mounts).absolute(word)) for each in starts)
        return [path for path in dict.fromkeys(found) if path is not None]
