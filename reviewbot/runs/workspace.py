"""Run the tasks of one job in turn, each in the checkout of its side."""

import itertools
import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from reviewbot.errors import Unreadable
from reviewbot.prose import code
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Review
from reviewbot.runs import emulation
from reviewbot.runs.checkouts import check_out_side, short_name, snapshot_of, withhold, write_over
from reviewbot.runs.editables import editables_of
from reviewbot.runs.enclosure import TMPDIR, Enclosure, Launch
from reviewbot.runs.environment import python_variables
from reviewbot.runs.exercised import changed_statements
from reviewbot.runs.job import BaseJob
from reviewbot.runs.limits import Limits, Watch, size_of
from reviewbot.runs.masking import masked, secrets_in
from reviewbot.runs.own_code import OwnCode
from reviewbot.runs.plan import (
    CHECKOUT,
    OUTPUT,
    SHARED,
    TOOLS,
    Plan,
    Result,
    RunFailed,
    Side,
    Task,
)
from reviewbot.runs.process import Budget, run_process
from reviewbot.runs.programs import find_programs
from reviewbot.runs.reuse import installed_state, key_of
from reviewbot.runs.tracing import data_files, order_trace, read_trace, watched_files
from reviewbot.submodules.pins import pinned_snapshot

# What a program needs to start and to find its GPUs. Anything else must be named in `pass-env`.
_INHERITED = (
    "LANG",
    "LC_ALL",
    "LD_LIBRARY_PATH",
    "CUDA_HOME",
    "CUDA_VISIBLE_DEVICES",
)
_SHOWN_EVERY = 10


