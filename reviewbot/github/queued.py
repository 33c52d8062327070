"""The review of a merge queue's commit, with no server to remember what was allowed."""

from reviewbot.engine.review import Request, review
from reviewbot.github import by_url
from reviewbot.github.clones import Clone
from reviewbot.github.event import QueueEvent
from reviewbot.github.login import access_to
from reviewbot.github.pulls import queue_entries, read_pull
from reviewbot.model import Report
from reviewbot.repo.repository import Repository

_HOW_TO_ALLOW = (
    "In a merge queue, a waiver counts only for what it waived on its pull request. "
    "Bring that up to date with its base, and have it reviewed again."
)


def review_queued(event: QueueEvent) -> Report:
    """Of all that would be merged, since a queue can merge failed entries under a passing one."""
    repository, group = event.repository, event.merge_group
    access = access_to(repository.html_url)
    # Listed before the base is fetched, so that an entry which merges meanwhile is in one of them.
    entries = queue_entries(access.client, repository.full_name)

    def review_in(clone: Clone) -> Report:
        base, head = clone.fetch(group.base_ref, group.head_sha)
        request = Request(
            repo=clone.path,
            supply=clone.supply,
            base=base,
            head=head,
            repository_url=repository.html_url,
            may_waive_blockers=False,
            how_to_allow=_HOW_TO_ALLOW,
        )
        report = review(request)
        with Repository(clone.path, offline=True) as history:
            commits = history.messages(head, f"^{base}")
        for number in (entries[each] for each in commits if each in entries):
            if report.findings or report.is_incomplete:
                pull = read_pull(access.client, repository.full_name, number)
                [tip] = clone.fetch(pull.head)
                own = by_url.request_for(Request(), access, pull, clone, base, tip)
                report = _with_waivers_of(review(own), report)
        return report

    where = access, repository.clone_url, repository.id
    with by_url.in_clone(*where, review_in, use_cache=True) as report:
        return report


def _with_waivers_of(entry: Report, queue: Report) -> Report:
    """By fingerprint, so that a waiver reaches nothing that a maintainer did not see it waive."""
    waived = {each.finding.fingerprint: each for each in entry.waived}
    reasons = {gap.fingerprint: gap.dismissed for gap in entry.not_checked}
    found = [each.fingerprint for each in queue.findings]
    update = {
        "findings": tuple(each for each in queue.findings if each.fingerprint not in waived),
        "waived": (*queue.waived, *(waived[each] for each in found if each in waived)),
        "not_checked": tuple(
            gap.set_aside(why) if (why := reasons.get(gap.fingerprint)) else gap
            for gap in queue.not_checked
        ),
    }
    return queue.model_copy(update=update)
