"""Conditions and comparisons that come out the same on every run."""

from collections.abc import Iterator, Sequence

from reviewbot.checks.broken_workflow.places import Place, places
from reviewbot.impact.flaws import Flaw
from reviewbot.lang.data.workflows.expressions import (
    Literal,
    Operation,
    names,
    split_template,
    walk,
)
from reviewbot.lang.data.workflows.workflow import Unit, Workflow, scalars
from reviewbot.prose import code, did_you_mean
from reviewbot.repo.snapshot import Snapshot

_RESULTS = ("success", "failure", "cancelled", "skipped")


def flaws(snapshot: Snapshot, workflow: Workflow) -> Iterator[Flaw]:
    for job in workflow.jobs.values():
        for unit in (job, *job.steps):
            yield from _turned_to_text(workflow, job, unit)
    for place in places(snapshot, workflow):
        yield from _comparisons(snapshot, workflow, place)


def is_text(keys: Sequence[str]) -> bool:
    """Whether that value is text, whatever was put into it."""
    match keys:
        case ["needs" | "steps", _, "outputs", _] | ["env" | "vars", _]:
            return True
    return len(keys) == 4 and tuple(keys[:3]) == ("github", "event", "inputs")


def _turned_to_text(workflow: Workflow, job: Unit, unit: Unit) -> Iterator[Flaw]:
    parts = split_template(unit.plain("if"))
    if len(parts) > 1 and "".join(parts[::2]).strip():
        yield Flaw(
            kind="constant",
            name="${{",
            scope=f"{job.id} {unit.label}",
            path=workflow.path,
            line=unit.line_of("if"),
            summary=f"The `if` of {code(unit.label, 60)} is always true.",
            effect="With anything outside `${{ }}`, the whole is text, and text counts as true.",
            fix="Put the whole condition inside one `${{ }}`, or use none.",
        )


def _comparisons(snapshot: Snapshot, workflow: Workflow, place: Place) -> Iterator[Flaw]:
    compared: dict[tuple[str, ...], list[object]] = {}
    for each in walk(place.expression) if place.expression else ():
        match each:
            case Operation("==" | "!=", (path, Literal(value)) | (Literal(value), path)):
                compared.setdefault(names(path), []).append(value)
    for keys, values in compared.items():
        verdicts = [_never(workflow, keys, value) for value in values]
        # `x == true || x == 'true'` covers both ways to be called.
        if verdicts[0] and all(verdicts):
            (reason, fix), name = verdicts[0], place.spelling(keys)
            shown = "true" if values[0] is True else f"'{values[0]}'"
            yield Flaw(
                kind="constant",
                name=name,
                scope=place.scope,
                path=workflow.path,
                line=place.line(snapshot, workflow, name),
                summary=f"{code(name)} never equals {code(shown)}: {reason}.",
                effect="The comparison comes out the same on every run.",
                fix=fix,
            )


def _never(workflow: Workflow, keys: Sequence[str], value: object) -> tuple[str, str] | None:
    """Why the two cannot be equal, and the fix."""
    holders = (each.table("inputs") for each in workflow.events.values())
    declared = [inputs[keys[-1]] for inputs in holders if keys and keys[-1] in inputs]
    types = {each.plain("type") for each in declared}
    match keys, value:
        case _, True if is_text(keys) or (workflow.is_action and keys[:1] == ("inputs",)):
            return "it is text, and that is a boolean", "Compare it with `'true'`."
        case ["inputs", _], "true" | "false" if types == {"boolean"}:
            return "it is a boolean, and that is text", f"Compare it with `{value}`, unquoted."
        case ["inputs", _] | ["github", "event", "inputs", _], str(text) if types == {"choice"}:
            options = [node.value for node in scalars(declared[0].fields.get("options"))]
            if text and text.lower() not in map(str.lower, options):
                return "that is none of its `options`", did_you_mean(text, options)
        case ["needs", _, "result"] | ["steps", _, "outcome" | "conclusion"], str(text):
            if text and text.lower() not in _RESULTS:
                return "nothing ends that way", did_you_mean(text, _RESULTS)
    return None
