"""A YAML config and the code that reads it disagree about a key.

Whichever side the change edits, it reports:

- a `_target_` or another dotted path that does not resolve, a keyword that the target does not
  take, and an interpolation whose key is gone (blockers);
- a new interpolation that leads nowhere;
- a key with no field in its dataclass, TypedDict or pydantic class;
- a key that the code requires and a config lacks, or that it still reads after a rename;
- a `null` where the code relies on the default of `.get`.

Sections are matched to classes and variables by name and keys, so those are warnings.

### When it stays quiet

- Python or a script adds the key, or removes it first.
- The read is guarded, or its section has `enabled: false`.
- Every inheriting config supplies the key.
- The class allows extra keys, and has no similar field.
- Python builds the target by hand, and never reads its section.

### Fix

After a move or a misspelling, the finding has a diff, which `--fix` leaves alone.

### Limits

Values are not checked, nor are classes with a base outside the repository. A
variable counts as a config if its name or annotation has `cfg` or `conf`.
"""

from collections.abc import Iterator

from reviewbot.model import Severity
from reviewbot.rule import Context, Fault, Turn

SEVERITY: Severity = "blocker"
CHECKS_MERGES = True


def check(context: Context) -> Iterator[Fault | Turn]:
    if context.change.changed(".py", ".yaml", ".yml") and context.head.files(".yaml", ".yml"):
        from reviewbot.checks.config_key.find import faults

        yield from faults(context)
