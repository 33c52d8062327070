"""Carry out what a person asked for. Every part can be repeated without harm."""

import secrets
from contextlib import suppress
from typing import NamedTuple

from reviewbot.app import grammar, results
from reviewbot.app.context import JobContext
from reviewbot.app.events import COMMENT_CHARACTERS, Comment
from reviewbot.app.parent import NoReport, declared_at
from reviewbot.app.store import ACTIVE, Dismissal, Terms
from reviewbot.config import Settings
from reviewbot.github.client import unless_refused
from reviewbot.github.clones import Clone
from reviewbot.github.markers import Marker
from reviewbot.github.publish import our_comments
from reviewbot.github.pulls import Pull
from reviewbot.github.threads import read_threads
from reviewbot.prose import code
from reviewbot.render import outline
from reviewbot.render.escape import inline, printable

_USAGE = (
    "The commands are `/reviewbot review`, and `/reviewbot dismiss <reason>` as a reply to a "
    "finding or `/reviewbot dismiss <id> <reason>` with an id from the summary."
)


class Effect(NamedTuple):
    is_stale: bool = False  # what the pull request shows must be brought up to date
    approval: str | None = None  # whose jobs are to run


def obey(context: JobContext, delivery: str) -> Effect:
    event, pull = context.event, context.live_pull()
    if not pull.is_open:
        return Effect()
    if event.comment:
        return (
            _comment(context, pull, event.comment) if _stands(context, event.comment) else Effect()
        )
    if event.kind == "verify-again":
        return _verify_again(context, pull, delivery)
    # GitHub offers the button only to those who may write.
    context.store.ask_for_review(context.key)
    return Effect(is_stale=True)


def _stands(context: JobContext, comment: Comment) -> bool:
    """A delivery can be days late, and its comment since deleted or changed."""
    kind = "pulls" if comment.is_inline else "issues"
    with unless_refused(404):
        live = context.client.get(f"/repos/{context.event.repository}/{kind}/comments/{comment.id}")
        return bool((live["body"] or "")[:COMMENT_CHARACTERS] == comment.body)
    context.doubt("the comment")
    return False


def _comment(context: JobContext, pull: Pull, comment: Comment) -> Effect:
    if (command := grammar.own_command(comment.body)) is None:
        return Effect() if comment.is_inline else _approve(context, pull, comment)
    sender, may_write = context.event.sender, context.may_write(context.event.sender)
    if command.verb == "review" and (may_write or sender == pull.author):
        context.store.ask_for_review(context.key)
        _acknowledge(context, comment)
        return Effect(is_stale=True)
    if command.verb == "dismiss" and may_write:
        return _dismiss(context, pull, comment, command.rest)
    if command.verb == "dismiss":
        text = f"Nothing was dismissed: that takes write permission, which {code(sender)} lacks."
        _answer(context, pull, f"dismiss {sender}", text)
    elif may_write or sender == pull.author:
        _answer(context, pull, "usage", _USAGE)
    return Effect()


def _dismiss(context: JobContext, pull: Pull, comment: Comment, text: str) -> Effect:
    if comment.thread:
        threads = read_threads(context.client, pull, context.login)
        found = [
            name for each in threads if each.id == comment.thread for name in each.marker.findings
        ]
        reason = text
    else:
        name, reason = grammar.finding_named(text)
        found = _findings_named(context, pull, name) if name else []
    if not found and not comment.thread and context.store.last_review(context.key).report is None:
        text = "Nothing was dismissed, as no review was at hand. Try again once the check has run."
        _answer(context, pull, str(comment.id), text)
        return Effect(is_stale=True)  # it may have been pruned, while its summary still stands
    if not found:
        _answer(context, pull, str(comment.id), f"That names none of our findings. {_USAGE}")
        return Effect()
    reason = printable(" ".join(reason.split()))
    context.store.dismiss(context.key, found, Dismissal(context.event.sender, reason, pull.head))
    _acknowledge(context, comment)
    return Effect(is_stale=True)


