"""`reviewbot measure`: the fleet's half of a rerun. It runs one job, and judges nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Event

from reviewbot.config import RuleOptions
from reviewbot.engine.outcome import admitting
from reviewbot.engine.review import Request, inputs, opened
from reviewbot.engine.stages import JOBS
from reviewbot.errors import Damaged, ReviewError, Unreadable
from reviewbot.prose import code
from reviewbot.rule import Context
from reviewbot.runs.container import Container
from reviewbot.runs.enclosure import Enclosure
from reviewbot.runs.experiments.setting import job_and_plan
from reviewbot.runs.job import BaseJob
from reviewbot.runs.kinds.tests import Job as TestsJob
from reviewbot.runs.loading import read_jobs
from reviewbot.runs.local import LocalRunner
from reviewbot.runs.orders import MAX_TEXT, Order, Reply, digest, unpacked
from reviewbot.runs.plan import CannotRun, MachineFailed, RunFailed
from reviewbot.runs.rerun import full_plan
from reviewbot.runs.sandbox import Sandbox

_RUNNER_VARIABLES = ("ACTIONS_", "GITHUB_", "GH_", "RUNNER_")
# A socket answers even through a mount that is read-only.
_HOST_PLACES = ("/proc", "/run/docker.sock", "/var/run/docker.sock", "/run/containerd", "/run/user")
_RUNNER_FOLDERS = ("RUNNER_TEMP", "RUNNER_WORKSPACE")


def measure(request: Request, order: Order) -> Reply:
    """Whatever keeps the job from running is in the reply, since only that reaches the caller."""
    request = replace(request, base=order.base, head=order.head, config=None)
    try:
        with opened(request) as (change, configuration, _):
            if (change.base_tip.commit, change.head.commit) != (order.base, order.head):
                raise ReviewError("the base and the head must be the full ids of commits")
            [job] = read_jobs(configuration, [order.job])
            with inputs(change, request, configuration) as review:
                context = Context(review, JOBS.id, RuleOptions())
                with admitting(context):
                    return _run(context, job, order)
                return _failure(order, context.not_checked[-1].reason, is_ours=True)
    except (ReviewError, Unreadable, OSError) as error:
        return _failure(order, str(error), is_ours=isinstance(error, Damaged | OSError))


def _run(context: Context, job: BaseJob, order: Order) -> Reply:
    try:
        if not order.experiment:
            plan = full_plan(context, job)
        elif isinstance(job, TestsJob):
            job, plan = job_and_plan(context, job, unpacked(order.experiment))
        else:
            raise RunFailed("only a `tests` job can run an experiment")
        _require_no_way_out(job)
        with _enclosure(job, order) as enclosure:
            measured = LocalRunner(enclosure).run(context.review, job, plan, Event())
    except CannotRun as error:
        return Reply(order=order, skipped=str(error)[:MAX_TEXT])
    except RunFailed as error:
        return _failure(order, str(error), error.log_tail, is_ours=isinstance(error, MachineFailed))
    except (ReviewError, Unreadable) as error:
        return _failure(order, str(error), is_ours=isinstance(error, Damaged))
    return Reply(order=order, plan=digest(plan), measurements=measured)


@contextmanager
def _enclosure(job: BaseJob, order: Order) -> Iterator[Enclosure]:
    if job.image:
        with Container(job.image, label=order.request) as container:
            yield container
        return
    try:
        sandbox = Sandbox()
    except ReviewError as error:
        raise RunFailed("a job with no `image` needs a working bubblewrap", str(error)) from None
    yield sandbox


def _require_no_way_out(job: BaseJob) -> None:
    """The settings are trusted, but these mistakes in them would hand the runner to the change."""
    for name in job.pass_env:
        if name.startswith(_RUNNER_VARIABLES):
            raise RunFailed(f"`pass-env` may not name {code(name)}, which is the runner's own")
    places = [*_HOST_PLACES, *filter(None, map(os.environ.get, _RUNNER_FOLDERS))]
    guarded = [Path(os.path.realpath(place)) for place in places]
    for mount in job.mounts:
        path = Path(os.path.realpath(mount))
        overlaps = any(path.is_relative_to(each) or each.is_relative_to(path) for each in guarded)
        if overlaps or path.is_socket():
            raise RunFailed(f"`mounts` may not name {code(mount)}, which exposes the runner")


def _failure(order: Order, reason: str, log_tail: str | None = None, *, is_ours: bool) -> Reply:
    reason = reason.strip().removesuffix(".")[:MAX_TEXT]
    return Reply(
        order=order,
        error=reason.encode(errors="replace").decode(),  # a path need not be UTF-8
        is_machines_fault=is_ours,
        log_tail=log_tail and log_tail[-MAX_TEXT:],
    )
