"""A value that the code computes or accepts never reaches its use.

- A variable or an attribute is overwritten unread, or a loop variable is rebound in vain. It is a
  note where a second `if` repeats a branch of the first.
- A function builds its result, and returns nothing or its input. A caller uses a result that is
  always `None`. That is a blocker where the use raises.
- The result of `tensor.to(...)`, `text.replace(...)` or their like is thrown away.
- Nothing awaits a coroutine, perhaps because the change made its function async.
- A parameter is ignored, though callers pass it or the docstring offers it. A likely leftover
  or copy is a note, as is one that something else plainly replaces.
- A call loses a keyword as it is moved, or is the only one not given a new keyword. The former is a
  note if several lose it, and the latter in another branch of a function that was given it.

### When it stays quiet

- The value is a default, an exit status, or merely unused.
- The parameter starts with `_`, is deleted, is called unused or deprecated, or may be there to
  fit an interface.
- The description or a commit message names the lost keyword, its value is removed with it, or the
  call is split into branches and one keeps it.

### Fix

Use the value, or remove it.

### Limits

Tests and notebooks are not read. `.to(...)` counts only where the code shows that the object is a
tensor. A function's callers are not sought if more than 25 files spell its name.
"""

from collections.abc import Iterator

from reviewbot.lang.python import pragmas
from reviewbot.model import Severity
from reviewbot.rule import Context, Fault, Turn

SEVERITY: Severity = "warning"


def silenced_by_comment(comment: str, symbol: str | None) -> bool:
    is_parameter = symbol is None or symbol.endswith(":parameter")
    return is_parameter and pragmas.line_allows(comment, pragmas.UNUSED_ARGUMENT)


def check(context: Context) -> Iterator[Fault | Turn]:
    if context.change.changed(".py"):
        from reviewbot.checks.lost_value.find import lost_values

        yield from lost_values(context)
