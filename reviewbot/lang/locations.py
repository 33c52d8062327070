"""Where a relative path leads in a tree, from one directory or another."""

import posixpath
import re
from collections.abc import Iterator

from reviewbot.repo.snapshot import Snapshot


def folders_above(path: str) -> Iterator[str]:
    """Innermost first, ending with "" for the root."""
    while path:
        path = posixpath.dirname(path)
        yield path


def is_within(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def fixed_part(path: str) -> str:
    """The whole components before the first wildcard or unknown (NUL) piece."""
    first, *rest = re.split(r"[*?\[\0]", path, maxsplit=1)
    return posixpath.dirname(first) if rest else first


def resolve(directory: str, relative: str) -> str:
    resolved = posixpath.normpath(posixpath.join(directory, relative))
    return "" if resolved == "." else resolved


def may_exist(snapshot: Snapshot, path: str) -> bool:
    """Whether the tree has it, or has a link or a submodule that could hold it."""
    entries = (snapshot.entries.get(folder) for folder in folders_above(path))
    return snapshot.exists(path) or any(entry and not entry.is_file for entry in entries)


def homes(snapshot: Snapshot, file: str, relative: str) -> list[str]:
    """The folders above `file` from which `relative` names something, outermost first."""
    if relative.startswith(("/", "~")) or not relative.strip("./"):
        return []
    above = reversed(list(folders_above(file)))
    return [folder for folder in above if may_exist(snapshot, resolve(folder, relative))]
