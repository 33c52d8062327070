"""The change defines a field, method, function, class, key or flag a second time.

Typically, both sides of a merge add the same thing in different places, and git keeps both. Keys
are those of a dict literal, YAML or JSON, and flags are argparse's. The finding says which copy
wins and whether the copies differ. Equal copies of a test, or of a dict key in one, are a note. So
are a class and a function of one name, where the file uses it only below the last. A `--flag` that
a test's YAML repeats is a warning, or a note if the values are equal.

### When it stays quiet

- The base already had the duplicate, or the line has `# noqa: F811` or `F601`.
- It is meant, as with overloads, property setters, branches of an `if`, and YAML's `<<`.

### Fix

Where the copies are equal, the finding shows the lines to delete. `--fix` does not apply that,
since the comments around either copy may be the ones to keep.

### Limits

Flags that reach a parser from another file are not seen. Repeated top-level variables, and
functions inside functions, are not reported.
"""

from collections.abc import Iterator

from reviewbot.lang.python import pragmas
from reviewbot.model import Severity
from reviewbot.rule import Context, Fault, Turn

SEVERITY: Severity = "blocker"
CHECKS_MERGES = True


def silenced_by_comment(comment: str, _: str | None) -> bool:
    return pragmas.allows(comment, pragmas.REDEFINED)


def check(context: Context) -> Iterator[Fault | Turn]:
    if context.change.changed(".py", ".pyi", ".yaml", ".yml", ".json"):
        from reviewbot.checks.duplicate_definition.find import duplicate_definitions

        yield from duplicate_definitions(context)
