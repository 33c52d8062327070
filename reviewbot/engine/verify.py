"""`reviewbot verify`: a review that also runs the jobs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from threading import Event

from reviewbot.engine.review import Request, opened, review_change
from reviewbot.errors import ReviewError
from reviewbot.model import Report
from reviewbot.runs.job import Runner
from reviewbot.runs.loading import read_jobs
from reviewbot.runs.regression import run_test
from reviewbot.runs.rerun import Rerun


def verify(
    request: Request, runner: Runner, names: Sequence[str] = (), cancel: Event | None = None
) -> Report:
    """Run the named jobs, or else all that the change concerns. `cancel` stops them."""
    with opened(request) as (change, configuration, rules):
        if not (jobs := read_jobs(configuration, names)):
            raise ReviewError(
                "the settings declare no [[job]], so there is nothing to run. "
                f"They are {configuration.origin}."
            )
        rerun = Rerun(jobs, runner, cancel or Event(), by_name=bool(names))
        request = replace(request, run_jobs=rerun.run, run_test=partial(run_test, rerun))
        return review_change(change, request, configuration, rules)
