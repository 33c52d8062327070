"""The change leaves a use of a name that nothing binds, on some path or on all.

These are blockers:

- nothing imports or defines the name, even by `import *`;
- it is bound only under `TYPE_CHECKING`, and used at run time;
- a local is read before any binding, or hides the global that was meant.

These are warnings:

- an undefined name is only in annotations that never run;
- a branch or a handler skips a local's binding, and leads to its use. It is a note if the use
  needs further options, or the handler seems meant for a later statement;
- a name that a failed import in a `try` leaves unbound is tested, or used on import.

An undefined name or a local is a note if only the message of a `raise` or an `assert` uses it.

### When it stays quiet

- It was so at the base too, or the use cannot run, as after a `raise`.
- The conditions of the binding and of the use agree, or the other paths raise or exit.
- The file has a star import from outside the repository, or makes names at run time.
- The use is under `except NameError`, or `# noqa` or ruff's settings allow it.

### Fix

`--fix` restores an import that the change lost. Otherwise the finding names the path, or suggests
an import.

### Limits

Loops are taken to run, and an `elif` chain to cover every case. A loop's first round is taken to
pass a test, unless its counter rules that out. Notebooks are not read.
"""

from collections.abc import Iterator

from reviewbot.lang.python import pragmas
from reviewbot.linters.options import changed_settings
from reviewbot.model import Severity
from reviewbot.rule import Context, Fault, Turn

SEVERITY: Severity = "blocker"
CHECKS_MERGES = True
silenced_by_files = changed_settings


def silenced_by_comment(comment: str, _: str | None) -> bool:
    return pragmas.allows(comment, pragmas.UNBOUND)


def check(context: Context) -> Iterator[Fault | Turn]:
    if context.change.changed(".py", ".pyi"):
        from reviewbot.checks.undefined_name.find import undefined_names

        yield from undefined_names(context)
