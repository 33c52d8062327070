"""`reviewbot verify`: a review that also runs the jobs."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from threading import Event

from reviewbot.engine.review import Request, opened, review_change
from reviewbot.errors import ReviewError
from reviewbot.model import Report
from reviewbot.runs.experiments import can_experiment, run_experiment
from reviewbot.runs.job import BaseJob, Runner
from reviewbot.runs.loading import read_jobs
from reviewbot.runs.rerun import Rerun


def verify(
    request: Request,
    runner: Runner,
    names: Sequence[str] = (),
    cancel: Event | None = None,
    *,
    or_offered: bool = False,
    emulate_cuda: bool = False,
    withheld: Collection[str] = (),
) -> Report:
    """Run the named jobs, or else all that the change concerns. `cancel` stops them.

    With `or_offered`, settings that declare no job stand for `tests` and the jobs of their packs.
    """
    with opened(request) as (change, configuration, rules):
        if not (jobs := read_jobs(configuration, names, or_offered=or_offered)):
            raise ReviewError(
                f"the settings declare no [[job]], and a fleet runs no other. They are "
                f"{configuration.origin}. `reviewbot init` writes the jobs that it can see."
            )
        if emulate_cuda:
            jobs = [job.model_copy(update={"emulate_cuda": True}) for job in jobs]
        jobs = without_variables(jobs, withheld)
        rerun = Rerun(jobs, runner, cancel or Event(), by_name=bool(names))
        run_test = partial(run_experiment, rerun) if can_experiment(rerun) else None
        request = replace(request, run_jobs=rerun.run, run_test=run_test)
        return review_change(change, request, configuration, rules)


def without_variables(jobs: Sequence[BaseJob], withheld: Collection[str]) -> list[BaseJob]:
    """The App's keys and tokens are the operator's, so not even the base's `pass-env` gets them."""
    return [
        job.model_copy(update={"pass_env": tuple(n for n in job.pass_env if n not in withheld)})
        for job in jobs
    ]
