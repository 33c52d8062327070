"""Bring a pull request's comments into line with a report.

What is already posted is read first, so doing this twice posts nothing twice. After `NoAnswer`,
the remedy is to do all of it again.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

from reviewbot.config import Settings
from reviewbot.github.anchors import Anchor, anchor_for
from reviewbot.github.client import Client, unless_refused
from reviewbot.github.markers import Marker, OwnComment, ours
from reviewbot.github.pulls import Pull, require_current
from reviewbot.github.threads import Coverage, Thread, news_for, proof_for, read_threads
from reviewbot.model import SEVERITIES, Report
from reviewbot.prose import count
from reviewbot.render import comments, outline
from reviewbot.render.budget import BODY_BYTES
from reviewbot.repo.shown import ShownDiff

MOST_THREADS = 30  # open at one time; other findings go in the summary
_MOST_IN_A_MARKER = 500
_PATH_CHARACTERS = 3000  # of a marker, where each can take twelve bytes


def publish(
    client: Client,
    pull: Pull,
    report: Report,
    diff: ShownDiff,
    login: str,
    *,
    settings: Settings | None = None,
    can_dismiss: bool = False,
    may_start: bool = True,
    notes: Sequence[str] = (),
    ci: str = "",
) -> str | None:
    """Returns the summary's address, if there is one. Raises `Superseded`.

    `login` is whom the client posts as, and `settings` are those of the review. Without
    `may_start`, a pull request that has no summary is left without comments. `notes` are
    sentences for the summary, and `ci` is the one about CI.
    """
    posted = _summary_of(client, pull, login)
    if posted is None and not may_start:
        return None
    threads = read_threads(client, pull, login)
    current = {finding.fingerprint for finding in report.findings}
    room = MOST_THREADS - sum(not current.isdisjoint(each.marker.findings) for each in threads)
    coverage = Coverage(report, diff.change, settings or Settings())
    wanted = list(_new_comments(coverage, diff, threads))
    require_current(client, pull)

    new, notes = wanted[: max(room, 0)], list(notes)
    if over := len(wanted) - len(new):
        notes.append(
            f"At most {MOST_THREADS} findings are commented inline; {count(over, 'other')} "
            "can be read here."
        )
    if new and _post_review(client, pull, report, new):
        threads = read_threads(client, pull, login)
    elif new:
        notes.append("GitHub refused the inline comments, so their findings are here.")
    for thread in threads:
        for reply in filter(None, (news_for(thread, coverage), proof_for(thread, report))):
            _reply(client, pull, thread, reply)

    if posted is None and not comments.is_worth_a_comment(report):
        return None
    urls = {each: thread.url for thread in threads for each in thread.marker.findings}
    body = comments.summary(report, urls, can_dismiss=can_dismiss, notes=notes, ci=ci)
    return _put_summary(client, pull, posted, body)


def retract(client: Client, pull: Pull, login: str, reason: str) -> None:
    """After a review has failed, an earlier summary must not pass for that of this head."""
    if posted := _summary_of(client, pull, login):
        require_current(client, pull)
        _put_summary(client, pull, posted, comments.failure(pull.head, reason))


def edit_summary(client: Client, pull: Pull, login: str, edit: Callable[[str], str]) -> None:
    if posted := _summary_of(client, pull, login):
        _put_summary(client, pull, posted, edit(posted.comment["body"].partition("\n")[2]))


def our_comments(client: Client, pull: Pull, login: str) -> Iterator[OwnComment]:
    return ours(client.items(f"/repos/{pull.repository}/issues/{pull.number}/comments"), login)


def _summary_of(client: Client, pull: Pull, login: str) -> OwnComment | None:
    every = our_comments(client, pull, login)
    return next((each for each in every if each.marker.kind == "summary"), None)


def _put_summary(client: Client, pull: Pull, posted: OwnComment | None, text: str) -> str:
    body, issues = Marker(kind="summary").on(text), f"/repos/{pull.repository}/issues"
    if posted is None:
        comment = client.write("POST", f"{issues}/{pull.number}/comments", {"body": body})
    elif (comment := posted.comment)["body"] != body:
        client.write("PATCH", f"{issues}/comments/{comment['id']}", {"body": body})
    return str(comment["html_url"])


def _new_comments(
    coverage: Coverage, diff: ShownDiff, threads: Sequence[Thread]
) -> Iterator[dict[str, object]]:
    """The gravest first."""
    report = coverage.report
    posted = {each for thread in threads for each in thread.marker.findings}
    topics = outline.topics(report, without=posted)
    for topic in sorted(topics, key=lambda topic: SEVERITIES.index(topic.first.severity)):
        is_only_context = topic.first.severity == "note" and not topic.actions
        if is_only_context or len(topic.findings) > _MOST_IN_A_MARKER:
            continue
        if anchor := anchor_for(topic, diff):
            gaps = tuple(gap for rule in topic.rules for gap in coverage.gaps(rule))
            marker = Marker(
                kind="finding",
                rule=topic.first.rule,
                also=topic.rules[1:],
                findings=tuple(finding.fingerprint for finding in topic.findings),
                gaps=gaps[:_MOST_IN_A_MARKER],
                paths=_paths_of(topic, anchor),
                job=topic.first.symbol if topic.first.rule == "rerun" else "",
                has_test=topic.first.experiment is not None,
            )
            body = comments.inline_comment(
                report,
                topic,
                is_at_fault=anchor.is_at_fault,
                suggestion=anchor.suggestion,
                limit=BODY_BYTES - len(marker.on("")),
            )
            yield {**anchor.fields(), "body": marker.on(body)}


def _paths_of(topic: outline.Topic, anchor: Anchor) -> tuple[str, ...]:
    """As many as fit. There is no need to repeat the comment's own."""
    paths = sorted({finding.path or anchor.path for finding in topic.findings})
    sizes = zip(paths, accumulate(map(len, paths)), strict=True)
    fitting = tuple(path for path, size in sizes if size <= _PATH_CHARACTERS)
    return () if fitting == (anchor.path,) else tuple(filter(str.isprintable, fitting))


def _post_review(client: Client, pull: Pull, report: Report, new: Sequence[object]) -> bool:
    review = {
        "commit_id": pull.head,
        "event": "COMMENT",  # the check run is the gate
        "body": Marker(kind="review").on(comments.review_body(report, len(new))),
        "comments": new,
    }
    with unless_refused(422):  # GitHub may see the diff otherwise, or find it too large to show
        client.write("POST", f"/repos/{pull.repository}/pulls/{pull.number}/reviews", review)
        return True
    return False


def _reply(client: Client, pull: Pull, thread: Thread, body: str) -> None:
    path = f"/repos/{pull.repository}/pulls/{pull.number}/comments/{thread.id}/replies"
    with unless_refused(404, 422):  # someone has just deleted the thread
        client.write("POST", path, {"body": body})
