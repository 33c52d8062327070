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


def conclusion_of(report: Report) -> Conclusion:
    """Green only where everything was checked."""
    if has_blocker(report):
        return "failure"
    if report.is_incomplete:  # nothing was proved, and neutral would satisfy a required check
        return "action_required"
    return "neutral" if report.not_checked else "success"


def reviewed(report: Report, *, can_dismiss: bool = False, ci: str = "") -> Status:
    summary = comments.summary(report, {}, can_dismiss=can_dismiss, ci=ci)
    return Status(conclusion_of(report), outline.headline(report).capitalize(), summary)


def not_reviewed(head: str, reason: str) -> Status:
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
        runs = self._runs()
        found = self._own(runs)
        if found and found["status"] != "completed":
            if found is runs[0]:
                return True
            self._write(found, Status("cancelled", "Superseded", "Superseded."))
        elif found and found is runs[0] and found["external_id"] == self._external_id:
            return False
        self._write(None, Status("in_progress", title, title + "."))
        return True

    def show(self, status: Status, *, even_if_same: bool = False) -> None:
        """As the commit's newest run. A re-run resets the suite, which only a write completes."""
        runs = self._runs()
        found = self._own(runs)
        if found and found is not runs[0]:
            if found["status"] != "completed":
                self._write(found, Status("cancelled", "Superseded", "Superseded."))
            found = None
        if even_if_same or not (found and self._shows(found, status)):
            self._write(found, status)

    def update(self, status: Status) -> None:
        """Where it stands, even behind a newer run."""
        if not ((found := self._own(self._runs())) and self._shows(found, status)):
            self._write(found, status)

    def withdraw_pass(self, status: Status, *, even_its_own: bool = True) -> None:
        """Show this only if the commit would otherwise pass."""
        newest = next(iter(self._runs()), None)
        is_passing = newest and newest["conclusion"] in PASSING
        if newest and is_passing and (even_its_own or newest["external_id"] != self._external_id):
            self.show(status)

    def abandon(self, reason: str) -> None:
        """Close it, if it is still open."""
        if (found := self._own(self._runs())) and found["status"] != "completed":
            self._write(found, Status("cancelled", reason, reason + "."))

    @property
    def _external_id(self) -> str:
        return f"{self.subject}:{self.edition}" if self.edition else self.subject

    def _shows(self, run: _Run, status: Status) -> bool:
        return (_status_of(run), run["external_id"]) == (status, self._external_id)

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


def edition_of(*inputs: object) -> str:
    return hashlib.sha256(ascii(inputs).encode()).hexdigest()[:16]


def review_check(
    client: Client, pull: Pull, sha: str, app_id: int | None = None, also: object = None
) -> CheckRun:
    """A pull request's own. It is void once the base, the text, the labels or `also` change."""
    subject, edition = f"pull:{pull.number}", edition_of(pull.base_ref, pull.text, also)
    return CheckRun(client, pull.repository, REVIEW_CHECK, sha, subject, pull.url, app_id, edition)


def _status_of(run: _Run) -> Status:
    output = run["output"]
    return Status(run["conclusion"] or run["status"], output["title"], output["summary"])
