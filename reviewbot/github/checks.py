"""Check runs: one for each name, commit and subject, however often the work is repeated.

Branch protection goes by a commit's newest run of a name, whichever pull request it is about.
"""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from reviewbot.github.client import Client
from reviewbot.github.pulls import Pull
from reviewbot.model import Report
from reviewbot.render import comments, outline

REVIEW_CHECK = "reviewbot"
Conclusion = Literal["success", "neutral", "failure", "action_required", "cancelled"]
PASSING: tuple[Conclusion, ...] = ("success", "neutral")
_Run = Mapping[str, Any]


class Status(NamedTuple):
    state: Literal["queued", "in_progress"] | Conclusion
    title: str
    summary: str  # Markdown


def has_blocker(report: Report) -> bool:
    return any(finding.severity == "blocker" for finding in report.findings)


def reviewed(report: Report, *, can_dismiss: bool = False) -> Status:
    """Green only where everything was checked."""
    conclusion: Conclusion = "neutral" if report.not_checked else "success"
    if has_blocker(report):
        conclusion = "failure"
    summary = comments.summary(report, {}, can_dismiss=can_dismiss)
    return Status(conclusion, outline.headline(report).capitalize(), summary)


def not_reviewed(head: str, reason: str) -> Status:
    # Not a failure, since nothing was proved; not neutral, which would satisfy a required check.
    advice = "To try again, re-run this check. On a pull request, `/reviewbot review` does so too."
    summary = f"{comments.failure(head, reason)}\n\n{advice}"
    return Status("action_required", "No review was possible", summary)


@dataclass(frozen=True)
class CheckRun:
    client: Client
    repository: str
    name: str
    sha: str
    subject: str  # begins its `external_id`, and tells apart pull requests that share a commit
    url: str  # of the pull request
    app_id: int | None = None
    edition: str = ""  # a result of another edition is void

    def begin(self, title: str) -> bool:
        """Whether it is open. A completed run is not reopened, so a repeat shows its result."""
        found = self._own(self._runs())
        if found and found["status"] != "completed":
            return True
        if found and found["external_id"] == self._external_id:
            return False
        self._write(None, Status("in_progress", title, title + "."))
        return True

    def show(self, status: Status, *, even_if_same: bool = False) -> None:
        """A re-run resets the check suite, which only a write completes again."""
        runs = self._runs()
        found = self._own(runs)
        is_same = found and (_status_of(found), found["external_id"]) == (status, self._external_id)
        if even_if_same or not is_same:
            self._write(found, status)
        is_hidden = found and found is not runs[0] and self.name == REVIEW_CHECK
        if is_hidden and _status_of(runs[0]).state != status.state:
            self._write(None, status)

    def abandon(self, reason: str) -> None:
        """Close it, if it is still open."""
        if (found := self._own(self._runs())) and found["status"] != "completed":
            self._write(found, Status("cancelled", reason, reason + "."))

    @property
    def _external_id(self) -> str:
        return f"{self.subject}:{self.edition}" if self.edition else self.subject

    def _runs(self) -> list[_Run]:
        """The newest first."""
        path = f"/repos/{self.repository}/commits/{self.sha}/check-runs"
        whose = {"app_id": str(self.app_id)} if self.app_id else {}
        runs = self.client.items(path, "check_runs", check_name=self.name, filter="all", **whose)
        return sorted(runs, key=lambda run: -run["id"])

    def _own(self, runs: Iterable[_Run]) -> _Run | None:
        prefix = f"{self.subject}:"
        return next((run for run in runs if f"{run['external_id']}:".startswith(prefix)), None)

    def _write(self, found: _Run | None, status: Status) -> None:
        key = "status" if status.state in ("queued", "in_progress") else "conclusion"
        output = {"title": status.title, "summary": status.summary}
        body = {key: status.state, "details_url": self.url, "output": output}
        body["external_id"] = self._external_id
        path = f"/repos/{self.repository}/check-runs"
        if found:
            self.client.write("PATCH", f"{path}/{found['id']}", body)
        else:
            self.client.write("POST", path, {"name": self.name, "head_sha": self.sha, **body})


def review_check(client: Client, pull: Pull, sha: str, app_id: int | None = None) -> CheckRun:
    """A pull request's own. A review against another base says nothing of it."""
    base = hashlib.sha256(pull.base_ref.encode()).hexdigest()[:16]
    subject = f"pull:{pull.number}"
    return CheckRun(client, pull.repository, REVIEW_CHECK, sha, subject, pull.url, app_id, base)


def _status_of(run: _Run) -> Status:
    output = run["output"]
    return Status(run["conclusion"] or run["status"], output["title"], output["summary"])
