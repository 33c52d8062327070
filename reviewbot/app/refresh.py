"""Make a pull request show the review of its live head.

The event that asked for this does not matter, so deliveries may come late, twice or in any order.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict

from reviewbot import __version__
from reviewbot.app import approved, metrics
from reviewbot.app.dismissals import with_dismissals
from reviewbot.app.spawn import NoReport, report_of, task_for
from reviewbot.app.store import digest
from reviewbot.app.twins import held_back, identity, twins_of
from reviewbot.app.visit import Visit, settings_at
from reviewbot.errors import ReviewError
from reviewbot.github import checks
from reviewbot.github.checks import CheckRun
from reviewbot.github.client import GitHubError, NoAnswer, RateLimited
from reviewbot.github.clones import Clone
from reviewbot.github.publish import publish, retract
from reviewbot.github.pulls import Pull, Superseded, require_current
from reviewbot.model import Report
from reviewbot.prose import code
from reviewbot.repo.shown import shown_diff

_QUIET_ATTEMPTS = 3
_QUIET_REFUSALS = 2  # the job is given up after the next
_log = logging.getLogger(__name__)


def refresh(visit: Visit) -> None:
    pull, store, key = visit.live_pull(), visit.store, visit.key
    if any(at > pull.updated_at for at in store.heads(key).values()):
        visit.doubt("the last push yet")
    approved.show_runs(visit, pull)
    for sha in store.open_checks(key):
        if sha != pull.head or not pull.is_open:
            _check(visit, pull, sha).abandon("Superseded" if pull.is_open else "Closed")
            store.set_check_open(key, sha, False)
    if not pull.is_open:
        return
    check = _check(visit, pull, pull.head)
    store.set_check_open(key, pull.head, True)
    if check.begin("Reviewing"):  # before the fetch, which can take minutes
        store.set_posted(key, None)

    def admit(reason: str) -> None:
        store.void_review(key)
        check.show(checks.not_reviewed(pull.head, reason), even_if_same=True)
        with _unless_forbidden():
            retract(visit.client, pull, visit.login, reason)

    with admitting_failure(visit, admit), visit.clone(pull) as clone:
        base = clone.fetch_pull(pull)
        for with_model in _passes(visit, pull):
            _post(visit, pull, clone, base, _review(visit, pull, clone, base, with_model), check)
    store.set_check_open(key, pull.head, False)


@contextmanager
def admitting_failure(visit: Visit, admit: Callable[[str], None]) -> Iterator[None]:
    """A review that cannot be made is said to have failed, though it may still be tried again."""
    try:
        yield
    except NoReport as error:
        metrics.FAILED_REVIEWS.inc()
        admit(str(error))
    except (Superseded, NoAnswer, RateLimited):  # these pass, and are waited out
        raise
    except Exception as error:
        is_refusal = isinstance(error, GitHubError) and error.status != 401
        if visit.attempt >= (_QUIET_REFUSALS if is_refusal else _QUIET_ATTEMPTS):
            metrics.FAILED_REVIEWS.inc()
            is_known = isinstance(error, ReviewError)
            admit(str(error) if is_known else "reviewbot crashed. The server's log has the cause.")
        raise


def _check(visit: Visit, pull: Pull, sha: str) -> CheckRun:
    return checks.review_check(visit.client, pull, sha, visit.settings.app_id)


def _passes(visit: Visit, pull: Pull) -> list[bool]:
    """Whether each asks the model. That takes minutes, so a new head first gets the rules alone."""
    last = visit.store.last_review(visit.key)
    if not visit.settings.ai or (pull.is_draft and not last.was_asked):
        return [False]
    return [True] if last.report and last.report.head == pull.head else [False, True]


def _review(visit: Visit, pull: Pull, clone: Clone, base: str, with_model: bool) -> Report:
    verified = approved.latest_result(visit, pull)
    inputs = identity(pull) + digest(__version__, base, pull.repository_url, verified, with_model)
    last = visit.store.last_review(visit.key)
    if last.report and last.inputs == inputs:
        return last.report
    task = task_for(visit, clone, pull, base, pull.head, **asdict(pull.text), verified=verified)
    task.ai_seconds = visit.settings.review_seconds if with_model else None
    with metrics.REVIEW_SECONDS.time():
        report = report_of(visit, clone, task, lambda: require_current(visit.client, pull))
    visit.store.keep_review(visit.key, inputs, report)
    return report


def _post(
    visit: Visit, pull: Pull, clone: Clone, base: str, report: Report, check: CheckRun
) -> None:
    report = with_dismissals(report, visit.store.dismissals(visit.key))
    last = visit.store.last_review(visit.key)
    may_start = not pull.is_draft or last.was_asked or bool(report.runs)
    if last.posted == (posted := digest(report, may_start)) and not twins_of(visit, pull):
        return
    visit.store.set_posted(visit.key, None)
    with _unless_forbidden(), shown_diff(clone.path, base, pull.head) as diff:
        notes = [] if report.runs else list(_invitation(pull, clone, base))
        options = {"can_dismiss": True, "may_start": may_start}
        publish(visit.client, pull, report, diff, visit.login, notes=notes, **options)
    status, shown = checks.reviewed(report, can_dismiss=True), None
    while (twins := twins_of(visit, pull)) != shown:  # their lanes run beside this one
        check.show(held_back(status, twins), even_if_same=True)
        shown = twins
    visit.store.set_posted(visit.key, posted)


def _invitation(pull: Pull, clone: Clone, base: str) -> Iterator[str]:
    with suppress(ReviewError):
        if (settings := settings_at(clone, base).settings).job:
            line = code(f"{settings.app.phrase} {pull.head}")
            yield f"A maintainer who has read this commit can run the jobs on it with {line}."


@contextmanager
def _unless_forbidden() -> Iterator[None]:
    """A locked conversation, or a permission not yet granted, must not cost the check run."""
    try:
        yield
    except GitHubError as error:
        if isinstance(error, RateLimited) or error.status not in (403, 422):
            raise
        _log.warning("could not comment: %s", error)
