"""Try a piece of work, and decide when to try it again."""

import logging
from collections.abc import Callable
from typing import NamedTuple

from reviewbot.app import logs, metrics
from reviewbot.app.context import JobContext
from reviewbot.app.database import DATABASE_AWAY
from reviewbot.app.lease import Interrupted
from reviewbot.app.settings import ServerSettings
from reviewbot.app.slots import Busy
from reviewbot.errors import ReviewError
from reviewbot.github.client import GitHubError, NoAnswer, RateLimited
from reviewbot.github.clones import DAMAGE, FetchFailed
from reviewbot.github.pulls import Superseded

_LONGEST_PAUSE = 900
_THROUGH_AN_OUTAGE = 100  # attempts, which span about a day
_OTHERWISE = 8
_TRANSIENT = (RateLimited, NoAnswer, FetchFailed, Superseded)
_log = logging.getLogger(__name__)


class Retry(NamedTuple):
    pause: float | None  # before the next attempt; None to give up
    reason: str  # fit to be shown
    author: str | None = None  # where nothing failed, and it only waits for this author's turn


def attempt(context: JobContext, name: str, work: Callable[[], object]) -> Retry | None:
    event = context.event
    with logs.about(job=name, repository=event.repository, pull=event.number):
        try:
            work()
        except Busy as busy:
            metrics.JOBS.labels(name, "deferred").inc()
            first = context.settings.retry_seconds
            return Retry(min(first / 5 * 2 ** min(event.waits, 20), 12 * first), "", busy.author)
        except Exception as error:
            retry = _retry_after(context, error)
            outcome = "dropped" if retry.pause is None else "retried"
            level = logging.ERROR if retry.pause is None else logging.WARNING
            is_bug = not isinstance(error, (ReviewError, *DATABASE_AWAY))
            _log.log(level, "%s: %s", outcome, retry.reason, exc_info=is_bug)
            metrics.JOBS.labels(name, outcome).inc()
            return retry
        _log.info("done")
        metrics.JOBS.labels(name, "done").inc()
        return None


def pause_after(limit: RateLimited, settings: ServerSettings, earlier: int) -> float:
    """What GitHub asks for. Where it does not say, a minute that doubles with each refusal."""
    if limit.seconds is not None:
        return limit.seconds
    return float(min(12 * settings.retry_seconds * 2 ** min(earlier, 20), _LONGEST_PAUSE))


def _retry_after(context: JobContext, error: Exception) -> Retry:
    first = context.settings.retry_seconds
    pause, most = min(first * 2 ** min(context.attempt, 20), _LONGEST_PAUSE), _OTHERWISE
    if isinstance(error, RateLimited):
        quiet = pause_after(error, context.settings, context.attempt)
        context.services.credentials.keep_quiet(context.event.installation, quiet)
        pause = max(pause, quiet)
    if isinstance(error, DATABASE_AWAY):
        error = Interrupted("the database does not answer")
        most = _THROUGH_AN_OUTAGE
    elif isinstance(error, _TRANSIENT) or not context.services.lease.is_held:
        most = _THROUGH_AN_OUTAGE
    elif isinstance(error, GitHubError) and error.status != 401:
        most = 2  # uninstalled, deleted or forbidden; but a new thing can be missing for a moment
    elif isinstance(error, DAMAGE):
        most = 2  # each attempt fetches the whole repository twice
    if isinstance(error, FetchFailed) or getattr(error, "status", None) == 401:
        context.services.credentials.forget(context.event.installation, context.event.repository_id)
    reason = str(error) if isinstance(error, ReviewError) else "reviewbot crashed"
    return Retry(pause if context.attempt < most else None, reason)
