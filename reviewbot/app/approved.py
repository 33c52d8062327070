"""An approved run: its jobs, and the check run that shows them.

The job that runs them only writes to the store. Like all else that a pull request shows, its check
run is written by the pull request's own lane, so that no two workers post at once.
"""

from dataclasses import asdict

from reviewbot.app.dismissals import with_dismissals
from reviewbot.app.settings import data_dir
from reviewbot.app.spawn import NoReport, report_of, task_for
from reviewbot.app.store import ACTIVE, Approval, Terms, digest, dump_report, load_report
from reviewbot.app.task import Jobs
from reviewbot.app.visit import Visit
from reviewbot.github.actions import cancel_leftovers
from reviewbot.github.checks import Conclusion, Status, has_blocker
from reviewbot.github.client import unless_refused
from reviewbot.github.pulls import Pull, Superseded
from reviewbot.model import Report
from reviewbot.prose import code, count, listing
from reviewbot.render import comments
from reviewbot.render.escape import inline

VERIFY_CHECK = "reviewbot verify"


def run_jobs(visit: Visit, name: str) -> None:
    approval = visit.store.approval(visit.key, name)
    try:
        if approval.state in ACTIVE:
            report = _run(visit, approval)
            visit.store.advance(visit.key, name, "done", dump_report(report))
    except Superseded as reason:
        visit.store.advance(visit.key, name, "cancelled", str(reason))
    except NoReport as error:
        visit.store.advance(visit.key, name, "error", str(error))
    if visit.settings.runner == "actions" and visit.store.approval(visit.key, name).state != "done":
        terms = approval.terms
        with unless_refused(403, 404):
            repository = visit.event.repository
            cancel_leftovers(visit.client, repository, terms.workflow, terms.seed, terms.jobs)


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
    with visit.clone(pull) as clone:
        clone.fetch_pull(pull)
        task = task_for(visit, clone, pull, terms.base, terms.head, **asdict(pull.text), jobs=jobs)
        return report_of(visit, clone, task, still_approved)


def _lapse(terms: Terms, pull: Pull) -> str | None:
    if not pull.is_open:
        return "the pull request was closed"
    if terms.head != pull.head:
        return "a new push needs a new approval"
    if terms.base_ref != pull.base_ref:
        return "another base needs a new approval"
    return None


def latest_result(visit: Visit, pull: Pull) -> str | None:
    """The report of the last run on this head. A job's failure stands until that job passes."""
    result, failed = None, set[str]()
    for approval in visit.store.approvals(visit.key):
        if approval.state == "done" and approval.result and not _lapse(approval.terms, pull):
            states = {run.job: run.status for run in load_report(approval.result).runs}
            if all(states.get(job) not in ("error", "skipped") for job in failed):
                result = approval.result
                failed = {job for job, state in states.items() if state == "failed"}
    return result


def show_runs(visit: Visit, pull: Pull) -> None:
    """Cancels those that have lapsed."""
    store, key = visit.store, visit.key
    for approval in store.approvals(key):
        if approval.state in ACTIVE and (reason := _lapse(approval.terms, pull)):
            store.advance(key, approval.id, "cancelled", reason)
    for approval in store.approvals(key):
        status = _status(visit, pull, approval)
        if approval.shown != (shown := digest(status)):
            subject = f"verify:{pull.number}:{approval.id}"
            visit.check_run(pull, VERIFY_CHECK, approval.terms.head, subject).show(status)
            store.set_shown(key, approval.id, shown)


def _status(visit: Visit, pull: Pull, approval: Approval) -> Status:
    terms, result = approval.terms, approval.result or ""
    jobs = listing(list(map(code, terms.jobs)), limit=20)
    said = f"{code(terms.by)} approved {jobs} for {code(terms.head[:9])}."
    match approval.state:
        case "queued":
            return Status("queued", "Waiting for its turn", inline(said))
        case "running":
            return Status("in_progress", "Running the jobs", inline(said))
        case "cancelled":
            return Status("cancelled", "Cancelled", inline(f"{said} It was stopped: {result}."))
        case "error":
            return Status("action_required", "No job ran", comments.failure(terms.head, result))
        case "done" if terms.head == pull.head and terms.base_ref != pull.base_ref:
            void = f"{said} That was against another base, so it needs a new approval."
            return Status("cancelled", "The base has changed", inline(void))
    report = with_dismissals(load_report(result), visit.store.dismissals(visit.key))
    states = [run.status for run in report.runs]
    tally = ", ".join(f"{states.count(each)} {each}" for each in dict.fromkeys(states))
    summary = comments.summary(report.model_copy(update={"disabled": ()}), {}, notes=[said])
    return Status(_conclusion(report), f"{count(len(states), 'job')}: {tally}", summary)


def _conclusion(report: Report) -> Conclusion:
    states = {run.status for run in report.runs}
    if has_blocker(report):
        return "failure"
    if "error" in states:
        return "action_required"
    has_gaps = report.not_checked or report.findings or states <= {"skipped"}
    return "neutral" if has_gaps else "success"
