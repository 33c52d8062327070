"""The settings that `import-order` and `lint` share.

Every review imports this, so it loads the rest of the package only when needed.
"""

import shlex
from typing import Annotated

from pydantic import AfterValidator

from reviewbot.config import Globs, RuleOptions, Table
from reviewbot.errors import Unreadable
from reviewbot.repo.change import Change, FileChange


def _starts_a_linter(command: str) -> str:
    from reviewbot.linters.runs import invocation

    if invocation(shlex.split(command)) is None:
        raise ValueError("should start with `ruff check`, `ruff format`, `isort` or `black`")
    return command


class DeclaredRun(Table):
    command: Annotated[str, AfterValidator(_starts_a_linter)]
    script: str  # the run counts only in a tree where this file names the tool
    paths: Globs = ()


class LinterOptions(RuleOptions):
    runs: tuple[DeclaredRun, ...] = ()


def has_work(change: Change) -> bool:
    """Whether it changes Python, or what ruff or isort is set to ask of it."""
    settings = change.changed("pyproject.toml", "ruff.toml", "setup.cfg", ".isort.cfg", "tox.ini")
    return bool(change.changed(".py", ".pyi")) or any(sets_linters(change, e) for e in settings)


def sets_linters(change: Change, file: FileChange) -> bool:
    """False only for a pyproject.toml whose tables for them are as they were."""
    if not (file.old_path == file.new_path and file.path.endswith("pyproject.toml")):
        return True
    from reviewbot.lang.data.documents import read_toml, table

    try:
        old, new = (
            table(read_toml(side, file.path), "tool") for side in (change.base, change.head)
        )
    except Unreadable:
        return True
    return any(old.get(tool) != new.get(tool) for tool in ("ruff", "isort"))


def changed_settings(change: Change) -> list[FileChange]:
    """The changed files that may alter what ruff or isort says of the changed code."""
    if not change.changed(".py", ".pyi"):
        return []
    from reviewbot.linters.others import is_about_linters

    return [file for file in change.files if is_about_linters(change, file)]
