"""The stages of a review, in their order: rules, jobs, claims, the model."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from reviewbot.ai import AiAccess, Known
from reviewbot.engine.catalogue import Choice
from reviewbot.engine.outcome import Outcome, admitting
from reviewbot.engine.rules import ABOUT_SUBMODULES, check_rules
from reviewbot.engine.stages import CLAIMS, JOBS, MODEL, UNPROVEN_FIX, UNTESTED_LINES
from reviewbot.model import Claim, Finding, ModelUsage, Run, Submodule
from reviewbot.rule import Context, Fault, Reporter, Review
from reviewbot.runs.results import JobResults, RunTest

if TYPE_CHECKING:
    from reviewbot.ai.model_pass import ModelPass

RunJobs = Callable[[Context, Sequence[Claim]], JobResults]
_ABOUT_RUNS = {UNPROVEN_FIX: "no test passed", UNTESTED_LINES: "no job was traced"}  # when idle


class Results(NamedTuple):
    outcomes: list[Outcome]
    claims: Sequence[Claim]
    runs: Sequence[Run]
    not_exercised: str | None
    submodules: Sequence[Submodule]
    usage: ModelUsage | None


def run_stages(
    review: Review,
    choice: Choice,
    run_jobs: RunJobs | None,
    ai: AiAccess | None,
    run_test: RunTest | None,
) -> Results:
    by_rules = check_rules(review, choice)
    for_jobs, for_claims, for_model = (choice.begin(review, each) for each in (JOBS, CLAIMS, MODEL))
    model = _start_model(for_model.context, ai) if choice.has(MODEL) else None

    # Claims are read ahead of the jobs, which settle those that arithmetic leaves open.
    claims: list[Claim] = []
    if choice.has(CLAIMS) or run_jobs:
        claims = _read_claims((for_claims if choice.has(CLAIMS) else for_jobs).context)
    if model and choice.has(CLAIMS):
        from reviewbot.claims.ledger import with_model_read

        with admitting(for_model.context):
            claims = with_model_read(claims, model.read_claims(claims))

    with model.paused() if model else nullcontext():
        jobs = _run_jobs(for_jobs.context, run_jobs, claims)
    by_rules = [replace(each, faults=list(map(jobs.with_proof, each.faults))) for each in by_rules]
    for_jobs = replace(for_jobs, faults=list(jobs.faults.get(JOBS.id, ())))
    of_runs = [_of_runs(review, choice, each, jobs, for_jobs) for each in _ABOUT_RUNS]

    claims = [claim for claim in jobs.claims if not claim.read_by]
    for_claims = _refute(for_claims, claims)

    if model:
        others = [*by_rules, for_jobs, *[for_claims] * choice.has(CLAIMS)]
        read = [claim for claim in jobs.claims if claim.read_by]
        known = Known(_findings(others), jobs.not_exercised)
        for_model, upheld = _ask_model(for_model, model, read, known, run_test)
        claims += upheld

    stages = [e for e in (for_jobs, *of_runs, for_claims, for_model) if choice.has(e.reporter)]
    usage = model.usage() if model else None
    submodules = _submodules(review, by_rules)
    return Results([*by_rules, *stages], claims, jobs.runs, jobs.not_exercised, submodules, usage)


def _read_claims(context: Context) -> list[Claim]:
    if description := context.review.pull_request.body:
        from reviewbot.claims.ledger import judge_description

        with admitting(context):
            return judge_description(context, description)
    return []


def _run_jobs(context: Context, run_jobs: RunJobs | None, claims: Sequence[Claim]) -> JobResults:
    if run_jobs is None:
        context.stand_down("only `reviewbot verify` runs jobs")
    else:
        with admitting(context):
            return run_jobs(context, claims)
    return JobResults(claims=claims)


def _of_runs(
    review: Review, choice: Choice, reporter: Reporter, jobs: JobResults, for_jobs: Outcome
) -> Outcome:
    context = choice.context(review, reporter)
    if reporter.id not in jobs.faults:
        context.stand_down(for_jobs.context.idle_because or _ABOUT_RUNS[reporter])
    return Outcome(reporter, context, list(jobs.faults.get(reporter.id, ())))


def _refute(outcome: Outcome, claims: Sequence[Claim]) -> Outcome:
    if outcome.context.review.pull_request.body is None:
        outcome.context.stand_down("no --description was given")
    if not (refuted := [claim for claim in claims if claim.verdict == "refuted"]):
        return outcome
    from reviewbot.claims.ledger import fault_of

    return replace(outcome, faults=list(map(fault_of, refuted)))


def _start_model(context: Context, access: AiAccess | None) -> "ModelPass | None":
    if access is None:
        context.stand_down("the Claude pass was not asked for")
        return None
    from reviewbot.ai.model_pass import ModelPass

    return ModelPass(context, access)


def _ask_model(
    outcome: Outcome,
    model: "ModelPass",
    claims: Sequence[Claim],
    known: Known,
    run_test: RunTest | None,
) -> tuple[Outcome, list[Claim]]:
    """Its faults, and those of the claims that it read which stay in the report."""
    faults: list[Fault] = []
    upheld = [claim for claim in claims if claim.verdict != "refuted"]
    with admitting(outcome.context):
        upheld, faults = model.challenge_claims(claims)
        faults.extend(model.investigate(known, run_test))
    return replace(outcome, faults=faults), upheld


def _findings(outcomes: Sequence[Outcome]) -> list[Finding]:
    return [each.finding_of(fault) for each in outcomes for fault in each.shown]


def _submodules(review: Review, outcomes: Sequence[Outcome]) -> list[Submodule]:
    """The report's table, which goes with the rules that judge its rows."""
    if not any(each.reporter.id in ABOUT_SUBMODULES and each.context.has_run for each in outcomes):
        return []
    from reviewbot.submodules.bumps import bumps, row_of

    rows = {bump.path: row_of(bump) for bump in bumps(review)}
    return [rows[path] for path in sorted(rows)]
