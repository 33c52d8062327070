"""A call does not fit what it calls, and raises.

It reports new calls, and untouched ones that the change breaks:

- arguments that cannot bind to a function, method, constructor, dataclass or named tuple, also
  through Ray's `.remote`, `partial`, threads, a torch module or a forwarded `**kwargs`;
- unpacking a length that no `return` gives, awaiting what is not async, and a `backward` that
  returns too few gradients;
- building a class that has abstract methods, and leaving out Ray's `.remote`.

Where several targets may run, the one that does not fit gets a warning: an override, a member of a
registry, a callback, or one `return` among others. So does a call matched only by its
method's name.

### When it stays quiet

- It was broken at the base, or `broken-import` reports the keyword.
- A decorator, a patch or a base class from another package may change the signature. Wrappers that
  pass on `*args, **kwargs` are seen through.
- The code expects the error, or first asks what the target takes.
- The object cannot be of the class that does not fit, going by an `isinstance` or by what is built.
- The call cannot run: it follows a `raise`, or needs an option that its function or the file's
  `main` refuses.

### Fix

Update the call or the definition. Where names suffice, the finding has a diff.

### Limits

An object's class is known only from constructors and annotations. Common methods, such as `get`,
are sought only where their class is named. Other packages' signatures are unknown.
"""

from collections.abc import Iterator

from reviewbot.lang.python.sources import may_break_python
from reviewbot.rule import Context, Fault, Turn

SEVERITY = "blocker"
CHECKS_MERGES = True


def check(context: Context) -> Iterator[Fault | Turn]:
    if may_break_python(context.change):
        from reviewbot.checks.broken_call.find import broken_calls

        yield from broken_calls(context)
