"""Modules that `.gitignore` keeps out of git: on purpose, or by a pattern meant for other files."""

import posixpath
import re
from contextlib import suppress
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.ignores import ignoring_line
from reviewbot.lang.python.tree import Tree
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_SAYS_GENERATED = re.compile(
    r"(?<![a-z])((auto|code)?gen(erated)?|protos?|pb2|grpc|thrift|swig|versions?)(?![a-z])",
    re.IGNORECASE,
)
_NOT_A_BUILD = (":!*.gitignore", ":!*.dockerignore", ":!*.md", ":!*.mdx", ":!*.rst")


class Ignored(NamedTuple):
    file: str  # what would hold the module
    pattern: str
    path: str  # of the `.gitignore`
    line: int
    covers_its_folder: bool


def ignoring(tree: Tree, folder: str, name: str) -> Ignored | None:
    """The line that keeps a module or a package of this name out of git."""
    tree.snapshot.derive(_asked).add((folder, name))
    stem = posixpath.join(folder, name)
    for file in (f"{stem}.py", f"{stem}/__init__.py"):
        if found := ignoring_line(tree, file):
            is_wide = ignoring_line(tree, posixpath.join(folder, "any other.py")) is not None
            return Ignored(file, *found, is_wide)
    return None


def answers_differ(base: Tree, head: Tree) -> bool:
    """Whether the base would have given another pattern for any question so far about the head."""

    def answer(tree: Tree, folder: str, name: str) -> Ignored | None:
        found = ignoring(tree, folder, name)
        return found and found._replace(line=0)

    with suppress(Unreadable):
        asked = list(head.snapshot.derive(_asked))
        return any(answer(base, *each) != answer(head, *each) for each in asked)
    return True


def _asked(_: Snapshot) -> set[tuple[str, str]]:
    return set()


def is_left_out_on_purpose(tree: Tree, folder: str, name: str) -> bool:
    ignored = ignoring(tree, folder, name)
    return ignored is not None and (_is_aimed_at(ignored) or is_generated(tree, ignored))


def _is_aimed_at(ignored: Ignored) -> bool:
    """Whether the pattern was written for this module, as `_info.py` or `pkg/schema/` is.

    `checkpoint*`, `logs` and `data/` are written for a run's output, and catch code by chance.
    """
    if ignored.covers_its_folder:
        return False
    pattern = re.sub(r"^\*\*/|/\**$", "", ignored.pattern)
    if pattern.endswith((".py", ".py*")):
        return True
    home = posixpath.dirname(ignored.file.removesuffix("/__init__.py"))
    is_beside = bool(home) and home == posixpath.dirname(ignored.path)
    return "*" not in pattern and (is_beside or "/" in pattern.lstrip("/"))


def is_generated(tree: Tree, ignored: Ignored) -> bool:
    """Whether its name says so, or something in the repository may write the file."""
    _, snapshot, inner = tree.holder(ignored.file)
    stem = inner.removesuffix(".py").removesuffix("/__init__")
    if not ignored.covers_its_folder and _SAYS_GENERATED.search(posixpath.basename(stem)):
        return True
    term = stem if inner.endswith("/__init__.py") else posixpath.basename(inner)
    if snapshot is None or term == posixpath.basename(stem):
        return False
    writes = re.compile(
        rf"(>|\s-o|[-_]out\w*[= ]|\b(cp|mv|ln|tee|touch) .*)\s*\S*{re.escape(term)}"
        rf"|^\S*{re.escape(term)}:|(?i:write|generat|output|version.file|configure_file|['\"]w['\"])"
    )
    return any(
        writes.search(line)
        for path, numbers in search(snapshot, [term], _NOT_A_BUILD).of(term).items()
        for number in numbers
        if not (line := snapshot.lines(path)[number - 1]).lstrip().startswith("#")
    )
