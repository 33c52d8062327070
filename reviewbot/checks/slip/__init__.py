"""The change makes a slip that a few lines prove.

- **Conditions:** identical branches, a repeated test, `x == "a" or "b"`, an `assert` that cannot
  fail.
- **Calls:** a function used as a value, or a property called, also after one became the other.
- **Comparisons** with a string that a `Literal` or argparse's `choices` rules out, or of an enum
  with a string. Narrowing the declaration counts too.
- **Statements:** an exception that is not raised, `with a() and b()`, a comma that makes a tuple,
  a default that a dataclass refuses.
- **Strings:** a missing `f`, comma or space, `rstrip(".json")`, and formats that cannot work,
  logging's and loguru's included.
- **argparse:** `type=bool`, and help that crashes `--help`, also where it comes from a dataclass.

What will raise is a blocker. Where ruff has the check, ours runs, whatever the repository selects.
`type=bool` is a note on a flag that is unread, or is off by default and passed nowhere. So is
a dead branch that holds only a TODO.

### When it stays quiet

- The slip was there at the base, or `# noqa` allows it.
- A test expects the error, or a comment explains the identical branches.
- Other code assigns the ruled-out string, or the branch only rejects it.

### Fix

Each finding gives one, with a patch where it is mechanical.

### Limits

Types come from annotations and constructors alone. Notebooks are not read.
"""

from collections.abc import Iterator

from reviewbot.lang.python import pragmas
from reviewbot.model import Severity
from reviewbot.rule import Context, Fault, Turn

SEVERITY: Severity = "warning"


def silenced_by_comment(comment: str, symbol: str | None) -> bool:
    from reviewbot.checks.slip.find import CODES

    return pragmas.allows(comment, symbol.split()[:1] if symbol else CODES)


def check(context: Context) -> Iterator[Fault | Turn]:
    from reviewbot.lang.python.sources import changed_python

    if changed_python(context.change):
        from reviewbot.checks.slip.find import new_slips

        yield from new_slips(context)
