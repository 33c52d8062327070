"""What a runner is asked to do, and what it hands back."""

import re
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import ConfigDict, Field

from reviewbot.model import Frozen

Side = Literal["base", "head"]
# A limit other than time, the user, a program that could not start, or a fault of the machine.
Stop = Literal["time", "limit", "cancel", "start", "machine"]
# Set for every task, and also replaced where a task's arguments hold them.
OUTPUT = "$REVIEWBOT_OUTPUT"  # an empty folder of the task's own, whose files come back
TOOLS = "$REVIEWBOT_TOOLS"  # the plan's files
OUT_OF_MEMORY = re.compile(
    r"out of memory|OutOfMemoryError|\bMemoryError|can't allocate memory", re.I
)
# A shell, bubblewrap and Docker all report a signal as 128 plus its number.
_SIGNALS = {status: each for each in signal.Signals for status in (-each.value, 128 + each.value)}


@dataclass(frozen=True)
class Task:
    """One command. The tasks of a side share its checkout."""

    name: str
    side: Side
    command: Sequence[str]
    directory: str = ""  # from the root of the checkout
    ok_statuses: Sequence[int] = (0,)  # any other ends the job
    optional: bool = False  # unless this is set, and it was neither stopped nor killed
    only_if_nonzero: Sequence[str] = ()  # earlier tasks, one of which must have failed
    report: str | None = None  # an output file, without which a status other than 0 is a crash

    def is_due(self, results: Mapping[str, "Result"]) -> bool:
        earlier = (results[name] for name in self.only_if_nonzero if name in results)
        return not self.only_if_nonzero or any(result.status != 0 for result in earlier)


@dataclass(frozen=True)
class Plan:
    tasks: Sequence[Task]
    files: Mapping[str, str] = field(default_factory=dict)  # name -> text, never from the head
    # New files for the head's checkout, by path. Only the local runner can carry them.
    additions: Mapping[str, str] = field(default_factory=dict)
    # For a task of the head, by name: the base's tasks that tell whether the change broke it.
    controls: Mapping[str, Sequence[Task]] = field(default_factory=dict)

    def controls_for(self, task: Task, result: "Result") -> Sequence[Task]:
        """Of a task that ended the job. There are none where its end says nothing of the change."""
        is_its_own = result.stopped_by in (None, "start", "time") and not is_disk_full(result)
        return self.controls.get(task.name, ()) if is_its_own else ()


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


class Measurements(Frozen):
    gpus: tuple[str, ...] = ()  # the names of those that the job could use
    cpu: str = "CPU"
    versions: dict[str, str] = {}
    results: dict[str, Result] = {}  # by task; those after a failed one are absent
    url: str | None = None  # the run's page, on a fleet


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
    return bool(re.search("No space left on device|Disk quota exceeded", result.log_tail))


def ends_the_job(task: Task, result: Result) -> bool:
    lacks_report = result.status != 0 and task.report and task.report not in result.files
    if result.status in task.ok_statuses and not lacks_report:
        return False
    return not task.optional or result.status is None or result.status in _SIGNALS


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
