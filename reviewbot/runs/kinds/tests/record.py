"""What one run of pytest did, from the steps that scripts/pytest_record.py wrote."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pydantic import ValidationError

from reviewbot.model import Frozen
from reviewbot.prose import code
from reviewbot.runs.plan import Result, RunFailed, how_it_ended
from reviewbot.runs.tracebacks import raised_in

Status = Literal["passed", "failed", "skipped"]
HANGS, _DIES = "It hangs", "It ends the interpreter"
_NORMAL_STATUSES = (0, 5)  # all passed, and nothing was collected
_FRAME = re.compile(r'File "([^/"][^"]*)", line (\d+)')
_ASSERTION = re.compile(r"^    (assert .*)", re.MULTILINE)
_SKIPPED = re.compile(r"^Skipped: (.*)", re.MULTILINE)
_CONFTEST = re.compile(r"([\w./-]*/)?conftest\.py")


class TestId(NamedTuple):
    path: str
    name: str = ""  # empty for the file as a whole

    @property
    def function(self) -> "TestId":
        """Without its parameters."""
        return TestId(self.path, self.name.partition("[")[0])

    @property
    def bare_name(self) -> str:
        """Without its class too."""
        return self.function.name.rpartition("::")[2]

    def __str__(self) -> str:
        return f"{self.path}::{self.name}" if self.name else self.path


class Case(NamedTuple):
    status: Status
    message: str = ""
    traceback: str = ""
    in_body: bool = False  # the test itself ended so, and not its collection or a fixture
    frames: Sequence[tuple[str, int]] = ()  # those in the repository, outermost first
    seconds: float = 0

    @property
    def is_sudden(self) -> bool:
        return self.message.startswith((HANGS, _DIES))

    @property
    def error(self) -> str:
        """For a sentence: without pytest's explanation, which is indented."""
        error = self.message.partition("\n ")[0]
        if error in ("assert False", "assert not True", "AssertionError"):
            error = next(reversed(_ASSERTION.findall(self.traceback)), error)
        return code(error, limit=300)


@dataclass
class Record:
    cases: dict[TestId, Case] = field(default_factory=dict)
    left: set[TestId] = field(default_factory=set)  # due, and not begun
    installed: dict[str, str] = field(default_factory=dict)  # versions, if a test failed
    unstarted: set[str] = field(default_factory=set)  # files for which pytest did not start
    ignored: set[str] = field(default_factory=set)  # files that a plain `pytest` passes over
    seconds: float = 0
    is_cut: bool = False  # what is left was cut off by a crash, and not by the time

    def add(self, other: "Record") -> None:
        self.cases |= other.cases
        self.left = (self.left | other.left) - self.cases.keys()
        self.installed |= other.installed
        self.unstarted |= other.unstarted
        self.ignored |= other.ignored

    def having(self, status: Status) -> list[TestId]:
        return [test for test, case in self.cases.items() if case.status == status]

    def status_of(self, test: TestId) -> Status | None:
        """A file has passed if it was collected, and one of its tests passed."""
        if case := self.cases.get(test):
            return case.status
        is_file_that_ran = not test.name and any(t.path == test.path for t in self.having("passed"))
        return "passed" if is_file_that_ran else None


class _Step(Frozen):
    step: Literal["started", "collected", "due", "begin", "end", "finished"]
    path: str
    name: str
    status: Status = "failed"
    message: str = ""
    traceback: str = ""
    in_body: bool = False
    frames: tuple[tuple[str, int], ...] = ()
    seconds: float = 0
    installed: dict[str, str] = {}
    is_ignored: bool = False


def read_record(result: Result, files: Sequence[str]) -> Record:
    """Of a run that was given these files. A test fails if it fails in any rank."""
    record, has_started, has_finished = Record(left=set(map(TestId, files))), False, True
    for name in sorted(name for name in result.files if name.endswith(".steps")):
        stack = result.files.get(name.replace(".steps", ".stack"), b"").decode(errors="replace")
        last = _follow(record, _steps(result.files[name]))
        has_started |= last.has_started
        has_finished &= last.has_finished
        if last.open:
            record.cases[last.open], record.is_cut = _sudden_end(result, stack), True
    is_explained = result.status in _NORMAL_STATUSES or record.having("failed")
    if not has_started:
        _blame_the_start(record, result, files)
    elif not (record.is_cut or (has_finished and is_explained)):
        message = f"pytest {how_it_ended(result)} outside any test: {raised_in(result).error}"
        record.cases[TestId(files[-1])] = Case("failed", message, result.log_tail)
    # Two files of one name clash only in one process.
    for test in [t for t, case in record.cases.items() if "import file mismatch" in case.traceback]:
        del record.cases[test]
        record.left.add(test)
        record.is_cut = True
    record.left -= record.cases.keys()
    return record


class _Last(NamedTuple):
    has_started: bool
    has_finished: bool
    open: TestId | None  # begun, and not ended


def _follow(record: Record, steps: Iterator[_Step]) -> _Last:
    """Add one process's steps."""
    seen, begun, collected = set(), None, set()
    for each in steps:
        test = TestId(each.path, each.name)
        seen.add(each.step)
        record.installed |= each.installed
        if each.is_ignored:
            record.ignored.add(each.path)
        if each.step == "begin":
            begun = test
        elif each.step == "due":
            record.left.add(test)
        elif each.step == "collected":
            collected.add(test)
        elif each.step == "end" and (test not in record.cases or each.status == "failed"):
            record.cases[test] = _case(each)
        if each.step in ("collected", "end") and test == begun:
            begun = None
    if begun is None or begun.name:  # else it died while collecting, and all must be done again
        record.left -= collected
    return _Last("started" in seen, "finished" in seen, begun)


def _case(step: _Step) -> Case:
    return Case(step.status, step.message, step.traceback, step.in_body, step.frames, step.seconds)


def _steps(data: bytes) -> Iterator[_Step]:
    try:
        yield from map(_Step.model_validate_json, data.split(b"\n")[:-1])
    except ValidationError:
        raise RunFailed("the record of its tests is malformed") from None


def _sudden_end(result: Result, stack: str) -> Case:
    frames = [(path, int(line)) for path, line in reversed(_FRAME.findall(stack))]
    if waited := re.match(r"Timeout \((\d+):(\d+):([\d.]+)\)", stack):
        seconds = 3600 * int(waited[1]) + 60 * int(waited[2]) + float(waited[3])
        message = f"{HANGS}: it was stopped after {seconds:g} s"
        return Case("failed", message, stack, frames=frames, seconds=seconds)
    return Case("failed", f"{_DIES}, which {how_it_ended(result)}", result.log_tail)


def _blame_the_start(record: Record, result: Result, files: Sequence[str]) -> None:
    """On the files under the `conftest.py` that stopped pytest, or else on all."""
    named = _CONFTEST.search(result.log_tail)
    under = [path for path in files if named and path.startswith(named[1] or "")]
    stacks = b"".join(data for name, data in result.files.items() if name.endswith(".stack"))
    case = Case("failed", f"pytest does not start: {raised_in(result).error}", result.log_tail)
    if stacks:
        case = _sudden_end(result, stacks.decode(errors="replace"))
    elif skipped := _SKIPPED.search(result.log_tail):  # which pytest allows only below its targets
        case = Case("skipped", skipped[1])
    for path in under or files:
        record.cases[TestId(path)] = case
        if case.status == "failed":
            record.unstarted.add(path)
    record.is_cut = True
