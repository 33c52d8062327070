"""A workflow parses or needs the output of a step or job that one of its triggers skips.

The usual victim is `merge_group`: the pull request's own run passes, and the merge queue then fails
for everyone. The rule plays through a run for each trigger. It reports `fromJSON` of an output that
is then empty, and an empty `runs-on`. Adding a trigger, or an `if` on the producer, is enough to
cause this. A step's own `if` does not protect its `env`, which is evaluated first.

### When it stays quiet

- There is a fallback inside the call, or `&&` or `||` keeps evaluation from getting there.
- The producer's `if` is not surely false on that trigger.
- The consumer is guarded by something that may tell triggers apart, such as the output of an
  action, of a script that reads the event, or one with a name like `is_pr`.
- The step has `continue-on-error`, or failed on that event before the change too.

### Fix

The finding has the fallback as a diff: `fromJSON(steps.info.outputs.json || '{}').number`. For a
matrix or runner it guards the job instead. `--fix` applies neither, since only the author knows
what the step should do without the value.

### Limits

Called workflows and composite actions are not read. A condition on a called workflow's output is
taken to let some `merge_group` and `pull_request` runs through, unless its name says otherwise.
Text that is put together, as by `format`, counts as unknown. Runs in which something fails or is
cancelled are not played.
"""

import re
from collections.abc import Iterator

from reviewbot.rule import Context, Fault

SEVERITY = "blocker"
_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")


def check(context: Context) -> Iterator[Fault]:
    for file in context.change.files:
        if not (file.new_file and _WORKFLOW.fullmatch(file.path)) or context.is_excluded(file.path):
            continue
        with context.reading():
            if "outputs" in context.head.text(file.path):
                from reviewbot.checks.workflow_context.faults import faults

                yield from faults(context, file)
