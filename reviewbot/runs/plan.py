"""What a runner is asked to do, and what it hands back."""

import re
import signal
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import ConfigDict, Field

from reviewbot.model import Experiment, Frozen

# `mixed` is the base with the head's tests, and `patched` the head with a plan's overlay.
Side = Literal["base", "head", "mixed", "patched"]
Results = Mapping[str, "Result"]  # by the name of the task
# A limit other than time, the user, a program that could not start, a fault of the machine, or too
# few cores to emulate it.
Stop = Literal["time", "limit", "cancel", "start", "machine", "cores"]
# Set for every task, and also replaced where a task's arguments hold them.
OUTPUT = "$REVIEWBOT_OUTPUT"  # an empty folder of the task's own, whose files come back
TOOLS = "$REVIEWBOT_TOOLS"  # the plan's files
CHECKOUT = "$REVIEWBOT_CHECKOUT"  # the root of its side
SHARED = "$REVIEWBOT_SHARED"  # a folder that lasts from one task of a side to the next
VERSIONS = "reviewbot-versions.json"  # in a task's output, it spares the runner asking for them
OUT_OF_MEMORY = re.compile(
    r"out of memory|OutOfMemoryError|\bMemoryError|can't allocate memory", re.I
)
DISK_FULL = re.compile("No space left on device|Disk quota exceeded")
# A shell, bubblewrap and Docker all report a signal as 128 plus its number.
_SIGNALS = {status: each for each in signal.Signals for status in (-each.value, 128 + each.value)}


@dataclass(frozen=True)
class Task:
    """One command. The tasks of a side share its checkout."""

    name: str
    side: Side
    command: Sequence[str]
    directory: str = ""  # from the root of the checkout
    files: Mapping[str, str] = field(default_factory=dict)  # beside the plan's, while it runs
    env: Mapping[str, str] = field(default_factory=dict)
    gpus: int = 0  # where it needs another number than its job
    shared: str = ""  # the tasks that have the same get the same SHARED
    optional: bool = False  # a status other than 0 does not end the job, unless it is a signal's
    may_crash: bool = False  # nor does a signal, since its output tells how far it got
    traced: bool = True  # if its plan is
    reusable: bool = False  # an earlier result stands for it, if nothing that it sees has changed


@dataclass(frozen=True)
class Plan:
    tasks: Sequence[Task]
    files: Mapping[str, str] = field(default_factory=dict)  # name -> text, never from the head
    modules: Mapping[str, str] = field(default_factory=dict)  # likewise, for its Python to import
    # Texts to write over a side's checkout, by path.
    overlays: Mapping[Side, Mapping[str, str]] = field(default_factory=dict)
    experiment: Experiment | None = None  # from which a fleet can work this plan out
    watched: Sequence[str] = ()  # files to trace, beside the changed ones
    # For a task of the head, by name: the base's tasks that tell whether the change broke it.
    controls: Mapping[str, Sequence[Task]] = field(default_factory=dict)
    # Where a task depends on earlier results: all the tasks, of which `tasks` has only the first.
    steps: Callable[[Results], Iterator[Task]] | None = None
    is_traced: bool = False
    shown: str | None = None  # the command for the report, where the real one is too long

    def in_turn(self, results: Results) -> Iterator[Task]:
        """Ask for the next only once `results` has the last one's, and that did not end the job."""
        return self.steps(results) if self.steps else iter(self.tasks)

    def up_to_the_end(self, results: Results) -> Iterator[Task]:
        """The last may be one that ended the job, or that has no result."""
        for task in self.in_turn(results):
            yield task
            if task.name not in results or ends_the_job(task, results[task.name]):
                return

    def controls_for(self, task: Task, result: "Result") -> Sequence[Task]:
        """Of a task that ended the job. There are none where its end says nothing of the change."""
        is_its_own = result.stopped_by in (None, "start", "time") and not is_disk_full(result)
        return self.controls.get(task.name, ()) if is_its_own else ()


class Trace(Frozen):
    """Of the changed files."""

    lines: dict[str, tuple[int, ...]] = {}  # those that ran; 0 where data was opened
    lost: tuple[str, ...] = ()  # loaded by a process that left no record, so more may have run


def joined(traces: Iterable[Trace]) -> Trace:
    lines: dict[str, set[int]] = {}
    lost: set[str] = set()
    for trace in traces:
        lost.update(trace.lost)
        for path, numbers in trace.lines.items():
            lines.setdefault(path, set()).update(numbers)
    ordered = {path: tuple(sorted(numbers)) for path, numbers in sorted(lines.items())}
    return Trace(lines=ordered, lost=tuple(sorted(lost)))


class Result(Frozen):
    """All of it was made by reviewed code, or passed through its hands: read it as data."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    status: int | None  # None if it was stopped; negative for a signal
    stopped: str | None = None  # why, in words
    stopped_by: Stop | None = None
    seconds: float = Field(ge=0, allow_inf_nan=False)
    stdout: bytes = b""
    stderr: bytes = b""
    log_tail: str = ""  # the ends of stdout and stderr
    files: dict[str, bytes] = {}  # by path below the output folder
    trace: Trace | None = None
    is_reused: bool = False
    is_emulated: bool = False


class Measurements(Frozen):
    gpus: tuple[str, ...] = ()  # the names of those that the job could use
    cpu: str = "CPU"
    versions: dict[str, str] = {}
    results: dict[str, Result] = {}  # by task; those after a failed one are absent
    url: str | None = None  # the run's page, on a fleet

    @property
    def is_emulated(self) -> bool:
        return any(result.is_emulated for result in self.results.values())


class CannotRun(Exception):
    """The job was not started, through no fault of the change: it is `skipped`."""

    def __init__(self, reason: str, url: str | None = None) -> None:
        super().__init__(reason)
        self.url = url


class RunFailed(Exception):
    """The job gave nothing that can be judged: it is an `error`."""

    def __init__(self, reason: str, log_tail: str | None = None, url: str | None = None) -> None:
        super().__init__(reason)
        self.url = url
        self.log_tail = log_tail


class MachineFailed(RunFailed):
    """The fault is reviewbot's or its machine's, such as a full disk: the review was not done."""


def is_disk_full(result: Result) -> bool:
    return bool(DISK_FULL.search(result.log_tail))


def ends_the_job(task: Task, result: Result) -> bool:
    if result.status is None or task.may_crash:
        return result.status is None and result.stopped_by != "cores"
    return result.status != 0 and (not task.optional or result.status in _SIGNALS)


def how_it_ended(result: Result) -> str:
    if result.status is None:
        return result.stopped or "was stopped"
    if is_disk_full(result):
        return "ran out of disk space"
    if OUT_OF_MEMORY.search(result.log_tail):
        return "ran out of memory"
    if (ended_by := _SIGNALS.get(result.status)) is signal.SIGKILL:
        return "was killed, most often for lack of memory"
    return f"was ended by {ended_by.name}" if ended_by else f"exited with status {result.status}"
