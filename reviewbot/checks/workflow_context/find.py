"""Which failures of a workflow are new, and on which triggers."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from reviewbot.checks.workflow_context.outline import Workflow, read_workflow, scalars
from reviewbot.checks.workflow_context.run import Failure, Run
from reviewbot.checks.workflow_context.triggers import Trigger
from reviewbot.errors import PastLimit, Unreadable
from reviewbot.lang.data.documents import yaml_line
from reviewbot.lang.data.workflows.expressions import BadExpression, parse, split_template
from reviewbot.prose import code
from reviewbot.repo.change import FileChange
from reviewbot.rule import Context


@dataclass
class Breakage:
    """The new failures in one job that one producer causes."""

    workflow: Workflow
    failures: list[Failure] = field(default_factory=list)
    triggers: list[Trigger] = field(default_factory=list)


def breakages(context: Context, file: FileChange) -> list[Breakage]:
    workflow = read_workflow(context.head, file.path)
    if workflow is None:
        return []
    _admit_bad_expressions(context, file, workflow)
    now = _by_event(file.path, workflow)
    if not now:
        return []
    before = _at_base(context, file)
    found: dict[tuple[object, ...], Breakage] = {}
    for event, failures in now.items():
        for failure in _unmatched(list(failures), list(before.get(event, {}))):
            each = found.setdefault((failure.job, failure.missing.producer), Breakage(workflow))
            each.failures += [failure] * (failure not in each.failures)
            each.triggers += [t for t in failures[failure] if t not in each.triggers]
    return list(found.values())


def _at_base(context: Context, file: FileChange) -> dict[str, dict[Failure, list[Trigger]]]:
    # A file that comes from another folder, or was not YAML, never ran.
    if not (file.old_file and file.old_file.startswith(".github/workflows/")):
        return {}
    context.base.read(file.old_file)  # a missing blob is admitted
    try:
        workflow = read_workflow(context.base, file.old_file)
    except Unreadable:
        return {}
    return _by_event(file.path, workflow) if workflow else {}


def _by_event(path: str, workflow: Workflow) -> dict[str, dict[Failure, list[Trigger]]]:
    found: dict[str, dict[Failure, list[Trigger]]] = {}
    for trigger in workflow.triggers:
        runs = (Run(workflow, trigger.event, ref) for ref in trigger.refs)
        try:
            certain = list(dict.fromkeys(next(runs).failures()))
            while certain and (run := next(runs, None)):
                also = set(run.failures())
                certain = [failure for failure in certain if failure in also]
        except RecursionError:
            raise PastLimit(path, "its jobs or steps depend on each other too deeply") from None
        for failure in certain:
            found.setdefault(trigger.event, {}).setdefault(failure, []).append(trigger)
    return found


def _unmatched(now: list[Failure], before: list[Failure]) -> list[Failure]:
    """Pair failures off by ever fewer names, so that a renamed job or step is not news."""
    for length in (3, 2, 1):
        left = []
        for failure in now:
            key = _names(failure)[:length]
            twin = next((old for old in before if _names(old)[:length] == key), None)
            if twin:
                before.remove(twin)
            else:
                left.append(failure)
        now = left
    return now


def _names(failure: Failure) -> tuple[str, str, str]:
    return failure.missing.output, failure.job.id, failure.step.label if failure.step else ""


def _admit_bad_expressions(context: Context, file: FileChange, workflow: Workflow) -> None:
    for line, source in _json_expressions(workflow):
        try:
            parse(source)
        except BadExpression as error:
            if not file.old_file or source not in context.base.text(file.old_file):
                reason = f"an expression near line {line} does not parse: {code(error)}"
                context.skip(file.path, reason)


def _json_expressions(workflow: Workflow) -> Iterator[tuple[int, str]]:
    for node in scalars(workflow.root.node):
        if "fromjson" in node.value.lower():
            for source in split_template(node.value)[1::2]:
                if "fromjson" in source.lower():
                    yield yaml_line(node), source
