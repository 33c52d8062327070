"""Run the tasks of one job in turn, each in the checkout of its side."""

import itertools
import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from reviewbot.prose import code
from reviewbot.rule import Review
from reviewbot.runs.checkouts import add_files, check_out_side, short_name
from reviewbot.runs.editables import editables_of
from reviewbot.runs.enclosure import TMPDIR, Enclosure, Launch
from reviewbot.runs.job import BaseJob
from reviewbot.runs.limits import Limits, Watch, size_of
from reviewbot.runs.masking import masked, secrets_in
from reviewbot.runs.own_code import OwnCode
from reviewbot.runs.plan import (
    OUTPUT,
    TOOLS,
    Plan,
    Result,
    RunFailed,
    Side,
    Task,
)
from reviewbot.runs.process import Budget, run_process
from reviewbot.runs.programs import find_programs

# What a program needs to start and to find its GPUs. Anything else must be named in `pass-env`.
_INHERITED = (
    "LANG",
    "LC_ALL",
    "LD_LIBRARY_PATH",
    "CUDA_HOME",
    "CUDA_VISIBLE_DEVICES",
    "VIRTUAL_ENV",
)


@dataclass
class Workspace:
    """A job's scratch folder, in which its tasks run in turn."""

    review: Review
    job: BaseJob
    plan: Plan
    enclosure: Enclosure | None
    scratch: Path
    has_gpus: bool

    def __post_init__(self) -> None:
        self._limits = Limits.of(self.job, self.scratch, with_defaults=self.enclosure is not None)
        self._written = 0
        self._numbers = itertools.count()
        self._tools = self.scratch / "tools"
        self._tools.mkdir()
        for name, text in self.plan.files.items():
            (self._tools / name).write_text(text, encoding="utf-8")
        inherited = (*_INHERITED, *self.job.pass_env)
        self._given = {name: os.environ[name] for name in inherited if name in os.environ}
        self._given["PATH"] = _search_path()
        named = self._given | self.job.env
        self._programs = find_programs(self.job, self.review.change.trusted, named)
        entries = map(Path, named.get("PYTHONPATH", "").split(os.pathsep))
        self._editables = [each for each in entries if each.is_absolute()]
        self._editables += [e for prefix in self._programs.prefixes for e in editables_of(prefix)]
        self._sides: dict[Side, OwnCode] = {}

    def run(self, task: Task, budget: Budget) -> Result:
        own_code = self._prepare(task)
        side, own = self.scratch / task.side, self.scratch / str(next(self._numbers))
        checkout, home = side / "repo", side / "home"
        output, logs, temporary = own / "output", own / "logs", own / "tmp"
        for folder in (output, logs, temporary / TMPDIR.name):
            folder.mkdir(parents=True)
        places = {OUTPUT: str(output), TOOLS: str(self._tools)}
        # These paths differ between base and head, which is no difference in behaviour.
        paths = {f"{checkout}/": "", str(checkout): ".", str(home): "$HOME", str(output): OUTPUT}
        paths |= {str(own_code.hook): "$HOOK", str(side): "$SIDE"}
        with ExitStack() as cleanup:
            cleanup.callback(shutil.rmtree, temporary, ignore_errors=True)
            tmpdir = TMPDIR
            if not self.enclosure:
                tmpdir = cleanup.enter_context(short_name(temporary))
                paths |= dict.fromkeys([str(tmpdir), str(temporary)], "$TMPDIR")
            launch = Launch(
                command=_with_places(task.command, places),
                directory=checkout / task.directory,
                environment=self._environment(home, tmpdir, places) | own_code.variables(),
                writable=[side, output],
                readable=[self._tools, own_code.hook],
                has_gpus=self.has_gpus,
                private=own,
                temporary=temporary,
                limits=self._limits,
                programs=self._programs,
                editables=self._editables,
                copies=own_code.copies,
            )
            if self.enclosure:
                launch = self.enclosure.enclose(self.job, launch)
            own_code.require_traceable(launch)
            watch = cleanup.enter_context(Watch(self._limits, self.scratch, self._written))
            result = run_process(launch, output, logs, budget, watch)
            self._written = watch.written - size_of(temporary)[0]
        own_code.require_no_other_copy(launch, is_enclosed=self.enclosure is not None)
        return masked(result, paths | secrets_in(self.job.pass_env))

    def _prepare(self, task: Task) -> OwnCode:
        review, job, side = self.review, self.job, task.side
        review.progress(f"{job.name}: {task.name}")
        checkout, home = self.scratch / side / "repo", self.scratch / side / "home"
        if side not in self._sides:
            check_out_side(review, side, checkout, submodules=job.submodules)
            if side == "head":
                add_files(checkout, self.plan.additions)
            self._sides[side] = OwnCode(review, job, side, self.scratch)
        if not os.path.lexists(home):
            home.mkdir()
        if not (checkout / task.directory).is_dir():
            raise RunFailed(f"the {side} has no folder {code(task.directory)} to run in")
        return self._sides[side]

    def _environment(self, home: Path, tmpdir: Path, places: dict[str, str]) -> dict[str, str]:
        return {
            **self._given,
            "HOME": str(home),
            "USER": "reviewbot",
            "TMPDIR": str(tmpdir),
            "PYTHONHASHSEED": "0",
            "CUDA_DEVICE_ORDER": "PCI_BUS_ID",  # as nvidia-smi numbers them, which names the GPUs
            **self.job.env,
            **{name.removeprefix("$"): path for name, path in places.items()},
            "REVIEWBOT_DEVICE": "cuda" if self.has_gpus else "cpu",
        }


def _with_places(command: Sequence[str], places: dict[str, str]) -> list[str]:
    for name, path in places.items():
        command = [word.replace(name, path) for word in command]
    return list(command)


def _search_path() -> str:
    """Ours, less relative entries. Our own interpreter serves where there is no `python`."""
    folders = [each for each in os.get_exec_path() if Path(each).is_absolute()]
    return os.pathsep.join([*folders, str(Path(sys.executable).parent)])
