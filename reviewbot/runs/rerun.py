"""Run the jobs of a review, and turn what they measure into runs, findings and verdicts."""

import re
import shlex
import signal
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from threading import Event

from reviewbot import globs
from reviewbot.claims.ledger import ledger_of
from reviewbot.errors import ReviewError, Unreadable, is_debugging
from reviewbot.model import Action, Run, Step
from reviewbot.prose import code
from reviewbot.rule import Context, Fault
from reviewbot.runs.job import BaseJob, Failure, Outcome
from reviewbot.runs.plan import CannotRun, Measurements, Plan, Result, RunFailed, Task, ends_the_job
from reviewbot.runs.runner import Runner

_OUT_OF_MEMORY = re.compile(
    r"out of memory|OutOfMemoryError|\bMemoryError|can't allocate memory", re.I
)
_SIGNALS = {each.value: each.name for each in signal.Signals}


@dataclass
class Rerun:
    jobs: Sequence[BaseJob]
    runner: Runner
    cancel: Event = field(default_factory=Event)
    by_name: bool = False  # the user asked for these jobs, whatever paths changed
    failures: list[tuple[Run, Failure]] = field(default_factory=list)

    def check(self, context: Context) -> Iterator[Fault]:
        ledger_of(context)
        for job in self.jobs:
            run, outcome = self._run(context, job)
            context.review.runs.append(run)
            if outcome:
                _settle(context, run, outcome)
                self.failures += [(run, failure) for failure in outcome.failures]
            if outcome and run.status == "failed":
                yield _fault(run, outcome)

    def _run(self, context: Context, job: BaseJob) -> tuple[Run, Outcome | None]:
        run = Run(job=job.name, kind=job.kind, status="skipped", commit=context.head.commit)
        if not self.by_name and not is_concerned(context, job):
            return run.model_copy(update={"summary": "None of its paths changed."}), None
        try:
            plan = full_plan(context, job)
            if not plan.tasks:
                return run.model_copy(
                    update={"summary": "The change gives it nothing to run."}
                ), None
            if self.cancel.is_set():
                raise CannotRun("the run was cancelled")
            run = run.model_copy(update={"command": _command_of(plan)})
            measured = self.runner.run(context.review, job, plan, self.cancel)
            run = _with_provenance(run, measured)
            _require_results(plan, measured)
            claims = [
                c
                for c in context.review.claims
                if c.settled_by == job.kind and (c.verdict == "unverified" or c.job)
            ]
            outcome = job.judge(context, measured, claims)
        except CannotRun as error:
            context.skip(None, f"the job {code(job.name)} was skipped: {error}")
            return run.model_copy(update={"summary": f"It was not started: {error}."}), None
        except (RunFailed, ReviewError, Unreadable) as error:
            return _error(context, run, str(error), getattr(error, "log_tail", None)), None
        except Exception as error:  # one job's trouble must not cost the others' results
            if is_debugging():
                raise
            return _error(context, run, f"reviewbot crashed on it with {error!r}", None), None
        if outcome.status == "skipped":
            context.skip(None, f"the job {code(job.name)} showed nothing: {outcome.summary}")
        verdict = {
            "status": outcome.status,
            "summary": outcome.summary,
            "details": tuple(outcome.details),
        }
        return run.model_copy(update=verdict), outcome


def is_concerned(context: Context, job: BaseJob) -> bool:
    paths = (path for file in context.change.files for path in (file.old_path, file.new_path))
    return not job.paths or any(path and globs.matches(path, job.paths) for path in paths)


def full_plan(context: Context, job: BaseJob) -> Plan:
    """The job's plan, with its set-up before the first task of each side."""
    plan = job.plan(context)
    tasks: list[Task] = []
    for task in plan.tasks:
        if job.setup and all(earlier.side != task.side for earlier in tasks):
            name = f"set-up at {task.side}"
            tasks.append(Task(name, task.side, job.setup, only_if_nonzero=task.only_if_nonzero))
        tasks.append(task)
    return replace(plan, tasks=tasks)


def _command_of(plan: Plan) -> str:
    return shlex.join([task for task in plan.tasks if task.side == "head"][-1].command)


def _with_provenance(run: Run, measured: Measurements) -> Run:
    kinds = Counter(measured.gpus)
    gpus = ", ".join(
        name if number == 1 else f"{number} x {name}" for name, number in kinds.items()
    )
    seconds = sum(result.seconds for result in measured.results.values())
    facts = {"versions": measured.versions, "seconds": round(seconds, 2), "url": measured.url}
    return run.model_copy(update={"device": gpus or measured.cpu, **facts})


def _require_results(plan: Plan, measured: Measurements) -> None:
    for task in plan.tasks:
        earlier = measured.results.get(task.only_if_nonzero or "")
        if (result := measured.results.get(task.name)) is None:
            if task.only_if_nonzero is None or (earlier and earlier.status != 0):
                raise RunFailed(f"the runner returned nothing for {code(task.name)}")
        elif ends_the_job(task, result):
            raise RunFailed(f"{code(task.name)} {how_it_ended(result)}", result.log_tail)


def how_it_ended(result: Result) -> str:
    if result.status is None:
        return result.stopped or "was stopped"
    if _OUT_OF_MEMORY.search(result.log_tail):
        return "ran out of memory"
    if result.status in (-signal.SIGKILL, 128 + signal.SIGKILL):
        return "was killed, most often for lack of memory"
    if name := _SIGNALS.get(-result.status):
        return f"was ended by {name}"
    return f"exited with status {result.status}"


def _error(context: Context, run: Run, reason: str, log_tail: str | None) -> Run:
    context.skip(None, f"the job {code(run.job)} ended in an error: {reason}")
    update = {"status": "error", "summary": f"No result: {reason}.", "log_tail": log_tail or None}
    return run.model_copy(update=update)


def _settle(context: Context, run: Run, outcome: Outcome) -> None:
    claims = context.review.claims
    for index, claim in enumerate(claims):
        if (settlement := outcome.settled.get(claim)) is None:
            continue
        # Where jobs disagree, a refutation stands, and any verdict beats none.
        rank = ("unverified", "verified", "refuted").index
        if claim.job is None or rank(settlement.verdict) > rank(claim.verdict):
            reason = f"{settlement.reason} {run.provenance}"
            claims[index] = claim.model_copy(
                update={**settlement._asdict(), "reason": reason, "job": run.job}
            )


def _fault(run: Run, outcome: Outcome) -> Fault:
    return Fault(
        path=outcome.path,
        line=None,
        symbol=run.job,
        summary=f"The job {code(run.job)} failed. {outcome.summary}",
        origin="introduced",
        evidence=[Step(text=text) for text in (run.provenance, *outcome.details)],
        actions=[
            Action(
                text="Mend the change, and run the job again.",
                command=shlex.join(["reviewbot", "verify", "--job", run.job]),
            )
        ],
    )
