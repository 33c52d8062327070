"""The uploads and downloads of one run: in each matrix entry, called workflow and local action.

A name is text in which a value that is unknown, but the same all through the run, stands between
two marks. So two names that are equal as text are equal in every run.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

from yaml import Node

from reviewbot.checks.broken_workflow.matrix import entries_of
from reviewbot.checks.broken_workflow.neighbours import argument, callee
from reviewbot.lang.budget import Budget
from reviewbot.lang.data.documents import yaml_value
from reviewbot.lang.data.workflows.expressions import (
    Call,
    Path,
    names,
    parsed,
    split_template,
    walk,
)
from reviewbot.lang.data.workflows.values import UNSURE, Evaluator, Unknown, Value, as_text, truth
from reviewbot.lang.data.workflows.workflow import Unit, Workflow
from reviewbot.prose import code
from reviewbot.repo.snapshot import Snapshot

VARIES = "\0"  # stands for a value that may differ from one job to the next
UNKNOWN_PART = re.compile("\0|\1.*\2", re.DOTALL)  # from the first such value to the last
_MAX_NAME = 1_000
_MAX_WORK = 150_000
_ENTRY_COST = 40
_MAX_DEPTH = 10  # GitHub's own limit
_ARTIFACT_ACTION = re.compile(r"actions/(upload|download)-artifact(/merge)?@")


class Transfer(NamedTuple):
    is_upload: bool
    name: str
    path: str
    step: Unit
    conditions: frozenset[str]  # all must hold for it to run
    route: tuple[str, ...]  # the jobs and matrix entries that lead to it
    is_assumed: bool  # an expression gives its matrix, which is taken to have two entries


@dataclass(frozen=True)
class _Scope:
    known: Mapping[str, Value]  # by context; one that is absent is the same all through the run
    conditions: frozenset[str] = frozenset()
    route: tuple[str, ...] = ()
    is_assumed: bool = False
    depth: int = 0

    def setting(self, context: str, value: Value) -> "_Scope":
        return replace(self, known={**self.known, context: value})


class Walk:
    def __init__(self, snapshot: Snapshot, workflow: Workflow) -> None:
        self.snapshot, self.path = snapshot, workflow.path
        self.others: set[str] = set()  # the `uses` that are not followed
        self._budget = Budget(_MAX_WORK, "its matrices and calls expand too far to follow")
        unknown = dict.fromkeys(("steps", "runner", "strategy", "job", "matrix"), VARIES)
        self.transfers = list(self._workflow(workflow, _Scope(unknown)))

    def _workflow(self, workflow: Workflow, scope: _Scope) -> Iterator[Transfer]:
        scope = _with_env(scope.setting("env", {}), workflow.root)
        for job in workflow.jobs.values():
            follows_needs = not job.heeds_status or "success(" in job.condition
            chain = [job, *workflow.ancestors(job)] if follows_needs else [job]
            entries = entries_of(job)
            self._budget.spend(self.path, len(chain) + _ENTRY_COST * (1 + len(entries or ())))
            inner = reduce(_under, chain, scope)
            for index, entry in enumerate([VARIES] * 2 if entries is None else entries):
                own = replace(
                    inner.setting("matrix", entry),
                    route=(*scope.route, _label(job, entry, index)),
                    is_assumed=scope.is_assumed or entries is None,
                )
                yield from self._uses(workflow, job, job, own)
                yield from self._steps(workflow, job, _with_env(own, job))

    def _steps(self, workflow: Workflow, job: Unit, scope: _Scope) -> Iterator[Transfer]:
        self._budget.spend(self.path, 1 + len(job.steps) + len(scope.known["env"]))
        if "GITHUB_ENV" in job.text:
            kept = {n: v for n, v in scope.known["env"].items() if f"{n}=" not in job.text.lower()}
            scope = scope.setting("env", kept)
        for step in job.steps:
            yield from self._uses(workflow, job, step, scope)

    def _uses(self, workflow: Workflow, job: Unit, unit: Unit, scope: _Scope) -> Iterator[Transfer]:
        if not (uses := unit.plain("uses")):
            return
        found, called = _ARTIFACT_ACTION.match(uses), callee(self.snapshot, job, unit)
        is_read = called and called.interface and (unit is job or called.jobs["runs"].steps)
        if not (found or (is_read and scope.depth < _MAX_DEPTH)):
            self.others.add(uses)
            return
        if unit is not job:
            scope = _under(_with_env(scope, unit), unit)
        if found:
            default = "merged-artifacts" if found[2] else "artifact" * (found[1] == "upload")
            name = as_text(_value(argument(unit, "name") or default, scope))
            if argument(unit, "archive") or isinstance(name, Unknown):
                name = VARIES
            where = (scope.conditions, scope.route, scope.is_assumed)
            yield Transfer(found[1] == "upload", name, workflow.path, unit, *where)
        elif called and called.interface:
            inputs = _inputs(called.interface, unit, scope, called.is_action)
            inner = replace(scope.setting("inputs", inputs), depth=scope.depth + 1)
            if called.is_action:
                inner = replace(inner, route=(*scope.route, f"its step {code(unit.label, 60)}"))
                yield from self._steps(called, called.jobs["runs"], inner)
            else:
                yield from self._workflow(called, inner.setting("needs", VARIES))


def _label(job: Unit, entry: Value, index: int) -> str:
    if not isinstance(entry, dict):
        return f"{code(job.id)} in entry {index + 1} of its matrix"
    values = code(", ".join(map(str, entry.values())), 60)
    return f"{code(job.id)} for {values}" if entry else code(job.id)


def _inputs(interface: Unit, caller: Unit, scope: _Scope, is_action: bool) -> dict[str, Value]:
    declared = interface.table("inputs").items()
    nodes: dict[str, Node | None] = {name: each.fields.get("default") for name, each in declared}
    nodes |= {name: each.node for name, each in caller.table("with").items()}
    values = {name: _value(yaml_value(n) if n else "", scope) for name, n in nodes.items()}
    return {name: as_text(value) if is_action else value for name, value in values.items()}


def _with_env(scope: _Scope, unit: Unit) -> _Scope:
    own = {name: as_text(_value(each.text, scope)) for name, each in unit.table("env").items()}
    return scope.setting("env", scope.known["env"] | own)


def _under(scope: _Scope, unit: Unit) -> _Scope:
    """With the unit's `if`. One whose failure is tolerated counts as one that may not run."""
    holds: Value = _evaluated(unit.condition, scope) if "if" in unit.fields else True
    if unit.may_fail or not truth(holds).truthy:
        holds = VARIES
    return replace(scope, conditions=scope.conditions | {holds}) if _is_open(holds) else scope


