"""The failures that a change brings, their trace, and the edit that mends them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from reviewbot.checks.workflow_context.run import Failure, Run, certain_failures
from reviewbot.checks.workflow_context.skips import taken_down
from reviewbot.checks.workflow_context.switches import Switch, switches
from reviewbot.checks.workflow_context.triggers import Trigger, triggers_of
from reviewbot.errors import PastLimit, Unreadable
from reviewbot.lang.data.documents import yaml_items, yaml_line
from reviewbot.lang.data.workflows.expressions import (
    BadExpression,
    Call,
    Literal,
    Path,
    parse,
    split_template,
    walk,
)
from reviewbot.lang.data.workflows.values import truth
from reviewbot.lang.data.workflows.workflow import (
    Unit,
    Workflow,
    line_within,
    read_workflow,
    scalars,
)
from reviewbot.lang.layout import is_workflow
from reviewbot.model import Action, Edit, Step
from reviewbot.prose import code, listing
from reviewbot.repo.change import FileChange
from reviewbot.repo.edits import edits_between
from reviewbot.repo.novelty import unmatched
from reviewbot.rule import Context, Fault, step

_Failures = dict[tuple[str, Failure], list[Trigger | Switch]]  # by event
_SWITCHED = "any"  # stands for the event where a switch is the cause
_MAX_SWITCHES = 100
_WHEN = {
    "outputs": "are evaluated when the job ends",
    "strategy": "is evaluated before the job can start",
    "runs-on": "is evaluated before the job can start",
}


def faults(context: Context, file: FileChange) -> Iterator[Fault]:
    if (workflow := read_workflow(context.head, file.path)) is None:
        return
    _admit_bad_expressions(context, file, workflow)
    before = _at_base(context, file)
    try:
        yield from _empty_outputs(context, file, workflow, before)
        yield from taken_down(context, file, workflow, before)
    except RecursionError:
        raise PastLimit(file.path, "its jobs or steps depend on each other too deeply") from None


def _empty_outputs(
    context: Context, file: FileChange, workflow: Workflow, before: Workflow | None
) -> Iterator[Fault]:
    """One for each job, and each producer that it newly lacks."""
    if not (now := _failures(workflow)):
        return
    grouped: dict[tuple[Unit, Unit], _Failures] = {}
    # By ever fewer names, so that a renamed step or job is not news.
    keys = (_names, lambda each: _names(each)[:3], lambda each: _names(each)[:2])
    for event, failure in unmatched(now, _failures(before) if before else {}, *keys):
        group = grouped.setdefault((failure.job, failure.missing.producer), {})
        group[event, failure] = now[event, failure]
    yield from (_fault(context, file, workflow, group) for group in grouped.values())


def _failures(workflow: Workflow) -> _Failures:
    found: _Failures = {}
    for trigger in triggers_of(workflow):
        for failure in certain_failures(workflow, trigger):
            found.setdefault((trigger.event, failure), []).append(trigger)
    certain = {failure for _, failure in found}
    for switch in switches(_producers(workflow))[:_MAX_SWITCHES]:
        for failure in Run(workflow, None, None, dict([switch])).failures():
            if failure not in certain:
                found.setdefault((_SWITCHED, failure), []).append(switch)
    return found


def _producers(workflow: Workflow) -> Iterator[Unit]:
    """The steps and jobs whose skip would leave an output empty."""
    for job in workflow.jobs.values():
        yield from (step for step in job.steps if f"{step.id}.outputs" in job.text and step.id)
        if f"{job.id}.outputs" in workflow.root.text:
            yield from (job, *workflow.ancestors(job))


def _at_base(context: Context, file: FileChange) -> Workflow | None:
    # A file that comes from another folder, or was not YAML, never ran.
    if file.old_file and is_workflow(file.old_file):
        context.base.read(file.old_file)  # a missing blob is admitted
        with suppress(Unreadable):
            return read_workflow(context.base, file.old_file)
    return None


def _names(found: tuple[str, Failure]) -> tuple[str, ...]:
    event, failure = found
    return event, failure.missing.output, failure.job.id, failure.step.label if failure.step else ""


def _admit_bad_expressions(context: Context, file: FileChange, workflow: Workflow) -> None:
    for node in scalars(workflow.root.node):
        for source in split_template(node.value)[1::2]:
            try:
                if "fromjson" in source.lower():
                    parse(source)
            except BadExpression as error:
                if not file.old_file or source not in context.base.text(file.old_file):
                    reason = f"an expression near line {yaml_line(node)} does not parse"
                    context.skip(file.path, f"{reason}: {code(error)}")


def _fault(context: Context, file: FileChange, workflow: Workflow, found: _Failures) -> Fault:
    failures = list(dict.fromkeys(failure for _, failure in found))
    causes = [cause for each in found.values() for cause in each]
    triggers = [str(cause) for cause in causes if isinstance(cause, Trigger)]
    path, first, lines = file.path, failures[0], context.head.lines(file.path)
    when = f"on {listing(list(dict.fromkeys(triggers)))}" if triggers else f"when {causes[0]}"
    kind, verb = "job" if first.missing.is_job else "step", "parses" if first.call else "needs"
    is_new = any(_line(lines, each) in context.change.added_lines(file) for each in failures)
    trace = [
        *_why_it_is_empty(workflow, causes[0], first),
        *((_consumption(each), _line(lines, each)) for each in failures[:4]),
    ]
    error = "A job with an empty `runs-on` cannot start."
    if first.call:
        error = "`fromJSON` rejects empty text: `Error reading JToken from JsonReader`."
    return Fault(
        path=path,
        line=_line(lines, first),
        symbol=f"{first.job.id}: {first.missing.producer.id}",
        summary=f"Job {code(first.job.id)} fails {when}: it {verb} an output of the {kind} "
        f"{code(first.missing.producer.id)}, which is skipped {'there' if triggers else 'then'}.",
        origin="introduced" if is_new else "made-stale",
        evidence=[
            *(step(text, context.head, path, line) for text, line in trace),
            Step(text=error),
        ],
        actions=list(_actions(path, context.head.text(path), failures)),
        severity=None if triggers else "warning",
    )


def _why_it_is_empty(
    workflow: Workflow, cause: Trigger | Switch, failure: Failure
) -> Iterator[tuple[str, int]]:
    """Sentences, each with its line."""
    if isinstance(cause, Trigger):
        event = workflow.events.get(cause.event, workflow.root)
        yield f"The workflow runs on {cause}.", event.line
        run, where = Run(workflow, cause.event, cause.refs[0]), "There"
    else:
        run, where = Run(workflow, None, None, dict([cause])), f"When {cause},"
    missing = failure.missing
    culprit = run.first_skipped(missing.producer) if missing.is_job else missing.producer
    skipped = f"{code(culprit.id)} is skipped, since {code(culprit.condition)} is false"
    if culprit is not missing.producer:
        skipped = f"{code(missing.producer.id)} needs {code(culprit.id)}, and {skipped}"
    line = yaml_line(culprit.fields.get("if", culprit.node))
    yield f"{where} {skipped}. So the output {code(missing.output)} is empty.", line
    if (condition := failure.job.fields.get("if")) and failure.field != "if":
        is_open = truth(run.job_runs(failure.job)).falsy
        runs = "does not rule this trigger out" if is_open else "holds, so the job runs"
        yield f"The `if` of {code(failure.job.id)} {runs}.", yaml_line(condition)


def _consumption(failure: Failure) -> str:
    owner = f"step {code(failure.step.label, 60)}" if failure.step else "the job"
    when = _WHEN.get(failure.field, "is evaluated")
    if failure.step and failure.field == "env" and "if" in failure.step.fields:
        when = "is evaluated before the step's own `if`"
    what = failure.call.source if failure.call else failure.source
    return f"The {code(failure.field)} of {owner} {when}, and with it {code(what)}."


def _line(lines: Sequence[str], failure: Failure) -> int:
    call = failure.call.source if failure.call else ""
    return line_within(lines, failure.node, failure.source, call)


def _actions(path: str, text: str, failures: Sequence[Failure]) -> Iterator[Action]:
    # No fallback makes a matrix or a runner: an empty one is an error too.
    settings = [f for f in failures if not f.step and f.field not in ("if", "env", "outputs")]
    if settings:
        yield _guard(path, text, settings[0])
    if others := [failure for failure in failures if failure not in settings]:
        fixed = text
        for failure in others:
            fixed = _with_fallback(fixed, failure)
        yield Action(
            text="Give `fromJSON` a fallback inside the call, and check that what follows copes "
            "with an empty result.",
            edits=edits_between(path, text, fixed),
        )


def _with_fallback(text: str, failure: Failure) -> str:
    if failure.call is None:
        return text
    old = failure.call.source
    new = f"{old[:-1].rstrip()} || '{_fallback(failure)}')"
    if failure.node.style == "'":
        old, new = old.replace("'", "''"), new.replace("'", "''")
    lines = text.split("\n")
    start, end = failure.node.start_mark, failure.node.end_mark
    for index in range(start.line, end.line + bool(end.column)):
        lines[index] = lines[index].replace(old, new)
    return "\n".join(lines)


def _fallback(failure: Failure) -> str:
    """JSON of the kind that the expression goes on to use."""
    for each in walk(parse(failure.source)):
        if isinstance(each, Path) and each.root == failure.call:
            key = each.keys[0]
            is_index = isinstance(key, Literal) and (key.value == "*" or type(key.value) is float)
            return "[]" if is_index else "{}"
        match each:
            case Call("contains" | "join", (first, *_)) if first == failure.call:
                return "[]"
    return "false" if failure.field == "if" else "null"  # an empty object is truthy


def _guard(path: str, text: str, failure: Failure) -> Action:
    output = re.search(r"needs\.[\w-]+\.outputs\.[\w-]+", failure.source)
    if output is None:
        return Action(text="Skip the job when the output is empty.")
    guard, job, lines = f"{output[0]} != ''", failure.job, text.split("\n")
    edits: tuple[Edit, ...] = ()
    keys = {key.value: key for key, _ in yaml_items(job.node)}
    key = keys.get("if") or keys.get("needs")
    if key and not lines[key.start_mark.line][: key.start_mark.column].strip():
        start, indent = key.start_mark.line, " " * key.start_mark.column
        old, condition = "", " ".join(job.condition.split())
        if node := job.fields.get("if"):
            end = node.end_mark.line + bool(node.end_mark.column)
            old = "".join(f"{line}\n" for line in lines[start:end])
        joined = f"({condition})" if "||" in condition else condition
        whole = f"${{{{ {joined} && {guard} }}}}" if condition else guard
        if bool(old) == bool(condition) and not re.search(r": | #", whole):
            edits = (Edit(path=path, line=start + 1, old=old, new=f"{indent}if: {whole}\n"),)
    return Action(text=f"Run the job only if {code(guard)}.", edits=edits, whole=bool(edits))