@dataclass
class Workspace:
    """A job's scratch folder, in which its tasks run in turn."""

    review: Review
    job: BaseJob
    plan: Plan
    enclosure: Enclosure | None
    scratch: Path
    has_gpus: bool
    is_emulated: bool

    def __post_init__(self) -> None:
        self._limits = Limits.of(self.job, self.scratch, with_defaults=self.enclosure is not None)
        self._written = 0
        self._numbers = itertools.count()
        inherited = (*_INHERITED, *self.job.pass_env)
        self._given = {name: os.environ[name] for name in inherited if name in os.environ}
        self._given |= python_variables(self.review.change)
        named = self._given | self.job.env
        self._programs = find_programs(self.job, self.review.change.trusted, named)
        entries = map(Path, named.get("PYTHONPATH", "").split(os.pathsep))
        self._editables = [each for each in entries if each.is_absolute()]
        self._editables += [e for prefix in self._programs.prefixes for e in editables_of(prefix)]
        self._sides: dict[Side, OwnCode] = {}

    def run(self, task: Task, budget: Budget) -> Result:
        if self.is_emulated and task.gpus > (most := emulation.most_ranks()):
            why = f"needs {task.gpus} ranks, and this machine has cores to emulate {most}"
            return Result(status=None, stopped=why, stopped_by="cores", seconds=0, is_emulated=True)
        own_code = self._prepare(task)
        side, own = self.scratch / task.side, self.scratch / str(next(self._numbers))
        checkout, home = side / "repo", side / "home"
        output, logs, temporary = own / "output", own / "logs", own / "tmp"
        tools, traces = own / "tools", own / "traces"
        for folder in (output, logs, tools, traces, temporary / TMPDIR.name):
            folder.mkdir(parents=True)
        _write_into(tools, {**self.plan.files, **task.files})
        is_traced = self.plan.is_traced and task.traced
        watched = watched_files(self.review, self.plan.watched)
        order_trace(watched, own_code.hook, checkout, traces if is_traced else None)
        places = {OUTPUT: str(output), TOOLS: str(tools), CHECKOUT: str(checkout)}
        places[SHARED] = str(self._shared_folder(task))
        # These paths differ between base and head, which is no difference in behaviour.
        paths = {f"{checkout}/": "", str(checkout): ".", str(home): "$HOME", str(output): OUTPUT}
        paths |= {str(own_code.hook): "$HOOK", str(side): "$SIDE", str(tools): TOOLS}
        with ExitStack() as cleanup:
            cleanup.callback(shutil.rmtree, temporary, ignore_errors=True)
            tmpdir = TMPDIR
            if not self.enclosure:
                tmpdir = cleanup.enter_context(short_name(temporary))
                paths |= dict.fromkeys([str(tmpdir), str(temporary)], "$TMPDIR")
            launch = Launch(
                command=_with_places(task.command, places),
                directory=checkout / task.directory,
                environment=self._environment(task, home, tmpdir, places) | own_code.variables(),
                writable=[side, output, traces],
                readable=[tools, own_code.hook],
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
            result = run_process(
                launch, output, logs, budget, watch, partial(self._show, task, output)
            )
            self._written = watch.written - size_of(temporary)[0]
        own_code.require_no_other_copy(launch, is_enclosed=self.enclosure is not None)
        trace = None
        if is_traced and task.side == "head":
            trace = read_trace(watched, traces, own_code.untraced_bytecode)
        result = result.model_copy(update={"trace": trace, "is_emulated": self.is_emulated})
        return masked(result, paths | secrets_in(self.job.pass_env))

    def key_of(self, task: Task) -> str | None:
        """All that its result depends on. None where that is not known."""
        if self.job.mounts or self.job.image or self.plan.overlays:
            return None
        snapshot = snapshot_of(self.review, task.side)
        watched = task.traced and (self.review.once(changed_statements), data_files(self.review))
        pins = [path for path in snapshot.gitlinks if self._is_at_hand(snapshot, path)]
        machine = self._given, self._installed, self.has_gpus, self.enclosure is None
        tree = snapshot.entries, pins
        return key_of(self.job.model_dump(), self.plan.modules, task, tree, watched, machine)

    def key_of_python(self, words: Sequence[str]) -> str | None:
        """All that decides its versions. None where the checkout or an image may have a say."""
        job, path = self.job, (self._given | self.job.env)["PATH"]
        is_the_hosts = all(each.startswith("/") for each in path.split(os.pathsep)) and (
            words[0].startswith("/") or "/" not in words[0]
        )
        if words[1:] or job.setup or job.image or job.mounts or not is_the_hosts:
            return None
        installed = installed_state(self._programs.prefixes, ())
        return key_of(words[0], path, installed, self.enclosure is None)

    @cached_property
    def _installed(self) -> list[tuple[str, int]]:
        """Less the user's own copy of the repository, which no side imports."""
        own = self.review.change.repository.work_tree
        others = [each for each in self._editables if not (own and each.is_relative_to(own))]
        return installed_state(self._programs.prefixes, others)

    def _is_at_hand(self, snapshot: Snapshot, submodule: str) -> bool:
        with suppress(Unreadable):
            return bool(self.job.submodules and pinned_snapshot(self.review, snapshot, submodule))
        return False

    def _show(self, task: Task, output: Path) -> None:
        """A task may count its tests by the size of a file."""
        with suppress(OSError):
            if done := (output / "progress").lstat().st_size // _SHOWN_EVERY * _SHOWN_EVERY:
                self.review.progress(f"{self.job.name}: {task.name}, {done} done")

    def _prepare(self, task: Task) -> OwnCode:
        review, job, side = self.review, self.job, task.side
        review.progress(f"{job.name}: {task.name}")
        checkout, home = self.scratch / side / "repo", self.scratch / side / "home"
        if side not in self._sides:
            check_out_side(review, side, checkout, submodules=job.submodules)
            write_over(checkout, self.plan.overlays.get(side, {}))
            if self.plan.experiment:  # whose output goes to the model
                withhold(review, checkout)
            self._sides[side] = OwnCode(review, job, side, self.scratch)
            _write_into(self._sides[side].hook, self.plan.modules)
            if self.is_emulated:
                emulation.install(self._sides[side].hook)
        if not os.path.lexists(home):
            home.mkdir()
        if not (checkout / task.directory).is_dir():
            raise RunFailed(f"the {side} has no folder {code(task.directory)} to run in")
        return self._sides[side]

    def _shared_folder(self, task: Task) -> Path:
        folder = self.scratch / task.side / f"shared-{key_of(task.shared)[:8]}"
        if not os.path.lexists(folder):
            folder.mkdir()
        return folder

    def _environment(
        self, task: Task, home: Path, tmpdir: Path, places: dict[str, str]
    ) -> dict[str, str]:
        return {
            **self._given,
            "HOME": str(home),
            "USER": "reviewbot",
            "TMPDIR": str(tmpdir),
            "PYTHONHASHSEED": "0",
            "CUDA_DEVICE_ORDER": "PCI_BUS_ID",  # as nvidia-smi numbers them, which names the GPUs
            **self.job.env,
            **task.env,
            **(emulation.variables(task.gpus or self.job.gpus) if self.is_emulated else {}),
            **{name.removeprefix("$"): path for name, path in places.items()},
            "REVIEWBOT_DEVICE": "cuda" if self.has_gpus or self.is_emulated else "cpu",
        }


def _write_into(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")


def _with_places(command: Sequence[str], places: dict[str, str]) -> list[str]:
    for name, path in places.items():
        command = [word.replace(name, path) for word in command]
    return list(command)
