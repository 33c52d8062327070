"""The change removes a helper's last use outside tests, or adds a private one that nothing uses.

A helper is a function, method, class or constant. Helpers that only use one another are dead
together. Comments are not uses, nor is a call that plainly goes to a namesake.

It is only a note for a new helper in a file that gains over 100 lines, test code, a debugging aid,
a reference to test against, a constant of one line, a class of bare fields, a call that was
commented out or went with its whole file, a public method that is a getter or that tests use, or a
public name of a released package.

### When it stays quiet

- A string, a config or a submodule names it.
- A decorator, a base class, a framework or reflection may reach it.
- It is public, and offered to users: by exports, the API reference, an example, or configs that
  choose from its module.
- It was unused or only imported before, is vendored, or now says that it stays for compatibility.

### Fix

Delete it with its tests, or restore the call. `--fix` deletes nothing.

### Settings

```toml
[rules.dead-helper]
public-api = ["/mylib/core/"]  # other projects call the public names here
```

### Limits

A call on an object of unknown class keeps every method of that name alive. A method named by one
word is seen to lose only its own file's calls. Cycles across files are missed. Submodules count
only where at hand. At most 30 helpers are judged.
"""

from collections.abc import Iterator

from reviewbot.config import Globs, RuleOptions
from reviewbot.rule import Context, Fault, Turn

SEVERITY = "warning"


class Options(RuleOptions):
    public_api: Globs = ()


def check(context: Context) -> Iterator[Fault | Turn]:
    if context.change.changed(".py"):
        from reviewbot.checks.dead_helper.find import find_dead

        if dead := (yield from find_dead(context, context.options(Options).public_api)):
            from reviewbot.checks.dead_helper.report import faults

            yield from faults(context, dead)
