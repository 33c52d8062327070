"""What makes GitHub refuse a file before anything runs."""

from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.checks.broken_workflow.places import Place, places
from reviewbot.impact.flaws import Flaw
from reviewbot.lang.data.documents import yaml_line
from reviewbot.lang.data.workflows.expressions import BadExpression, names, parse, walk
from reviewbot.lang.data.workflows.workflow import Unit, Workflow, scalars
from reviewbot.prose import code, did_you_mean
from reviewbot.repo.snapshot import Snapshot

_EVERYWHERE = ("github", "inputs", "vars")
_OF_A_JOB = (*_EVERYWHERE, "needs", "strategy", "matrix")
_OF_A_STEP = (*_OF_A_JOB, "job", "runner", "env", "steps")
_CONTEXTS = (*_OF_A_STEP, "secrets", "jobs")
_IN_A_JOB = {
    **dict.fromkeys(("if", "strategy"), (*_EVERYWHERE, "needs")),
    **dict.fromkeys(("name", "runs-on", "with", "concurrency", "timeout-minutes"), _OF_A_JOB),
    **dict.fromkeys(("env", "secrets"), (*_OF_A_JOB, "secrets")),
}
_NOT_BESIDE_USES = ("runs-on", "steps", "env", "environment", "timeout-minutes", "outputs")


class _Refusal(NamedTuple):
    name: str
    line: int
    summary: str
    fix: str


def flaws(snapshot: Snapshot, workflow: Workflow) -> Iterator[Flaw]:
    effect = "Each step that uses this action fails."
    if not workflow.is_action:
        effect = "GitHub refuses the whole workflow, so none of its jobs run."
    found = [(job.id, each) for job in workflow.jobs.values() for each in _of_job(workflow, job)]
    found += (("", each) for each in _tags(snapshot, workflow))
    for place in places(snapshot, workflow):
        found += ((place.scope, each) for each in _of_expression(snapshot, workflow, place))
    for scope, (name, line, summary, fix) in found:
        yield Flaw(
            kind="invalid",
            name=name,
            scope=scope,
            path=workflow.path,
            line=line,
            summary=summary,
            effect=effect,
            fix=fix,
            fails=True,
        )


def allowed_contexts(workflow: Workflow, place: Place) -> tuple[str, ...]:
    if workflow.is_action:
        return tuple(each for each in _OF_A_STEP if each != "needs")
    if place.step:
        return _OF_A_STEP if place.field == "if" else (*_OF_A_STEP, "secrets")
    if place.job:
        return _IN_A_JOB.get(place.field, (*_OF_A_STEP, "secrets"))
    return (*_EVERYWHERE, *{"env": ["secrets"], "outputs": ["jobs"]}.get(place.field, []))


def _of_job(workflow: Workflow, job: Unit) -> Iterator[_Refusal]:
    label = code(job.id)
    for need in scalars(job.fields.get("needs")):
        if need.value and need.value.lower() not in workflow.jobs:
            others = (each.id for each in workflow.jobs.values() if each is not job)
            summary = f"{label} needs {code(need.value)}, which is no job of this workflow."
            yield _Refusal(need.value, yaml_line(need), summary, did_you_mean(need.value, others))
    if job in workflow.ancestors(job):
        summary = f"The `needs` of {label} lead back to it."
        yield _Refusal("needs", job.line_of("needs"), summary, "Break the cycle.")
    for key in (each for each in _NOT_BESIDE_USES if {each, "uses"} <= job.fields.keys()):
        summary = f"{label} calls a workflow, so it cannot have `{key}`."
        yield _Refusal(key, job.line_of(key), summary, "Move it into the called workflow.")
    seen = set()
    for step in job.steps:
        if step.id and step.id.lower() in seen:
            summary = f"Two steps of {label} have the id {code(step.id)}."
            yield _Refusal(step.id, step.line_of("id"), summary, "Rename one of them.")
        seen.add(step.id.lower())
        if {"run", "uses"} <= step.fields.keys():
            summary = f"The step {code(step.label, 60)} has both `run` and `uses`."
            yield _Refusal("uses", step.line, summary, "Make them two steps.")
        elif workflow.is_action and "run" in step.fields and "shell" not in step.fields:
            summary = f"The step {code(step.label, 60)} has no `shell`, which an action requires."
            yield _Refusal("shell", step.line, summary, "Add `shell: bash`.")


def _tags(snapshot: Snapshot, workflow: Workflow) -> Iterator[_Refusal]:
    lines = snapshot.lines(workflow.path)
    for unit in (each for job in workflow.jobs.values() for each in (job, *job.steps)):
        if (node := unit.fields.get("if")) and node.start_mark.line < len(lines):
            written = lines[node.start_mark.line][node.start_mark.column :]
            if written.startswith("!") and not written.startswith(("!!", "! ")):
                summary = f"YAML reads the `!` of {code(written, 80)} as a tag, not as a negation."
                fix = "Put the condition inside `${{ }}`."
                yield _Refusal(written.split()[0], yaml_line(node), summary, fix)


def _of_expression(snapshot: Snapshot, workflow: Workflow, place: Place) -> Iterator[_Refusal]:
    try:
        expression = parse(place.source)
    except BadExpression as error:
        summary = f"The expression {code(place.source, 80)} does not parse: {code(error)}."
        fix = "Use single quotes around text." if '"' in place.source else "Correct it."
        yield _Refusal(place.source.strip()[:40], place.line(snapshot, workflow), summary, fix)
        return
    allowed = allowed_contexts(workflow, place)
    where = "an action" if workflow.is_action else f"this {code(place.field)}"
    for each in walk(expression):
        if (keys := names(each)) and keys[0] not in allowed:
            name = place.spelling(keys)
            summary = f"{code(name)} cannot be read in {where}, which has no `{keys[0]}` context."
            fix = f"Only {', '.join(map(code, allowed))} can be used here."
            if keys[0] not in _CONTEXTS:
                summary = f"{code(name)} starts with no context that Actions knows."
                fix = did_you_mean(keys[0], allowed) if keys[1:] else "Put text in single quotes."
            yield _Refusal(name, place.line(snapshot, workflow, name), summary, fix)
