"""Try a piece of work, and decide when to try it again."""

import logging
import random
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

_LONGEST_PAUSE = 180  # times the first
_OUTAGE_SECONDS = 86_400
_OTHERWISE = 8
_TRANSIENT = (RateLimited, NoAnswer, FetchFailed, Superseded)
_log = logging.getLogger(__name__)


class Retry(NamedTuple):
    pause: float | None  # before the next attempt; None to give up
    reason: str  # fit to be shown
    is_wait: bool = False  # nothing failed, so the pause after a failure does not grow
    author: str = ""  # whose turn it waits for


def attempt(context: JobContext, name: str, work: Callable[[], object]) -> Retry | None:
    event = context.event
    with logs.about(job=name, repository=event.repository, pull=event.number):
        first = context.settings.retry_seconds
        pause = min(first / 5 * 2 ** min(event.waits, 20), 12 * first)
        if quiet := context.services.credentials.quiet_seconds(event.installation):
            metrics.JOBS.labels(name, "deferred").inc()
            # Or all that waited would start at once, and meet the limit again.
            return Retry(quiet + random.uniform(0, pause), "", is_wait=True)
        try:
            work()
        except Busy as busy:
            metrics.JOBS.labels(name, "deferred").inc()
            return Retry(pause, "", is_wait=True, author=busy.author)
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
    return float(settings.retry_seconds * min(12 * 2**earlier, _LONGEST_PAUSE))


def _retry_after(context: JobContext, error: Exception) -> Retry:
    first = context.settings.retry_seconds
    pause, most = first * min(2**context.attempt, _LONGEST_PAUSE), _OTHERWISE
    through_an_outage = _OTHERWISE + int(_OUTAGE_SECONDS / (first * _LONGEST_PAUSE))
    if isinstance(error, RateLimited):
        quiet = pause_after(error, context.settings, context.attempt)
        context.services.credentials.keep_quiet(context.event.installation, quiet)
        pause = max(pause, quiet)
    if isinstance(error, DATABASE_AWAY):
        error = Interrupted("the database does not answer")
        most = through_an_outage
    elif isinstance(error, _TRANSIENT) or not context.services.lease.is_held:
        most = through_an_outage
    elif isinstance(error, GitHubError) and error.status != 401:
        most = 2  # uninstalled, deleted or forbidden; but a new thing can be missing for a moment
    elif isinstance(error, DAMAGE):
        most = 2  # each attempt fetches the whole repository twice
    if isinstance(error, FetchFailed) or getattr(error, "status", None) == 401:
        context.services.credentials.forget(context.event.installation, context.event.repository_id)
    reason = str(error) if isinstance(error, ReviewError) else "reviewbot crashed"
    return Retry(pause if context.attempt < most else None, reason)
