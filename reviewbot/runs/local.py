"""The local runner: CUDA where there is a GPU, else the CPU."""

import json
import os
import platform
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from reviewbot.prose import count
from reviewbot.rule import Review
from reviewbot.runs.checkouts import scratch_folder
from reviewbot.runs.enclosure import Enclosure
from reviewbot.runs.job import BaseJob
from reviewbot.runs.limits import MIB
from reviewbot.runs.plan import (
    CannotRun,
    Measurements,
    Plan,
    Result,
    Task,
    ends_the_job,
)
from reviewbot.runs.process import Budget
from reviewbot.runs.workspace import Workspace

_LAUNCHERS = ("env", "uv", "poetry", "pdm", "hatch", "pixi", "conda", "mamba", "micromamba")
_VERSIONS = """\
import importlib.metadata as m, json, platform
found = {"python": platform.python_version()}
for name in ("torch", "transformers"):
    try: found[name] = m.version(name)
    except m.PackageNotFoundError: pass
print(json.dumps(found))
"""


@dataclass(frozen=True)
class LocalRunner:
    enclosure: Enclosure | None = None

    def run(self, review: Review, job: BaseJob, plan: Plan, cancel: Event) -> Measurements:
        gpus = visible_gpus({**os.environ, **job.env})
        if len(gpus) < job.gpus:
            raise CannotRun(f"it needs {count(job.gpus, 'GPU')}, and this machine has {len(gpus)}")
        with scratch_folder() as scratch:
            workspace = Workspace(review, job, plan, self.enclosure, scratch, bool(gpus))
            results = _run_all(workspace, job, plan, cancel)
            versions = {}
            at_head = [task for task in plan.tasks if task.side == "head" and task.name in results]
            if at_head and not cancel.is_set():
                command = [*_interpreter(at_head[-1].command), "-I", "-c", _VERSIONS]
                question = Task("versions", "head", command, at_head[-1].directory)
                versions = _versions(workspace.run(question, Budget(60, MIB, cancel)))
        return Measurements(gpus=gpus, cpu=cpu_name(), versions=versions, results=results)


def _run_all(workspace: Workspace, job: BaseJob, plan: Plan, cancel: Event) -> dict[str, Result]:
    results: dict[str, Result] = {}

    def until_one_breaks(tasks: Iterable[Task]) -> Task | None:
        budget = Budget(job.timeout, int(job.output_limit * MIB), cancel)
        for task in tasks:
            if cancel.is_set():
                break
            if task.name not in results:
                results[task.name] = workspace.run(task, budget)
            if ends_the_job(task, results[task.name]):
                return task
        return None

    if broken := until_one_breaks(task for task in plan.tasks if task.is_due(results)):
        # With a budget of their own, since the head may have used up the first.
        until_one_breaks(plan.controls_for(broken, results[broken.name]))
    return results


def _interpreter(command: Sequence[str]) -> Sequence[str]:
    """What starts the command's Python, such as `uv run python`. Else, the one on PATH."""
    for index, word in enumerate(command if Path(command[0]).name in _LAUNCHERS else command[:1]):
        if re.fullmatch(r"(\S*/)?python[\d.]*", word):
            return command[: index + 1]
    return ["python"]


def _versions(result: Result) -> dict[str, str]:
    try:
        return {str(name): str(version) for name, version in json.loads(result.stdout).items()}
    except (ValueError, AttributeError, RecursionError):
        return {}


def visible_gpus(environment: Mapping[str, str]) -> tuple[str, ...]:
    """The names of the NVIDIA GPUs that `CUDA_VISIBLE_DEVICES` leaves."""
    query = ["nvidia-smi", "--query-gpu=index,uuid,name", "--format=csv,noheader"]
    try:
        listed = subprocess.run(
            query, capture_output=True, text=True, timeout=60, check=True
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return ()
    rows = [row for line in listed.splitlines() if len(row := line.split(", ", 2)) == 3]
    if (wanted := environment.get("CUDA_VISIBLE_DEVICES")) is None:
        return tuple(name for _, _, name in rows)
    names: list[str] = []
    for each in map(str.strip, wanted.split(",")):
        found = [
            n
            for index, uuid, n in rows
            if each == index or (len(each) > 4 and uuid.startswith(each))
        ]
        if each.startswith("MIG-") and rows:
            found = [f"{rows[0][2]} MIG"]  # a slice, whose peak is not the card's
        if not found:  # CUDA ignores all that follows an invalid entry
            break
        names.append(found[0])
    return tuple(names)


def cpu_name() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return f"CPU ({line.partition(':')[2].strip()})"
    return f"CPU ({platform.machine()})"
