"""What passes between `reviewbot verify` and `reviewbot measure` on another machine."""

import base64
import hashlib
import json
from dataclasses import asdict
from itertools import chain
from typing import Annotated

from pydantic import StringConstraints, ValidationError

from reviewbot import __version__
from reviewbot.model import Experiment, Frozen
from reviewbot.prose import code
from reviewbot.runs.job import BaseJob
from reviewbot.runs.plan import CannotRun, MachineFailed, Measurements, Plan, RunFailed

MAX_TEXT = 8_000  # characters, for any one text of a reply that can reach the report
_MAX_DESCRIPTION = 20_000
_MAX_VALUES = 1_000_000
_Text = Annotated[str, StringConstraints(max_length=MAX_TEXT)]


class Order(Frozen):
    base: str  # the base's tip, whose settings declare the job
    head: str
    job: str
    request: str  # tells this order from every other
    experiment: str = ""  # in base64, to be run in the job's place


def packed(experiment: Experiment | None) -> str:
    return base64.b64encode(experiment.model_dump_json().encode()).decode() if experiment else ""


def unpacked(text: str) -> Experiment:
    try:
        return Experiment.model_validate_json(base64.b64decode(text, validate=True))
    except ValueError:
        raise RunFailed("the order's experiment is malformed") from None


class Reply(Frozen):
    """It has measurements, or else says why not."""

    order: Order
    version: _Text = __version__
    plan: str | None = None  # a digest
    measurements: Measurements | None = None
    skipped: _Text | None = None
    error: _Text | None = None
    is_machines_fault: bool = False
    log_tail: _Text | None = None


def digest(plan: Plan) -> str:
    described = [[asdict(task) for task in plan.tasks], dict(plan.files), dict(plan.modules)]
    return hashlib.sha256(json.dumps(described, sort_keys=True, default=list).encode()).hexdigest()


def reply_limit(job: BaseJob) -> int:
    """In bytes: the job's output in base64, with room for names and the tails of logs."""
    return int((job.output_limit * 4 / 3 + 2) * 2**20)


def measurements_in(text: bytes, order: Order, job: BaseJob, plan: Plan) -> Measurements:
    """Read an untrusted reply. Raises the `CannotRun` or `RunFailed` that it tells of."""
    if text.count(b",") > _MAX_VALUES:  # parsed, small values take many times their size
        raise RunFailed("the fleet's reply holds too many values")
    try:
        reply = Reply.model_validate_json(text)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "reply"
        detail = code(f"{where}: {problem['msg']}")
        raise RunFailed(f"the fleet's reply is malformed ({detail})") from None
    if reply.order != order:
        raise RunFailed("the fleet's reply is for another commit, job or request")
    if reply.skipped:
        raise CannotRun(f"on the fleet, {reply.skipped}")
    if reply.error or reply.measurements is None:
        failure = MachineFailed if reply.is_machines_fault else RunFailed
        raise failure(f"on the fleet, {reply.error or 'nothing was measured'}", reply.log_tail)
    if reply.plan != digest(plan):
        raise RunFailed(
            f"the fleet's reviewbot ({code(reply.version)}) ran other commands than this one "
            f"({code(__version__)}) would, so install both from the same source"
        )
    _require_plausible(reply.measurements, job, plan)
    return reply.measurements


def _require_plausible(measured: Measurements, job: BaseJob, plan: Plan) -> None:
    asked = chain(plan.tasks, plan.up_to_the_end(measured.results), *plan.controls.values())
    if not measured.results.keys() <= {task.name for task in asked}:
        raise RunFailed("the fleet's reply has results of tasks that were not asked for")
    if measured.is_emulated and (job.measures_the_device or not job.emulate_cuda):
        raise RunFailed("the fleet's reply is of an emulated run, which the job does not allow")
    if len(measured.gpus) < job.most_gpus and not measured.is_emulated:
        raise RunFailed("the fleet's reply names fewer GPUs than the job needs")
    description = [measured.cpu, *measured.gpus, *measured.versions, *measured.versions.values()]
    texts = (t for r in measured.results.values() for t in (r.stopped, r.log_tail))
    is_wordy = sum(len(each) + 1 for each in description) > _MAX_DESCRIPTION
    if is_wordy or any(len(text or "") > MAX_TEXT for text in texts):
        raise RunFailed("the fleet's reply holds text that is too long to report")
