"""Linters that a repository uses and we do not run, and the files that set up any linter."""

import posixpath
import re
from collections.abc import Collection
from contextlib import suppress

from reviewbot.errors import Unreadable
from reviewbot.linters import commands, precommit
from reviewbot.linters.options import sets_linters
from reviewbot.repo.change import Change, FileChange
from reviewbot.repo.snapshot import Snapshot

CHECKERS = ("flake8", "pylint", "pyflakes", "pycodestyle", "black", "yapf", "autopep8", "ufmt")
SORTERS = ("usort", "ufmt", "reorder-python-imports", "zimports")
_OWN_FILES = {
    ".flake8": "flake8",
    ".pylintrc": "pylint",
    "pylintrc": "pylint",
    ".style.yapf": "yapf",
}
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", precommit.CONFIG)
_ENDINGS = (".toml", ".cfg", ".ini", ".yml", ".yaml", ".sh", "file")
_SETTINGS = re.compile(r"\.?ruff\.toml|\.isort\.cfg|\.editorconfig")
_ABOUT_OURS = re.compile(r"ruff|isort|per-file-ignores|^\[?lint\b|^builtins", re.MULTILINE)


def other_linters(snapshot: Snapshot, names: Collection[str]) -> list[str]:
    """Those of the names that have settings at the root, a hook, or a command in CI."""
    found = {name for path, name in _OWN_FILES.items() if path in snapshot.entries}
    # A section, a hook's id, or the start of a command.
    mention = re.compile(
        rf"(?:^\[(?:tool\.)?|\bid\"?: *[\"']?|(?:^|run: |-m |uvx |run )[ \t@-]*)({'|'.join(names)})"
        r"(?:[\].\"']|[ \t]+[^\s=<>~]|-jupyter|[ \t]*$)",
        re.MULTILINE,
    )
    for text in snapshot.derive(_texts_that_name_linters):
        if any(name in text for name in names):
            found.update(mention.findall(text))
    return [name for name in names if name in found]


def may_name_linters(path: str) -> bool:
    return path in _OWN_FILES or path in _SHARED_FILES or commands.may_run_linters(path)


def _texts_that_name_linters(snapshot: Snapshot) -> list[str]:
    texts = []
    for path in filter(may_name_linters, snapshot.files(*_ENDINGS)):
        with suppress(Unreadable):
            texts.append(snapshot.text(path))
    return texts


def is_about_linters(change: Change, file: FileChange) -> bool:
    sides = [(change.base, file.old_path), (change.head, file.new_path)]
    paths = [path for _, path in sides if path]
    if any(_SETTINGS.fullmatch(posixpath.basename(path)) for path in paths):
        return True
    if not any(
        path.endswith((".toml", *_SHARED_FILES)) or commands.may_run_linters(path) for path in paths
    ):
        return False
    if file.old_path == file.new_path and file.path.endswith("pyproject.toml"):
        return sets_linters(change, file)
    try:
        return any(_ABOUT_OURS.search(side.text(path)) for side, path in sides if path)
    except Unreadable:
        return True
