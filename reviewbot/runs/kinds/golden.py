"""Train, and compare the metrics with a golden file, or with conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, Self

from pydantic import Field, model_validator

from reviewbot.claims.statements.open_claims import claims_only_a_golden_match
from reviewbot.errors import ReviewError, Unreadable
from reviewbot.golden.compare import compare_series
from reviewbot.golden.conditions import check_conditions, parse_condition
from reviewbot.golden.meanings import is_timing, varies
from reviewbot.golden.outputs import read_outputs
from reviewbot.golden.pairing import in_terms_of
from reviewbot.golden.recording import Recording
from reviewbot.golden.tolerances import Criteria, chosen_metrics
from reviewbot.model import Claim
from reviewbot.prose import code, count
from reviewbot.rule import Context
from reviewbot.runs.golden_standard import Standard, standard_of
from reviewbot.runs.job import BaseJob, Command, Limits, Outcome, RepositoryPath, by_metric
from reviewbot.runs.losses import against_base_runs, describe, matches_golden, same_as_golden
from reviewbot.runs.plan import Measurements, Plan, Results, RunFailed, Task


class Job(BaseJob):
    command: Command
    golden: RepositoryPath | None = None
    checks: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()
    exact: bool = False
    rtol: Limits = {}
    atol: Limits = {}
    outliers: int | None = Field(default=None, ge=0)
    skip_placeholders: bool = False
    base_runs: int = Field(default=0, ge=0, le=100)  # to settle that the loss is unchanged

    @model_validator(mode="after")
    def _has_a_standard(self) -> Self:
        if not (self.golden or self.checks):
            raise ValueError("needs `golden` or `checks`")
        try:
            for condition in self.checks:
                parse_condition(condition)
        except ReviewError as error:
            raise ValueError(str(error)) from None
        return self

    def is_timed(self, context: Context) -> bool:
        standard, names = self._standard(context), [*self.checks]
        for criteria in standard.criteria if standard else ():
            names += chosen_metrics(standard.golden, criteria) if standard else ()
        return any(map(is_timing, names))

    def plan(self, context: Context) -> Plan:
        self._standard(context)  # a bad one should show before the training, not after
        at_base = [Task(name, "base", self.command) for name in self._base_tasks()]
        tasks = [Task("training", "head", self.command), *at_base]

        def steps(results: Results) -> Iterator[Task]:
            yield from tasks
            if results["training"].is_emulated and not at_base:
                yield Task("base 1", "base", self.command)

        return Plan(tasks, steps=steps if self.emulate_cuda else None)

    def judge(self, context: Context, measured: Measurements, claims: Sequence[Claim]) -> Outcome:
        actual, standard = _metrics(measured, "training"), self._standard(context)
        if measured.is_emulated:
            at_base = [_metrics(measured, name) for name in self._base_tasks() or ["base 1"]]
            return self._against_the_base(at_base, actual, standard, claims)
        results, rules = standard.compare(actual) if standard else ([], [])
        conditions = check_conditions(self.checks, actual)
        lines = [(result.passed, describe(result)) for result in results]
        for each in conditions:
            found = each.error or (each.value is not None and f"the value is {each.value:.6g}")
            verdict = "holds" if each.passed else "does not hold"
            lines.append(
                (
                    each.passed,
                    f"{code(each.condition)} {verdict}" + (f": {found}." if found else "."),
                )
            )
        if not lines:
            raise RunFailed("the golden has no metric to compare")

        failures = [text for passed, text in lines if not passed]
        edits = standard.edits if standard else []
        agreed = [f"{count(len(results), 'metric')} within tolerance"] * bool(results)
        agreed += [f"{count(len(conditions), 'check')} met"] * bool(conditions)
        summary = failures[0] if failures else f"{' and '.join(agreed)}."
        if edits:
            summary += " The change also edits the golden file or its config."

        matching = matches_golden(standard, results) if standard else None
        if at_base := [_metrics(measured, name) for name in self._base_tasks()]:
            criteria = standard.criteria[0] if standard else self._criteria()
            unchanged = against_base_runs(at_base, actual, criteria)
        else:
            unchanged = same_as_golden(standard, results, actual) if standard else None
        settled = {c: matching if claims_only_a_golden_match(c) else unchanged for c in claims}
        return Outcome(
            "failed" if failures else "passed",
            summary,
            [
                *failures[1:],
                *edits,
                *(f"Rule: {rule}." for rule in rules),
                *(text for passed, text in lines if passed),
            ],
            self.golden,
            {claim: settlement for claim, settlement in settled.items() if settlement},
        )

    def _against_the_base(
        self,
        at_base: Sequence[Recording],
        actual: Recording,
        standard: Standard | None,
        claims: Sequence[Claim],
    ) -> Outcome:
        """The golden and the checks were made for a GPU, so they say nothing of an emulated run."""
        base, criteria = at_base[0], standard.criteria[0] if standard else self._criteria()
        if standard:  # the criteria use the golden's names
            base, actual, *others = (
                replace(each, series=in_terms_of(standard.golden.series, each.series))
                for each in (base, actual, *at_base[1:])
            )
            at_base = [base, *others]
        wanted = chosen_metrics(standard.golden if standard else base, criteria)
        curves = (e for e in base.series.values() if e.metric in wanted and not varies(e.metric))
        results = [compare_series(series, base, actual, criteria) for series in curves]
        if not results:
            raise RunFailed("the base's run has no metric to compare")
        results.sort(key=lambda result: result.passed)
        summary, *details = (describe(result, "the emulated base's") for result in results)
        status: Literal["passed", "failed", "skipped"] = "passed"
        if not results[0].passed:
            status = "skipped" if standard and standard.edits else "failed"
        if status == "skipped":
            summary += " The change also edits the golden, which only a GPU can check."
        unchanged = against_base_runs(at_base, actual, criteria)
        settled = {c: unchanged for c in claims if unchanged and not claims_only_a_golden_match(c)}
        return Outcome(status, summary, details, settled=settled)

    def _base_tasks(self) -> list[str]:
        return [f"base {number}" for number in range(1, self.base_runs + 1)]

    def _criteria(self) -> Criteria:
        rtol, atol = by_metric(self.rtol), by_metric(self.atol)
        return Criteria(self.metrics, self.exact, rtol, atol, self.outliers, self.skip_placeholders)

    def _standard(self, context: Context) -> Standard | None:
        return standard_of(context.change, self.golden, self._criteria()) if self.golden else None


def _metrics(measured: Measurements, task: str) -> Recording:
    training = measured.results[task]
    try:
        return read_outputs(training.files, "$REVIEWBOT_OUTPUT", training.stdout)
    except Unreadable as error:
        reason = f"after {code(task)}, {code(error.path)} {error.reason}"
        raise RunFailed(reason, training.log_tail) from None
