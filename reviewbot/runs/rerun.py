"""Run the jobs of a review, and turn what they measure into runs, findings and verdicts."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from threading import Event

from reviewbot.errors import Damaged, ReviewError, Unreadable, is_debugging
from reviewbot.model import Action, Claim, Run, Step
from reviewbot.prose import code, listing
from reviewbot.repo import globs
from reviewbot.repo.change import Change
from reviewbot.repo.text import is_source
from reviewbot.rule import Context, Fault
from reviewbot.runs.checkouts import checking_out_the_head
from reviewbot.runs.crashes import at_base, excuse_for, judge_crash
from reviewbot.runs.emulation import needs_a_gpu
from reviewbot.runs.job import BaseJob, Failure, Outcome, Runner, Settlement
from reviewbot.runs.local import LocalRunner
from reviewbot.runs.plan import (
    CannotRun,
    MachineFailed,
    Measurements,
    Plan,
    RunFailed,
    Side,
    Task,
    ends_the_job,
    how_it_ended,
    is_disk_full,
    joined,
)
from reviewbot.runs.results import UNPROVEN, UNTESTED, JobResults
from reviewbot.runs.untested import Traced, closing_note, untested_lines, within_the_run

_NOT_IN_A_NAME = re.compile(r"[^\w .+!()@/-]")


@dataclass
class Rerun:
    jobs: Sequence[BaseJob]
    runner: Runner
    cancel: Event = field(default_factory=Event)
    by_name: bool = False  # the user asked for these jobs, whatever paths changed

    def run(self, context: Context, claims: Sequence[Claim]) -> JobResults:
        runs, traced = [], []
        faults: dict[str, list[Fault]] = {context.rule_id: []}
        failures: list[tuple[Run, Failure]] = []
        for job in self.jobs:
            with self._getting_ready(context, job):
                run, outcome = self._run(context, job, claims)
            runs.append(run)
            if outcome is None:
                continue
            claims = [_settled(claim, run, outcome) for claim in claims]
            failures += [(run, failure) for failure in outcome.failures]
            if run.status == "failed":
                faults[context.rule_id].append(_fault(context, run, outcome))
            if any(each.passed for each in run.tests):
                faults.setdefault(UNPROVEN, []).extend(outcome.unproven)
            if outcome.trace and run.status != "skipped":
                traced.append(Traced(run, outcome.trace, outcome.out_of_reach))
        # What only the tests would reach is unknown where none of them could run.
        tests = [run for run in runs if run.kind == "tests" and run.device]
        if traced and all(run.status in ("passed", "failed") for run in tests):
            faults[UNTESTED] = list(untested_lines(context, traced))
        claims = [within_the_run(context.review, claim, traced) for claim in claims]
        if left_out := _left_out_of_the_run(context.change):
            claims = [_withheld(claim, left_out) for claim in claims]
        note = closing_note(context, traced, runs)
        return JobResults(
            claims=claims, runs=runs, faults=faults, not_exercised=note, failures=failures
        )

    def _getting_ready(self, context: Context, job: BaseJob) -> AbstractContextManager[None]:
        """To choose tests takes as long as a checkout, which need not wait for that."""
        is_local = job.kind == "tests" and isinstance(self.runner, LocalRunner)
        is_due = is_local and (self.by_name or is_concerned(context, job))
        return checking_out_the_head(context.review) if is_due else nullcontext()

    def _run(
        self, context: Context, job: BaseJob, claims: Sequence[Claim]
    ) -> tuple[Run, Outcome | None]:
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
            run = run.model_copy(update={"command": command_of(plan)})
            measured = self.runner.run(context.review, job, plan, self.cancel)
            run = with_provenance(run, measured)
            _require_no_excuse(context, job, plan, measured)
            if not (outcome := judge_crash(job, plan, measured)):
                require_results(plan, measured, is_cancelled=self.cancel.is_set())
                outcome = _with_trace(_judge(context, job, measured, claims), measured)
        except CannotRun as error:
            context.skip(None, f"the job {code(job.name)} was skipped: {error}")
            summary = f"It {'could not run' if run.device else 'was not started'}: {error}."
            return run.model_copy(update={"summary": summary, "url": error.url}), None
        except RunFailed as error:
            run = run.model_copy(update={"url": error.url or run.url})
            admit = context.fail if isinstance(error, MachineFailed) else context.skip
            run = _error(admit, run, str(error), error.log_tail)
            # Nobody asked for this job, so the review does not fail for want of it.
            is_excused = not (job.is_declared or isinstance(error, MachineFailed))
            return run.model_copy(update={"status": "skipped"} if is_excused else {}), None
        except (Damaged, OSError) as error:
            return _error(context.fail, run, str(error)), None
        except (ReviewError, Unreadable) as error:
            return _error(context.skip, run, str(error)), None
        except Exception as error:  # one job's trouble must not cost the others' results
            if is_debugging():
                raise
            return _error(context.fail, run, f"reviewbot crashed on it with {error!r}"), None
        if outcome.status == "skipped":
            context.skip(None, f"the job {code(job.name)} showed nothing: {outcome.summary}")
        verdict = {
            "status": outcome.status,
            "summary": outcome.summary,
            "command": outcome.command or run.command,
            "details": tuple(outcome.details),
            "log_tail": outcome.log_tail or None,
            "tests": tuple(outcome.tested),
            "left_out": tuple(outcome.left_out),
        }
        return run.model_copy(update=verdict), outcome


def is_concerned(context: Context, job: BaseJob) -> bool:
    paths = (path for file in context.change.files for path in (file.old_path, file.new_path))
    return not job.paths or any(path and globs.matches(path, job.paths) for path in paths)


def full_plan(context: Context, job: BaseJob) -> Plan:
    own = job.plan(context)
    plan = with_setup(job, own)
    controls = {
        task.name: with_setup(job, Plan(own.controls.get(task.name) or [at_base(own, task)])).tasks
        for task in own.tasks
        if task.side == "head" and not task.may_crash  # whose job asks the base itself
    }
    if job.setup:
        controls[_set_up("head")] = [Task(_set_up("base"), "base", job.setup, traced=False)]
    return replace(plan, controls=controls, is_traced=job.trace and not job.is_timed(context))


def _set_up(side: Side) -> str:
    return f"set-up at {side}"


def with_setup(job: BaseJob, plan: Plan) -> Plan:
    """The job's set-up comes before the first task of each side."""

    def prepared(tasks: Iterable[Task]) -> Iterator[Task]:
        ready: set[Side] = set()
        for task in tasks:
            if job.setup and task.side not in ready:
                ready.add(task.side)
                yield Task(_set_up(task.side), task.side, job.setup, traced=False)
            yield task

    steps = (lambda results: prepared(plan.in_turn(results))) if plan.steps else None
    return replace(plan, tasks=list(prepared(plan.tasks)), steps=steps)


