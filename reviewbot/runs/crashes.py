"""Tell a crash that the change caused from a job that does not run on either side."""

from dataclasses import replace

from reviewbot.prose import code
from reviewbot.rule import Review
from reviewbot.runs.emulation import beyond_emulation
from reviewbot.runs.job import BaseJob, Failure, Outcome
from reviewbot.runs.lacks import lack_behind
from reviewbot.runs.plan import (
    Measurements,
    Plan,
    Result,
    Task,
    ends_the_job,
    how_it_ended,
    is_disk_full,
)
from reviewbot.runs.tracebacks import raised_in


def at_base(plan: Plan, task: Task) -> Task:
    """The base's counterpart of a task of the head: the plan's own, or else a new one."""
    for each in plan.tasks:
        if (each.side, each.command, each.directory) == ("base", task.command, task.directory):
            return replace(each, optional=False)
    return replace(task, name=f"{task.name} at base", side="base")


def judge_crash(job: BaseJob, plan: Plan, measured: Measurements) -> Outcome | None:
    """The job's failure, if a task broke at the head and its counterpart ran at the base."""
    results = measured.results
    ran = (task for task in plan.up_to_the_end(results) if task.name in results)
    broken = next((task for task in ran if ends_the_job(task, results[task.name])), None)
    if broken is None or not (controls := plan.controls_for(broken, results[broken.name])):
        return None
    if any(task.name not in results or ends_the_job(task, results[task.name]) for task in controls):
        return None
    head, base = results[broken.name], results[controls[-1].name]
    summary = f"It runs at the base, and at the head {code(broken.name)} {how_it_ended(head)}"
    if head.stopped_by == "time":
        # The tasks share the limit, so the one that meets it need not be the one that is slow.
        if head.seconds < max(job.timeout / 2, 2 * base.seconds):
            return None
        times = f"It was stopped after {head.seconds:.0f} s; the base took {base.seconds:.1f} s."
        return Outcome("failed", f"{summary}. {times}", log_tail=head.log_tail)
    if not (error := raised_in(head).error):
        return Outcome("failed", f"{summary}.")
    return Outcome(
        "failed",
        f"{summary}: {code(error, limit=300)}.",
        failures=[Failure(broken.name, error, head.log_tail)],
        log_tail=head.log_tail,
    )


def excuse_for(review: Review, result: Result) -> str | None:
    """Where a crash is the fault of this machine, words to follow the task's name."""
    raised = raised_in(result)
    if result.is_emulated and (what := beyond_emulation(raised.error, raised.statement)):
        return f"needs {what}, which cannot be emulated"
    if lack := lack_behind(review, raised.error):
        return f"needs {lack}, which the environment lacks"
    return how_it_ended(result) if is_disk_full(result) else None
