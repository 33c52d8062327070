"""An argument reaches another parameter than the one that it is meant for.

- **Names** show that arguments are swapped or shifted, or that results are unpacked in another
  order than they are returned.
- **The change inserts or reorders parameters** under a positional call that it leaves as it was.
- **A function passes one of its parameters twice,** and never reads the one that the callee names.
- **`**kwargs` swallows a keyword** that is one letter off, or whose parameter the change renamed.

Calls are followed through instances, `forward`, `Function.apply`, Ray's `.remote`, Triton's
kernels, `checkpoint`, `partial` and executors.

### When it stays quiet

- The call was so at the base, or will raise `TypeError`, which another rule reports.
- The order looks deliberate: in `backward`, in a recursion, or beside a call in the other order.
- The names are as short as `x` and `y`.
- Other code reads the swallowed keyword.

### Fix

Pass the arguments by keyword, or in the callee's order. A swap and a keyword come with a patch.

### Limits

The callee must be in the repository or a submodule. Nothing after a `*` is judged. Notebooks are
not read.
"""

from collections.abc import Iterator

from reviewbot.model import Severity
from reviewbot.rule import Context, Fault, Turn

SEVERITY: Severity = "warning"
CHECKS_MERGES = True


def check(context: Context) -> Iterator[Fault | Turn]:
    from reviewbot.lang.python.sources import may_break_python

    if may_break_python(context.change):
        from reviewbot.checks.misplaced_argument.find import misplaced_arguments

        yield from misplaced_arguments(context)
