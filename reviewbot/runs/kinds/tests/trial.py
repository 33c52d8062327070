"""Run the affected tests, find whose fault each failure is, and try new tests on the old code."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from posixpath import commonpath

from reviewbot.prose import code
from reviewbot.rule import Review
from reviewbot.runs.kinds.tests.affected import Affected, all_tests
from reviewbot.runs.kinds.tests.lacks import (
    is_in_old_fixture,
    lack_in,
    lack_of_new_test,
    unmet,
)
from reviewbot.runs.kinds.tests.proof import (
    has_source,
    is_real_failure,
    not_collected,
    written_tests,
)
from reviewbot.runs.kinds.tests.record import HANGS, Case, Record, TestId
from reviewbot.runs.kinds.tests.starts import Pass, Pytest, Wanted
from reviewbot.runs.lacks import is_assertion
from reviewbot.runs.plan import Results, Side, Task

REPEAT = "repeating the failures"
# Rounds of the head and the base in turn. More than the least are run while they are quick.
_LEAST_ROUNDS, _MOST_ROUNDS, _QUICK_SECONDS = 2, 5, 10
_MAX_FILES = 500
_IN_ORDER = ", after the tests before them"
_SAYS_NOTHING = {code("assert 0"), code("assert False")}  # of which test it is
_NO_RESULT = "It is not blamed, since the repeats ran out of time or gave no result"


@dataclass
class Trial:
    """`tasks` fills the fields. The runner follows it once, and the judge again, on its results."""

    review: Review
    pytest: Pytest
    chosen: Sequence[Affected]
    results: Results
    budget: float
    timeout: float
    trusts_environment: bool  # a maintainer declared the job, so a new test should pass in it
    are_named: bool  # the job's `files` name them, so they are meant to run

    head: Record = field(default_factory=Record)
    # Each failure at the head is in one of these.
    broken: list[TestId] = field(default_factory=list)  # it passes at the base
    new: list[TestId] = field(default_factory=list)  # the base does not run it
    shared: list[TestId] = field(default_factory=list)
    flaky: list[TestId] = field(default_factory=list)
    lacking: dict[TestId, str] = field(default_factory=dict)  # what the environment lacks
    unsettled: dict[TestId, str] = field(default_factory=dict)  # why it is not blamed
    rounds: dict[TestId, int] = field(default_factory=dict)  # of repeats
    written: list[TestId] = field(default_factory=list)  # the tests that the change adds or edits
    without: Record = field(default_factory=Record)  # those, on the base's source
    _at_the_base: Record = field(default_factory=Record)
    _spent: float = 0

    def tasks(self) -> Iterator[Task]:
        files = [each.path for each in self.chosen]
        wanted = dict.fromkeys(files[:_MAX_FILES])
        first = Pass(
            "tests", "head", wanted, self.budget, traced=True, reusable=True, describes=True
        )
        self.head = yield from self._run(first)
        self.head.left |= set(map(TestId, files[_MAX_FILES:]))
        yield from self._blame()
        yield from self._prove()

    def _blame(self) -> Iterator[Task]:
        yield from self._repeat(self._not_lacking(self.head.having("failed")), in_order=False)
        yield from self._ask_the_base_in_order()
        yield from self._find_old_failures()

    def _repeat(self, suspects: Sequence[TestId], *, in_order: bool) -> Iterator[Task]:
        started, rounds = self._spent, 0
        passed_before: set[TestId] = set()
        among = self._with_those_before if in_order else list
        while suspects and _is_round_due(rounds, self._spent - started):
            rounds += 1
            is_first = rounds == 1
            which = _IN_ORDER * in_order + f", round {rounds}" * (rounds > 1)
            # Only one repeat is traced, so that a test which tracing disturbs is not blamed.
            go = self._pass(REPEAT + which, "head", _wanted(among(suspects)))
            repeat = yield from self._run(replace(go, traced=is_first))
            self._match_ids(suspects, repeat)
            self.flaky += (t for t in suspects if repeat.status_of(t) in ("passed", "skipped"))
            self.unsettled |= {t: _NO_RESULT for t in suspects if repeat.status_of(t) is None}
            suspects = [test for test in suspects if repeat.status_of(test) == "failed"]

            due = [test for test in suspects if is_first or test in passed_before]
            base = yield from self._at_base(
                f"the failures at the base{which}", among(due), is_first
            )
            passed_before |= {test for test in due if base.status_of(test) == "passed"}
            failing = self._failing(due, base)
            left = {test.function for test in base.left}
            unrun = {
                t for t in due if left & {t.function, TestId(t.path)} and not base.status_of(t)
            }
            unsure = (unrun | {test for test in due if self._is_only_slow(test, base)}) - failing
            (self.shared if is_first else self.flaky).extend(t for t in due if t in failing)
            self.unsettled |= {test: _NO_RESULT for test in due if test in unsure}
            suspects = [test for test in suspects if test not in failing and test not in unsure]
        for test in suspects:
            self.rounds[test] = rounds
            self._convict(test, passed_before=test in passed_before)

    def _ask_the_base_in_order(self) -> Iterator[Task]:
        """Alone, a test lacks what earlier ones set up, and at the base their files too."""
        ran, broken = [*self.head.cases], [test for test in self.broken if test.name]
        due = set(self._with_those_before([test for test in self.shared if test.name]))
        due.update(ran[: max(map(ran.index, broken), default=-1) + 1])
        if not due.intersection(self.head.having("passed")):
            return
        tests = [test for test in ran if test in due and test.name]
        base = yield from self._at_base("the tests up to the failures, at the base", tests, True)
        spoiled = [test for test in broken if base.status_of(test) == "failed"]
        needy = [test for test in self.shared if test.name and base.status_of(test) == "passed"]
        self.broken = [test for test in self.broken if test not in spoiled]
        self.shared = [test for test in self.shared if test not in needy] + spoiled
        yield from self._repeat(needy, in_order=True)

    def _find_old_failures(self) -> Iterator[Task]:
        """A test that seems new may have been renamed or moved, or fail as its neighbours do."""
        if not self.new:
            return
        change, cases = self.review.change, self.head.cases
        files = sorted(change.by_old_path.keys() & set(all_tests(change.base)))
        cut = [
            path
            for path in files
            if change.removed_lines(change.by_old_path[path]) or not change.head_path(path)
        ]
        go = self._pass("the edited tests as they were", "base", dict.fromkeys(cut))
        base = yield from self._run(replace(go, reusable=True))
        gone = {
            base.cases[test].error
            for test in base.having("failed")
            if TestId(change.head_path(test.path) or "", test.name) not in cases
        }
        gone -= _SAYS_NOTHING
        old = self._at_the_base.cases
        alike = {
            old[test].error: test
            for test in self._at_the_base.having("failed")
            if not is_assertion(old[test].message)
        }
        suspects, self.new = self.new, []
        for test in suspects:
            if cases[test].error in gone:
                self.shared.append(test)
            elif other := alike.get(cases[test].error):
                self.unsettled[test] = f"It is not blamed, since {code(other)} has that at the base"
            else:
                self.new.append(test)

    def _with_those_before(self, tests: Sequence[TestId]) -> list[TestId]:
        """In their own files."""
        places = {test: place for place, test in enumerate(self.head.cases)}
        ends = {test.path: places[test] for test in sorted(tests, key=places.__getitem__)}
        return [
            test for test, place in places.items() if test.name and place <= ends.get(test.path, -1)
        ]

    def _match_ids(self, tests: Sequence[TestId], other: Record) -> None:
        """Where another run has other ids for its parameters, the worst stands for a test."""
        kin: dict[TestId, list[Case]] = defaultdict(list)
        for test, case in other.cases.items():
            if test not in self.head.cases and test not in self.head.left:
                kin[test.function].append(case)
        for test in tests:
            if test not in other.cases and test not in other.left and (cases := kin[test.function]):
                other.cases[test] = max(cases, key=lambda case: case.status == "failed")

    def _failing(self, tests: Sequence[TestId], base: Record) -> set[TestId]:
        """An old test also fails where its file cannot be imported."""
        old = {test for test in tests if test not in base.cases}.difference(self._written(tests))
        own = {test for test in tests if base.status_of(test) == "failed"}
        return own | {test for test in old if base.status_of(TestId(test.path)) == "failed"}

    def _not_lacking(self, failures: Sequence[TestId]) -> list[TestId]:
        change, installed = self.review.change, self.head.installed
        old = unmet(change.base, installed)
        asked = [words for text, words in unmet(change.head, installed).items() if text not in old]
        written = set(self._written(failures))
        for test in failures:
            lack = lack_in(self.review, self.head.cases[test], is_new=test in written)
            if lack := lack or next(iter(asked), None):
                self.lacking[test] = lack
        return [test for test in failures if test not in self.lacking]

    def _is_only_slow(self, test: TestId, base: Record) -> bool:
        """Whether what was stopped as a hang may just need more time than it was given."""
        case, before = self.head.cases[test], base.cases.get(test)
        has_passed_quickly = base.status_of(test) == "passed" and (
            before is None or before.seconds < case.seconds / 2
        )
        return case.message.startswith(HANGS) and not has_passed_quickly

    def _convict(self, test: TestId, *, passed_before: bool) -> None:
        """With no run at the base to compare, whatever else may explain it clears it."""
        case = self.head.cases[test]
        mismatches = unmet(self.review.change.head, self.head.installed)
        if passed_before:
            self.broken.append(test)
        elif mismatches and not self.trusts_environment:
            self.lacking[test] = next(iter(mismatches.values()))
        elif lack := lack_of_new_test(self.review, case):
            self.lacking[test] = lack
        elif test.path in self.head.ignored and not self.are_named:
            self.unsettled[test] = "It is not blamed, since a plain `pytest` passes over its file"
        elif is_in_old_fixture(self.review, case):
            self.unsettled[test] = "It is not blamed, since that is in an unchanged fixture"
        else:
            self.new.append(test)

    def _at_base(
        self, name: str, tests: Sequence[TestId], reusable: bool
    ) -> Generator[Task, None, Record]:
        """Under their paths at the head."""
        change = self.review.change
        names = _wanted(tests)
        homes = {path: home for path in names if (home := change.base_path(path))}
        wanted = {home: names[path] for path, home in homes.items()}
        # For a new file, a neighbour shows whether pytest starts at the base.
        for path in sorted((names.keys() - homes.keys()) & self.head.unstarted):
            if near := max(all_tests(change.base), key=lambda p: _shared(p, path), default=None):
                homes[path] = near
                wanted.setdefault(near, set())
        go = replace(self._pass(name, "base", wanted), reusable=reusable)
        got, record = (yield from self._run(go)), Record()
        for path, home in homes.items():
            if change.base_path(path) or home in got.unstarted:
                record.cases |= {
                    TestId(path, t.name): c for t, c in got.cases.items() if t.path == home
                }
                record.left |= {TestId(path, t.name) for t in got.left if t.path == home}
        self._match_ids(tests, record)
        self._at_the_base.add(record)
        return record

    def _prove(self) -> Iterator[Task]:
        self.written = self._written([*self.head.cases, *sorted(self.head.left)])
        self.written += not_collected(self.review.once(written_tests), self.written)
        due = [test for test in self.written if self.head.status_of(test) == "passed"]
        if not (due and has_source(self.review.change)):
            return
        go = self._pass("the new tests without the change", "mixed", _wanted(due))
        self.without = yield from self._run(replace(go, reusable=True))
        failing = [t for t in due if (case := self.without.cases.get(t)) and is_real_failure(case)]
        # It may have failed only for want of what an earlier test sets up.
        go = self._pass(f"{go.name}, again", "mixed", _wanted(self._with_those_before(failing)))
        again = yield from self._run(replace(go, reusable=True))
        for test in (each for each in failing if again.status_of(each) != "failed"):
            del self.without.cases[test]

    def _written(self, tests: Iterable[TestId]) -> list[TestId]:
        written = self.review.once(written_tests)
        return [
            test
            for test in tests
            if (names := written.get(test.path)) and (not test.name or test.bare_name in names)
        ]

    def _pass(self, name: str, side: Side, wanted: Wanted) -> Pass:
        """It must end before the job's time does. Round figures let its result be reused."""
        step = self.timeout / 20
        spare = (self.timeout - self._spent - self.pytest.test_seconds) / 2
        return Pass(name, side, wanted, min(self.budget, spare // step * step))

    def _run(self, go: Pass) -> Generator[Task, None, Record]:
        record = yield from self.pytest.run(go, self.results)
        self._spent += record.seconds
        return record


def _is_round_due(rounds: int, seconds: float) -> bool:
    return rounds < _LEAST_ROUNDS or (rounds < _MOST_ROUNDS and seconds < _QUICK_SECONDS)


def _wanted(tests: Iterable[TestId]) -> dict[str, set[str] | None]:
    names: dict[str, set[str]] = defaultdict(set)
    for test in tests:
        names[test.path].add(test.name)
    return {path: None if "" in each else each for path, each in names.items()}


def _shared(first: str, second: str) -> int:
    return len(commonpath([first, second]))
