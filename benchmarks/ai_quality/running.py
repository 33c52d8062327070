"""Review one case as `verify --ai` would, but with no job, and keep what was said."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.cases import Case
from reviewbot.ai import AiAccess
from reviewbot.engine.review import Request, opened, review_change
from reviewbot.errors import ReviewError, missing_extra
from reviewbot.model import Finding, Frozen, ModelUsage
from reviewbot.rule import PullRequest
from reviewbot.runs.experiments import run_experiment
from reviewbot.runs.job import Runner
from reviewbot.runs.loading import read_jobs
from reviewbot.runs.rerun import Rerun


class Outcome(Frozen):
    case: Case
    gaps: tuple[str, ...]  # what the model did not review, and why
    findings: tuple[Finding, ...]
    usage: ModelUsage


def require_key() -> None:
    try:
        from reviewbot.ai.api import Api
    except ImportError as error:
        raise missing_extra("ai", error) from None
    Api().close()  # sends nothing


def run_case(
    case: Case, clones: Path, config: Path | None, environment: Path | None, runner: Runner | None
) -> Outcome:
    request = Request(
        repo=case.clone(clones),
        base=case.base,
        head=case.head,
        config=config,
        ignore=["claim"],
        offline=True,  # for git, so that a result depends on the clones alone
        submodule_sources=sorted(each for each in clones.iterdir() if each.is_dir()),
        use_cache=False,  # so that every token is counted
        ai=AiAccess(environment=environment),
    )
    with opened(request) as (change, configuration, rules):
        # A clone does not hold the pull request's description.
        body = "\n\n".join(change.messages.values())
        request = replace(request, pull_request=PullRequest(body=body))
        if runner:
            rerun = Rerun(read_jobs(configuration, ["tests"], or_offered=True), runner)
            request = replace(request, run_test=partial(run_experiment, rerun))
        report = review_change(change, request, configuration, rules)
    if report.ai is None:
        raise ReviewError("the settings switch the pass off")
    gaps = (gap for gap in report.not_checked if gap.rule == "ai")
    return Outcome(
        case=case,
        gaps=tuple(f"{gap.path}: {gap.reason}" if gap.path else gap.reason for gap in gaps),
        findings=tuple(each for each in report.findings if each.rule == "ai"),
        usage=report.ai,
    )
