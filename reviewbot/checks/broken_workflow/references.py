"""Names in expressions that nothing declares. Actions gives them an empty value, and goes on."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reviewbot.checks.broken_workflow.matrix import keys_of
from reviewbot.checks.broken_workflow.neighbours import callee, texts, with_callers
from reviewbot.checks.broken_workflow.places import Place, places
from reviewbot.checks.broken_workflow.structure import allowed_contexts
from reviewbot.impact.flaws import Clue, Flaw
from reviewbot.lang.data.workflows.expressions import Expression, Literal, Operation, names, walk
from reviewbot.lang.data.workflows.workflow import Unit, Workflow
from reviewbot.lang.python.mentions import is_near
from reviewbot.prose import code
from reviewbot.repo.snapshot import Snapshot

_WRITES_OUTPUT = re.compile(r"""echo (?:-\w )?["']?([\w-]+)(?:=|<<).*GITHUB_OUTPUT""")


class _Lack(NamedTuple):
    depth: int  # how many of the keys it takes to name what is missing
    reason: str
    fix: str
    declared: Collection[str] = ()
    clue: Clue | None = None
    is_sure: bool = True  # else it takes a near miss, or a removal


def flaws(snapshot: Snapshot, workflow: Workflow) -> Iterator[Flaw]:
    for place in places(snapshot, workflow):
        reader = _Reader(snapshot, workflow, place)
        for each in walk(place.expression) if place.expression else ():
            keys = names(each)
            if (
                keys
                and keys[0] in allowed_contexts(workflow, place)
                and (lack := reader.lack(keys))
            ):
                yield from _flaw(reader, each, lack)


def _flaw(reader: "_Reader", path: Expression, lack: _Lack) -> Iterator[Flaw]:
    place, keys = reader.place, names(path)
    name, word = place.spelling(keys[: lack.depth]), keys[lack.depth - 1]
    meant = _meant(word, lack.declared)
    if not meant and _has_fallback(place, path):
        return
    yield Flaw(
        kind="undeclared",
        name=name,
        scope=place.scope,
        path=reader.workflow.path,
        line=place.line(reader.snapshot, reader.workflow, name),
        summary=f"{code(place.spelling(keys))} is always empty: {lack.reason}.",
        effect="Actions gives an undeclared name no value, and goes on.",
        fix=f"Did you mean {code(meant)}?" if meant else lack.fix,
        clue=lack.clue,
        group=f"Outputs are read that {code(lack.clue.path)} does not declare."
        if lack.clue
        else None,
        unless_kept=None if lack.is_sure or meant else name.rpartition(".")[2],
    )


def _meant(word: str, declared: Collection[str]) -> str | None:
    plain = {each: each.lower().replace("-", "_") for each in sorted(declared)}
    return next((each for each in plain if is_near(word.replace("-", "_"), plain[each])), None)


def _has_fallback(place: Place, path: Expression) -> bool:
    parts = walk(place.expression) if place.expression else ()
    choices = (each for each in parts if isinstance(each, Operation) and each.operator == "||")
    return any(
        path in each.operands[:-1] or (each.operands[-1] == Literal(True) and path in walk(each))
        for each in choices
    )


