"""A skipped step or job breaks what follows: its output is parsed, or later jobs are skipped too.

The rule plays through a run for each trigger, and for each variable, input or output that switches
something off. It reports:

- `fromJSON` of an output that is then empty, and an empty `runs-on`. The usual victim is
  `merge_group`. A step's `if` does not protect its `env`. Behind a switch, this is a warning.
- As a warning, a job that is skipped although all that it needs has run, since `success()` looks
  up the whole chain. Likewise one that a new need keeps from running on some trigger.

### When it stays quiet

- There is a fallback inside the call, or `&&` or `||` keeps evaluation from getting there.
- The consumer is guarded by something that may tell the runs apart, such as an `is_pr` output.
- The step has `continue-on-error`, or failed before the change too.

### Fix

The finding has the fallback as a diff: `fromJSON(steps.info.outputs.json || '{}').number`. For a
matrix or runner it guards the job instead. `--fix` applies neither.

### Limits

Called workflows and actions are not read. One switch is turned at a time. Runs in which something
fails or is cancelled are not played.
"""

from collections.abc import Iterator

from reviewbot.lang.layout import is_workflow
from reviewbot.rule import Context, Fault

SEVERITY = "blocker"


def check(context: Context) -> Iterator[Fault]:
    for file in context.change.files:
        if file.new_file and is_workflow(file.path) and not context.is_excluded(file.path):
            with context.reading():
                text = context.head.text(file.path)
                if "outputs" in text or "needs" in text:
                    from reviewbot.checks.workflow_context.faults import faults

                    yield from faults(context, file)
