"""Which jobs a change selects. This is a child's work, since a job's plan reads the change."""

from contextlib import suppress

from reviewbot.config import RuleOptions
from reviewbot.engine.outcome import admitting
from reviewbot.engine.review import Request, inputs, opened
from reviewbot.engine.stages import JOBS
from reviewbot.errors import Unreadable
from reviewbot.rule import Context
from reviewbot.runs.loading import read_jobs
from reviewbot.runs.plan import CannotRun, RunFailed
from reviewbot.runs.rerun import is_concerned


def idle_jobs(request: Request) -> list[str]:
    """Those that are shown to have nothing to do. So after any failure, a job is selected."""
    idle: list[str] = []
    with (
        opened(request) as (change, configuration, _),
        inputs(change, request, configuration) as review,
    ):
        context = Context(review, JOBS.id, RuleOptions())
        with admitting(context):
            for job in read_jobs(configuration):
                with suppress(CannotRun, RunFailed, Unreadable):
                    if not is_concerned(context, job) or not job.plan(context).tasks:
                        idle.append(job.name)
    return idle
