"""Train in several parallel layouts, each of which must give the first one's curves."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator

from reviewbot.claims.statements.open_claims import claims_same_numbers
from reviewbot.config import Globs, Pattern
from reviewbot.model import Claim
from reviewbot.rule import Context
from reviewbot.runs.job import BaseJob, Command, Limits, Outcome, by_metric
from reviewbot.runs.kinds.layouts.account import outcome_of
from reviewbot.runs.kinds.layouts.curves import Agreement
from reviewbot.runs.kinds.layouts.flags import flags_to_try
from reviewbot.runs.kinds.layouts.training import WATCHER, Layout, Training
from reviewbot.runs.kinds.layouts.trial import Trial
from reviewbot.runs.plan import Measurements, Plan, Results

_MOST_FLAGS = 2


class Job(BaseJob):
    command: Command
    args: tuple[str, ...] = ()  # after the command, which another job may share
    layout: Annotated[tuple[Layout, ...], Field(min_length=2)]
    prepare: tuple[str, ...] | None = None  # arguments of a run before the others
    metrics: tuple[str, ...] = ()
    rtol: Limits = {}
    atol: Limits = {}
    hang_timeout: float = Field(default=10, gt=0, allow_inf_nan=False)  # seconds
    flags_from: Globs = ()
    flags: Pattern = ".*"  # which of those, by the name of the attribute

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len({each.name for each in self.layout}) < len(self.layout):
            raise ValueError("two of its layouts have one name")
        return self

    @property
    def most_gpus(self) -> int:
        return max(self.gpus, *(each.gpus for each in self.layout))

    def settles(self, claim: Claim) -> bool:
        return claims_same_numbers(claim)

    def plan(self, context: Context) -> Plan:
        trial = self._trial(context, {})
        return Plan(
            [next(trial.tasks())],
            modules=WATCHER,
            steps=lambda results: self._trial(context, results).tasks(),
            shown=trial.training.shown(self.layout[0]),
        )

    def judge(self, context: Context, measured: Measurements, claims: Sequence[Claim]) -> Outcome:
        trial = self._trial(context, measured.results)
        for _ in trial.tasks():
            pass
        return outcome_of(context, self.name, trial, claims)

    def _trial(self, context: Context, results: Results) -> Trial:
        command = (*self.command, *self.args)
        given = {*command, *(word for each in self.layout for word in each.args)}
        flags = flags_to_try(context.review, self.flags_from, self.flags, self.paths)
        return Trial(
            context.review,
            Training(command, self.layout, self.prepare, self.hang_timeout, self.timeout / 5),
            Agreement(self.metrics, by_metric(self.rtol), by_metric(self.atol)),
            [flag for flag in flags if flag.word not in given][:_MOST_FLAGS],
            results,
            self.timeout,
        )
