"""Which files may hold commands, by their paths. Asking imports nothing heavy."""

import posixpath
import re
from typing import Literal

from reviewbot.lang.layout import SHELL_SUFFIXES, holds_commands
from reviewbot.repo.snapshot import Snapshot

Kind = Literal["script", "tasks", "dockerfile", "yaml", "python", "markdown", "rest"]
_BY_SUFFIX: dict[Kind, tuple[str, ...]] = {
    "script": (*SHELL_SUFFIXES, ".env"),
    "yaml": (".yml", ".yaml"),
    "python": (".py",),
    "markdown": (".md", ".mdx"),
    "rest": (".rst",),
}
_DOCKERFILE = re.compile(r"(?i)(docker|container)file([.-].*)?|.*\.dockerfile")
_DATED = re.compile(
    r"(?i)(?<!\d)20\d\d[-_/]?(0[1-9]|1[0-2])([-_/]?[0-3]\d)?(?!\d)|(^|/)v?\d+\.\d+(\.\d+|\.x)?[/.]"
    r"|change[-_]?log|release[-_]?notes|what.?s[-_]?new|migrat|upgrad|breaking|deprecat|announce"
    r"|(^|/)_?(changes|history|news|releases|blogs?|posts|archived?|reports|rfcs?|versioned_docs)[/.]"
)
_FRONT_MATTER_DATE = re.compile(r"---\n(?:(?!---).*\n){0,30}date:")


def kind_of(snapshot: Snapshot, path: str) -> Kind | None:
    """An executable with no suffix counts as a script here, whatever it proves to be."""
    name, entry = posixpath.basename(path), snapshot.entries.get(path)
    if not (entry and entry.is_file):
        return None
    if holds_commands(path):
        return "tasks"
    if kind := next((k for k, suffixes in _BY_SUFFIX.items() if name.endswith(suffixes)), None):
        return kind
    if _DOCKERFILE.fullmatch(name):
        return "dockerfile"
    return "script" if entry.mode == "100755" and "." not in name else None


def pathspecs(snapshot: Snapshot) -> list[str]:
    """For a search of those files."""
    return [
        *(f"*{suffix}" for suffixes in _BY_SUFFIX.values() for suffix in suffixes),
        *("*[Mm]akefile", "*tox.ini", "*[Dd]ockerfile*", "*Containerfile*"),
        *bare_programs(snapshot),
    ]


def bare_programs(snapshot: Snapshot) -> list[str]:
    """The pathspecs of the executables with no suffix."""
    programs = (path for path, entry in snapshot.entries.items() if entry.mode == "100755")
    return [f":(literal){path}" for path in programs if "." not in posixpath.basename(path)][:200]


def is_dated(snapshot: Snapshot, path: str) -> bool:
    """Whether it is a page about the past, such as a changelog, a report or an old manual."""
    return kind_of(snapshot, path) in ("markdown", "rest") and bool(
        _DATED.search(path) or _FRONT_MATTER_DATE.match(snapshot.text(path))
    )
