"""Run the changed tests from the directory that CI uses."""

import posixpath
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from reviewbot.claims.statements.open_claims import claimed_test_count
from reviewbot.config import Globs
from reviewbot.lang.layout import is_test_module
from reviewbot.lang.pytest_runs.discovery import pytest_runs
from reviewbot.model import Claim
from reviewbot.prose import code, count
from reviewbot.repo import globs
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context
from reviewbot.runs import junit
from reviewbot.runs.job import BaseJob, Command, Failure, Outcome, RepositoryPath, Settlement
from reviewbot.runs.plan import OUT_OF_MEMORY, OUTPUT, Measurements, Plan, RunFailed, Side, Task

# `--maxfail=0` undoes a `-x` in the repository's settings, which would hide later tests.
_OPTIONS = (f"--junitxml={OUTPUT}/{junit.FILE}", "--maxfail=0", "--continue-on-collection-errors")
_RAN = (0, 1, 5)  # pytest's statuses for passed, failed and nothing collected


class Job(BaseJob):
    command: Command = ("python", "-m", "pytest")
    directory: RepositoryPath | None = None  # default: where the repository's scripts run it
    files: Globs = ()  # which of the changed tests to run

    def plan(self, context: Context) -> Plan:
        paths = self._changed_tests(context)
        tasks = [self.task(path, "head", context.head, path) for path in paths]
        controls = {}
        for path, at_head in zip(paths, [*tasks], strict=True):
            if before := context.change.base_path(path):
                tasks.append(self.task(path, "base", context.base, before))
            elif at_head.directory in context.base.folders:
                controls[path] = [self._start_at_base(context, at_head, path)]
        return Plan(tasks, controls=controls)

    def _start_at_base(self, context: Context, at_head: Task, path: str) -> Task:
        """The base lacks the file, but can show that pytest starts, with its `conftest.py`."""
        folder = next(
            each for each in PurePosixPath("/", path).parents if context.base.exists(str(each)[1:])
        )
        target = "./" + posixpath.relpath(folder, f"/{at_head.directory}")
        command = [*self.command, *_OPTIONS, "--ignore-glob=*", target]
        return replace(at_head, name=f"{path} at base", side="base", command=command)

    def judge(self, context: Context, measured: Measurements, claims: Sequence[Claim]) -> Outcome:
        total: Counter[str] = Counter()
        new: list[tuple[str, Failure]] = []
        per_file, idle = [], []
        for path in self._changed_tests(context):
            cases = junit.read_cases(measured.results[path], PurePosixPath(path).stem)
            tally = Counter[str](case.status for case in cases)
            old = _failed_at_base(context, measured, path)
            failed = [case for case in cases if case.status == "failed"]
            fresh = [case for case in failed if case.name not in (old or ())]
            for case in fresh:
                if is_out_of_memory(case.message):
                    test = code(f"{path}::{case.name}")
                    raise RunFailed(f"{test} ran out of memory", measured.results[path].log_tail)
            if not (fresh or tally["passed"]):
                idle.append(path)
            new += [
                (path, Failure(f"{path}::{c.name}", c.message, f"{path}\n{c.traceback}"))
                for c in fresh
            ]
            total += tally
            also = f" ({len(failed) - len(fresh)} at base too)" * (len(fresh) < len(failed))
            also += " (the file could not be run at base)" * (old is None)
            folder = self._directory(context.head, path) or "."
            per_file.append(f"{code(path)}, run from {code(folder + '/')}: {_counts(tally, also)}.")

        errors = [f"{code(f.test)}: {code(f.message, limit=300)}." for _, f in new]
        settled = {claim: _settlement(claim, total, len(new), idle) for claim in claims}
        for path in idle if new or total["passed"] else ():
            context.skip(path, f"none of its tests passed in the job {code(self.name)}")
        if new:
            summary = f"{count(len(new), 'new failure')}. First, {errors[0]}"
            failures = [failure for _, failure in new]
            return Outcome(
                "failed", summary, [*errors[1:10], *per_file], new[0][0], settled, failures
            )
        if not total["passed"]:
            return Outcome(
                "skipped", f"No test passed: {_counts(total)}.", per_file, settled=settled
            )
        summary = f"{_counts(total, ' (at base too)' * bool(total['failed']))}."
        return Outcome("passed", summary, per_file, settled=settled)

    def takes(self, path: str) -> bool:
        return not self.files or globs.matches(path, self.files)

    def _changed_tests(self, context: Context) -> list[str]:
        paths = (file.new_file for file in context.change.files)
        return [
            path
            for path in paths
            if path and path.endswith(".py") and not context.is_excluded(path)
            if is_test_module(path) and self.takes(path)
        ]

    def task(self, name: str, side: Side, snapshot: Snapshot, path: str) -> Task:
        folder = self._directory(snapshot, path)
        # The leading dot keeps a file's name from being read as an option.
        command = [*self.command, *_OPTIONS, "./" + posixpath.relpath(f"/{path}", f"/{folder}")]
        if side == "head":
            return Task(name, side, command, folder, _RAN, report=junit.FILE)
        return Task(f"{name} at base", side, command, folder, optional=True, only_if_nonzero=[name])

    def _directory(self, snapshot: Snapshot, path: str) -> str:
        if self.directory is not None:
            return self.directory.strip("/")
        runs = (
            run for run in pytest_runs(snapshot).known if run.selection.target_of(path) is not None
        )
        # Where lanes differ, the one away from the root is the one that can break paths.
        return max(
            (run.directory for run in runs), key=lambda folder: (len(folder), folder), default=""
        )


def _failed_at_base(context: Context, measured: Measurements, path: str) -> set[str] | None:
    """None if the base has the file, and pytest could not start on it."""
    result, before = measured.results.get(f"{path} at base"), context.change.base_path(path)
    if result is None or before is None:
        return set()
    if junit.FILE not in result.files:
        return None
    cases = junit.read_cases(result, PurePosixPath(before).stem)
    return {case.name for case in cases if case.status == "failed"}


def is_out_of_memory(message: str) -> bool:
    """An assertion about the handling of a lack of memory has the same words as the real thing."""
    is_assertion = message.startswith(("assert", "AssertionError", "Failed:"))
    return bool(OUT_OF_MEMORY.search(message)) and not is_assertion


def _counts(tally: Counter[str], of_failed: str = "") -> str:
    return (
        f"{tally['passed']} passed, {tally['failed']} failed{of_failed}, {tally['skipped']} skipped"
    )


def _settlement(
    claim: Claim, total: Counter[str], new_failures: int, idle: Sequence[str]
) -> Settlement:
    claimed, result = claimed_test_count(claim), f"Of the changed tests, {_counts(total)}."
    if total["passed"] and not total["failed"] and claimed in (None, total["passed"]):
        if idle and claimed is None:
            return Settlement("unverified", f"{result} None passed in {code(idle[0])}.")
        return Settlement("verified", result)
    if new_failures and claimed in (None, total.total(), total["passed"] + total["failed"]):
        return Settlement("refuted", result, _counts(total))
    return Settlement("unverified", f"{result} The claim may be about other tests.")
