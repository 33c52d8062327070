"""The settings that `import-order` and `lint` share."""

import shlex
from typing import Annotated

from pydantic import AfterValidator

from reviewbot.config import Globs, RuleOptions, Table


def _starts_a_linter(command: str) -> str:
    from reviewbot.facts.linters.runs import invocation

    if invocation(shlex.split(command)) is None:
        raise ValueError("should start with `ruff check`, `ruff format` or `isort`")
    return command


class DeclaredRun(Table):
    command: Annotated[str, AfterValidator(_starts_a_linter)]
    script: str  # the run counts only in a tree where this file names the tool
    paths: Globs = ()


class LinterOptions(RuleOptions):
    runs: tuple[DeclaredRun, ...] = ()
