"""One run of a workflow in which nothing fails: what it skips, and who then lacks an output.

The order of evaluation is the runner's:

- A job's `if` comes first, and its matrix and other settings only if that holds.
- A step's `env` comes before its `if`, so it is evaluated even for a step that is skipped.
- A step's `run` and `with` are evaluated only if the step runs.
- A job's `outputs` are evaluated when it ends.
- An `if` that calls no status function starts with `success() &&`. For a job that is false once
  any job before it in the chain of `needs` was skipped.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from yaml import Node, ScalarNode

from reviewbot.checks.workflow_context.switches import Keys
from reviewbot.checks.workflow_context.triggers import TRIGGER_WORD, Trigger, github_value
from reviewbot.lang.data.workflows.expressions import Call, parsed, split_template
from reviewbot.lang.data.workflows.values import (
    FREE,
    UNSURE,
    Chance,
    Evaluator,
    Unknown,
    Value,
    as_text,
    both,
    truth,
)
from reviewbot.lang.data.workflows.workflow import Unit, Workflow, scalars, text_of

_JOB_SETTINGS = (
    *("strategy", "runs-on", "env", "with", "secrets", "container", "services"),
    *("concurrency", "environment", "timeout-minutes", "defaults"),
)
# An output of such a script may well tell the triggers apart.
_READS_TRIGGER = re.compile(
    r"github[._](event|ref|head_ref|base_ref)|\b(steps|needs|inputs|env)\.|\bgh ", re.IGNORECASE
)


class Missing(str):
    """The empty text that stands for an output of something skipped."""

    producer: Unit
    is_job: bool
    output: str

    def __new__(cls, producer: Unit, output: str, is_job: bool) -> "Missing":
        self = super().__new__(cls)
        self.producer, self.output, self.is_job = producer, output, is_job
        return self


@dataclass(frozen=True)
class Failure:
    """An expression that cannot be evaluated for want of an output."""

    job: Unit
    step: Unit | None
    field: str
    node: ScalarNode
    source: str  # of the whole expression
    call: Call | None  # the `fromJSON`; None where the setting itself must not be empty
    missing: Missing


@dataclass(frozen=True)
class _Scope:
    job: Unit
    done: int = 0  # how many of its steps are behind us
    envs: tuple[Unit, ...] = ()  # whose `env` is visible, innermost first


class Run:
    """With no event, only what holds on every event is known. `assumed` fills in what is not."""

    def __init__(
        self,
        workflow: Workflow,
        event: str | None,
        ref: str | None,
        assumed: Mapping[Keys, Value] | None = None,
    ) -> None:
        self.workflow, self.event, self.ref, self.assumed = workflow, event, ref, assumed or {}
        self._runs: dict[tuple[Unit, Unit], Value] = {}
        self._chains: dict[Unit, Value] = {}
        self._templates: dict[tuple[_Scope, Node], Value] = {}

    def failures(self) -> Iterator[Failure]:
        root = self.workflow.root
        for job in self.workflow.jobs.values():
            if not re.search(r"fromjson|\.outputs", job.text, re.IGNORECASE):
                continue
            yield from self._failures(_Scope(job), None, "if")
            if not is_possible(self.job_runs(job)):
                continue
            for field in _JOB_SETTINGS:
                yield from self._failures(_Scope(job), None, field)
            for index, step in enumerate(job.steps):
                if "fromjson" not in step.text.lower() or step.may_fail:
                    continue
                yield from self._failures(_Scope(job, index, (job, root)), step, "env")
                scope = _Scope(job, index, (step, job, root))
                yield from self._failures(scope, step, "if")
                if is_possible(self._step_runs(job, index)):
                    for field in ("run", "with", "working-directory"):
                        yield from self._failures(scope, step, field)
            yield from self._failures(_Scope(job, len(job.steps), (job, root)), None, "outputs")

    def job_runs(self, job: Unit) -> Value:
        return self._holds(job, _Scope(job))

    def is_taken_down(self, job: Unit) -> bool:
        """Whether it is skipped, and would run if all the jobs before it had."""
        if truth(self.job_runs(job)).truthy:
            return False
        return not job.test or is_possible(self._evaluator(_Scope(job)).value(job.test))

    def skipped_needs(self, job: Unit) -> list[Unit]:
        return [n for n in self.workflow.needed_by(job) if not truth(self.job_runs(n)).truthy]

    def first_skipped(self, job: Unit) -> Unit:
        """The job whose own `if` starts the chain of skips."""
        seen = {job}
        while not re.search(r"\b(always|cancelled|failure)\(", job.condition):
            if not (skipped := [each for each in self.skipped_needs(job) if each not in seen]):
                break
            seen.add(job := skipped[0])
        return job

    def _step_runs(self, job: Unit, index: int) -> Value:
        step = job.steps[index]
        return self._holds(step, _Scope(job, index, (step, job, self.workflow.root)))

    def _holds(self, unit: Unit, scope: _Scope) -> Value:
        key = (scope.job, unit)
        if key not in self._runs:
            self._runs[key] = UNSURE  # what a cycle of `needs` gets
            success = self._chain(unit) if unit is scope.job else True
            if "if" not in unit.fields:
                self._runs[key] = success
            elif condition := unit.test:
                value = self._evaluator(scope, success).value(condition)
                self._runs[key] = value if unit.heeds_status else both(success, value)
        return self._runs[key]

    def _chain(self, job: Unit) -> Value:
        """Whether every job that it needs, however indirectly, has run."""
        if job not in self._chains:
            self._chains[job] = UNSURE
            needed = [self.workflow.jobs.get(name) for name in job.needs]
            links = (both(self.job_runs(n), self._chain(n)) if n else UNSURE for n in needed)
            self._chains[job] = reduce(both, links, True)
        return self._chains[job]

    def _failures(self, scope: _Scope, step: Unit | None, field: str) -> list[Failure]:
        unit, found = step or scope.job, list[Failure]()
        success = True if step or field != "if" else self._chain(scope.job)
        for node in scalars(unit.fields.get(field)):
            parts = split_template(node.value)
            for source in [unit.condition] if field == "if" else parts[1::2]:
                if (expression := parsed(source)) is None:
                    continue
                if not (is_possible(success) or unit.heeds_status):
                    continue
                evaluator = self._evaluator(scope, success)
                value = evaluator.value(expression)
                empties: list[tuple[Call | None, Value]] = [*evaluator.parsed_nothing]
                if parts[::2] == ["", ""] and node is unit.fields.get("runs-on"):
                    empties.append((None, value))
                found += [
                    Failure(scope.job, step, field, node, source, call, text)
                    for call, text in empties
                    if isinstance(text, Missing)
                ]
        return found

    def _evaluator(self, scope: _Scope, success: Value = True) -> Evaluator:
        def lookup(keys: Sequence[str]) -> Value:
            value = self._lookup(scope, keys)
            if not isinstance(value, Unknown):
                return value
            return self.assumed.get(tuple(keys), value if self.event else UNSURE)

        return Evaluator(lookup, success)

    def _lookup(self, scope: _Scope, keys: Sequence[str]) -> Value:
        match keys:
            case ["github", *rest] if self.event:
                return github_value(self.event, self.ref, rest)
            case ["inputs", _] if self.event not in ("workflow_dispatch", None):
                return None
            case ["vars", _]:
                return FREE
            case ["env", name]:
                return self._variable(scope, name)
            case ["steps", name, *rest]:
                for index, step in enumerate(scope.job.steps[: scope.done]):
                    if step.id.lower() == name:
                        return self._of_step(scope.job, index, rest)
            case ["needs", "*", "result"]:
                needed = map(self.workflow.jobs.get, scope.job.needs)
                return [_result(self.job_runs(job)) if job else UNSURE for job in needed]
            case ["needs", name, *rest] if name in scope.job.needs and name in self.workflow.jobs:
                return self._of_job(self.workflow.jobs[name], rest)
        return UNSURE

    def _variable(self, scope: _Scope, name: str) -> Value:
        earlier = scope.job.steps[: scope.done]
        if any("GITHUB_ENV" in step.text and name in step.text.lower() for step in earlier):
            return UNSURE
        for index, unit in enumerate(scope.envs):
            if variable := unit.table("env").get(name):
                return self._template(replace(scope, envs=scope.envs[index + 1 :]), variable.node)
        return UNSURE

    def _of_step(self, job: Unit, index: int, keys: Sequence[str]) -> Value:
        step, runs = job.steps[index], self._step_runs(job, index)
        match keys:
            case ["outcome" | "conclusion"]:
                return _result(runs)
            case ["outputs", name] if not truth(runs).truthy:
                return Missing(step, name, is_job=False)
            case ["outputs", name] if is_possible(runs) and "run" in step.fields:
                script = [step.plain("run"), *map(text_of, scalars(step.fields.get("env")))]
                if not (TRIGGER_WORD.search(name) or _READS_TRIGGER.search("\n".join(script))):
                    return FREE
        return UNSURE

    def _of_job(self, job: Unit, keys: Sequence[str]) -> Value:
        runs = self.job_runs(job)
        match keys:
            case ["result"]:
                return _result(runs)
            case ["outputs", name] if not truth(runs).truthy:
                return Missing(job, name, is_job=True)
            case ["outputs", name] if output := job.table("outputs").get(name):
                at_end = _Scope(job, len(job.steps), (job, self.workflow.root))
                value = self._template(at_end, output.node)
                if value == FREE and TRIGGER_WORD.search(name):
                    return UNSURE
                return value if is_possible(runs) or isinstance(value, Missing) else UNSURE
            case ["outputs", name] if "uses" in job.fields and is_possible(runs):
                # A called workflow is not read. These events exist only to run checks, so a
                # condition that does not name them is taken to let some of their runs through.
                is_check = self.event in ("merge_group", "pull_request")
                return FREE if is_check and not TRIGGER_WORD.search(name) else UNSURE
        return UNSURE

    def _template(self, scope: _Scope, node: Node) -> Value:
        """The value of a variable or an output that is plain text, or one expression."""
        match split_template(text_of(node)):
            case [text]:
                return text
            case ["", source, ""] if expression := parsed(source):
                if (scope, node) not in self._templates:  # else a chain takes exponential time
                    self._templates[scope, node] = as_text(self._evaluator(scope).value(expression))
                return self._templates[scope, node]
        return UNSURE


def certain_failures(workflow: Workflow, trigger: Trigger) -> list[Failure]:
    """Those of every run that the trigger may stand for."""
    runs = (Run(workflow, trigger.event, ref) for ref in trigger.refs)
    certain = list(dict.fromkeys(next(runs).failures()))
    while certain and (run := next(runs, None)):
        also = set(run.failures())
        certain = [failure for failure in certain if failure in also]
    return certain


def is_possible(value: Value) -> bool:
    return truth(value).truthy == Chance.POSSIBLE


def _result(runs: Value) -> Value:
    return "success" if is_possible(runs) else UNSURE if truth(runs).truthy else "skipped"
