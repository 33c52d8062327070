"""Which jobs a change selects. This is a child's work, since a job's plan reads the change."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from reviewbot.engine.review import Request, opened, review_change
from reviewbot.errors import Unreadable
from reviewbot.rule import Context, Fault
from reviewbot.runs.loading import read_jobs
from reviewbot.runs.plan import CannotRun, RunFailed
from reviewbot.runs.rerun import is_concerned


def idle_jobs(request: Request) -> list[str]:
    """Those that are shown to have nothing to do. So after any failure, a job is selected."""
    idle: list[str] = []
    with opened(request) as (change, configuration, rules):

        def plan(context: Context) -> Iterable[Fault]:
            for job in read_jobs(configuration):
                with suppress(CannotRun, RunFailed, Unreadable):
                    if not is_concerned(context, job) or not job.plan(context).tasks:
                        idle.append(job.name)
            return ()

        review_change(change, replace(request, select=(), run_jobs=plan), configuration, rules)
    return idle