def command_of(plan: Plan) -> str:
    return plan.shown or shlex.join([t for t in plan.tasks if t.side == "head"][-1].command)


def with_provenance(run: Run, measured: Measurements) -> Run:
    kinds = Counter(map(_name, measured.gpus))
    gpus = ", ".join(
        name if number == 1 else f"{number} x {name}" for name, number in kinds.items()
    )
    seconds = sum(result.seconds for result in measured.results.values())
    versions = {_name(name): _name(version) for name, version in measured.versions.items()}
    facts = {"versions": versions, "seconds": round(seconds, 2), "url": measured.url}
    device = gpus or _name(measured.cpu) or "CPU"
    return run.model_copy(update={"device": device, "emulated": measured.is_emulated, **facts})


def _name(text: str) -> str:
    """These go into sentences as they are, and the job may have written them."""
    return _NOT_IN_A_NAME.sub("?", text[:80])


def _require_no_excuse(context: Context, job: BaseJob, plan: Plan, measured: Measurements) -> None:
    """A maintainer vouches for the environment of a declared job, unless it is emulated."""
    if measured.is_emulated or not job.is_declared:
        for task in plan.up_to_the_end(measured.results):
            result = measured.results.get(task.name)
            has_crashed = result and result.status and ends_the_job(task, result)
            if result and has_crashed and (excuse := excuse_for(context.review, result)):
                raise CannotRun(f"{code(task.name)} {excuse}")


