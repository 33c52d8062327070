"""A shell script, or a CI step, parses and cannot do what it says.

- **Continuations:** a missing backslash, or a blank line, comment or space after one, so that
  arguments run as a command.
- **JSON** in an argument, variable or here-document that does not parse.
- **Names:** a variable that is misspelt, removed or set only for another step, and a function that
  is gone or not yet defined. Scripts that source a changed file count.
- **Arguments:** a list that is never passed or passed without `[@]`, a comment inside a string of
  flags, flags that run together, and an unquoted pattern in an array.
- **`$0`** used by a sourced file to find its neighbours.
- **Slips:** `A = b`, `${A:default}`, `[ $a==b ]`, and `local` outside a function.

What will fail is a blocker. An empty part of a run's name is a note.

### When it stays quiet

- The base had the same flaw.
- A caller, a sourced file or an image may set the name, or the script tests or documents it.
- The text is a `jq` filter, a format, a piece of JSON or a config for DeepSpeed, which is lenient.

### Fix

Mechanical fixes come with a patch.

### Limits

Only bash and sh are read. Names are not judged in GitLab CI, or past a `source` that cannot be
followed.
"""

from collections.abc import Iterator

from reviewbot.lang.commands.kinds import kind_of
from reviewbot.lang.layout import is_workflow_or_action
from reviewbot.rule import Context, Fault

SEVERITY = "blocker"


def check(context: Context) -> Iterator[Fault]:
    changed = {
        path
        for file in context.change.files
        if (path := file.new_file)
        and (
            is_workflow_or_action(path)
            or ".gitlab" in path
            or kind_of(context.head, path) == "script"
        )
    }
    if changed:
        from reviewbot.checks.broken_script.find import script_faults

        yield from script_faults(context, changed)
