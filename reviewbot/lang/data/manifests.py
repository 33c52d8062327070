"""Which files declare projects and dependencies. Asking imports nothing heavy."""

import posixpath
import re

from reviewbot.repo.snapshot import Snapshot

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_LIST = re.compile(r"(^|/)([^/]*requirements[^/]*|requirements/[^/]+)\.(txt|in)$")


def is_manifest(path: str) -> bool:
    return path.rpartition("/")[2] in PROJECT_FILES or _LIST.search(path) is not None


def project_files(snapshot: Snapshot) -> list[str]:
    """The outermost first."""
    paths = (p for p in snapshot.files(*PROJECT_FILES) if posixpath.basename(p) in PROJECT_FILES)
    return sorted(paths, key=lambda path: path.count("/"))


def projects(snapshot: Snapshot) -> list[str]:
    """The root, and the folders that have such a file."""
    return list(dict.fromkeys(["", *map(posixpath.dirname, snapshot.derive(project_files))]))
