"""Start pytest on some tests of one side, as often as it takes to get through them."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from dataclasses import dataclass, replace

from reviewbot.runs.kinds.tests.lanes import Lane
from reviewbot.runs.kinds.tests.record import Record, TestId, read_record
from reviewbot.runs.plan import VERSIONS, Results, Side, Task
from reviewbot.runs.scripts import source_of

PLUG_IN = {"_reviewbot_pytest.py": source_of("pytest_record.py")}
# `--maxfail=0` undoes a `-x` in the repository's settings, which would hide later tests.
_OPTIONS = ("-p", "_reviewbot_pytest", "--maxfail=0", "--continue-on-collection-errors")
_REPORTING = ("-v", "--tb=short", "--show-capture=no", "--color=no")
_MAX_STARTS = 6
_FIRST_LANES_SHARE, _WORTH_A_START = 0.8, 0.2  # of the time

Wanted = Mapping[str, Collection[str] | None]  # the names of tests by file; None is all of them


@dataclass(frozen=True)
class Pass:
    """One go at some tests."""

    name: str
    side: Side
    wanted: Wanted  # in the order in which to run them
    seconds: float  # after which no test is begun
    traced: bool = False
    reusable: bool = False
    describes: bool = False  # its environment: the versions, and on a failure every package


@dataclass(frozen=True)
class Pytest:
    command: Sequence[str]
    lane_of: Callable[[Side, str], Lane]
    test_seconds: float  # after which a test is taken to hang
    start_seconds: float  # likewise for importing one file

    def run(self, go: Pass, results: Results) -> Generator[Task, None, Record]:
        """Each task's result must be in `results` before the next is asked for."""
        lanes: dict[Lane, list[str]] = defaultdict(list)
        for path in go.wanted:
            lanes[self.lane_of(go.side, path)].append(path)
        record, number = Record(), 0
        for index, (lane, files) in enumerate(lanes.items(), 1):
            # Time is kept for later lanes, but not for slow ones.
            share = 1 if all(each.is_slow for each in [*lanes][index:]) else _FIRST_LANES_SHARE
            end = record.seconds + share * (go.seconds - record.seconds)
            left = set(map(TestId, files))
            for _ in range(_MAX_STARTS):
                if not files or (seconds := end - record.seconds) <= 0:
                    break
                number += 1
                name = go.name + f" ({number})" * (number > 1)
                part = replace(go, name=name, seconds=seconds)
                yield self.task(part, lane, files, skip=record.cases)
                record.seconds += results[name].seconds
                got = read_record(results[name], files)
                left, got.left = got.left, set()
                record.add(got)
                # A start collects for only part of its time, so it may end early with files left.
                is_due = got.is_cut or end - record.seconds > _WORTH_A_START * go.seconds
                unfinished = {test.path for test in left} if is_due else set()
                files = [path for path in files if path in unfinished]
            record.left |= left
        return record

    def task(
        self, go: Pass, lane: Lane, files: Sequence[str], skip: Collection[TestId] = ()
    ) -> Task:
        order = {
            "files": files,
            "only": {p: sorted(names) for p in files if (names := go.wanted[p]) is not None},
            "skip": [test for test in skip if test.path in files],
            "import_path": lane.import_path,
            "seconds": go.seconds,
            "versions": VERSIONS if go.describes else None,
            "test_seconds": self.test_seconds,
            "start_seconds": self.start_seconds,
        }
        return Task(
            go.name,
            go.side,
            [*self.command, *lane.options, *_OPTIONS, *_REPORTING, *targets(lane, files)],
            lane.directory,
            files={"order.json": json.dumps(order)},
            may_crash=True,
            traced=go.traced,
            reusable=go.reusable,
        )


def targets(lane: Lane, files: Sequence[str]) -> list[str]:
    """The leading dot keeps a file's name from being read as an option."""
    return ["./" + posixpath.relpath(f"/{path}", f"/{lane.directory}") for path in files]
