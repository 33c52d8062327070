"""The check runs on a merge queue's commit. It gets no comments.

A queue may merge failed entries under a last one that passes. So an entry is judged together with
all those ahead of it, from the tip of the branch that they are to join.
"""

from urllib.parse import quote

from reviewbot.app import verify_check
from reviewbot.app.child import ReviewTask
from reviewbot.app.context import JobContext
from reviewbot.app.dismissals import with_dismissals
from reviewbot.app.parent import declared_at, report_of, request_for
from reviewbot.app.refresh import admitting_failure
from reviewbot.app.store import Group
from reviewbot.github import checks
from reviewbot.github.checks import Status
from reviewbot.github.client import unless_refused
from reviewbot.github.clones import Clone
from reviewbot.github.pulls import Pull, Superseded, read_pull
from reviewbot.repo.repository import Repository


def check_group(context: JobContext) -> None:
    store, key = context.store, context.key
    if (group := store.group(key, context.event.head or "")) is None:
        return
    pull = context.live_pull()
    subject = f"group:{pull.number}"
    check = context.check_run(pull, checks.REVIEW_CHECK, group.head, subject)
    if not _is_queued(context, group):
        context.doubt("the entry in the merge queue")
        check.abandon("It has left the merge queue")
        return

    def require_queued() -> None:
        if not _is_queued(context, group):
            raise Superseded("it has left the merge queue")

    def admit(reason: str) -> None:
        check.show(checks.not_reviewed(group.head, reason), even_if_same=True)

    def judge(clone: Clone) -> None:
        listed = context.queue_entries  # first, so that one which merges meanwhile is in the tip
        tip, head = clone.fetch(pull.base_ref, group.ref)
        if head != group.head:
            raise Superseded("the merge queue has been rebuilt")
        with Repository(clone.path, offline=True) as repository:
            commits = repository.messages(head, f"^{tip}").keys()
        entries = {pull.number, *store.groups_at(pull.repository_id, commits)}
        entries |= {number for commit, number in listed.items() if commit in commits}
        if declared_at(clone, tip)[1]:
            pulls = [read_pull(context.client, pull.repository, each) for each in sorted(entries)]
            jobs = context.check_run(pull, verify_check.VERIFY_CHECK, head, subject)
            jobs.show(_jobs_of(context, clone, tip, pulls), even_if_same=True)
        # The title, description and labels were judged on the pull request itself.
        task = ReviewTask(request_for(context, clone, pull, tip, head))
        report = report_of(context, clone, task, require_queued)
        store.keep_group_report(key, head, report)
        for number in entries:
            report = with_dismissals(report, store, (pull.repository_id, number))
        check.show(checks.reviewed(report, can_dismiss=True), even_if_same=True)

    check.begin("Reviewing")
    with admitting_failure(context, admit):
        context.in_clone(pull.clone_url, judge)


def _jobs_of(context: JobContext, clone: Clone, tip: str, pulls: list[Pull]) -> Status:
    """No job runs here, since nobody has approved this commit. Each pull request's own count."""
    lines, states = [], set()
    for pull in pulls:
        clone.fetch_pull(pull)
        selected = verify_check.selected_jobs(context, clone, pull, tip)
        status = verify_check.verdict(context, pull, selected)
        lines.append(f"- [#{pull.number}]({pull.url}) at `{pull.head[:9]}`: {status.title}")
        states.add(status.state)
    said = "No job ran on this commit. These are the results of the pull requests that it merges."
    summary = "\n".join([said, "", *lines])
    if "failure" in states:
        return Status("failure", "A job failed on a pull request", summary)
    if not states <= set(checks.PASSING):
        return Status("action_required", "Not every job has passed", summary)
    conclusion: checks.Conclusion = "neutral" if "neutral" in states else "success"
    return Status(conclusion, "Each pull request has passed its jobs", summary)


def _is_queued(context: JobContext, group: Group) -> bool:
    path = f"/repos/{context.event.repository}/git/ref/{quote(group.ref.removeprefix('refs/'))}"
    with unless_refused(404):
        return bool(context.client.get(path)["object"]["sha"] == group.head)
    return False