def _findings_named(context: JobContext, pull: Pull, name: str) -> list[str]:
    """An id stands for its whole line among the blockers."""
    store, key = context.store, context.key
    reports = [store.last_review(key).report, *store.group_reports(key)]
    reports += [run.report for run in results.history(context, pull)]  # a failed job may stand
    for report in filter(None, reports):
        for findings in (topic.findings for topic in outline.topics(report)):
            if any(finding.fingerprint.startswith(name) for finding in findings):
                return [finding.fingerprint for finding in findings]
        for gap in report.not_checked:
            if gap.fingerprint and gap.fingerprint.startswith(name):
                return [gap.fingerprint]
    return []


def _approve(context: JobContext, pull: Pull, comment: Comment) -> Effect:
    base, settings, jobs = _base_settings(context, pull)
    if settings is None or not jobs:  # the phrase is then meant for another bot
        return Effect()
    phrase, sender = settings.app.phrase, context.event.sender
    if (typed := grammar.approved_sha(comment.body, phrase)) is None:
        return Effect()
    if not _may_approve(context, settings):
        text = (
            f"reviewbot ran nothing: {code(sender)} has no write permission here and is not among "
            "its vetters. A maintainer can approve the run after reading the change."
        )
        _answer(context, pull, f"approve {sender} {pull.head}", text)
        return Effect()
    heads = context.store.heads(context.key)
    if problem := grammar.sha_problem(typed, pull.head, heads, comment.created_at):
        text = (
            f"reviewbot ran nothing, as {problem}. Once you have read the current head, comment "
            f"{code(f'{phrase} {pull.head}')} to run the jobs on it."
        )
        _answer(context, pull, str(comment.id), text)
        return Effect()
    effect = _record(context, pull, f"c{comment.id}", base, settings, jobs)
    _acknowledge(context, comment)
    return effect


def _verify_again(context: JobContext, pull: Pull, delivery: str) -> Effect:
    """The button approves only the commit whose check run it is on."""
    base, settings, jobs = _base_settings(context, pull)
    is_current = context.event.head == pull.head
    if is_current and settings and jobs and _may_approve(context, settings):
        return _record(context, pull, f"d{delivery}", base, settings, jobs)
    return Effect()


def _base_settings(context: JobContext, pull: Pull) -> tuple[str, Settings | None, list[str]]:
    """The base's tip, its settings and their jobs."""

    def read(clone: Clone) -> tuple[str, Settings | None, list[str]]:
        [base] = clone.fetch(pull.base_ref)
        with suppress(NoReport):  # the review's check run names the mistake
            return base, *declared_at(clone, base)
        return base, None, []

    return context.in_clone(pull.clone_url, read)


def _record(
    context: JobContext, pull: Pull, name: str, base: str, settings: Settings, jobs: list[str]
) -> Effect:
    for known in context.store.approvals(context.key):
        is_same = (known.terms.head, known.terms.base_ref) == (pull.head, pull.base_ref)
        if known.id == name or (is_same and known.state in ACTIVE):
            return Effect(is_stale=True, approval=known.id)
    terms = Terms(
        by=context.event.sender,
        head=pull.head,
        base_ref=pull.base_ref,
        base=base,
        jobs=tuple(jobs),
        workflow=settings.actions.workflow,
        seed=secrets.token_hex(16),
    )
    context.store.approve(context.key, name, terms)
    return Effect(is_stale=True, approval=name)


def _may_approve(context: JobContext, settings: Settings) -> bool:
    vetters = map(str.lower, settings.app.vetters)
    return context.event.sender.lower() in vetters or context.may_write(context.event.sender)


def _answer(context: JobContext, pull: Pull, key: str, text: str) -> None:
    """Once for each key and for each comment, and never to a bot, which might answer back."""
    assert context.event.comment
    marker = Marker(kind="answer", key=key, to=context.event.comment.id)
    earlier = (each.marker for each in our_comments(context.client, pull, context.login))
    is_answered = any(each.key == key or each.to == marker.to for each in earlier)
    if not context.event.is_from_bot and not is_answered:
        path = f"/repos/{pull.repository}/issues/{pull.number}/comments"
        context.client.write("POST", path, {"body": marker.on(inline(text))})


def _acknowledge(context: JobContext, comment: Comment) -> None:
    kind = "pulls" if comment.is_inline else "issues"
    path = f"/repos/{context.event.repository}/{kind}/comments/{comment.id}/reactions"
    with unless_refused(403, 404, 422):
        context.client.write("POST", path, {"content": "rocket"})  # copy-pr-bot uses the thumb
