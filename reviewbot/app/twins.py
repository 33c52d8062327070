"""Pull requests with one head, which GitHub gives one set of checks.

A second one, into a laxer base or with another title, must not pass the check of the first.
"""

from typing import NamedTuple

from reviewbot.app.dismissals import with_dismissals
from reviewbot.app.store import digest
from reviewbot.app.visit import Visit
from reviewbot.github import checks
from reviewbot.github.checks import Status
from reviewbot.github.client import unless_refused
from reviewbot.github.pulls import Pull, read_pull


class Twin(NamedTuple):
    number: int
    objection: str | None  # Markdown


def identity(pull: Pull) -> str:
    """Begins the `inputs` of a review that still holds for this pull request."""
    return digest(pull.head, pull.base_ref, pull.text)


def twins_of(visit: Visit, pull: Pull) -> list[Twin]:
    """Every other pull request that has had this head. Nearly always there is none."""
    numbers = sorted({*visit.store.pulls_at(pull.repository_id, pull.head)} - {pull.number})
    return [Twin(number, _objection(visit, pull, number)) for number in numbers]


def held_back(status: Status, twins: list[Twin]) -> Status:
    objection = next((twin.objection for twin in twins if twin.objection), None)
    if objection is None or status.state not in checks.PASSING:
        return status
    said = (
        f"{objection} GitHub keeps checks by commit, so this one passes only once both do. "
        "Close either pull request, or push to it, to part them."
    )
    title = "Another pull request has this commit"
    return Status("action_required", title, f"{said}\n\n{status.summary}")


def _objection(visit: Visit, pull: Pull, number: int) -> str | None:
    with unless_refused(404):
        twin, key = read_pull(visit.client, pull.repository, number), (pull.repository_id, number)
        if not twin.is_open or twin.head != pull.head:
            return None
        last = visit.store.last_review(key)
        said = f"This commit is also the head of [#{number}]({twin.url}), which has"
        if last.report is None or not (last.inputs or "").startswith(identity(twin)):
            return f"{said} no review of it yet."
        if checks.has_blocker(with_dismissals(last.report, visit.store.dismissals(key))):
            return f"{said} a blocker."
    return None
