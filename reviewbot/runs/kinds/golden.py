"""Train, and compare the metrics with the golden file at head, or with conditions."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator

from reviewbot.errors import ReviewError, Unreadable
from reviewbot.golden.compare import Result, compare
from reviewbot.golden.conditions import check_conditions, parse_condition
from reviewbot.golden.drift import drifts
from reviewbot.golden.recording import Recording, read_file, read_outputs
from reviewbot.golden.tolerances import EVERY, Criteria, chosen_metrics
from reviewbot.model import Claim
from reviewbot.prose import code, count
from reviewbot.rule import Context
from reviewbot.runs.job import BaseJob, Command, Outcome, RepositoryPath, Settlement
from reviewbot.runs.plan import Measurements, Plan, RunFailed, Task

Limit = Annotated[float, Field(ge=0)]


class Job(BaseJob):
    command: Command
    golden: RepositoryPath | None = None
    checks: tuple[str, ...] = ()
    metrics: tuple[str, ...] = ()
    exact: bool = False
    rtol: Limit | dict[str, Limit] = {}
    atol: Limit | dict[str, Limit] = {}
    outliers: int | None = Field(default=None, ge=0)
    skip_placeholders: bool = False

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

    def plan(self, context: Context) -> Plan:
        if golden := self._golden(context):  # a bad one should show before the training, not after
            chosen_metrics(golden, self._criteria())
        return Plan([Task("training", "head", self.command)])

    def judge(self, context: Context, measured: Measurements, claims: Sequence[Claim]) -> Outcome:
        training = measured.results["training"]
        try:
            actual = read_outputs(training.files, "$REVIEWBOT_OUTPUT")
        except Unreadable as error:
            raise RunFailed(f"{code(error.path)} {error.reason}", training.log_tail) from None
        golden = self._golden(context)
        results = compare(golden, actual, self._criteria()).results if golden else ()
        conditions = check_conditions(self.checks, actual)
        lines = [(result.passed, _describe(result)) for result in results]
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
        moves = list(self._moves(context, golden)) if golden else []
        agreed = [f"{count(len(results), 'metric')} within tolerance"] * bool(results)
        agreed += [f"{count(len(conditions), 'check')} met"] * bool(conditions)
        summary = failures[0] if failures else f"{' and '.join(agreed)}."
        if moves:
            summary += " The change also edits the golden file."
        settlement = _settlement(results, moves)
        return Outcome(
            "failed" if failures else "passed",
            summary,
            [*failures[1:], *moves, *(text for passed, text in lines if passed)],
            self.golden,
            dict.fromkeys(claims, settlement) if settlement else {},
        )

    def _criteria(self) -> Criteria:
        rtol, atol = (
            each if isinstance(each, dict) else {EVERY: each} for each in (self.rtol, self.atol)
        )
        return Criteria(self.metrics, self.exact, rtol, atol, self.outliers, self.skip_placeholders)

    def _golden(self, context: Context) -> Recording | None:
        return read_file(self.golden, context.head.read(self.golden)) if self.golden else None

    def _moves(self, context: Context, golden: Recording) -> Iterator[str]:
        """How the change edits the standard that it is held to."""
        if (file := context.change.by_new_path.get(self.golden or "")) is None:
            return
        try:
            old = read_file(file.old_path or "", context.base.read(file.old_path or ""))
        except Unreadable:
            yield "The golden file is new, or could not be read at base."
            return
        for each in drifts(old.series, golden.series):
            yield (
                f"The change moves the golden's {code(each.series.metric)} at {each.differing} of "
                f"{each.compared} steps, first at step {each.first}, "
                f"and most at step {each.worst}: "
                f"{each.old:.6g} to {each.new:.6g} ({each.size:.2%})."
            )
        for key, series in old.series.items():
            kept = golden.series[key].values if key in golden.series else {}
            if lost := len(series.values.keys() - kept.keys()):
                yield f"The golden loses {count(lost, 'step')} of {code(series.metric)}."


def _describe(result: Result) -> str:
    text = f"{code(result.name)} {'; '.join(result.problems) or 'is within tolerance'}."
    if (largest := result.largest) and largest.difference:
        values = f"{largest.actual:.6g} for the golden's {largest.golden:.6g}"
        text += f" The largest difference is at {result.unit} {largest.step}: {values}."
    return text


def _settlement(results: Sequence[Result], moves: Sequence[str]) -> Settlement | None:
    """Whether the loss matches. A golden that the change rewrote cannot vouch for that."""
    losses = [result for result in results if "loss" in result.golden.metric.lower()]
    if not losses:
        return None
    if moves:
        return Settlement(
            "unverified", f"The run is held to a golden that the change edits. {moves[0]}"
        )
    wrong = [result for result in losses if not result.passed]
    for result in wrong:
        diverged = any(problem.startswith("is not finite") for problem in result.problems)
        if diverged or len(result.outside) > result.allowed:
            return Settlement("refuted", _describe(result))
    if wrong:  # a value that one side lacks is not one that differs
        return Settlement("unverified", _describe(wrong[0]))
    return Settlement("verified", _describe(losses[0]))
