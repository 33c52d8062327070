"""Run the tests that a change affects, as its CI would."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pydantic import Field

from reviewbot.config import Globs
from reviewbot.model import Claim
from reviewbot.prose import code, count
from reviewbot.repo import globs
from reviewbot.rule import Context, Review
from reviewbot.runs.checkouts import snapshot_of
from reviewbot.runs.job import BaseJob, Command, Failure, Outcome, RepositoryPath
from reviewbot.runs.kinds.tests import account
from reviewbot.runs.kinds.tests.affected import affected_tests, all_tests
from reviewbot.runs.kinds.tests.claims import settlement
from reviewbot.runs.kinds.tests.lacks import exhausted_in
from reviewbot.runs.kinds.tests.lanes import Lane, lane_of
from reviewbot.runs.kinds.tests.proof import proof_of, unproven_fix
from reviewbot.runs.kinds.tests.record import TestId
from reviewbot.runs.kinds.tests.starts import PLUG_IN, Pytest, targets
from reviewbot.runs.kinds.tests.trial import Trial
from reviewbot.runs.plan import Measurements, Plan, Results, RunFailed, Side

_SHOWN = 10


class Job(BaseJob):
    command: Command = ("python3", "-m", "pytest")
    directory: RepositoryPath | None = None  # default: where the repository's scripts run it
    files: Globs = ()  # which of the affected tests to run
    budget: float | None = Field(default=None, gt=0, allow_inf_nan=False)  # seconds
    test_timeout: float | None = Field(default=None, gt=0, allow_inf_nan=False)

    def plan(self, context: Context) -> Plan:
        trial = self._trial(context, {})
        if not trial.chosen:
            return Plan([])
        files = [each.path for each in trial.chosen]
        return Plan(
            [next(trial.tasks())],
            modules=PLUG_IN,
            steps=lambda results: self._trial(context, results).tasks(),
            shown=self.shown(self.lane(context.review, "head", files[0]), files),
        )

    def judge(self, context: Context, measured: Measurements, claims: Sequence[Claim]) -> Outcome:
        trial = self._trial(context, measured.results)
        for _ in trial.tasks():
            pass
        self._require_a_result(trial)
        proof = proof_of(trial.written, trial.head, trial.without)
        lacks, doubts = account.lack_sentences(trial), list(account.doubts(trial))
        total, left = account.total_of(trial), account.left_out(trial)
        chosen = f"{len(trial.chosen)} of {count(len(all_tests(context.head)), 'test file')}"
        overall = f"The change affects {chosen}: {account.counts(total) or 'no test ran'}."
        if left:
            overall += f" The time left out tests of {count(len(left), 'file')}."
        details = [*lacks, *(f"{text}." for _, text in doubts), *account.old_failures(trial)]
        outcome = Outcome(
            "passed",
            overall,
            [proof.sentence, *details] if trial.without.cases else details,
            settled={claim: settlement(claim, trial, measured) for claim in claims},
            tested=list(account.table(trial)),
            left_out=left,
            out_of_reach=list(account.out_of_reach(trial)),
            unproven=list(unproven_fix(context, trial.written, proof)),
        )
        if blamed := [*trial.broken, *trial.new]:
            outcome = _failed(outcome, trial, blamed)
        elif not total["passed"]:
            summary = " ".join(["No test passed.", *details[:1], overall])
            return replace(outcome, status="skipped", summary=summary, details=details[1:])
        for path, reason in (*doubts, *account.idle_files(trial)):
            context.skip(path, reason)
        return outcome

    def takes(self, path: str) -> bool:
        return not self.files or globs.matches(path, self.files)

    def lane(self, review: Review, side: Side, path: str) -> Lane:
        """Whoever sets `command` has chosen pytest's options too."""
        if self.directory is not None:
            return Lane(self.directory.strip("/"))
        lane = lane_of(snapshot_of(review, side), review.change.base, path)
        return lane._replace(options=()) if "command" in self.model_fields_set else lane

    def shown(self, lane: Lane, files: Sequence[str]) -> str:
        """The command for a reader, without the options that only serve our record."""
        words = [*self.command, *lane.options, *targets(lane, files[:1])]
        folder = f"cd {shlex.quote(lane.directory)} && " * bool(lane.directory)
        return folder + shlex.join(words) + " ..." * (len(files) > 1)

    def pytest(self, review: Review) -> Pytest:
        seconds = self.test_timeout or self.timeout / 8
        starting = max(seconds, self.timeout / 4)
        return Pytest(self.command, partial(self.lane, review), seconds, starting)

    def _trial(self, context: Context, results: Results) -> Trial:
        affected = context.review.once(affected_tests)
        return Trial(
            context.review,
            self.pytest(context.review),
            [
                each
                for each in affected
                if self.takes(each.path) and not context.is_excluded(each.path)
            ],
            results,
            budget=min(self.budget or self.timeout / 3, self.timeout / 2),
            timeout=self.timeout,
            trusts_environment=self.is_declared,
            are_named=bool(self.files),
        )

    def _require_a_result(self, trial: Trial) -> None:
        head = trial.head
        for test in (*trial.broken, *trial.new, *trial.flaky):
            if what := exhausted_in(head.cases[test]):
                raise RunFailed(f"{code(test)} ran out of {what}", head.cases[test].traceback)
        never_started = head.unstarted >= {test.path for test in head.cases}
        if self.is_declared and head.cases and never_started and not (trial.broken or trial.new):
            case = next(iter(head.cases.values()))
            raise RunFailed(case.error, case.traceback)


def _failed(outcome: Outcome, trial: Trial, blamed: Sequence[TestId]) -> Outcome:
    first, cases = blamed[0], trial.head.cases
    others = [f"{account.error_of(trial, test)}." for test in blamed[1:_SHOWN]]
    return replace(
        outcome,
        status="failed",
        summary=f"{count(len(blamed), 'new failure')}. First, {account.error_of(trial, first)}.",
        details=[*others, outcome.summary, *outcome.details],
        log_tail=cases[first].traceback,
        path=first.path,
        line=account.line_in_test(trial, first),
        evidence=list(account.evidence(trial, first)),
        failures=[Failure(str(test), cases[test].message, _where(trial, test)) for test in blamed],
    )


def _where(trial: Trial, test: TestId) -> str:
    """The traceback, with each of its files named from the root."""
    case = trial.head.cases[test]
    return "\n".join([test.path, *(path for path, _ in case.frames), case.traceback])
