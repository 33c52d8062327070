"""What a pull request's approved runs have shown, over all the heads and bases that it has had."""

import math
import shlex
from collections.abc import Callable, Collection

from reviewbot.app.context import JobContext
from reviewbot.app.store import Approval, Key, Store, Terms
from reviewbot.github.pulls import Pull
from reviewbot.model import Action, Finding, Report
from reviewbot.prose import code

_RULE = "rerun"  # whose findings have a job's name as their symbol


def is_for(terms: Terms, pull: Pull) -> bool:
    return (terms.head, terms.base_ref) == (pull.head, pull.base_ref)


def latest_result(store: Store, pull: Pull) -> str | None:
    """The report of the last run on this head, passing over one that showed nothing."""
    done = [a for a in store.approvals(pull.key) if a.state == "done" and is_for(a.terms, pull)]
    telling = [each for each in done if _jobs(each.report, "passed", "failed")]
    return (telling or done)[-1].result if done else None


def history(context: JobContext, pull: Pull) -> list[Approval]:
    """Its runs and those that it inherits, so that opening it anew clears nothing. Oldest first."""

    def is_trusted(number: int) -> bool:
        author = context.author_of(number)
        return bool(author) and (
            author in (pull.author, pull.head_owner) or context.may_write(author)
        )

    runs = context.store.approvals(pull.key)
    if _inherited(context.store, pull, lambda _: True):  # else GitHub need not be asked who is who
        runs += _inherited(context.store, pull, is_trusted)
    return sorted(runs, key=lambda each: each.at)


def _inherited(store: Store, pull: Pull, is_trusted: Callable[[int], bool]) -> list[Approval]:
    """What others ran against this base, up to a head that they share with it or each other."""
    reached, todo = {pull.number: math.inf}, [pull.number]
    while todo:
        number = todo.pop()
        for other, since in store.shared_heads((pull.repository_id, number), reached[number]):
            if since > reached.get(other, -math.inf) and is_trusted(other):
                reached[other] = since
                todo.append(other)
    del reached[pull.number]
    runs = []
    for number, until in reached.items():
        key = pull.repository_id, number
        heads = {sha for sha, at in store.heads(key).items() if at <= until}
        runs += [each for each in store.approvals(key) if each.terms.head in heads]
    return [each for each in runs if each.terms.base_ref == pull.base_ref]


def failed_runs(context: JobContext, pull: Pull) -> list[str]:
    return [each.id for each in history(context, pull) if _jobs(each.report, "failed")]


def heirs(store: Store, key: Key, name: str) -> list[int]:
    """The other pull requests that may inherit a failure from this run."""
    approval = store.approval(key, name)
    others = store.pulls_at(key[0], approval.terms.head) if _jobs(approval.report, "failed") else []
    return [number for number in others if number != approval.number]


def with_failed_jobs(
    context: JobContext, pull: Pull, report: Report, selected: Collection[str], phrase: str
) -> Report:
    """With a finding for each selected job that has failed and not passed since, and no other."""
    standing = {job: run for job, run in _failures(context, pull).items() if job in selected}
    recalled = _jobs(report, "failed")
    carried = [
        _carried(finding, approval, pull, phrase)
        for job, approval in standing.items()
        if job not in recalled and (earlier := approval.report)
        for finding in earlier.findings
        if (finding.rule, finding.symbol) == (_RULE, job)
    ]
    void = {(_RULE, job) for job in recalled - standing.keys()}
    kept = (each for each in report.findings if (each.rule, each.symbol) not in void)
    return report.model_copy(update={"findings": (*carried, *kept)})


def _failures(context: JobContext, pull: Pull) -> dict[str, Approval]:
    failed: dict[str, Approval] = {}
    # A push can return to a commit that has been run. What that showed outweighs the rest.
    for approval in sorted(history(context, pull), key=lambda each: is_for(each.terms, pull)):
        report, base = approval.report, approval.terms.base_ref
        for job in _jobs(report, "passed") & failed.keys() if approval.state == "done" else ():
            if base in (pull.base_ref, failed[job].terms.base_ref):  # another's job may be laxer
                del failed[job]
        failed |= dict.fromkeys(sorted(_jobs(report, "failed")), approval)
    return failed


def _jobs(report: Report | None, *states: str) -> set[str]:
    return {run.job for run in report.runs if run.status in states} if report else set()


def _carried(finding: Finding, approval: Approval, pull: Pull, phrase: str) -> Finding:
    terms = approval.terms
    where = code(terms.head[:9])
    if approval.number != pull.number:
        where += f", in pull request {approval.number}"
    if terms.base_ref != pull.base_ref:
        where += f", against {code(terms.base_ref.removeprefix('refs/heads/'))}"
    summary = f"{finding.summary} That was at {where}, and the job has not passed since."
    advice = Action(
        text="This stands until the job passes, or the change no longer selects it. Once it is "
        f"mended, a maintainer can run the jobs again with {code(f'{phrase} {pull.head}')}.",
        command=shlex.join(["reviewbot", "verify", "--job", finding.symbol]),
    )
    return finding.model_copy(update={"summary": summary, "actions": (advice,)})
