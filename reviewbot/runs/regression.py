"""Run a test that a model wrote, as a `tests` job would. It is no run of that job."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from reviewbot.errors import ReviewError, Unreadable, is_debugging
from reviewbot.model import Edit, Run
from reviewbot.prose import code
from reviewbot.rule import Context
from reviewbot.runs import junit
from reviewbot.runs.kinds.tests import Job, is_out_of_memory
from reviewbot.runs.local import LocalRunner
from reviewbot.runs.plan import CannotRun, Plan, RunFailed
from reviewbot.runs.rerun import Rerun, command_of, require_results, with_provenance, with_setup
from reviewbot.runs.results import Trial

# pytest calls these failures too, though they say nothing of the code's behaviour.
_NO_REAL_FAILURE = re.compile(r"\b(?:ImportError|ModuleNotFoundError)\b|^\[XPASS")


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
    task = job.task(path, "head", context.head, path)
    plan = with_setup(job, Plan([task], additions={path: test.new}))
    measured = rerun.runner.run(context.review, job, plan, rerun.cancel)
    require_results(plan, measured, is_cancelled=rerun.cancel.is_set())
    module = PurePosixPath(path).stem
    failure = _failure(junit.read_cases(measured.results[path], module), module)
    if failure is None:
        return Trial("passed", "It passed.")
    commit = context.head.commit
    run = Run(job=job.name, kind=job.kind, status="failed", commit=commit, command=command_of(plan))
    where = f"at {code(commit[:9])}" if commit else "in the working tree"
    error = f"{code(failure.name)} gives {code(failure.message, limit=300)}"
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


def _failure(cases: Sequence[junit.TestCase], module: str) -> junit.TestCase | None:
    """None if all of its tests passed. Raises `RunFailed` where they show neither."""
    # A job's command may name more tests than this file's.
    own = [case for case in cases if module in (case.owner or module).split(".")]
    for case in own:
        is_real = not (_NO_REAL_FAILURE.search(case.message) or is_out_of_memory(case.message))
        if case.in_body and is_real:
            return case
    if other := next((case for case in own if case.status != "passed"), None):
        who = "its collection" if other.name == junit.COLLECTION else code(other.name)
        how = "was skipped" if other.status == "skipped" else "stopped"
        raise RunFailed(f"{who} {how} with {code(other.message, limit=300)}")
    if not own:
        raise RunFailed("pytest collected no test from it")
    return None
