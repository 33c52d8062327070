"""What every kind of job has, and what runs one."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Annotated, Literal, NamedTuple, Protocol, Self

from pydantic import AfterValidator, Field, StringConstraints

from reviewbot.config import Globs, Table
from reviewbot.errors import ReviewError
from reviewbot.flops.batch import Batch
from reviewbot.golden.tolerances import EVERY
from reviewbot.model import Claim, Step, TestedFile, Verdict
from reviewbot.rule import Context, Fault, Review
from reviewbot.runs.plan import Measurements, Plan, Trace


def _command(words: tuple[str, ...]) -> tuple[str, ...]:
    if not words or not words[0] or any("\0" in word for word in words):
        raise ValueError('should be a program and its arguments, such as ["python", "train.py"]')
    return words


def _relative(path: str) -> str:
    if path.startswith("/") or ".." in re.split(r"[/\\]", path):
        raise ValueError("should be a path inside the repository")
    return path.removeprefix("./")


def _lengths(text: str) -> str:
    try:
        Batch.of(text)
    except ReviewError as error:
        raise ValueError(f"{error}.") from None
    return text


Lengths = Annotated[str, AfterValidator(_lengths)]
Command = Annotated[tuple[str, ...], AfterValidator(_command)]
RepositoryPath = Annotated[str, AfterValidator(_relative)]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
_Limit = Annotated[float, Field(ge=0)]
Limits = _Limit | dict[str, _Limit]  # for all metrics, or by metric
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


def by_metric(limits: Limits) -> dict[str, float]:
    return limits if isinstance(limits, dict) else {EVERY: limits}


class Settlement(NamedTuple):
    verdict: Verdict
    reason: str
    correct: str | None = None
    differs: bool = False


class Failure(NamedTuple):
    """An error that a test really raised, to be shown beside a static finding of it."""

    test: str
    message: str
    traceback: str


@dataclass(frozen=True)
class Outcome:
    status: Literal["passed", "failed", "skipped"]
    summary: str  # one sentence with the figures
    details: Sequence[str] = ()
    path: str | None = None  # where a failure shows in the repository
    settled: Mapping[Claim, Settlement] = field(default_factory=dict)
    failures: Sequence[Failure] = ()
    log_tail: str | None = None  # of a crash
    line: int | None = None  # in `path`
    command: str | None = None  # the one that failed, where the job has several
    evidence: Sequence[Step] = ()  # of a failure, ahead of its details
    tested: Sequence[TestedFile] = ()
    left_out: Sequence[str] = ()  # test files
    out_of_reach: Sequence[str] = ()  # changed files whose own tests could not run here
    unproven: Sequence[Fault] = ()  # for `unproven-fix`
    trace: Trace | None = None  # what the head ran of the change; no kind sets it itself


class BaseJob(Table):
    name: Name
    kind: str
    paths: Globs = ()
    setup: Command | None = None
    submodules: bool | Literal["available"] = True
    gpus: int = Field(default=0, ge=0)
    timeout: float = Field(default=1800, gt=0, allow_inf_nan=False)  # seconds, for all its tasks
    output_limit: float = Field(default=64, gt=0, le=1024)  # MiB, for all its tasks
    memory_limit: float | None = Field(default=None, ge=1, le=2**40)  # MiB
    disk_limit: float | None = Field(default=None, ge=1, le=2**40)  # MiB, for all its tasks
    process_limit: int | None = Field(default=None, ge=1, le=2**22)  # threads count
    env: dict[Variable, str] = {}
    pass_env: tuple[Variable, ...] = ()
    mounts: tuple[Annotated[str, StringConstraints(pattern="^/")], ...] = ()
    image: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][\w./:@-]*$")] | None = None
    trace: bool = True
    emulate_cuda: bool = False
    _is_declared: bool = True

    @property
    def is_declared(self) -> bool:
        """False for the job that `verify` runs where the settings have none."""
        return self._is_declared

    def undeclared(self) -> Self:
        job = self.model_copy()
        job._is_declared = False
        return job

    @property
    def most_gpus(self) -> int:
        return self.gpus

    @property
    def measures_the_device(self) -> bool:
        """Then an emulated run would show nothing."""
        return False

    def settles(self, claim: Claim) -> bool:
        return claim.settled_by == self.kind

    def is_timed(self, context: Context) -> bool:
        """Then it is not traced, since that slows it."""
        return self.measures_the_device

    @abstractmethod
    def plan(self, context: Context) -> Plan:
        """Depends only on the job and the change, so a remote runner can work it out again.

        A plan with no task means that the change gives the job nothing to do.
        """

    @abstractmethod
    def judge(self, context: Context, measured: Measurements, claims: Sequence[Claim]) -> Outcome:
        """`claims` are the open ones that this kind can settle.

        Raises `RunFailed` where the measurements are missing or malformed.
        """


class Runner(Protocol):
    def run(self, review: Review, job: BaseJob, plan: Plan, cancel: Event) -> Measurements:
        """Leaves nothing running, however it ends. Raises `CannotRun` or `RunFailed`."""
