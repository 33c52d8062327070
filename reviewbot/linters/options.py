"""The settings that `import-order` and `lint` share.

Every review imports this, so it loads the rest of the package only when needed.
"""

import shlex
from typing import Annotated

from pydantic import AfterValidator

from reviewbot.config import Globs, RuleOptions, Table
from reviewbot.repo.change import Change, FileChange


def _starts_a_linter(command: str) -> str:
    from reviewbot.linters.runs import invocation

    if invocation(shlex.split(command)) is None:
        raise ValueError("should start with `ruff check`, `ruff format` or `isort`")
    return command


class DeclaredRun(Table):
    command: Annotated[str, AfterValidator(_starts_a_linter)]
    script: str  # the run counts only in a tree where this file names the tool
    paths: Globs = ()


class LinterOptions(RuleOptions):
    runs: tuple[DeclaredRun, ...] = ()


def changed_settings(change: Change) -> list[FileChange]:
    """The changed files that may alter what ruff or isort says of the changed code."""
    if not change.changed(".py", ".pyi"):
        return []
    from reviewbot.linters.others import is_about_linters

    return [file for file in change.files if is_about_linters(change, file)]
