"""Code reads an attribute, or calls a method, that its object will not have.

It reports, even in untouched files:

- a name that the class lacks, on `self`, `super()`, a class, or an object or Ray actor whose
  constructor or annotation is in sight;
- a member that the change removes from every class, and `.remote` on a method that no class has;
- an attribute that is read before it is set, that the constructor sets on only some paths, or that
  only a base's `__init__` sets, where the subclass never calls that;
- an attribute or item of what was just tested as None.

An uncertain class or path gives a warning.

### When it stays quiet

- A subclass, or code elsewhere, may supply the name. A sibling that runs the same method without
  it gets a warning.
- The class makes attributes at run time, is mixed in unseen, or is a test's stand-in.
- An actor is reached through a dependency's fields.
- An annotated class lacks many of the names read.
- The code asks `hasattr` or `isinstance`, or catches the error.

### Fix

A rename gets a diff, which `--fix` skips.

### Limits

Types are not inferred. Of outside bases, it knows Python's own, pydantic's and the
commonest of torch. Under any other, it reports only removals and misspellings. What a constructor
can skip counts only where code tests it for None, or a method that always runs reads it.
"""

from collections.abc import Iterator

from reviewbot.lang.python.sources import may_break_python
from reviewbot.model import Severity
from reviewbot.rule import Context, Fault, Turn

SEVERITY: Severity = "blocker"
CHECKS_MERGES = True


def check(context: Context) -> Iterator[Fault | Turn]:
    if may_break_python(context.change):
        from reviewbot.checks.missing_attribute.find import missing_attributes

        yield from missing_attributes(context)
