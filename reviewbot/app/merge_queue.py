"""The check run on a merge queue's commit. It gets no comments."""

from urllib.parse import quote

from reviewbot.app.dismissals import with_dismissals
from reviewbot.app.refresh import admitting_failure
from reviewbot.app.spawn import report_of, task_for
from reviewbot.app.store import Group
from reviewbot.app.visit import Visit
from reviewbot.github import checks
from reviewbot.github.client import unless_refused
from reviewbot.github.pulls import Superseded
from reviewbot.repo.repository import Repository


def check_group(visit: Visit) -> None:
    store, key = visit.store, visit.key
    if (group := store.group(key, visit.event.head or "")) is None:
        return
    pull = visit.live_pull()
    check = visit.check_run(pull, checks.REVIEW_CHECK, group.head, f"group:{pull.number}")
    if not _is_queued(visit, group):
        visit.doubt("the entry in the merge queue")
        check.abandon("It has left the merge queue")
        return

    def require_queued() -> None:
        if not _is_queued(visit, group):
            raise Superseded("it has left the merge queue")

    def admit(reason: str) -> None:
        check.show(checks.not_reviewed(group.head, reason), even_if_same=True)

    check.begin("Reviewing")
    with admitting_failure(visit, admit), visit.clone(pull) as clone:
        if clone.fetch(group.ref) != [group.head]:
            raise Superseded("the merge queue has been rebuilt")
        # The title, description and labels were judged on the pull request itself.
        task = task_for(visit, clone, pull, group.base, group.head)
        report = report_of(visit, clone, task, require_queued)
        store.keep_group_report(key, group.head, report)
        with Repository(clone.path, offline=True) as repository:
            commits = repository.messages(group.head, f"^{group.base}").keys()
        for number in store.groups_at(pull.repository_id, commits):  # and those ahead of it
            report = with_dismissals(report, store.dismissals((pull.repository_id, number)))
        check.show(checks.reviewed(report, can_dismiss=True), even_if_same=True)


def _is_queued(visit: Visit, group: Group) -> bool:
    path = f"/repos/{visit.event.repository}/git/ref/{quote(group.ref.removeprefix('refs/'))}"
    with unless_refused(404):
        return bool(visit.client.get(path)["object"]["sha"] == group.head)
    return False
