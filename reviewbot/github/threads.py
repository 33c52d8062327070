"""Our inline comments on a pull request, and what has become of their findings."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from reviewbot.config import Settings
from reviewbot.github.client import Client
from reviewbot.github.markers import Marker, ours
from reviewbot.github.pulls import Pull
from reviewbot.model import Report
from reviewbot.prose import code
from reviewbot.render.budget import BODY_BYTES
from reviewbot.render.comments import inline_comment
from reviewbot.render.escape import inline
from reviewbot.render.outline import Topic
from reviewbot.repo import globs
from reviewbot.repo.change import Change

_STATES = ("fixed", "back", "dismissed")


@dataclass
class Thread:
    id: int
    url: str
    commit: str  # the head that it was posted on
    path: str  # that it stands on
    marker: Marker
    state: str = "finding"  # or the kind of our last reply
    has_test: bool = False


def read_threads(client: Client, pull: Pull, login: str) -> list[Thread]:
    comments = client.items(f"/repos/{pull.repository}/pulls/{pull.number}/comments")
    threads: dict[int, Thread] = {}
    for marker, comment in sorted(ours(comments, login), key=lambda each: each.comment["id"]):
        if marker.kind == "finding":
            where = comment["html_url"], comment["original_commit_id"], comment["path"]
            threads[comment["id"]] = Thread(comment["id"], *where, marker, has_test=marker.has_test)
        elif thread := threads.get(comment.get("in_reply_to_id", 0)):
            thread.state = marker.kind if marker.kind in _STATES else thread.state
            thread.has_test = marker.has_test or (thread.has_test and marker.kind != "fixed")
    return list(threads.values())


@dataclass(frozen=True)
class Coverage:
    """What a review could see. A finding that has only gone out of sight is not fixed."""

    report: Report
    change: Change
    settings: Settings

    def gaps(self, rule: str) -> tuple[str, ...]:
        """Digests of all that may hide a finding of the rule."""
        gaps = map(ascii, self._blind_spots(rule))
        return tuple(hashlib.sha256(gap.encode()).hexdigest()[:8] for gap in gaps)

    def would_have_found(self, thread: Thread) -> bool:
        rules = thread.marker.rule, *thread.marker.also
        return all(self._would_have_found(thread, rule) for rule in rules)

    def _would_have_found(self, thread: Thread, rule: str) -> bool:
        marker = thread.marker
        # A model's silence proves nothing: it may not say the same thing twice.
        if rule == "ai" or all(each.rule != rule for each in self.report.checked):
            return False
        if rule == "rerun":
            runs = self.report.runs
            return {run.status for run in runs if marker.job in ("", run.job)} == {"passed"}
        unread = {path for path, _ in self._blind_spots(rule)}
        paths = marker.paths or (thread.path,)
        is_hidden = any(path in unread or self._is_excluded(rule, path) for path in paths)
        return not is_hidden and set(self.gaps(rule)) <= set(marker.gaps)

    def _blind_spots(self, rule: str) -> Sequence[tuple[str | None, str]]:
        report = self.report
        every = (*report.findings, *(each.finding for each in report.waived))
        broken = [each.path for each in every if each.rule == "syntax-error" != rule]
        excluded = [path for path in self.change.by_new_path if self._is_excluded(rule, path)]
        return [
            *((gap.path, gap.reason) for gap in report.not_checked if gap.rule == rule),
            *((path, "syntax-error") for path in broken),
            *((path, "exclude") for path in excluded),
        ]

    def _is_excluded(self, rule: str, path: str) -> bool:
        own = self.settings.rules.get(rule, {}).get("exclude", ())
        return globs.matches(path, self.settings.exclude) or globs.matches(path, tuple(own))


def news_for(thread: Thread, coverage: Coverage) -> str | None:
    """The reply that the thread is due. A finding that simply remains gets none."""
    report, own = coverage.report, set(thread.marker.findings)
    back = Marker(kind="back")
    if any(finding.fingerprint in own for finding in report.findings):
        return back.on(f"Back in {report.head}.") if thread.state == "fixed" else None
    if waivers := [each for each in report.waived if each.finding.fingerprint in own]:
        if not (by := waivers[0].by):
            is_back = thread.state == "fixed"
            return back.on(f"Back in {report.head}, and waived.") if is_back else None
        text = f"Dismissed by {code(by)}, for this and every later push."
        return None if thread.state == "dismissed" else Marker(kind="dismissed").on(inline(text))
    if thread.state == "fixed":
        return None
    for fixed in report.ai.memory.fixed if report.ai else ():
        if fixed.fingerprint in own:
            return Marker(kind="fixed").on(
                f"fixed in {fixed.commit or report.head}: its test passes"
            )
    if not coverage.would_have_found(thread):
        return None
    # With no new commit, it was the description, a label or the base that changed.
    text = "No longer found at" if report.head == thread.commit else "fixed in"
    return Marker(kind="fixed").on(f"{text} {report.head}")  # in full and bare, so that it links


def proof_for(thread: Thread, report: Report) -> str | None:
    """The test and the patch, for a finding that was only argued when its thread began."""
    proved = [
        f for f in report.findings if f.experiment and f.fingerprint in thread.marker.findings
    ]
    if thread.has_test or not proved:
        return None
    marker = Marker(kind="reproduced", has_test=True)
    limit = BODY_BYTES - len(marker.on(""))
    return marker.on(
        inline_comment(report, Topic(proved), is_at_fault=True, suggestion=None, limit=limit)
    )
