"""Make a pull request show the review of its live head.

The event that asked for this does not matter, so deliveries may come late, twice or in any order.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from reviewbot import __version__
from reviewbot.app import (
    approved,
    metrics,
    renames,
    reproduction,
    results,
    shared_head,
    verify_check,
)
from reviewbot.app.allowance import Allowance
from reviewbot.app.child import ModelPass, ReviewTask
from reviewbot.app.ci import ci_of
from reviewbot.app.context import JobContext
from reviewbot.app.dismissals import with_dismissals
from reviewbot.app.footprint import Footprint
from reviewbot.app.parent import NoReport, declared_at, report_of, request_for
from reviewbot.app.store import LastReview, digest
from reviewbot.config import Settings
from reviewbot.errors import ReviewError
from reviewbot.github import checks
from reviewbot.github.checks import CheckRun, Status
from reviewbot.github.client import GitHubError, NoAnswer, RateLimited
from reviewbot.github.clones import DAMAGE, Clone
from reviewbot.github.publish import publish, retract
from reviewbot.github.pulls import Pull, Superseded, require_current
from reviewbot.model import Report
from reviewbot.prose import code
from reviewbot.render import comments
from reviewbot.repo.shown import shown_diff

_QUIET_ATTEMPTS = 3
_QUIET_REFUSALS = 2  # the job is given up after the next
_log = logging.getLogger(__name__)


def refresh(context: JobContext) -> None:
    store, key, slots = context.store, context.key, context.services.slots
    store.set_watch(key, due_since=None)  # the base is fetched after this
    if context.event.author:  # before any request, of which a long wait would make thousands
        slots.require_free(context.event.author)
    pull = context.live_pull()
    if any(at > pull.updated_at for at in store.heads(key).values()):
        context.doubt("the last push yet")
    is_due = _open_checks(context, pull)
    if not pull.is_open:
        return

    def admit(reason: str, status: Status | None = None) -> None:
        store.void_review(key)
        store.set_watch(key, footprint=None)
        _show(context, pull, status or checks.not_reviewed(pull.head, reason), lambda _: False)
        with _unless_forbidden():
            retract(context.client, pull, context.login, reason)

    allowance = Allowance(context, pull)
    is_only_for_base = context.event.is_for_base and _holds_for(store.last_review(key), pull)
    if is_only_for_base or (why := allowance.why_used_up()) is None:
        with slots.taken(pull.author), allowance.reviewing(), admitting_failure(context, admit):
            context.in_clone(pull.clone_url, partial(_review_in, context, pull, allowance))
    elif is_due:  # or else its result still holds
        summary = comments.failure(pull.head, why)
        admit(why, Status("action_required", "The author's allowance is used up", summary))
    store.set_check_open(key, pull.head, False)


def _open_checks(context: JobContext, pull: Pull) -> bool:
    """End what has lapsed, before any wait or fetch. Returns whether a review is due."""
    store, key = context.store, context.key
    sharing = shared_head.sharing_of(context, pull) if pull.is_open else shared_head.Sharing()
    approved.cancel_lapsed(context, pull)
    verify_check.show_runs(context, pull, decides=not sharing.taken_by)
    for sha in store.open_checks(key):
        if sha != pull.head or not pull.is_open:
            _check(context, pull, sha).abandon("Superseded" if pull.is_open else "Closed")
            store.set_check_open(key, sha, False)
    store.watch(key, pull.base_ref if pull.is_open else None)
    if not pull.is_open:
        return False
    store.set_check_open(key, pull.head, True)
    with _unless_forbidden():
        shared_head.warn(context, pull, sharing)
    if sharing.taken_by:
        return True
    if is_open := _check(context, pull, pull.head).begin("Reviewing"):
        store.set_posted(key, None)
        verify_check.void_other_pass(context, pull)
    return is_open


@contextmanager
def admitting_failure(context: JobContext, admit: Callable[[str], None]) -> Iterator[None]:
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
        is_hopeless = is_refusal or isinstance(error, DAMAGE)
        if context.attempt >= (_QUIET_REFUSALS if is_hopeless else _QUIET_ATTEMPTS):
            metrics.FAILED_REVIEWS.inc()
            is_known = isinstance(error, ReviewError)
            admit(str(error) if is_known else "reviewbot crashed. The server's log has the cause.")
        raise


def _check(context: JobContext, pull: Pull, sha: str) -> CheckRun:
    failures = results.failed_runs(context, pull)
    return checks.review_check(context.client, pull, sha, context.settings.app_id, failures)


def _show(
    context: JobContext,
    pull: Pull,
    status: Status,
    passes: Callable[[Pull], bool],
    *,
    anew: bool = True,
) -> None:
    check = _check(context, pull, pull.head)
    if not shared_head.show_for_all(
        context, pull, status, passes, partial(check.show, even_if_same=anew)
    ):
        check.abandon("Another pull request has this commit")


@dataclass(frozen=True)
class _Fetched:
    """A pull request, with what its base's tip says of it."""

    pull: Pull
    clone: Clone
    base: str
    settings: Settings
    selected: list[str] | None  # None if it declares no job


def _read(context: JobContext, pull: Pull, clone: Clone, base: str) -> _Fetched:
    settings, jobs = declared_at(clone, base)
    selected = verify_check.selected_jobs(context, clone, pull, base) if jobs else None
    return _Fetched(pull, clone, base, settings, selected)