def _value(written: Value, scope: _Scope) -> Value:
    if not isinstance(written, str):
        return written if isinstance(written, bool | int | float | None) else VARIES
    parts: list[Value] = list(split_template(written))
    parts[1::2] = (_evaluated(source, scope) for source in parts[1::2])
    if parts[::2] == ["", ""]:
        return parts[1]
    text = "".join(each if isinstance(each, str) else VARIES for each in map(as_text, parts))
    return text if len(text) <= _MAX_NAME else VARIES


def _evaluated(source: str, scope: _Scope) -> Value:
    if (expression := parsed(source)) is None:
        return VARIES
    if isinstance(expression, Path) and len(names(expression)) > len(expression.keys):
        return _lookup(names(expression), scope)

    def lookup(keys: Sequence[str]) -> Value:
        return UNSURE if _is_open(value := _lookup(keys, scope)) else value

    if not isinstance(value := Evaluator(lookup).value(expression), Unknown):
        return value
    parts = list(walk(expression))
    used = " ".join(str(_lookup(keys, scope)) for keys in map(names, parts) if keys)
    if VARIES in used or any(
        isinstance(e, Call) and e.name in ("hashfiles", "failure") for e in parts
    ):
        return VARIES
    return f"\1{' '.join(source.split())} {used}\2" if len(used) <= _MAX_NAME else VARIES


def _lookup(keys: Sequence[str], scope: _Scope) -> Value:
    if keys[0] not in scope.known:
        is_local = keys[0] == "github" and "".join(keys[1:2]).startswith(("job", "action"))
        return VARIES if is_local else f"\1{'.'.join(keys)}\2"
    value = scope.known[keys[0]]
    for key in keys[1:]:
        if not isinstance(value, dict):
            return VARIES
        members = {name.lower(): each for name, each in value.items()}
        value = members.get(key, None if keys[0] == "matrix" else VARIES)
    return VARIES if isinstance(value, dict | list | Unknown) or "${{" in str(value) else value


def _is_open(value: Value) -> bool:
    return isinstance(value, str) and bool(UNKNOWN_PART.search(value))
