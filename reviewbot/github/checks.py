"""Check runs: one for each name, commit and subject, however often the work is repeated."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from reviewbot.github.client import Client
from reviewbot.model import Report
from reviewbot.render import comments, outline

REVIEW_CHECK = "reviewbot"
Conclusion = Literal["success", "neutral", "failure", "action_required", "cancelled"]


class Status(NamedTuple):
    state: Literal["queued", "in_progress"] | Conclusion
    title: str
    summary: str  # Markdown


def reviewed(report: Report, *, can_dismiss: bool = False) -> Status:
    """Green only where everything was checked."""
    conclusion: Conclusion = "neutral" if report.not_checked else "success"
    if any(finding.severity == "blocker" for finding in report.findings):
        conclusion = "failure"
    summary = comments.summary(report, {}, can_dismiss=can_dismiss)
    return Status(conclusion, outline.headline(report).capitalize(), summary)


def not_reviewed(head: str, reason: str) -> Status:
    # Not a failure, since nothing was proved; not neutral, which would satisfy a required check.
    return Status("action_required", "No review was possible", comments.failure(head, reason))


@dataclass(frozen=True)
class CheckRun:
    client: Client
    repository: str
    name: str
    sha: str
    subject: str  # its `external_id`, which tells apart pull requests that share a commit
    url: str  # of the pull request
    app_id: int | None = None

    def begin(self, title: str) -> None:
        """GitHub does not reopen a completed run, so a repeat shows its last result meanwhile."""
        if self._find() is None:
            self._write(None, Status("in_progress", title, title + "."))

    def show(self, status: Status) -> None:
        found = self._find()
        if found is None or _status_of(found) != status:
            self._write(found, status)

    def abandon(self, reason: str) -> None:
        """Close it, if it is still open."""
        if (found := self._find()) and found["status"] != "completed":
            self._write(found, Status("cancelled", reason, reason + "."))

    def _find(self) -> Mapping[str, Any] | None:
        path = f"/repos/{self.repository}/commits/{self.sha}/check-runs"
        whose = {"app_id": str(self.app_id)} if self.app_id else {}
        runs = self.client.items(path, "check_runs", check_name=self.name, filter="all", **whose)
        return next((run for run in runs if run["external_id"] == self.subject), None)

    def _write(self, found: Mapping[str, Any] | None, status: Status) -> None:
        key = "status" if status.state in ("queued", "in_progress") else "conclusion"
        output = {"title": status.title, "summary": status.summary}
        body = {key: status.state, "details_url": self.url, "output": output}
        path = f"/repos/{self.repository}/check-runs"
        if found:
            self.client.write("PATCH", f"{path}/{found['id']}", body)
        else:
            identity = {"name": self.name, "head_sha": self.sha, "external_id": self.subject}
            self.client.write("POST", path, {**identity, **body})


def _status_of(run: Mapping[str, Any]) -> Status:
    output = run["output"]
    return Status(run["conclusion"] or run["status"], output["title"], output["summary"])
