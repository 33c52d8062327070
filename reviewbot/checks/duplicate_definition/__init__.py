"""The change defines a field, method, function, class, key or flag a second time.

### What it reports

Both sides of a merge add the same thing in different places, and git keeps both:

- Fields and methods of a class, and top-level functions and classes.
- Keys of a dict literal, of a YAML mapping or of a JSON object.
- Flags of an argparse parser. A group shares its parser's flags, and a parser is followed into the
  functions of the same file that it is passed to.

The finding says which copy wins and whether the copies differ. A duplicate that the base already
had is not new, even if it moved; one more copy of it is. So is any in a file that did not parse at
the base, since this change is the first to make it take effect.

### When it stays quiet

- Overloads, property setters, `singledispatch`, and decorators that may register each version.
- Copies on different branches of an `if` or `try`, and a rebinding that uses the first.
- One flag on several parsers or subparsers, or on a parser with `conflict_handler="resolve"`.
- YAML's `<<` and the keys that override it, and JSON keys that stand for comments, such as `"//"`.
- Templates that are not valid YAML or JSON, and lines with `# noqa: F811` or `F601`.

### The fix

Where the copies say the same, the finding shows the lines to delete. `--fix` does not apply that,
since the comments around either copy may be the ones to keep.

### Limits

Flags that reach a parser from another file, through `parents=` or from a computed name are not
seen. Repeated top-level variables and functions inside functions are not reported.
"""

from collections.abc import Iterator

from reviewbot.lang.python import pragmas
from reviewbot.model import Severity
from reviewbot.repo.change import FileChange
from reviewbot.rule import Context, Fault

SEVERITY: Severity = "blocker"
CHECKS_MERGES = True


def silenced_by_comment(comment: str, _: str | None) -> bool:
    return pragmas.allows(comment, pragmas.REDEFINED)


def check(context: Context) -> Iterator[Fault]:
    if context.change.changed(".py", ".pyi", ".yaml", ".yml", ".json"):
        from reviewbot.checks.duplicate_definition.find import duplicate_definitions

        yield from duplicate_definitions(context)


def read_ahead(context: Context, file: FileChange) -> None:
    from reviewbot.checks.duplicate_definition.find import repeats_at_head

    repeats_at_head(context, file)
