"""Whether CI has run on a commit, by its check runs and statuses."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from reviewbot.github.client import Client, unless_refused
from reviewbot.prose import code, listing

# Bots that label, vet or comment. They pass whatever the code does.
_BOT = re.compile(
    r"\b(?:(?:re)?label\w*|triage|assign\w*|dco|(?:easy)?cla|sign ?off|copy pr bot|copyright"
    r"|semantic|title|approv\w+|permissions?|authoriz\w+|pre ?flight|secrets? detect\w+|draft"
    r"|review\w*|comments?|welcome|greet\w*|stale|notify|requeue|auto ?merge|mergify|wip"
    r"|coderabbit\w*|greptile\w*|copilot|claude)\b"
)
_WORK = re.compile(
    r"test|lint|build|functional|\b(?:unit|e2e|gpu|cpu)\b"
)  # as in "test-label-smoothing"
# The first that applies is told.
_OUTCOMES = {
    "has failed": ("failure", "error", "timed_out", "startup_failure"),
    "is running": ("queued", "in_progress", "pending", "requested"),
    "is waiting for approval": ("waiting", "action_required"),
    "was cancelled": ("cancelled", "stale"),
    "has passed": ("success",),
}


def is_ci(name: str, app: str, also_not: re.Pattern[str] | None) -> bool:
    words = re.sub(r"[\W_]+", " ", f"{app} {name}".lower())
    is_bot = _BOT.search(words) and not _WORK.search(words)
    return not (is_bot or (also_not and also_not.search(name)))


def check_runs(client: Client, repository: str, sha: str) -> list[Mapping[str, Any]]:
    """Everyone's, the oldest first."""
    runs = client.items(f"/repos/{repository}/commits/{sha}/check-runs", "check_runs")
    return sorted(runs, key=lambda run: run["id"])


def ci_sentence(
    client: Client,
    repository: str,
    sha: str,
    runs: Iterable[Mapping[str, Any]],
    own_app: int,
    also_not: re.Pattern[str] | None,
) -> str:
    """The newest check of each name counts, as it does for branch protection."""
    states = {
        (run["name"], app.get("slug", "")): run["conclusion"] or run["status"]
        for run in runs
        if (app := run["app"] or {}).get("id") != own_app
    }
    caveat = " Commit statuses were not read, as the App lacks that permission."
    with unless_refused(403, 404):
        statuses = client.items(f"/repos/{repository}/commits/{sha}/status", "statuses")
        states |= {(each["context"], ""): each["state"] for each in statuses}
        caveat = ""
    counted = sorted((key[0], state) for key, state in states.items() if is_ci(*key, also_not))
    for outcome, among in _OUTCOMES.items():
        if names := [code(name, 60) for name, state in counted if state in among]:
            # Which are running changes all the time, and each change would be an edit.
            which = "" if outcome == "is running" else f": {listing(names, 3)}"
            return f"CI {outcome} on {code(sha[:9])}{which}.{caveat}"
    return f"CI has not run on {code(sha[:9])}.{caveat}"
