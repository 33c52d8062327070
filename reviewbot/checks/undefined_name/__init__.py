"""The change leaves a use of a name that nothing imports or defines.

Typically, a merge kept one side's use and the other's import line. Star imports within the
repository are followed, so the finding may be in a file that the change never touched. A name that
appears only in annotations which Python never evaluates is a warning.

### When it stays quiet

- The name was undefined at the base too.
- The file has a star import from outside the repository, or makes names at run time.
- The use is under `except NameError`, or `# noqa` or ruff's settings allow it.

### Fix

`--fix` restores an import that the change lost. Otherwise the finding suggests an import or the
nearest name.

### Limits

A name that is bound on only some paths, or only under `TYPE_CHECKING`, is not reported. Notebooks
are not read.
"""

from collections.abc import Iterator

from reviewbot.lang.python import pragmas
from reviewbot.linters.options import changed_settings
from reviewbot.model import Severity
from reviewbot.rule import Context, Fault

SEVERITY: Severity = "blocker"
CHECKS_MERGES = True
silenced_by_files = changed_settings


def silenced_by_comment(comment: str, _: str | None) -> bool:
    return pragmas.allows(comment, pragmas.UNDEFINED)


def check(context: Context) -> Iterator[Fault]:
    if context.change.changed(".py", ".pyi"):
        from reviewbot.checks.undefined_name.find import undefined_names

        yield from undefined_names(context)
