"""An approved run of the jobs.

The job that runs them only writes to the store. Like all else that a pull request shows, its check
run is written by the pull request's own lane, so that no two workers post at once.
"""

from dataclasses import asdict

from reviewbot.app.settings import data_dir
from reviewbot.app.spawn import NoReport, Stopped, report_of, task_for
from reviewbot.app.store import ACTIVE, Approval, Terms, dump_report
from reviewbot.app.task import Jobs
from reviewbot.app.visit import Visit
from reviewbot.github.actions import cancel_leftovers
from reviewbot.github.client import unless_refused
from reviewbot.github.clones import Clone
from reviewbot.github.pulls import Pull, Superseded
from reviewbot.model import Report


def run_jobs(visit: Visit, name: str) -> None:
    approval, report = visit.store.approval(visit.key, name), None
    try:
        if approval.state in ACTIVE:
            report = _run(visit, approval)
            visit.store.advance(visit.key, name, "done", dump_report(report))
    except Superseded as reason:
        visit.store.advance(visit.key, name, "cancelled", str(reason))
        report = reason.report if isinstance(reason, Stopped) else None
    except NoReport as error:
        visit.store.advance(visit.key, name, "error", str(error))
    if report:  # a push in the middle of a run must not lose a job that has already failed
        visit.store.salvage(visit.key, name, report)
    if visit.settings.runner == "actions" and visit.store.approval(visit.key, name).state != "done":
        terms = approval.terms
        with unless_refused(403, 404):
            repository = visit.event.repository
            cancel_leftovers(visit.client, repository, terms.workflow, terms.seed, terms.jobs)


def cancel_lapsed(visit: Visit, pull: Pull) -> None:
    for approval in visit.store.approvals(visit.key):
        if approval.state in ACTIVE and (reason := _lapse(approval.terms, pull)):
            visit.store.advance(visit.key, approval.id, "cancelled", reason)


def _run(visit: Visit, approval: Approval) -> Report:
    terms, settings = approval.terms, visit.settings

    def still_approved() -> Pull:
        if visit.store.approval(visit.key, approval.id).state not in ACTIVE:
            raise Superseded("it was cancelled")
        if reason := _lapse(terms, pull := visit.live_pull()):
            raise Superseded(reason)
        return pull

    pull = still_approved()
    jobs = Jobs(
        runner=settings.runner,
        seed=terms.seed,
        github_url=settings.github_url,
        secrets=[settings.private_key_file.absolute(), data_dir()],
    )

    def run(clone: Clone) -> Report:
        clone.fetch_pull(pull)
        task = task_for(visit, clone, pull, terms.base, terms.head, **asdict(pull.text), jobs=jobs)
        return report_of(visit, clone, task, still_approved)

    return visit.in_clone(pull, run)


def _lapse(terms: Terms, pull: Pull) -> str | None:
    if not pull.is_open:
        return "the pull request was closed"
    if terms.head != pull.head:
        return "a new push needs a new approval"
    if terms.base_ref != pull.base_ref:
        return "another base needs a new approval"
    return None
