"""The trace of a breakage, and the edit that mends it."""

import re
from collections.abc import Iterator, Sequence

from reviewbot.checks.workflow_context.find import Breakage
from reviewbot.checks.workflow_context.outline import Unit, Workflow
from reviewbot.checks.workflow_context.run import Failure, Run, condition_source
from reviewbot.checks.workflow_context.triggers import Trigger
from reviewbot.checks.workflow_context.values import truth
from reviewbot.lang.data.documents import yaml_items, yaml_line
from reviewbot.lang.data.workflows.expressions import Call, Literal, Path, parse, walk
from reviewbot.model import Action, Edit, Step
from reviewbot.prose import code, listing
from reviewbot.repo.change import FileChange
from reviewbot.repo.edits import edits_between
from reviewbot.rule import Context, Fault, step

_WHEN = {
    "if": "is evaluated",
    "outputs": "are evaluated when the job ends",
    "strategy": "is evaluated before the job can start",
    "runs-on": "is evaluated before the job can start",
}


def explain(context: Context, file: FileChange, breakage: Breakage) -> Fault:
    path, first = file.path, breakage.failures[0]
    lines = context.head.lines(path)
    producer, line = code(first.missing.producer.id), _line(lines, first)
    on = listing(list(dict.fromkeys(map(_trigger_name, breakage.triggers))))
    kind, verb = "job" if first.missing.is_job else "step", "parses" if first.call else "needs"
    added = context.change.added_lines(file)
    is_new = any(_line(lines, failure) in added for failure in breakage.failures)
    return Fault(
        path=path,
        line=line,
        symbol=f"{first.job.id}: {first.missing.producer.id}",
        summary=f"Job {code(first.job.id)} fails on {on}: it {verb} an output of the {kind} "
        f"{producer}, which is skipped there.",
        origin="introduced" if is_new else "made-stale",
        evidence=list(_evidence(context, path, breakage)),
        actions=list(_actions(path, context.head.text(path), breakage.failures)),
    )


def _trigger_name(trigger: Trigger) -> str:
    if trigger.filter is None:
        return code(trigger.event)
    if trigger.filter == "**":
        return "a `push` to some other ref"
    return f"a `push` to {code(trigger.filter)}"


def _evidence(context: Context, path: str, breakage: Breakage) -> Iterator[Step]:
    workflow, trigger, first = breakage.workflow, breakage.triggers[0], breakage.failures[0]
    head, run = context.head, Run(workflow, trigger.event, trigger.refs[0])
    yield step(
        f"The workflow runs on {_trigger_name(trigger)}.",
        head,
        path,
        _event_line(workflow, trigger),
    )
    producer = first.missing.producer
    culprit = _first_skipped(run, producer) if first.missing.is_job else producer
    chain = f"{code(producer.id)} needs {code(culprit.id)}, and " * (culprit is not producer)
    yield step(
        f"There {chain}{code(culprit.id)} is skipped, since {code(condition_source(culprit))} is "
        f"false. So the output {code(first.missing.output)} is empty.",
        head,
        path,
        yaml_line(culprit.fields.get("if", culprit.node)),
    )
    if (condition := first.job.fields.get("if")) and first.field != "if":
        is_open = truth(run.job_runs(first.job)).falsy
        runs = "does not rule this trigger out" if is_open else "holds, so the job runs"
        yield step(f"The `if` of {code(first.job.id)} {runs}.", head, path, yaml_line(condition))
    for failure in breakage.failures[:4]:
        yield step(_consumption(failure), head, path, _line(head.lines(path), failure))
    if first.call:
        yield Step(text="`fromJSON` rejects empty text: `Error reading JToken from JsonReader`.")
    else:
        yield Step(text="A job with an empty `runs-on` cannot start.")


def _event_line(workflow: Workflow, trigger: Trigger) -> int:
    on = workflow.root.fields["on"]
    return yaml_line(next((key for key, _ in yaml_items(on) if key.value == trigger.event), on))


def _first_skipped(run: Run, job: Unit) -> Unit:
    """The job whose own `if` starts the chain of skips."""
    seen = {job}
    while not re.search(r"\b(always|cancelled|failure)\(", condition_source(job)):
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
        old, condition = "", " ".join(condition_source(job).split())
        if node := job.fields.get("if"):
            end = node.end_mark.line + bool(node.end_mark.column)
            old = "".join(f"{line}\n" for line in lines[start:end])
        joined = f"({condition})" if "||" in condition else condition
        whole = f"${{{{ {joined} && {guard} }}}}" if condition else guard
        if bool(old) == bool(condition) and not re.search(r": | #", whole):
            edits = (Edit(path=path, line=start + 1, old=old, new=f"{indent}if: {whole}\n"),)
    return Action(text=f"Run the job only if {code(guard)}.", edits=edits, whole=bool(edits))
