"""The model's pass in an approved run, where it can run tests, and what later reviews keep of it.

It follows the jobs, in a child of its own. So their process never holds the model's key, and their
result outlives a pass that fails or is stopped.
"""

from collections.abc import Callable

from reviewbot.app.allowance import Allowance
from reviewbot.app.child import JobsTask, ModelPass, ReviewTask
from reviewbot.app.context import JobContext
from reviewbot.app.parent import NoReport, Stopped, declared_at, report_of
from reviewbot.app.store import dump_report, load_report
from reviewbot.config import Settings
from reviewbot.engine.stages import MODEL
from reviewbot.github.clones import Clone
from reviewbot.github.pulls import Pull, Superseded
from reviewbot.model import Memory, NotChecked, Report


def can_reproduce(settings: Settings) -> bool:
    return settings.ai.max_runs > 0 and any(raw.get("kind") == "tests" for raw in settings.job)


def with_reproduction(
    context: JobContext,
    clone: Clone,
    pull: Pull,
    task: JobsTask,
    jobs: Report,
    require_wanted: Callable[[], object],
) -> Report:
    """`jobs` answered `task`. It gains what was reproduced, and the model's usage and memory."""
    if not (context.settings.ai and task.request.base):
        return jobs
    settings, _ = declared_at(clone, task.request.base)
    if not can_reproduce(settings):
        return jobs
    earlier = memory_of(last_of_the_model(context))

    def review(model_pass: ModelPass | None) -> Report:
        whole = ReviewTask(task.request, dump_report(jobs), model_pass, earlier, task.bench)
        return report_of(context, clone, whole, require_wanted)

    try:
        allowance = Allowance(context, pull)
        report = allowance.with_model(settings.ai.max_tokens, clone, review, in_a_run=True)
    except Superseded as reason:
        raise Stopped(str(reason), jobs) from None
    except NoReport as error:
        return jobs.model_copy(update={"not_checked": (*jobs.not_checked, _gap(str(error)))})
    gaps = (g for g in report.not_checked if g.rule == MODEL.id and g.path is None)
    update = {
        "findings": (*jobs.findings, *(each for each in report.findings if each.experiment)),
        "not_checked": (*jobs.not_checked, *(_gap(gap.reason, gap.remedy) for gap in gaps)),
        "ai": report.ai,
    }
    return jobs.model_copy(update=update)


def _gap(reason: str, remedy: str | None = None) -> NotChecked:
    return NotChecked(
        rule=MODEL.id, path=None, reason=f"in the approved run, {reason}", remedy=remedy
    )


def last_of_the_model(context: JobContext) -> Report | None:
    """The last review, unless it has not yet taken in an approved run, or has been pruned."""
    if not context.settings.ai:
        return None
    runs = (each.report for each in reversed(context.store.approvals(context.key)))
    reports = filter(None, (context.store.last_review(context.key).report, *runs))
    return max(reports, key=lambda each: each.ai.memory.tested if each.ai else -1, default=None)


def memory_of(report: Report | None) -> Memory | None:
    return report.ai.memory if report and report.ai else None


def with_account(report: Report, earlier: Report | None, verified: str | None) -> Report:
    """With what the model's earlier passes over this head cost, and what they left undone."""
    usage, was = report.ai, earlier.ai if earlier and earlier.head == report.head else None
    if usage and was and not usage.requests and (was.requests or not usage.replayed):
        usage = was.model_copy(update={"memory": usage.memory})
    gaps = (g for g in load_report(verified).not_checked if g.rule == MODEL.id) if verified else ()
    return report.model_copy(update={"ai": usage, "not_checked": (*report.not_checked, *gaps)})


def with_rest_of(report: Report, last: Report) -> Report:
    """With what the model's memory lacks: the claims that it read, and what it left undone."""
    gaps = [g for g in last.not_checked if g.rule == MODEL.id and g not in report.not_checked]
    refuted = (each for each in last.findings if each.rule == MODEL.id and each.path is None)
    update = {
        "findings": (*report.findings, *refuted),
        "claims": (*report.claims, *(each for each in last.claims if each.read_by)),
        "not_checked": (*report.not_checked, *gaps),
        "not_applicable": tuple(e for e in report.not_applicable if e.rule != MODEL.id or not gaps),
    }
    return report.model_copy(update=update)
