"""The failures that a change brings, their trace, and the edit that mends them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from reviewbot.checks.workflow_context.run import Failure, Run, certain_failures
from reviewbot.checks.workflow_context.triggers import Trigger
from reviewbot.checks.workflow_context.values import truth
from reviewbot.checks.workflow_context.workflow import Unit, Workflow, read_workflow, scalars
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
from reviewbot.model import Action, Edit, Step
from reviewbot.prose import code, listing
from reviewbot.repo.change import FileChange
from reviewbot.repo.edits import edits_between
from reviewbot.repo.novelty import unmatched
from reviewbot.rule import Context, Fault, step

_Failures = dict[tuple[str, Failure], list[Trigger]]  # by event
_WHEN = {
    "outputs": "are evaluated when the job ends",
    "strategy": "is evaluated before the job can start",
    "runs-on": "is evaluated before the job can start",
}


def faults(context: Context, file: FileChange) -> Iterator[Fault]:
    """One for each job, and each producer that it newly lacks."""
    if (workflow := read_workflow(context.head, file.path)) is None:
        return
    _admit_bad_expressions(context, file, workflow)
    if not (now := _failures(file.path, workflow)):
        return
    grouped: dict[tuple[Unit, Unit], _Failures] = {}
    # By ever fewer names, so that a renamed step or job is not news.
    keys = (_names, lambda each: _names(each)[:3], lambda each: _names(each)[:2])
    for event, failure in unmatched(now, _at_base(context, file), *keys):
        group = grouped.setdefault((failure.job, failure.missing.producer), {})
        group[event, failure] = now[event, failure]
    yield from (_fault(context, file, workflow, group) for group in grouped.values())


def _failures(path: str, workflow: Workflow) -> _Failures:
    found: _Failures = {}
    try:
        for trigger in workflow.triggers:
            for failure in certain_failures(workflow, trigger):
                found.setdefault((trigger.event, failure), []).append(trigger)
    except RecursionError:
        raise PastLimit(path, "its jobs or steps depend on each other too deeply") from None
    return found


def _at_base(context: Context, file: FileChange) -> _Failures:
    # A file that comes from another folder, or was not YAML, never ran.
    workflow = None
    if file.old_file and file.old_file.startswith(".github/workflows/"):
        context.base.read(file.old_file)  # a missing blob is admitted
        with suppress(Unreadable):
            workflow = read_workflow(context.base, file.old_file)
    return _failures(file.path, workflow) if workflow else {}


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
    triggers = [trigger for each in found.values() for trigger in each]
    path, first, lines = file.path, failures[0], context.head.lines(file.path)
    on = listing(list(dict.fromkeys(map(_trigger_name, triggers))))
    kind, verb = "job" if first.missing.is_job else "step", "parses" if first.call else "needs"
    is_new = any(_line(lines, each) in context.change.added_lines(file) for each in failures)
    trace = [
        *_why_it_is_empty(workflow, triggers[0], first),
        *((_consumption(each), _line(lines, each)) for each in failures[:4]),
    ]
    error = "A job with an empty `runs-on` cannot start."
    if first.call:
        error = "`fromJSON` rejects empty text: `Error reading JToken from JsonReader`."
    return Fault(
        path=path,
        line=_line(lines, first),
        symbol=f"{first.job.id}: {first.missing.producer.id}",
        summary=f"Job {code(first.job.id)} fails on {on}: it {verb} an output of the {kind} "
        f"{code(first.missing.producer.id)}, which is skipped there.",
        origin="introduced" if is_new else "made-stale",
        evidence=[
            *(step(text, context.head, path, line) for text, line in trace),
            Step(text=error),
        ],
        actions=list(_actions(path, context.head.text(path), failures)),
    )


def _trigger_name(trigger: Trigger) -> str:
    if trigger.filter is None:
        return code(trigger.event)
    if trigger.filter == "**":
        return "a `push` to some other ref"
    return f"a `push` to {code(trigger.filter)}"


def _why_it_is_empty(
    workflow: Workflow, trigger: Trigger, failure: Failure
) -> Iterator[tuple[str, int]]:
    """Sentences, each with its line."""
    on = workflow.root.fields["on"]
    event = next((key for key, _ in yaml_items(on) if key.value == trigger.event), on)
    yield f"The workflow runs on {_trigger_name(trigger)}.", yaml_line(event)
    run, missing = Run(workflow, trigger.event, trigger.refs[0]), failure.missing
    culprit = _first_skipped(run, missing.producer) if missing.is_job else missing.producer
    skipped = f"{code(culprit.id)} is skipped, since {code(culprit.condition)} is false"
    if culprit is not missing.producer:
        skipped = f"{code(missing.producer.id)} needs {code(culprit.id)}, and {skipped}"
    line = yaml_line(culprit.fields.get("if", culprit.node))
    yield f"There {skipped}. So the output {code(missing.output)} is empty.", line
    if (condition := failure.job.fields.get("if")) and failure.field != "if":
        is_open = truth(run.job_runs(failure.job)).falsy
        runs = "does not rule this trigger out" if is_open else "holds, so the job runs"
        yield f"The `if` of {code(failure.job.id)} {runs}.", yaml_line(condition)


def _first_skipped(run: Run, job: Unit) -> Unit:
    """The job whose own `if` starts the chain of skips."""
    seen = {job}
    while not re.search(r"\b(always|cancelled|failure)\(", job.condition):
        needed = filter(None, map(run.workflow.jobs.get, job.needs))
        skipped = [n for n in needed if n not in seen and not truth(run.job_runs(n)).truthy]
        if not skipped:
            break
        seen.add(job := skipped[0])
    return job


def _consumption(failure: Failure) -> str:
    owner = f"step {code(failure.step.label, 60)}" if failure.step else "the job"
    when = _WHEN.get(failure.field, "is evaluated")
    if failure.step and failure.field == "env" and "if" in failure.step.fields:
        when = "is evaluated before the step's own `if`"
    what = failure.call.source if failure.call else failure.source
    return f"The {code(failure.field)} of {owner} {when}, and with it {code(what)}."


def _line(lines: Sequence[str], failure: Failure) -> int:
    """The line of the call itself, which may be far down a script."""
    start, end = failure.node.start_mark.line, failure.node.end_mark.line
    for text in (failure.source, failure.call.source if failure.call else ""):
        for index, line in enumerate(lines[start : end + 1], start + 1):
            if text and text.strip() in line:
                return index
    return int(start) + 1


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
