"""A recipe or a launch command fails a check in the repository's own code.

The program is followed from its entry point, without running it, with the values of the recipe's
YAML, overrides, flags and their defaults. The rule reports the first `assert`, `raise` or
`parser.error` that those values lead to. It judges the recipes that the change edits, and old
recipes against the checks that it writes.

It is a blocker where the program will stop as it starts. It is a warning in docs, where the check
comes at some step of training, and where the program is known only by its flags, by a parent
config, or by the configs beside it that have the same keys.

### When it stays quiet

- The recipe, or the example that it copies, failed at the base, or `topology` reports it.
- A value, or a condition on the way, is known only at run time.
- The error is caught, or code that was not followed may set the value.
- Words that cannot be seen, or that the user is to add, may supply it.

### Fix

Change the values, or the check.

### Limits

Registries, workers started by name and dependencies are not followed. At most 30 recipes are tried,
fewer if none reaches a new check. The report counts the rest. New Python defaults are not judged,
nor are values that come from shell arithmetic.
"""

from collections.abc import Iterator

from reviewbot.checks.rejected_recipe.suspects import suspects_of
from reviewbot.model import Severity
from reviewbot.rule import Context, Fault, Turn

SEVERITY: Severity = "blocker"
CHECKS_MERGES = True


def check(context: Context) -> Iterator[Fault | Turn]:
    if any(suspects := suspects_of(context)):
        from reviewbot.checks.rejected_recipe.find import faults

        yield from faults(context, suspects)
