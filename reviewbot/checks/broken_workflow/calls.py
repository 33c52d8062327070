"""Calls of the repository's own workflows and actions that do not fit what they call."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial

from reviewbot.checks.broken_workflow.conditions import is_text
from reviewbot.checks.broken_workflow.neighbours import callee, file_of, local_target, texts
from reviewbot.checks.broken_workflow.places import places
from reviewbot.impact.flaws import Clue, Flaw
from reviewbot.lang.data.documents import yaml_line
from reviewbot.lang.data.workflows.expressions import names, parsed, split_template
from reviewbot.lang.data.workflows.workflow import Unit, Workflow, scalars, text_of
from reviewbot.lang.locations import may_exist
from reviewbot.prose import code, listing, nearest
from reviewbot.repo.snapshot import Snapshot

_REFUSED = "GitHub refuses the whole calling workflow, so none of its jobs run."
_DEPENDS_ON_THE_CALL = re.compile(r"\b(inputs|github|env|vars)\.")
_HOSTED = re.compile(r"(ubuntu|windows|macos)-(latest|[\d.]+)(-arm)?")
_TESTS = re.compile(r"\bif\b|[=!]=|\|\||&&| -[nz] ")
_NAME = re.compile(r"""^name: *["']?(.*?)["']?(?: +#.*)? *$""", re.MULTILINE)


def flaws(snapshot: Snapshot, workflow: Workflow) -> Iterator[Flaw]:
    yield from _awaited(snapshot, workflow)
    for job in workflow.jobs.values():
        for caller in (job, *job.steps):
            if called := callee(snapshot, job, caller):
                yield from _misfits(snapshot, workflow, job, caller, called)
                yield from _before_checkout(workflow, job, caller) if called.is_action else ()
            elif (target := local_target(job, caller)) and _is_gone(snapshot, job, caller, target):
                yield Flaw(
                    kind="gone",
                    name=target,
                    scope=job.id,
                    path=workflow.path,
                    line=caller.line_of("uses"),
                    summary=f"`uses` names {code(target)}, where there is no "
                    f"{'workflow' if caller is job else 'action'}.",
                    effect=_REFUSED
                    if caller is job
                    else "The step fails: `Can't find action.yml`.",
                    fix="Name the file's new place, or restore it.",
                    fails=True,
                    group=f"{code(target)} is not there, and is still used.",
                )


def _before_checkout(workflow: Workflow, job: Unit, step: Unit) -> Iterator[Flaw]:
    """Only GitHub's own runners surely start with an empty workspace."""
    if step is job or not _HOSTED.fullmatch(job.plain("runs-on")):
        return
    earlier = job.steps[: job.steps.index(step)]
    if all(each.plain("uses").startswith("actions/setup-") for each in earlier):
        yield Flaw(
            kind="not checked out",
            name=step.plain("uses"),
            scope=job.id,
            path=workflow.path,
            line=step.line_of("uses"),
            summary=f"{code(job.id)} uses {code(step.plain('uses'))} before any checkout.",
            effect="The workspace is empty, so the step fails: `Can't find action.yml`.",
            fix="Put `actions/checkout` before it.",
            fails=True,
        )


def _is_gone(snapshot: Snapshot, job: Unit, caller: Unit, target: str) -> bool:
    if file_of(snapshot, target) or may_exist(snapshot, f"{target}/Dockerfile"):
        return False
    if caller is job:
        return True
    # An earlier step may fetch the action, or write it.
    top = target.partition("/")[0]
    earlier = job.steps[: job.steps.index(caller)]
    made = "/".join(target.split("/")[:2])
    is_made = any(made in step.text and not step.plain("uses").startswith("./") for step in earlier)
    return top in snapshot.folders and not (is_made or "/.github/" in target)


def _misfits(
    snapshot: Snapshot, workflow: Workflow, job: Unit, caller: Unit, called: Workflow
) -> Iterator[Flaw]:
    label, interface, is_refused = code(called.path), called.interface, not called.is_action
    flaw = partial(Flaw, scope=job.id, path=workflow.path, line=caller.line_of("uses"))
    if interface is None:
        yield flaw(
            kind="not callable",
            name=called.path,
            summary=f"{label} cannot be called: it has no `workflow_call` trigger.",
            effect=_REFUSED,
            fix="Add `workflow_call` to its `on`.",
            fails=True,
        )
        return
    for noun, key in (("input", "with"), ("secret", "secrets")):
        if caller.plain(key):  # `inherit`, or an expression
            continue
        declared, passed = interface.table(f"{noun}s"), caller.table(key)
        unknown = [each for name, each in passed.items() if name not in declared]
        # The runner holds an action to none of this, so only a loss counts there.
        for each in (e for e in unknown if is_refused or not _may_read(called, e.id)):
            meant = nearest(each.id, (declared[name].id for name in declared.keys() - passed))
            yield flaw(
                kind=f"unknown {noun}",
                name=each.id,
                line=each.line,
                summary=f"{label} takes no {noun} {code(each.id)}.",
                effect=_REFUSED if is_refused else "The action never sees this value.",
                fix=f"Did you mean {code(meant)}?"
                if meant
                else "Declare it there, or drop it here.",
                fails=is_refused,
                clue=Clue(f"Its {noun}s are here.", called.path, interface.line_of(f"{noun}s")),
                group=f"{label} is passed {noun}s that it does not take.",
            )
        for name, each in declared.items():
            is_required = each.plain("required") == "true" and "default" not in each.fields
            if (
                not is_required
                or name in passed
                or not (is_refused or _relies_on(snapshot, called, name))
            ):
                continue
            if not nearest(each.id, (other.id for other in unknown)):  # else that is the fault
                yield flaw(
                    kind=f"missing {noun}",
                    name=each.id,
                    summary=f"{label} requires the {noun} {code(each.id)}, which is not passed.",
                    effect=_REFUSED if is_refused else "The action reads it as empty.",
                    fix=f"Pass it under `{key}`, or make it optional.",
                    fails=is_refused,
                    clue=Clue("It is required here.", called.path, each.line),
                    group=f"{label} requires {noun}s that are not passed.",
                )
    if is_refused:
        yield from _text_for_booleans(workflow, job, called, interface)
        yield from _unpassed_secrets(snapshot, workflow, job, called, interface)


def _may_read(action: Workflow, name: str) -> bool:
    """Only a composite action shows what it reads."""
    is_read = re.search(rf"(?i)inputs(\.{re.escape(name)}(?![\w-])|[\[)])", action.root.text)
    return bool(is_read) or not action.jobs["runs"].steps


def _relies_on(snapshot: Snapshot, action: Workflow, name: str) -> bool:
    """Whether it always uses the input, and never asks what it holds."""
    lines = snapshot.lines(action.path)
    reads = [each for each in places(snapshot, action) if f"inputs.{name}" in each.source.lower()]
    return any(each.step and "if" not in each.step.fields for each in reads) and not any(
        _TESTS.search(lines[each.line(snapshot, action) - 1]) for each in reads
    )


def _text_for_booleans(
    workflow: Workflow, job: Unit, called: Workflow, interface: Unit
) -> Iterator[Flaw]:
    for name, passed in job.table("with").items():
        declared, parts = interface.table("inputs").get(name), split_template(text_of(passed.node))
        if not (declared and declared.plain("type") == "boolean" and parts[::2] == ["", ""]):
            continue
        if (value := parsed(parts[1])) and is_text(names(value)):
            yield Flaw(
                kind="not a boolean",
                name=passed.id,
                scope=job.id,
                path=workflow.path,
                line=passed.line,
                summary=f"{code(passed.id)} must be a boolean, and {code(parts[1])} is text.",
                effect="The job cannot start: `The template is not valid. Unexpected value`.",
                fix="Compare it with `'true'`.",
                fails=True,
                clue=Clue("Its type is declared here.", called.path, declared.line),
            )


def _unpassed_secrets(
    snapshot: Snapshot, workflow: Workflow, job: Unit, called: Workflow, interface: Unit
) -> Iterator[Flaw]:
    if job.plain("secrets"):
        return
    given = {"github_token", *job.table("secrets"), *interface.table("secrets")}
    read = _secrets_read(snapshot, called, set())
    if not (lacking := {name: clue for name, clue in read if name not in given}):
        return
    shown = listing([code(name.upper()) for name in lacking], 3)
    for name, clue in lacking.items():
        yield Flaw(
            kind="unpassed secrets",
            name=clue.path,
            scope=name,
            path=workflow.path,
            line=job.line_of("secrets" if "secrets" in job.fields else "uses"),
            summary=f"{code(clue.path)} reads secrets that {code(job.id)} does not pass: {shown}.",
            effect="A called workflow has only the secrets that it is passed. Others are empty.",
            fix=f"Pass `secrets: inherit`, or declare them in {code(called.path)} and pass each.",
            clue=clue,
        )


def _secrets_read(
    snapshot: Snapshot, workflow: Workflow, seen: set[Workflow]
) -> Iterator[tuple[str, Clue]]:
    """Those that it cannot do without, nor get from an environment."""
    seen.add(workflow)
    declared = workflow.interface.table("secrets") if workflow.interface else {}
    optional = {name for name, each in declared.items() if each.plain("required") != "true"}
    for place in places(snapshot, workflow):
        keys = names(place.expression) if place.expression else ()
        if len(keys) == 2 and keys[0] == "secrets" and keys[1] not in optional:
            units = [place.job, place.step] if place.job else list(workflow.jobs.values())
            if all(map(_always_needs_them, filter(None, units))):
                text = f"{code(place.spelling(keys))} is read here."
                yield keys[1], Clue(text, workflow.path, place.line(snapshot, workflow))
    for job in workflow.jobs.values():
        inherits = job.plain("secrets") == "inherit" and _always_needs_them(job)
        if inherits and (called := callee(snapshot, job, job)) and called not in seen:
            yield from _secrets_read(snapshot, called, seen)


def _always_needs_them(unit: Unit) -> bool:
    return not ("environment" in unit.fields or _DEPENDS_ON_THE_CALL.search(unit.plain("if")))


def _awaited(snapshot: Snapshot, workflow: Workflow) -> Iterator[Flaw]:
    """GitHub runs some workflows that no file defines, such as the one for Pages."""
    if not (event := workflow.events.get("workflow_run")):
        return
    known = [(_NAME.findall(text) or [path])[0] for path, text in texts(snapshot).items()]
    for node in scalars(event.fields.get("workflows")):
        name = text_of(node)
        spellings = (*known, *texts(snapshot))
        if not any(n.lower() == name.lower() or fnmatchcase(n, name) for n in spellings):
            meant = nearest(name, known, 0.8)
            yield Flaw(
                kind="no such workflow",
                name=name,
                path=workflow.path,
                line=yaml_line(node),
                summary=f"`workflow_run` waits for {code(name)}, and no workflow has that name.",
                effect="This trigger never fires, and nothing says so.",
                fix=f"Did you mean {code(meant)}?" if meant else "Use the workflow's present name.",
                unless_kept=None if meant else name,
            )
