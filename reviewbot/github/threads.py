"""Our inline comments on a pull request, and what has become of their findings."""

import hashlib
from dataclasses import dataclass

from reviewbot.github.client import Client
from reviewbot.github.markers import Marker, ours
from reviewbot.github.pulls import Pull
from reviewbot.model import Report
from reviewbot.prose import code
from reviewbot.render.escape import inline

_STATES = ("fixed", "back", "dismissed")


@dataclass
class Thread:
    id: int
    url: str
    commit: str  # the head that it was posted on
    marker: Marker
    state: str = "finding"  # or the kind of our last reply


def read_threads(client: Client, pull: Pull, login: str) -> list[Thread]:
    comments = client.items(f"/repos/{pull.repository}/pulls/{pull.number}/comments")
    threads: dict[int, Thread] = {}
    for marker, comment in sorted(ours(comments, login), key=lambda each: each.comment["id"]):
        if marker.kind == "finding":
            where = comment["html_url"], comment["original_commit_id"]
            threads[comment["id"]] = Thread(comment["id"], *where, marker)
        elif marker.kind in _STATES and (thread := threads.get(comment.get("in_reply_to_id", 0))):
            thread.state = marker.kind
    return list(threads.values())


def gaps_of(report: Report, rule: str) -> tuple[str, ...]:
    gaps = (ascii((gap.path, gap.reason)) for gap in report.not_checked if gap.rule == rule)
    return tuple(hashlib.sha256(gap.encode()).hexdigest()[:8] for gap in gaps)


def news_for(thread: Thread, report: Report) -> str | None:
    """The reply that the thread is due. A finding that simply remains gets none."""
    own = set(thread.marker.findings)
    if any(finding.fingerprint in own for finding in report.findings):
        is_back = thread.state == "fixed"
        return Marker(kind="back").on(f"Back in {report.head}.") if is_back else None
    if waivers := [each for each in report.waived if each.finding.fingerprint in own]:
        if thread.state == "dismissed" or not (by := waivers[0].by):
            return None
        text = f"Dismissed by {code(by)}, for this and every later push."
        return Marker(kind="dismissed").on(inline(text))
    if thread.state == "fixed" or not _would_have_found(thread.marker, report):
        return None
    # With no new commit, it was the description, a label or the base that changed.
    text = "No longer found at" if report.head == thread.commit else "fixed in"
    return Marker(kind="fixed").on(f"{text} {report.head}")  # in full and bare, so that it links


def _would_have_found(marker: Marker, report: Report) -> bool:
    # A model's silence proves nothing: it may not say the same thing twice.
    has_run = marker.rule != "ai" and any(each.rule == marker.rule for each in report.checked)
    return has_run and set(gaps_of(report, marker.rule)) <= set(marker.gaps)
