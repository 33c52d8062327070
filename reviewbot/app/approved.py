"""An approved run of the jobs.

The job that runs them only writes to the store. Like all else that a pull request shows, its check
run is written by the pull request's own lane, so that no two workers post at once.
"""

from dataclasses import replace

from reviewbot.app.child import Bench, JobsTask
from reviewbot.app.context import JobContext
from reviewbot.app.parent import NoReport, Stopped, report_of, request_for
from reviewbot.app.reproduction import with_reproduction
from reviewbot.app.settings import data_dir
from reviewbot.app.store import ACTIVE, Approval, Terms, dump_report
from reviewbot.github.actions import cancel_leftovers
from reviewbot.github.client import unless_refused
from reviewbot.github.clones import Clone
from reviewbot.github.pulls import Pull, Superseded
from reviewbot.model import Report


def run_jobs(context: JobContext, name: str) -> None:
    approval, report = context.store.approval(context.key, name), None
    try:
        if approval.state in ACTIVE:
            report = _run(context, approval)
            context.store.advance(context.key, name, "done", dump_report(report))
    except Superseded as reason:
        context.store.advance(context.key, name, "cancelled", str(reason))
        report = reason.report if isinstance(reason, Stopped) else None
    except NoReport as error:
        context.store.advance(context.key, name, "error", str(error))
    if report:  # a push in the middle of a run must not lose a job that has already failed
        context.store.salvage(context.key, name, report)
    if (
        context.settings.runner == "actions"
        and context.store.approval(context.key, name).state != "done"
    ):
        terms = approval.terms
        with unless_refused(403, 404):
            repository = context.event.repository
            cancel_leftovers(context.client, repository, terms.workflow, terms.seed, terms.jobs)


def cancel_lapsed(context: JobContext, pull: Pull) -> None:
    for approval in context.store.approvals(context.key):
        if approval.state in ACTIVE and (reason := _lapse(approval.terms, pull)):
            context.store.advance(context.key, approval.id, "cancelled", reason)


def _run(context: JobContext, approval: Approval) -> Report:
    terms, settings = approval.terms, context.settings

    def still_approved() -> Pull:
        if context.store.approval(context.key, approval.id).state not in ACTIVE:
            raise Superseded("it was cancelled")
        if reason := _lapse(terms, pull := context.live_pull()):
            raise Superseded(reason)
        return pull

    pull = still_approved()

    def run(clone: Clone) -> Report:
        clone.fetch_pull(pull)
        request = request_for(context, clone, pull, terms.base, terms.head)
        request = replace(request, pull_request=pull.text)
        bench = Bench(
            runner=settings.runner,
            seed=terms.seed,
            github_url=settings.github_url,
            secrets=[settings.private_key_file.absolute(), data_dir()],
        )
        task = JobsTask(request, bench)
        jobs = report_of(context, clone, task, still_approved)
        return with_reproduction(context, clone, pull, task, jobs, still_approved)

    return context.in_clone(pull.clone_url, run)


def _lapse(terms: Terms, pull: Pull) -> str | None:
    if not pull.is_open:
        return "the pull request was closed"
    if terms.head != pull.head:
        return "a new push needs a new approval"
    if terms.base_ref != pull.base_ref:
        return "another base needs a new approval"
    return None
