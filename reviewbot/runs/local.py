"""The local runner: CUDA where there is a GPU, else the CPU."""

import json
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from reviewbot.prose import code, count
from reviewbot.rule import Review
from reviewbot.runs.enclosure import Enclosure, Launch
from reviewbot.runs.job import BaseJob
from reviewbot.runs.machine import cpu_name, visible_gpus
from reviewbot.runs.masking import masked, secrets_in
from reviewbot.runs.plan import (
    OUTPUT,
    TOOLS,
    CannotRun,
    Measurements,
    Plan,
    Result,
    RunFailed,
    Task,
    ends_the_job,
)
from reviewbot.runs.process import Budget, run_process
from reviewbot.runs.workspace import add_files, check_out_side, scratch_folder

# What a program needs to start and to find its GPUs. Anything else must be named in `pass-env`.
_INHERITED = (
    "LANG",
    "LC_ALL",
    "LD_LIBRARY_PATH",
    "CUDA_HOME",
    "CUDA_VISIBLE_DEVICES",
    "VIRTUAL_ENV",
)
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
        budget = Budget(job.timeout, int(job.output_limit * 2**20), cancel)
        results: dict[str, Result] = {}
        with scratch_folder() as scratch:
            (scratch / "tools").mkdir()
            for name, text in plan.files.items():
                (scratch / "tools" / name).write_text(text, encoding="utf-8")

            def run_task(task: Task, number: int) -> Result:
                review.progress(f"{job.name}: {task.name}")
                checkout = scratch / task.side / "repo"
                if not checkout.parent.exists():
                    check_out_side(review, task.side, checkout, submodules=job.submodules)
                    if task.side == "head":
                        add_files(checkout, plan.additions)
                return self._run(job, task, scratch, scratch / str(number), budget, bool(gpus))

            for number, task in enumerate(plan.tasks):
                if not task.is_due(results):
                    continue
                results[task.name] = run_task(task, number)
                if ends_the_job(task, results[task.name]) or cancel.is_set():
                    break
            versions = {}
            at_head = [task for task in plan.tasks if task.side == "head" and task.name in results]
            if at_head and not cancel.is_set():
                budget = Budget(60, 2**20, cancel)
                command = [*_interpreter(at_head[-1].command), "-I", "-c", _VERSIONS]
                question = Task("versions", "head", command, at_head[-1].directory)
                versions = _versions(run_task(question, -1))
        return Measurements(gpus=gpus, cpu=cpu_name(), versions=versions, results=results)

    def _run(
        self, job: BaseJob, task: Task, scratch: Path, own: Path, budget: Budget, has_gpus: bool
    ) -> Result:
        side, tools = scratch / task.side, scratch / "tools"
        output, logs = own / "output", own / "logs"
        checkout, home = side / "repo", side / "home"
        for folder in (output, logs):
            folder.mkdir(parents=True)
        if not home.is_symlink():
            home.mkdir(exist_ok=True)
        if not (checkout / task.directory).is_dir():
            raise RunFailed(f"the {task.side} has no folder {code(task.directory)} to run in")
        places = {OUTPUT: str(output), TOOLS: str(tools)}
        environment = {
            **{
                name: os.environ[name]
                for name in (*_INHERITED, *job.pass_env)
                if name in os.environ
            },
            "PATH": _search_path(),
            "HOME": str(home),
            "USER": "reviewbot",
            "TMPDIR": str(home),
            # Ahead of an editable install, which would be the user's tree and not this commit.
            "PYTHONPATH": os.pathsep.join([str(checkout), str(checkout / "src")]),
            "PYTHONHASHSEED": "0",
            "CUDA_DEVICE_ORDER": "PCI_BUS_ID",  # as nvidia-smi numbers them, which names the GPUs
            **job.env,
            **{name.removeprefix("$"): path for name, path in places.items()},
            "REVIEWBOT_DEVICE": "cuda" if has_gpus else "cpu",
        }
        command = _with_places(task.command, places)
        launch = Launch(
            command, checkout / task.directory, environment, [side, output], [tools], has_gpus, own
        )
        if self.enclosure:
            launch = self.enclosure.enclose(job, launch)
        result = run_process(
            launch.command, launch.directory, launch.environment, output, logs, budget
        )
        # These paths differ between base and head, which is no difference in behaviour.
        paths = {f"{checkout}/": "", str(checkout): ".", str(home): "$HOME", str(output): OUTPUT}
        return masked(result, paths | secrets_in(job.pass_env))


def _with_places(command: Sequence[str], places: dict[str, str]) -> list[str]:
    for name, path in places.items():
        command = [word.replace(name, path) for word in command]
    return list(command)


def _interpreter(command: Sequence[str]) -> Sequence[str]:
    """What starts the command's Python, such as `uv run python`. Else, the one on PATH."""
    for index, word in enumerate(command if Path(command[0]).name in _LAUNCHERS else command[:1]):
        if re.fullmatch(r"(\S*/)?python[\d.]*", word):
            return command[: index + 1]
    return ["python"]


def _search_path() -> str:
    """Ours, less relative entries. Our own interpreter serves where there is no `python`."""
    folders = [each for each in os.get_exec_path() if Path(each).is_absolute()]
    return os.pathsep.join([*folders, str(Path(sys.executable).parent)])


def _versions(result: Result) -> dict[str, str]:
    try:
        return {str(name): str(version) for name, version in json.loads(result.stdout).items()}
    except (ValueError, AttributeError, RecursionError):
        return {}