def require_results(plan: Plan, measured: Measurements, *, is_cancelled: bool) -> None:
    for task in plan.up_to_the_end(measured.results):
        if (result := measured.results.get(task.name)) is None:
            absent = f"the runner returned nothing for {code(task.name)}"
            raise RunFailed("the run was cancelled" if is_cancelled else absent)
        if ends_the_job(task, result):
            is_ours = result.stopped_by == "machine" or is_disk_full(result)
            reason = f"{code(task.name)} {how_it_ended(result)}"
            for control in plan.controls_for(task, result):
                if (base := measured.results.get(control.name)) and ends_the_job(control, base):
                    reason += f", and {code(control.name)} {how_it_ended(base)}"
            raise (MachineFailed if is_ours else RunFailed)(reason, result.log_tail)


def _error(
    admit: Callable[[None, str], None], run: Run, reason: str, log_tail: str | None = None
) -> Run:
    admit(None, f"the job {code(run.job)} ended in an error: {reason}")
    update = {"status": "error", "summary": f"No result: {reason}.", "log_tail": log_tail or None}
    return run.model_copy(update=update)


def _judge(
    context: Context, job: BaseJob, measured: Measurements, claims: Sequence[Claim]
) -> Outcome:
    due = [c for c in claims if job.settles(c) and (c.verdict == "unverified" or c.job)]
    due = [claim for claim in due if not (measured.is_emulated and needs_a_gpu(claim))]
    outcome = job.judge(context, measured, [claim for claim in due if not claim.read_by])
    # In a judgement of their own, so that nothing a model says can bear on the job's result.
    if by_model := [claim for claim in due if claim.read_by]:
        try:
            settled = job.judge(context, measured, by_model).settled
            return replace(outcome, settled={**outcome.settled, **settled})
        except Exception:  # they stay open
            if is_debugging():
                raise
    return outcome


def _with_trace(outcome: Outcome, measured: Measurements) -> Outcome:
    results = measured.results
    traces = [result.trace for result in results.values() if result.trace]
    details = list(outcome.details)
    if reused := [code(name) for name, result in results.items() if result.is_reused]:
        details.append(f"Reused from an earlier run of the same tree: {listing(reused)}.")
    return replace(outcome, details=details, trace=joined(traces) if traces else None)


def _settled(claim: Claim, run: Run, outcome: Outcome) -> Claim:
    settlement = outcome.settled.get(claim)
    if settlement is None or (claim.job and _weight(settlement) <= _weight(claim)):
        return claim
    reason = f"{settlement.reason} {run.provenance}"
    return claim.model_copy(update={**settlement._asdict(), "reason": reason, "job": run.job})


def _left_out_of_the_run(change: Change) -> Unreadable | None:
    """A file that the jobs had in an older version or not at all, unless it is untracked data."""
    tracked = change.head.entries
    return next((e for e in change.left_out if e.path in tracked or is_source(e.path)), None)


def _withheld(claim: Claim, left_out: Unreadable) -> Claim:
    if claim.verdict != "verified":
        return claim
    reason = (
        f"The working tree's {code(left_out.path)} was left out of the review, since "
        f"{left_out.reason}. Run `git add` on it, and verify again."
    )
    return claim.model_copy(update={"verdict": "unverified", "reason": reason})


def _weight(said: Settlement | Claim) -> tuple[bool, ...]:
    """Where jobs disagree: one job's equality does not undo the difference that another saw."""
    return said.verdict == "refuted", said.differs, said.verdict == "verified"


def _fault(context: Context, run: Run, outcome: Outcome) -> Fault:
    # A finding in an excluded file is dropped, and a failed job must not be.
    is_shown = not context.is_excluded(outcome.path)
    emulation = ["--emulate-cuda"] * run.emulated
    return Fault(
        path=outcome.path if is_shown else None,
        line=outcome.line if is_shown else None,
        symbol=run.job,
        summary=f"The {'emulated ' * run.emulated}job {code(run.job)} failed. {outcome.summary}",
        origin="introduced",
        proof="reproduced",
        evidence=[*outcome.evidence, *(Step(text=t) for t in (run.provenance, *outcome.details))],
        actions=[
            Action(
                text="Mend the change, and run the job again.",
                command=shlex.join(["reviewbot", "verify", "--job", run.job, *emulation]),
            )
        ],
    )
