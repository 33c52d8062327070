"""Run a test that a model wrote, as a `tests` job would. It is no run of that job."""

from reviewbot.errors import ReviewError, Unreadable, is_debugging
from reviewbot.model import Edit, Run
from reviewbot.prose import code
from reviewbot.rule import Context
from reviewbot.runs.kinds.tests import Job
from reviewbot.runs.kinds.tests.lacks import exhausted_in
from reviewbot.runs.kinds.tests.proof import is_real_failure
from reviewbot.runs.kinds.tests.record import Record, TestId, read_record
from reviewbot.runs.kinds.tests.starts import PLUG_IN, Pass
from reviewbot.runs.local import LocalRunner
from reviewbot.runs.plan import CannotRun, Plan, RunFailed
from reviewbot.runs.rerun import Rerun, command_of, require_results, with_provenance, with_setup
from reviewbot.runs.results import Trial


def run_test(rerun: Rerun, context: Context, test: Edit) -> Trial:
    try:
        return _trial(rerun, context, test)
    except (CannotRun, RunFailed, ReviewError, Unreadable) as error:
        cause = str(error)
    except Exception as error:  # the finding stands without it
        if is_debugging():
            raise
        cause = f"reviewbot crashed on it with {error!r}"
    return Trial("not run", f"It was not run: {cause.rstrip('.')}.")


def _trial(rerun: Rerun, context: Context, test: Edit) -> Trial:
    job, path = _job_for(rerun, test.path), test.path
    review = context.review
    go = Pass(path, "head", {path: None}, job.timeout)
    lane = job.lane(review, "head", path)
    own = Plan(
        [job.pytest(review).task(go, lane, [path])],
        modules=PLUG_IN,
        additions={path: test.new},
        shown=job.shown(lane, [path]),
    )
    plan = with_setup(job, own)
    measured = rerun.runner.run(review, job, plan, rerun.cancel)
    require_results(plan, measured, is_cancelled=rerun.cancel.is_set())
    record = read_record(measured.results[path], [path])
    failure = _failure(record)
    if failure is None:
        return Trial("passed", "It passed.")
    commit = context.head.commit
    run = Run(job=job.name, kind=job.kind, status="failed", commit=commit, command=command_of(plan))
    where = f"at {code(commit[:9])}" if commit else "in the working tree"
    error = f"{code(failure.name)} gives {record.cases[failure].error}"
    provenance = with_provenance(run, measured).provenance
    return Trial("failed", f"It ran and failed {where}: {error}.", provenance)


def _job_for(rerun: Rerun, path: str) -> Job:
    jobs = [job for job in rerun.jobs if isinstance(job, Job)]
    if not jobs:
        raise CannotRun(f"no `tests` job was {'named' if rerun.by_name else 'declared'}")
    if not isinstance(rerun.runner, LocalRunner):
        raise CannotRun(
            "the fleet takes its plan from the base's settings, and cannot carry the file"
        )
    if rerun.cancel.is_set():
        raise CannotRun("the run was cancelled")
    if job := next((job for job in jobs if job.takes(path)), None):
        return job
    raise CannotRun("it is outside the `files` of every `tests` job")


def _failure(record: Record) -> TestId | None:
    """None if all of its tests passed. Raises `RunFailed` where they show neither."""
    for test, case in record.cases.items():
        if is_real_failure(case) and not exhausted_in(case):
            return test
    for test, case in record.cases.items():
        if case.status != "passed":
            who = code(test.name) if test.name else "its collection"
            how = "was skipped" if case.status == "skipped" else "stopped"
            raise RunFailed(f"{who} {how} with {case.error}")
    if not record.cases:
        raise RunFailed("pytest collected no test from it")
    return None
