"""Jobs that are meant to run, and are skipped because an earlier job is."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.checks.workflow_context.run import Run, is_possible
from reviewbot.checks.workflow_context.switches import Switch, at_rest, switches
from reviewbot.checks.workflow_context.triggers import Trigger, triggers_of
from reviewbot.lang.budget import Budget
from reviewbot.lang.data.workflows.workflow import Unit, Workflow
from reviewbot.model import Action
from reviewbot.prose import code, listing
from reviewbot.repo.change import FileChange
from reviewbot.repo.novelty import unmatched
from reviewbot.rule import Context, Fault, step

_MAX_WORK = 200_000  # jobs, in all the runs that are played
_WEIGHS_RESULTS = re.compile(r"\.result\b|failure\(|success\(")
_REGARDLESS = re.compile(r"\|\|\s*always\(")


class _Casualty(NamedTuple):
    job: Unit
    culprit: Unit  # whose own `if` is false
    survivor: Unit | None  # a job between the two, which allows for the skip
    trigger: Trigger
    switch: Switch | None

    @property
    def cause(self) -> object:
        return self.switch or self.trigger.event


def taken_down(
    context: Context, file: FileChange, workflow: Workflow, before: Workflow | None
) -> Iterator[Fault]:
    """One for each job that a skip newly spreads from."""
    if before and _graph(before) == _graph(workflow):
        return
    if not (now := list(_casualties(workflow, before))):
        return
    old = list(_casualties(before, None)) if before else []
    grouped: dict[Unit, list[_Casualty]] = {}
    for each in unmatched(
        now,
        old,
        lambda each: (each.job.id, each.culprit.id),
        lambda each: (each.job.id, each.cause),
        lambda each: (each.culprit.condition, each.cause, each.job.condition),
        counted=False,
    ):
        grouped.setdefault(each.survivor or each.culprit, []).append(each)
    yield from (_fault(context, file, group) for group in grouped.values())


def _graph(workflow: Workflow) -> object:
    jobs = {name: (job.needs, job.condition) for name, job in workflow.jobs.items()}
    return jobs, {name: event.text for name, event in workflow.events.items()}


def _casualties(workflow: Workflow, before: Workflow | None) -> Iterator[_Casualty]:
    jobs = workflow.jobs.values()
    needed = {name for job in jobs for name in job.needs}
    tolerant = [job for job in jobs if job.id.lower() in needed and _allows_skips(job, before)]
    budget = Budget(_MAX_WORK, "it has too many jobs and conditions to play through")
    budget.spend(workflow.path, len(tolerant) * len(jobs))
    off = switches({each: None for job in tolerant for each in workflow.ancestors(job)})
    resting = at_rest(jobs)
    for trigger in triggers_of(workflow):
        budget.spend(workflow.path, len(jobs) * (2 + len(off)) * len(trigger.refs))
        yield from _with_their_needs(workflow, before, trigger)
        for switch in [None, *off] if tolerant else ():
            assumed = resting | dict([switch] if switch else [])
            run = Run(workflow, trigger.event, trigger.refs[0], assumed)
            for job, survivor, culprit in _past_a_survivor(run, tolerant):
                cause = switch or next(iter(_resting_switches(run, culprit)), None)
                yield _Casualty(job, culprit, survivor, trigger, cause)


def _allows_skips(job: Unit, before: Workflow | None) -> bool:
    """A mere `always()` more often marks a job that sums up, unless the change adds it."""
    old = before.jobs.get(job.id.lower()) if before else None
    is_meant = _WEIGHS_RESULTS.search(job.condition) and not _REGARDLESS.search(job.condition)
    return job.heeds_status and bool(is_meant or (old and not old.heeds_status))


def _resting_switches(run: Run, job: Unit) -> list[Switch]:
    return [each for each in switches([job]) if run.assumed.get(each.keys) == each.value]


def _past_a_survivor(run: Run, tolerant: list[Unit]) -> Iterator[tuple[Unit, Unit, Unit]]:
    """A job whose own needs have all run, the one that survives a skip, and the one skipped."""
    workflow = run.workflow
    for job in filter(run.is_taken_down, workflow.jobs.values()):
        if all(is_possible(run.job_runs(each)) for each in workflow.needed_by(job)):
            for survivor in (each for each in workflow.ancestors(job) if each in tolerant):
                if is_possible(run.job_runs(survivor)) and (lost := run.skipped_needs(survivor)):
                    yield job, survivor, run.first_skipped(lost[0])
                    break


def _with_their_needs(
    workflow: Workflow, before: Workflow | None, trigger: Trigger
) -> Iterator[_Casualty]:
    """Skipping what needs a job is usually the point of its `if`. These show that it is not."""
    runs = [Run(workflow, trigger.event, ref) for ref in trigger.refs]
    for job in workflow.jobs.values():
        if all(run.is_taken_down(job) for run in runs):
            for need in runs[0].skipped_needs(job):
                if f"'{trigger.event}'" in job.condition or _is_new(need, job, before, trigger):
                    yield _Casualty(job, runs[0].first_skipped(need), None, trigger, None)


def _is_new(need: Unit, job: Unit, before: Workflow | None, trigger: Trigger) -> bool:
    """Whether the job, with the same `if`, did without that need and ran."""
    if not (before and trigger.event in before.events and (old := before.jobs.get(job.id.lower()))):
        return False
    ran = is_possible(Run(before, trigger.event, trigger.refs[0]).job_runs(old))
    had_it = any(each.id == need.id for each in before.ancestors(old))
    return ran and old.condition == job.condition and not had_it


def _fault(context: Context, file: FileChange, found: list[_Casualty]) -> Fault:
    first, path = found[0], file.path
    job, culprit, survivor = first.job, first.culprit, first.survivor
    when = f"when {first.switch}" if first.switch else f"on {first.trigger}"
    lost = list(dict.fromkeys(code(each.job.id) for each in found if each.cause == first.cause))
    trace = [(f"{code(culprit.id)} is skipped {when}.", culprit.line_of("if"))]
    line = job.line_of("if" if "if" in job.fields else "needs")
    fix = f"Let {listing(lost)} run after a skip: `if: ${{{{ !failure() && !cancelled() }}}}`."
    if survivor:
        text = f"{code(survivor.id)} allows for that, and runs."
        trace.append((text, survivor.line_of("if")))
        text = (
            f"All that {code(job.id)} needs has run. But `success()`, which an `if` implies by "
            "default, is false after a skip anywhere up the chain of `needs`."
        )
    else:
        text = f"{code(job.id)} would run there, but a job that it needs has not."
        fix += f" Or move the condition of {code(culprit.id)} to its steps."
    return Fault(
        path=path,
        line=line,
        symbol=f"skip after {(survivor or culprit).id}",
        summary=f"Skipping {code(culprit.id)} {when} also skips {listing(lost)}.",
        origin="introduced" if line in context.change.added_lines(file) else "made-stale",
        evidence=[step(text, context.head, path, at) for text, at in [*trace, (text, line)]],
        actions=[Action(text=fix)],
        severity="warning",
    )
