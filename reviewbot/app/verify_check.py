"""The check `reviewbot verify`: whether every job that a change selects has passed on its head."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from reviewbot.app import shared_head
from reviewbot.app.child import IdleJobsTask
from reviewbot.app.context import JobContext
from reviewbot.app.dismissals import with_dismissals
from reviewbot.app.parent import NoReport, answer_to, declared_at, request_for
from reviewbot.app.results import is_for
from reviewbot.app.store import ACTIVE, Approval, digest
from reviewbot.github import checks
from reviewbot.github.checks import PASSING, CheckRun, Conclusion, Status
from reviewbot.github.clones import Clone
from reviewbot.github.pulls import Pull
from reviewbot.model import Report
from reviewbot.prose import code, count, listing
from reviewbot.render import comments
from reviewbot.render.escape import inline

VERIFY_CHECK = "reviewbot verify"
_NO_JOB = Status("success", "No job is selected", "The change gives no job anything to run.")
_UNAPPROVED = Status(
    "action_required", "Waiting for approval", "No job has been approved for this commit and base."
)
_VOID = Status("cancelled", "No result yet", "The last one was for another base or pull request.")


def selected_jobs(context: JobContext, clone: Clone, pull: Pull, base: str) -> list[str] | None:
    """None if the base declares no job at all."""
    _, declared = declared_at(clone, base)
    if not declared:
        return None
    if (idle := (known := _idle_at(clone.path, base, pull.head)).get("idle")) is None:
        task, idle = IdleJobsTask(request_for(context, clone, pull, base, pull.head)), []
        with suppress(NoReport):
            idle, is_final = answer_to(context, clone, task, lambda: None)
            known |= {"idle": idle} if is_final else {}
    return [job for job in declared if job not in idle]


@lru_cache(maxsize=1024)
def _idle_at(clone: Path, base: str, head: str) -> dict[str, list[str]]:
    """A place for the answer, which each label and each stage of a run would ask for again."""
    return {}


def verdict(context: JobContext, pull: Pull, selected: list[str] | None) -> Status:
    approval = _current(context, pull)
    if not selected and not (approval and approval.state in ACTIVE):
        return _NO_JOB
    if approval is None:
        return _UNAPPROVED
    status, report = _status(context, pull, approval), approval.report
    ran = {run.job for run in report.runs if run.status != "skipped"} if report else set()
    if status.state in PASSING and (missing := [job for job in selected or () if job not in ran]):
        said = f"The change selects {listing(list(map(code, missing)))}, which did not run."
        return Status("action_required", "A job did not run", f"{inline(said)}\n\n{status.summary}")
    return status


def show_runs(context: JobContext, pull: Pull, *, decides: bool) -> None:
    """All but a result for this head and base, which is for `show_verdict` to judge."""
    current = _current(context, pull)
    for approval in context.store.approvals(context.key):
        status = _status(context, pull, approval)
        is_result = approval == current and approval.state == "done" and pull.is_open
        if is_result or approval.shown == digest(status):
            continue
        if decides or approval.terms.head != pull.head:
            _check(context, pull, approval).update(status)
        else:
            _check(context, pull, approval).abandon("Another pull request has this commit")
        context.store.set_shown(context.key, approval.id, digest(status))


def void_other_pass(context: JobContext, pull: Pull) -> None:
    _check(context, pull, _current(context, pull)).withdraw_pass(_VOID, even_its_own=False)


def show_verdict(context: JobContext, clone: Clone, pull: Pull, selected: list[str] | None) -> None:
    """Until a run is approved there is no check run, which GitHub shows as expected."""
    approval = _current(context, pull)
    check, has_jobs = _check(context, pull, approval), selected is not None or approval is not None

    def passes(peer: Pull) -> bool:
        nonlocal has_jobs
        theirs = selected_jobs(context, clone, peer, clone.fetch_pull(peer))
        has_jobs |= theirs is not None
        return verdict(context, peer, theirs).state in PASSING

    def show(status: Status) -> None:
        if status == _UNAPPROVED:
            check.withdraw_pass(status)
        elif has_jobs:
            check.show(status)

    if not shared_head.show_for_all(context, pull, verdict(context, pull, selected), passes, show):
        check.abandon("Another pull request has this commit")
    if approval and approval.state == "done":
        context.store.set_shown(context.key, approval.id, digest(_status(context, pull, approval)))


def _current(context: JobContext, pull: Pull) -> Approval | None:
    approvals = reversed(context.store.approvals(pull.key))
    return next((each for each in approvals if is_for(each.terms, pull)), None)


def _check(context: JobContext, pull: Pull, approval: Approval | None) -> CheckRun:
    if approval:
        subject = f"verify:{pull.number}:{approval.id}"
        return context.check_run(pull, VERIFY_CHECK, approval.terms.head, subject)
    subject, edition = f"verify:{pull.number}:none", checks.edition_of(pull.base_ref)
    return context.check_run(pull, VERIFY_CHECK, pull.head, subject, edition)


def _status(context: JobContext, pull: Pull, approval: Approval) -> Status:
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
    report = approval.report
    assert report
    report = with_dismissals(report, context.store, pull.key)
    states = [run.status for run in report.runs]
    tally = ", ".join(f"{states.count(each)} {each}" for each in dict.fromkeys(states))
    summary = comments.summary(report.model_copy(update={"disabled": ()}), {}, notes=[said])
    if reproduced := sum(each.experiment is not None for each in report.findings):
        tally += f"; {count(reproduced, 'finding')} reproduced"
    return Status(_conclusion(report), f"{count(len(states), 'job')}: {tally}", summary)


def _conclusion(report: Report) -> Conclusion:
    states, conclusion = {run.status for run in report.runs}, checks.conclusion_of(report)
    # A job that the change does not select is skipped too, but leaves no gap.
    has_gap = any(gap.rule != "ai" for gap in report.not_checked)
    has_no_result = "error" in states or ("skipped" in states and has_gap)
    if conclusion in PASSING and has_no_result:
        return "action_required"
    return "neutral" if conclusion == "success" and report.findings else conclusion
