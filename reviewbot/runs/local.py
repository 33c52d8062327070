"""The local runner: CUDA where there is a GPU, else the CPU."""

import json
import os
import platform
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from reviewbot.prose import count
from reviewbot.rule import Review
from reviewbot.runs.checkouts import scratch_folder
from reviewbot.runs.emulation import most_ranks
from reviewbot.runs.enclosure import Enclosure
from reviewbot.runs.job import BaseJob
from reviewbot.runs.limits import MIB
from reviewbot.runs.plan import (
    VERSIONS,
    CannotRun,
    Measurements,
    Plan,
    Result,
    Task,
    ends_the_job,
)
from reviewbot.runs.process import Budget
from reviewbot.runs.reuse import keep, kept
from reviewbot.runs.workspace import Workspace

_LAUNCHERS = ("env", "uv", "poetry", "pdm", "hatch", "pixi", "conda", "mamba", "micromamba")
_VERSIONS = """\
import importlib.metadata as m, json, sys
found = {"python": sys.version.split()[0]}
for name in ("torch", "transformers"):
    try: found[name] = m.version(name)
    except m.PackageNotFoundError: pass
print(json.dumps(found))
"""
_answers: dict[str, bytes] = {}  # to that, by interpreter, since most jobs share one


@dataclass(frozen=True)
class LocalRunner:
    enclosure: Enclosure | None = None

    def run(self, review: Review, job: BaseJob, plan: Plan, cancel: Event) -> Measurements:
        gpus = visible_gpus({**os.environ, **job.env})
        if is_emulated := _must_emulate(job, len(gpus)):
            gpus = ()
        with scratch_folder() as scratch:
            workspace = Workspace(
                review, job, plan, self.enclosure, scratch, bool(gpus), is_emulated
            )
            runs = _Runs(workspace, cancel)
            if broken := runs.until_one_breaks(plan.in_turn(runs.results)):
                # With a budget of their own, since the head may have used up the first.
                runs.until_one_breaks(plan.controls_for(broken, runs.results[broken.name]))
            at_head = [t for t in plan.tasks if t.side == "head" and t.name in runs.results]
            versions = runs.versions_of(at_head[-1]) if at_head and not cancel.is_set() else {}
        return Measurements(gpus=gpus, cpu=cpu_name(), versions=versions, results=runs.results)


def _must_emulate(job: BaseJob, present: int) -> bool:
    """Raises `CannotRun` where neither the GPUs nor the cores will do."""
    if present >= max(job.most_gpus, job.emulate_cuda):
        return False
    lack = f"it needs {count(job.most_gpus or 1, 'GPU')}, and this machine has {present}"
    if not job.emulate_cuda:
        raise CannotRun(lack)
    if job.measures_the_device:
        raise CannotRun(f"{lack}. Emulation shows nothing of speed")
    if job.gpus > most_ranks():
        raise CannotRun(f"{lack}, with cores to emulate {most_ranks()}")
    return True


@dataclass
class _Runs:
    workspace: Workspace
    cancel: Event
    results: dict[str, Result] = field(default_factory=dict)

    def until_one_breaks(self, tasks: Iterable[Task]) -> Task | None:
        job = self.workspace.job
        budget = Budget(job.timeout, int(job.output_limit * MIB), self.cancel)
        for task in tasks:
            if self.cancel.is_set():
                break
            if task.name not in self.results:
                self.results[task.name] = self.result_of(task, budget)
            if ends_the_job(task, self.results[task.name]):
                return task
        return None

    def versions_of(self, task: Task) -> dict[str, str]:
        if not (told := self.results[task.name].files.get(VERSIONS)):
            told = self._ask_for_versions(task)
        try:
            return {str(name): str(version) for name, version in json.loads(told).items()}
        except (ValueError, AttributeError, RecursionError):
            return {}

    def _ask_for_versions(self, task: Task) -> bytes:
        python = _interpreter(task.command)
        if (key := self.workspace.key_of_python(python)) and key in _answers:
            return _answers[key]
        command = [*python, "-I", "-c", _VERSIONS]
        question = Task(
            "versions", "head", command, task.directory, traced=False, reusable=task.reusable
        )
        result = self.result_of(question, Budget(60, MIB, self.cancel))
        if key and result.status == 0:
            _answers[key] = result.stdout
        return result.stdout

    def result_of(self, task: Task, budget: Budget) -> Result:
        folder = self.workspace.review.cache_dir / "runs"
        key = self.workspace.key_of(task) if task.reusable else None
        if key and (earlier := kept(folder, key)):
            return earlier
        result = self.workspace.run(task, budget)
        # Whoever runs a failed head again wants it run again.
        if key and result.status in ((0,) if task.side == "head" else (0, 1)):
            keep(folder, key, result)
        return result


def _interpreter(command: Sequence[str]) -> Sequence[str]:
    """What starts the command's Python, such as `uv run python`. Else, the one on PATH."""
    for index, word in enumerate(command if Path(command[0]).name in _LAUNCHERS else command[:1]):
        if re.fullmatch(r"(\S*/)?python[\d.]*", word):
            return command[: index + 1]
    return ["python3"]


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