@dataclass
class _Reader:
    snapshot: Snapshot
    workflow: Workflow
    place: Place

    def lack(self, keys: Sequence[str]) -> _Lack | None:
        job, workflow = self.place.job, self.workflow
        match keys:
            case ["needs" | "jobs", name, *rest]:
                return self._of_job(name, rest)
            case ["steps", name, *rest] if job:
                return self._of_step(job, name, rest)
            case ["inputs", name, *_]:
                return self._input(name, 2)
            case ["github", "event", "inputs", name, *_] if not workflow.interface:
                return self._input(name, 4)
            case ["matrix", name, *_] if job and not workflow.is_action:
                return self._matrix_key(job, name)
            case ["env", name, *_] if job and not workflow.is_action:
                return self._variable(job, name)
        return None

    def _of_job(self, name: str, rest: Sequence[str]) -> _Lack | None:
        reader, jobs = self.place.job, self.workflow.jobs
        if reader and name in reader.needs and name not in jobs:
            return None  # the `needs` itself is reported
        if not (job := jobs.get(name)):
            is_step = reader and any(step.id.lower() == name for step in reader.steps)
            if is_step:
                return _Lack(2, "that is a step, and no job", "Write `steps` for `needs`.")
            declared = [each.id for each in jobs.values()]
            return _Lack(2, "the workflow has no such job", "Name a job, or drop this.", declared)
        if reader and name not in reader.needs:
            reason = f"{code(job.id)} is not among the `needs` of {code(reader.id)}"
            return _Lack(2, reason, f"Add {code(job.id)} to `needs`.")
        match rest:
            case ["outputs", output, *_] if "uses" in job.fields:
                return _of_callee(callee(self.snapshot, job, job), output)
            case ["outputs", output, *_] if output not in job.table("outputs"):
                reason = f"the job {code(job.id)} declares no such output"
                fix = f"Add it to the `outputs` of {code(job.id)}."
                return _Lack(4, reason, fix, _ids(job.table("outputs")))
            case [member, *_] if member not in ("outputs", "result"):
                return _Lack(3, "a job has only `outputs` and `result`", "Use one of those.")
        return None

    def _of_step(self, job: Unit, name: str, rest: Sequence[str]) -> _Lack | None:
        own = self.place.step
        earlier = job.steps[: job.steps.index(own)] if own else job.steps
        ids = {step.id.lower(): step for step in earlier if step.id}
        if not (step := ids.get(name)):
            if any(each.id.lower() == name for each in job.steps):
                return _Lack(2, "that step has not run yet", "Read it in a later step.")
            fix = "Give that `id` to the step that is meant, or drop this."
            return _Lack(2, "no earlier step here has that `id`", fix, _ids(ids))
        match rest:
            case ["outputs", output, *_] if "run" in step.fields:
                return _of_script(step, output)
            case ["outputs", output, *_]:
                action = callee(self.snapshot, job, step)  # other kinds may set any output
                return _of_callee(action, output) if action and action.jobs["runs"].steps else None
            case [member, *_] if member not in ("outputs", "outcome", "conclusion"):
                reason = "a step has only `outputs`, `outcome` and `conclusion`"
                return _Lack(3, reason, "Use one of those.")
        return None

    def _input(self, name: str, depth: int) -> _Lack | None:
        workflow = self.workflow
        holders = [workflow.root] if workflow.is_action else workflow.events.values()
        declared = {key: each for unit in holders for key, each in unit.table("inputs").items()}
        if name in declared:
            return None
        # An action gets all that it is passed, and a workflow its caller's manual inputs.
        callers = with_callers(self.snapshot, [workflow.path]) - {workflow.path}
        key = re.compile(rf"(?i)(?<![\w-]){re.escape(name)}:")
        if any(key.search(texts(self.snapshot)[path]) for path in callers):
            return None
        fix = "Declare it under `inputs`, or drop this."
        return _Lack(depth, "no such input is declared", fix, _ids(declared))

    def _matrix_key(self, job: Unit, name: str) -> _Lack | None:
        declared = keys_of(job)
        if declared is None or name in declared:
            return None
        # A key that is only tested is an option, which no entry need use.
        is_tested = self.place.field in ("if", "continue-on-error") or "&&" in self.place.source
        if is_tested and not _meant(name, declared):
            return None
        lacks = "has no such key in its matrix" if declared else "has no matrix"
        fix = "Add it to the matrix, or drop this."
        return _Lack(2, f"{code(job.id)} {lacks}", fix, declared)

    def _variable(self, job: Unit, name: str) -> _Lack | None:
        units = filter(None, (self.workflow.root, job, self.place.step))
        declared = {key: each for unit in units for key, each in unit.table("env").items()}
        if name in declared:
            return None
        actions = filter(None, (callee(self.snapshot, job, step) for step in job.steps))
        scripts = "\n".join([job.text, *(action.root.text for action in actions)])
        if re.search(rf"(?i)(?<![\w.$-])(?<!\$\{{){re.escape(name)}\b", scripts):
            return None  # a script may export it
        # So may an action, or a file that a script runs.
        is_sure = "GITHUB_ENV" not in scripts and any(
            name in unit.table("env")
            for other in self.workflow.jobs.values()
            for unit in (other, *other.steps)
        )
        reason = "no `env` that reaches this place sets it"
        fix = "Set it in the `env` of this step, of its job or of the workflow."
        return _Lack(2, reason, fix, _ids(declared), is_sure=is_sure)


def _of_callee(called: Workflow | None, output: str) -> _Lack | None:
    if not (called and called.interface) or output in (known := called.interface.table("outputs")):
        return None
    listed = ", ".join(map(code, _ids(known))) or "none"
    text = f"{code(called.path)} declares {listed}."
    clue = Clue(text, called.path, called.interface.line_of("outputs"))
    reason = f"{code(called.path)} declares no such output"
    return _Lack(4, reason, "Declare it under `outputs` there.", _ids(known), clue)


def _of_script(step: Unit, output: str) -> _Lack | None:
    """A program that it starts may write outputs too, so only the step's own are sure."""
    script = step.plain("run")
    written = _WRITES_OUTPUT.findall(script)
    if len(written) != script.count("GITHUB_OUTPUT") or "set-output" in script:
        return None
    if output in map(str.lower, written):
        return None
    is_misplaced = re.search(rf"(?i)(?<![\w-]){re.escape(output)}=.*GITHUB_ENV", script)
    is_alone = written and not re.search(
        r"python|\.(sh|py|js)\b|\./|\b(make|npm|uv|node)\b", script
    )
    reason = f"the step {code(step.id)} writes no such output"
    fix = "Write it to `$GITHUB_OUTPUT` in that step."
    return _Lack(4, reason, fix, written, is_sure=bool(is_misplaced or is_alone))


def _ids(members: dict[str, Unit]) -> list[str]:
    return [each.id for each in members.values()]
