"""A workflow parses or needs the output of a step or job that one of its triggers skips.

The usual victim is `merge_group`: the pull request's own run passes, and the merge queue then fails
for everyone. The rule plays through a run for each trigger and each branch filter of a push. It
reports `fromJSON` of an output that is then empty, also by way of `env` or a job's `outputs`, and
a `runs-on` that is.

| Where the expression is | It is evaluated |
|---|---|
| a step's `env` | whenever the job runs, **even if the step's `if` is false** |
| a step's `if`; a job's `outputs` | whenever the job runs |
| a step's `run`, `with` or `working-directory` | if the step runs |
| a job's matrix, `runs-on`, `env`, `with` and other settings | if the job's `if` holds |
| a job's `if` | unless a job it needs was skipped, and it calls no status function |

A change can cause this without touching the expression, by adding a trigger or the producer's `if`.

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

Called workflows and composite actions are not followed, and `workflow_call` is not a trigger that
can be judged. A called workflow's output with no telling name is assumed to let some `merge_group`
and `pull_request` runs through. Runs in which something fails or is cancelled are not played.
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
                from reviewbot.checks.workflow_context.explain import explain
                from reviewbot.checks.workflow_context.find import breakages

                yield from (explain(context, file, each) for each in breakages(context, file))
