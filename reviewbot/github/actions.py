"""The runner for fleets: GitHub Actions runs `reviewbot measure`, and we judge what it uploads."""

import hashlib
import logging
import math
import secrets
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from threading import Event
from urllib.parse import urlsplit

from reviewbot.config.files import load_settings
from reviewbot.errors import ReviewError
from reviewbot.github.client import Client, GitHubError
from reviewbot.github.login import client_from_environment
from reviewbot.github.workflow_run import WorkflowRun, only_file
from reviewbot.prose import code
from reviewbot.rule import Review
from reviewbot.runs.job import BaseJob
from reviewbot.runs.loading import read_jobs
from reviewbot.runs.orders import Order, measurements_in, packed, reply_limit
from reviewbot.runs.plan import CannotRun, Measurements, Plan, RunFailed

# As in workflows/reviewbot-verify.yml.
ARTIFACT = "reviewbot-measurements"
ARTIFACT_FILE = "measurements.json"

_POLLS_TO_APPEAR = 18
_SHARED_DIGITS = 16  # of a job's mark, which its experiments have too
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ActionsRunner:
    client: Client | None = None  # by default, with the token in the environment
    is_superseded: Callable[[], bool] = lambda: False  # asked at every poll
    # A secret of this request. Given the same one again, it follows the runs that it finds.
    seed: str | None = None
    despite_offline: bool = False  # the review may contact no host, but its runner may

    def run(self, review: Review, job: BaseJob, plan: Plan, cancel: Event) -> Measurements:
        if self.despite_offline:
            review = replace(review, offline=False)
        order = _order(review, job, plan, self.seed or secrets.token_hex(16))
        settings = review.settings.actions
        client = self.client or client_from_environment(review.repository_url)
        watch = _Watch(cancel, self.is_superseded, job.timeout + settings.extra_time)
        watched = replace(client, sleep=watch.wait)
        run = _prepare(watched, review, order)
        watch.wait(0)
        try:
            if not (self.seed and run.adopt(watched)):
                run.dispatch(watched, order.model_dump(exclude_defaults=True))
            # Once GPUs are at work, an outage or a rate limit is sat out until the deadline.
            patient = replace(watched, patience=math.inf)
            _follow(run, patient, review, job)
            limit = reply_limit(job)
            reply = only_file(run.artifact(patient, ARTIFACT, limit), ARTIFACT_FILE, limit)
            return measurements_in(reply, order, job, plan).model_copy(update={"url": run.url})
        except CannotRun as error:
            raise CannotRun(str(error), run.url) from None
        except (RunFailed, GitHubError) as error:
            reason, log_tail = _explained(error, run), getattr(error, "log_tail", None)
            failure = type(error) if isinstance(error, RunFailed) else RunFailed
        finally:
            has_ended = run.cancel(client, pause=min(settings.poll_interval, 2))
            if not has_ended:  # on Ctrl-C there is no report to say it in
                _log.warning("could not cancel the run %s", run.url or f"marked {run.mark}")
        reason += "" if has_ended else "; it could not be cancelled, and may yet run"
        raise failure(reason, log_tail, run.url)


def cancel_leftovers(
    client: Client, repository: str, workflow: str, seed: str, jobs: Iterable[str]
) -> None:
    """End the runs of a runner that was killed before it could."""
    branch = client.get(f"/repos/{repository}")["default_branch"]
    for job in jobs:
        shared = _mark(seed, job)[:_SHARED_DIGITS]
        for run in WorkflowRun(repository, workflow, branch, shared).unfinished(client):
            if not run.cancel(client, client.first_pause):
                _log.warning("could not cancel the run %s", run.url)


def _mark(seed: str, job: str, experiment: str = "") -> str:
    of_job, own = (
        hashlib.sha256(f"{seed} {job}{e}".encode()).hexdigest() for e in ("", experiment)
    )
    return of_job[:_SHARED_DIGITS] + own[_SHARED_DIGITS:32]


class _Watch:
    """Every pause of a job goes through here, so that each can end it."""

    def __init__(self, cancel: Event, is_superseded: Callable[[], bool], seconds: float) -> None:
        self._cancel = cancel
        self._is_superseded = is_superseded
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds

    def wait(self, seconds: float) -> None:
        if self._cancel.wait(min(seconds, self._deadline - time.monotonic())):
            raise RunFailed("the run was cancelled")
        if time.monotonic() >= self._deadline:
            raise RunFailed(
                f"the run had not ended after {self._seconds:g} s, which is the job's `timeout` "
                "plus `actions.extra-time`"
            )
        with suppress(GitHubError):  # not knowing is no reason to throw the work away
            if self._is_superseded():
                raise RunFailed("the run was superseded by a newer commit")


def _order(review: Review, job: BaseJob, plan: Plan, seed: str) -> Order:
    base, head = review.change.base_tip, review.change.head
    if head.commit is None or base.commit is None:
        raise CannotRun("a working tree cannot be sent to GitHub Actions; push it as a commit")
    if review.offline:
        raise CannotRun("GitHub Actions cannot be reached offline")
    declared = read_jobs(load_settings(base, None))
    if job not in declared and not (plan.experiment and job.name in (j.name for j in declared)):
        raise RunFailed(
            f"the fleet takes its jobs from the base's settings, where {code(job.name)} is "
            "absent or differs"
        )
    experiment = packed(plan.experiment)
    mark = _mark(seed, job.name, experiment)
    return Order(
        base=base.commit, head=head.commit, job=job.name, request=mark, experiment=experiment
    )


def _prepare(client: Client, review: Review, order: Order) -> WorkflowRun:
    """Find out what is amiss before a GPU is waited for."""
    settings = review.settings.actions
    name = settings.repository or urlsplit(review.repository_url or "").path.strip("/")
    if name.count("/") != 1:
        raise ReviewError("the remote names no GitHub repository, so set `actions.repository`")
    repository = client.get(f"/repos/{name}")
    name = repository["full_name"]  # it may have been renamed, and only reads are redirected
    for commit in (order.base, order.head):
        try:
            client.get(f"/repos/{name}/git/commits/{commit}")
        except GitHubError as error:
            if error.status not in (404, 422):
                raise
            raise RunFailed(f"{code(name)} lacks {code(commit[:9])}, so push it first") from None
    return WorkflowRun(name, settings.workflow, repository["default_branch"], order.request)


def _follow(run: WorkflowRun, client: Client, review: Review, job: BaseJob) -> None:
    """Returns once the run has succeeded."""
    unseen = 0
    while True:
        state = run.state(client)
        if not run.may_be_running:
            break
        unseen = 0 if state else unseen + 1
        if unseen > _POLLS_TO_APPEAR:
            raise RunFailed("GitHub shows no run for the dispatch, which is never sent twice")
        review.progress(f"{job.name}: {state or 'dispatched'} {run.url or ''}".rstrip())
        client.sleep(review.settings.actions.poll_interval)
    if state != "success":
        step = run.failed_step(client)
        where = f" at the step {code(step)}" if step else ""
        raise RunFailed(f"the workflow ended in {code(state)}{where}")


def _explained(error: Exception, run: WorkflowRun) -> str:
    if isinstance(error, GitHubError) and run.id is None and error.status in (403, 404):
        return (
            f"{error}; {code(run.workflow)} must be in `.github/workflows` on {code(run.branch)}, "
            "and the token needs `actions: write`"
        )
    if isinstance(error, GitHubError) and error.status == 422 and "experiment" in str(error):
        return f"{code(run.workflow)} takes no `experiment`, so copy it again from this reviewbot"
    return str(error)
