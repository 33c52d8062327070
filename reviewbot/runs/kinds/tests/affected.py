"""The test files that a change can affect, nearest first."""

import heapq
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.layout import is_conftest, is_test_module
from reviewbot.lang.locations import is_within
from reviewbot.lang.pytest_runs.settings import find_settings
from reviewbot.lang.python.dependents import ONLY_LOADED, dependents
from reviewbot.lang.python.module import Function, called_name, read_module
from reviewbot.lang.python.resolver import stem_of
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Review
from reviewbot.runs.exercised import changed_statements
from reviewbot.runs.first_party import first_party, in_bumped_submodules

SLOW_SUITE = re.compile(r"(?:^|/)(?:functional|integration|e2e|end_to_end|nightly)(?:_tests?)?/")
_BY_FIXTURE, _BY_FOLDER, _SLOW = 1, 3, 100
# Of the tests that only load the changed code with its package, a few show that it still loads.
_LOADERS = 3


class Affected(NamedTuple):
    path: str
    cause: str  # the nearest changed file, which may be the test itself
    distance: int


def all_tests(snapshot: Snapshot) -> list[str]:
    with suppress(Unreadable):
        if patterns := find_settings(snapshot, "").lists.get("python_files"):
            names = ((path, posixpath.basename(path)) for path in snapshot.files(".py"))
            return [p for p, name in names if any(fnmatchcase(name, each) for each in patterns)]
    return [path for path in snapshot.files(".py") if is_test_module(path)]


def users_of_files(review: Review) -> Mapping[str, Mapping[str, int]]:
    data = [path for path in _changed_paths(review) if not path.endswith(".py")]
    return dependents(review.change.head, review.once(first_party), data)


def _changed_paths(review: Review) -> list[str]:
    return [path for file in review.change.files for path in (file.old_path, file.new_path) if path]


def affected_tests(review: Review) -> list[Affected]:
    head = review.change.head
    tests = set(all_tests(head))
    starts = {path: path for path in _changed_paths(review)}
    starts |= in_bumped_submodules(review)
    if not (tests and starts):
        return []
    users = review.once(users_of_files)
    reached: dict[str, Affected] = {}
    waiting = sorted((0, cause, path) for path, cause in starts.items())
    while waiting:
        distance, cause, path = heapq.heappop(waiting)
        if path not in reached:
            reached[path] = Affected(path, cause, distance)
            for user, step in (*users.get(path, {}).items(), *_governed(review, path, tests)):
                heapq.heappush(waiting, (distance + _step(step, distance), cause, user))
    functions = {
        each.function.rpartition(".")[2]
        for statements in review.once(changed_statements).values()
        for each in statements
    }
    chosen = (reached[path] for path in tests & reached.keys())
    ranked = sorted(chosen, key=lambda each: _rank(head, each, functions))
    return ranked[: sum(each.distance < ONLY_LOADED for each in ranked) + _LOADERS]


def _step(length: int, distance: int) -> int:
    """A package's own `__init__.py`, if that is what changed, may bear on all that is in it."""
    return _BY_FOLDER if (length, distance) == (ONLY_LOADED, 0) else length


def _rank(head: Snapshot, test: Affected, functions: set[str]) -> tuple[int, bool, int, str]:
    """Of those equally near: the one named after the changed file, then by the names it shares."""
    is_slow = test.distance > 0 and bool(SLOW_SUITE.search(test.path))
    is_namesake = stem_of(test.cause) in stem_of(test.path)
    shared = len(_spelt(functions, _text(head, test.path)))
    return test.distance + _SLOW * is_slow, not is_namesake, -shared, test.path


def _spelt(names: set[str], text: str) -> set[str]:
    likely = {name for name in names if name in text}
    return likely and likely.intersection(re.findall(r"\w+", text))


def _governed(review: Review, path: str, tests: set[str]) -> Iterator[tuple[str, int]]:
    """The tests under a `conftest.py`, or under pytest's settings, which name neither."""
    head, folder = review.change.head, posixpath.dirname(path)
    if is_conftest(path) or _sets_pytest_anew(review, path):
        fixtures = _fixtures(head, path) if is_conftest(path) else set()
        for test in (each for each in tests if is_within(each, folder)):
            uses_one = _spelt(fixtures, _text(head, test))
            yield test, _BY_FIXTURE if uses_one else _BY_FOLDER


def _sets_pytest_anew(review: Review, path: str) -> bool:
    change = review.change
    if path.endswith((".ini", ".toml", ".cfg")) and path in change.by_new_path:
        with suppress(Unreadable):
            sides = (change.base, change.head)
            before, after = (find_settings(each, posixpath.dirname(path)) for each in sides)
            return before.lists != after.lists
    return False


def is_fixture(function: Function) -> bool:
    return any(called_name(each) == "fixture" for each in function.decorator_list)


def _fixtures(snapshot: Snapshot, path: str) -> set[str]:
    with suppress(Unreadable):
        return {each.name for each in read_module(snapshot, path).functions() if is_fixture(each)}
    return set()


def _text(snapshot: Snapshot, path: str) -> str:
    with suppress(Unreadable):
        return snapshot.text(path)
    return ""
