"""Run a test that a model wrote, with and without its patch. It is no run of any job."""

from threading import Event

from reviewbot.errors import ReviewError, Unreadable, is_debugging
from reviewbot.model import Experiment, Run
from reviewbot.rule import Context
from reviewbot.runs.experiments.protocol import Protocol
from reviewbot.runs.experiments.setting import job_and_plan
from reviewbot.runs.kinds.tests import Job
from reviewbot.runs.plan import CannotRun, RunFailed
from reviewbot.runs.rerun import Rerun, command_of, require_results, with_provenance
from reviewbot.runs.results import Trial, stop_signal


class _Either(Event):
    """It is set while one of two others is."""

    def __init__(self, first: Event, second: Event) -> None:
        super().__init__()
        self._first, self._second = first, second

    def is_set(self) -> bool:
        return self._first.is_set() or self._second.is_set()

    def wait(self, timeout: float | None = None) -> bool:
        return self.is_set() or self._first.wait(timeout) or self.is_set()


def run_experiment(rerun: Rerun, context: Context, experiment: Experiment) -> Trial:
    try:
        return _trial(rerun, context, experiment)
    except CannotRun as error:
        return Trial("not run", [f"It was not run: {str(error).rstrip('.')}."], is_refused=True)
    except (RunFailed, ReviewError, Unreadable) as error:
        cause, log = str(error), getattr(error, "log_tail", None)
    except Exception as error:  # the finding stands without it
        if is_debugging():
            raise
        cause, log = f"reviewbot crashed on it with {error!r}", None
    return Trial("not run", [f"It was not run: {cause.rstrip('.')}."], log or "")


def can_experiment(rerun: Rerun) -> bool:
    return any(isinstance(job, Job) for job in rerun.jobs)


def _trial(rerun: Rerun, context: Context, experiment: Experiment) -> Trial:
    cancel = _Either(context.review.once(stop_signal), rerun.cancel)
    if cancel.is_set():
        raise CannotRun("the run was cancelled")
    jobs = [job for job in rerun.jobs if isinstance(job, Job)]
    own = next((job for job in jobs if job.takes(experiment.test_path)), jobs[0])
    job, plan = job_and_plan(context, own, experiment)
    measured = rerun.runner.run(context.review, job, plan, cancel)
    require_results(plan, measured, is_cancelled=cancel.is_set())
    protocol = Protocol(context.review, job, experiment, measured.results)
    for _ in protocol.tasks():
        pass
    commit, command = context.head.commit, command_of(plan)
    run = Run(job=job.name, kind=job.kind, status="failed", commit=commit, command=command)
    provenance = with_provenance(run, measured).provenance
    return Trial(protocol.outcome, protocol.account, protocol.log, provenance, protocol.fails)