def _review_in(context: JobContext, pull: Pull, allowance: Allowance, clone: Clone) -> None:
    context.store.set_watch(context.key, tip=(base := clone.fetch_pull(pull)))
    fetched = _read(context, pull, clone, base)
    verify_check.show_verdict(context, clone, pull, fetched.selected)
    for with_model in _passes(context, pull):
        report = _review(context, fetched, allowance if with_model else None)
        # Also for a stored report, which outlives the watch on a pull request that was closed.
        footprint = Footprint.of(clone.git, f"{base}...{pull.head}").with_evidence(report)
        context.store.set_watch(pull.key, footprint=footprint.dump())
        _post(context, fetched, report)


def _passes(context: JobContext, pull: Pull) -> list[bool]:
    """Whether each asks the model. That takes minutes, so a new head first gets the rules alone."""
    last = context.store.last_review(context.key)
    is_early = pull.is_draft and not last.was_asked
    if not context.settings.ai or is_early or context.event.is_for_base:
        return [False]
    return [True] if last.report and last.report.head == pull.head else [False, True]


def _identity(pull: Pull) -> str:
    """Begins the `inputs` of a review that still holds for this pull request."""
    return digest(pull.head, pull.base_ref, pull.text)


def _holds_for(last: LastReview, pull: Pull) -> bool:
    """Whether it is of the pull request as it stands, though the base may have moved."""
    return (last.inputs or "").startswith(_identity(pull))


def _review(context: JobContext, fetched: _Fetched, for_model: Allowance | None) -> Report:
    pull, clone, base = fetched.pull, fetched.clone, fetched.base
    verified = results.latest_result(context.store, pull)
    sources = context.settings.sources_for(pull.repository), context.private_submodules.repositories
    earlier = reproduction.last_of_the_model(context)
    memory = reproduction.memory_of(earlier)
    asking = bool(for_model), memory.tested if memory else 0
    rest = __version__, base, pull.repository_url, verified, asking, sources
    inputs, last = _identity(pull) + digest(*rest), context.store.last_review(context.key)
    if last.report and last.inputs == inputs and not _has_failed(last.report):
        return last.report
    request = replace(request_for(context, clone, pull, base, pull.head), pull_request=pull.text)
    lineage = renames.lineage_of(context.store, pull.key)
    renamed = renames.renames_between(clone, lineage.head, pull.head) if lineage.names else {}
    memory = memory and renames.moved_memory(memory, renamed)

    def review(model_pass: ModelPass | None) -> Report:
        task = ReviewTask(request, verified, model_pass, memory)
        with metrics.REVIEW_SECONDS.time():
            return report_of(context, clone, task, lambda: require_current(context.client, pull))

    wanted = fetched.settings.ai.max_tokens
    report = for_model.with_model(wanted, clone, review) if for_model else review(None)
    report = reproduction.with_account(report, earlier, verified)
    if context.event.is_for_base and last.report and _holds_for(last, pull):
        report = reproduction.with_rest_of(report, last.report)
    report = renames.with_first_names(context.store, pull.key, report, lineage, renamed)
    if _has_failed(report):
        metrics.FAILED_REVIEWS.inc()
    context.store.keep_review(context.key, inputs, report)
    return report


def _has_failed(report: Report) -> bool:
    """For a cause that may pass, such as a full disk."""
    return any(gap.blocks and not gap.fingerprint for gap in report.not_checked)


def _as_it_stands(context: JobContext, fetched: _Fetched, report: Report) -> Report:
    pull, phrase = fetched.pull, fetched.settings.app.phrase
    report = results.with_failed_jobs(context, pull, report, fetched.selected or (), phrase)
    return with_dismissals(report, context.store, pull.key)


def _post(context: JobContext, fetched: _Fetched, report: Report) -> None:
    pull, clone, report = fetched.pull, fetched.clone, _as_it_stands(context, fetched, report)
    last = context.store.last_review(context.key)
    may_start = not pull.is_draft or last.was_asked or bool(report.runs)
    is_by_model = any(each.written_by and each.path for each in report.findings)
    has_work = fetched.selected or (is_by_model and reproduction.can_reproduce(fetched.settings))
    notes = [_invitation(fetched)] if has_work and not report.runs else []
    ci = ci_of(context, pull.head)
    if is_news := last.posted != (posted := digest(report, may_start, notes, ci)):
        context.store.set_posted(context.key, None)
        with _unless_forbidden(), shown_diff(clone.path, fetched.base, pull.head) as diff:
            publish(
                *(context.client, pull, report, diff, context.login),
                settings=fetched.settings,
                can_dismiss=True,
                may_start=may_start,
                notes=notes,
                ci=ci,
            )

    def passes(peer: Pull) -> bool:
        theirs = context.store.last_review(peer.key)
        if theirs.report is None or not _holds_for(theirs, peer):
            return False
        read = _read(context, peer, clone, clone.fetch_pull(peer))
        standing = _as_it_stands(context, read, theirs.report)
        return checks.conclusion_of(standing) in checks.PASSING

    status = checks.reviewed(report, can_dismiss=True, ci=ci)
    if status.state in checks.PASSING and _identity(context.live_pull()) != _identity(pull):
        raise Superseded("the pull request changed during its review")
    _show(context, pull, status, passes, anew=is_news)
    context.store.set_posted(context.key, posted)


def _invitation(fetched: _Fetched) -> str:
    line = code(f"{fetched.settings.app.phrase} {fetched.pull.head}")
    return f"A maintainer who has read this commit can run the jobs on it with {line}."


@contextmanager
def _unless_forbidden() -> Iterator[None]:
    """A locked conversation, or a permission not yet granted, must not cost the check run."""
    try:
        yield
    except GitHubError as error:
        if isinstance(error, RateLimited) or error.status not in (403, 422):
            raise
        _log.warning("could not comment: %s", error)
