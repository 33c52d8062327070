"""Which workflows and actions a change can break, and all that is wrong in each."""

from collections.abc import Iterator

from reviewbot.checks.broken_workflow import artifacts, calls, conditions, references, structure
from reviewbot.checks.broken_workflow.neighbours import texts, with_callers
from reviewbot.errors import PastLimit
from reviewbot.impact.flaws import Flaw, new_faults
from reviewbot.lang.data.workflows.workflow import read_workflow
from reviewbot.lang.layout import is_action, is_workflow
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault

_MAX_UNITS = 3_000


def github_faults(context: Context, changed: set[str]) -> Iterator[Fault]:
    waiting = {path for path, text in texts(context.head).items() if "workflow_run" in text}
    paths = with_callers(context.head, changed) | waiting
    present = {path for path in paths if path in context.head.entries}
    return new_faults(context, flaws, present)


def flaws(snapshot: Snapshot, path: str) -> Iterator[Flaw]:
    if (is_workflow(path) or is_action(path)) and (workflow := read_workflow(snapshot, path)):
        if sum(1 + len(job.steps) for job in workflow.jobs.values()) > _MAX_UNITS:
            raise PastLimit(path, f"it has over {_MAX_UNITS:,} jobs and steps")
        for each in (structure, references, conditions, calls, artifacts):
            yield from each.flaws(snapshot, workflow)
