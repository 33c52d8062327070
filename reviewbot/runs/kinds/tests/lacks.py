"""Tell a test that this environment cannot run from one that the code fails."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from reviewbot.errors import Unreadable
from reviewbot.lang.data.documents import read_toml, strings, table
from reviewbot.lang.layout import is_test_code
from reviewbot.prose import code
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Review
from reviewbot.runs.kinds.tests.record import HANGS, Case
from reviewbot.runs.lacks import is_assertion, lack_behind
from reviewbot.runs.plan import DISK_FULL, OUT_OF_MEMORY

_NO_OPTION = re.compile(r"unrecognized arguments: (--?[\w-]+)")
_NO_FILE = re.compile(r"No such file or directory: '([^']+)'")
_NO_VARIABLE = re.compile(r"os(?:\.py|>):\d+: in __getitem__\n.*\nE +KeyError: '(\w+)'")
_NO_COMMAND = re.compile(r"Command '(.*)' returned non-zero exit status 127")  # a shell's
_ASSERTS_A_GPU = re.compile(r"^    assert [\w.]*cuda\.(?:is_available|device_count)\(", re.M)
_NO_FIXTURE = re.compile(r"fixture '(([^\W_]+)\w*)' not found")


def lack_in(review: Review, case: Case, *, is_new: bool) -> str | None:
    """What the environment lacks, by a test's error or its reason to skip."""
    if "does not start" in case.message and (option := _NO_OPTION.search(case.traceback)):
        return f"the plug-in of pytest that takes {code(option[1])}"
    return lack_behind(review, case.message, is_new=is_new)


def lack_of_new_test(review: Review, case: Case) -> str | None:
    """By errors that a change may cause too, so that an old test is left to the base."""
    if _ASSERTS_A_GPU.search(case.traceback):
        return "a GPU"
    if is_assertion(case.message):
        return None
    if command := _NO_COMMAND.search(case.message):
        return f"a program that {code(command[1])} starts"
    if variable := _NO_VARIABLE.search(case.traceback):
        return f"the variable {code(variable[1])}"
    if file := _NO_FILE.search(case.message):
        if "in _execute_child" in case.traceback and "/" not in file[1]:
            return f"the program {code(file[1])}"
        if file[1].startswith(("/", "$HOME/")) and not file[1].startswith("/tmp/"):
            return f"the file {code(file[1])}"
    if fixture := _NO_FIXTURE.match(case.message):
        plug_in = f"pytest-{fixture[2]}"
        if search(review.change.head, [plug_in], ["*.toml", "*.txt", "*.cfg", "*.ini"]).paths:
            return f"the package {code(plug_in)}"
    return None


def is_in_old_fixture(review: Review, case: Case) -> bool:
    """Whether it stopped outside its own body, in code that the change left alone."""
    change = review.change

    def is_touched(path: str, line: int) -> bool:
        file = change.by_new_path.get(path)
        return file is not None and (not is_test_code(path) or line in change.added_lines(file))

    is_outside = not (case.in_body or case.message.startswith(HANGS) or is_assertion(case.message))
    return is_outside and bool(case.frames) and not any(is_touched(*each) for each in case.frames)


def exhausted_in(case: Case) -> str | None:
    signs = {"memory": OUT_OF_MEMORY, "disk space": DISK_FULL}
    found = (what for what, sign in signs.items() if sign.search(case.message))
    return None if is_assertion(case.message) else next(found, None)


def unmet(snapshot: Snapshot, installed: Mapping[str, str]) -> dict[str, str]:
    """The project's requirements that an installed package does not meet, each in words."""
    versions = {canonicalize_name(name): version for name, version in installed.items()}
    found = {}
    for each in _requirements(snapshot):
        with suppress(InvalidVersion):
            version = versions.get(canonicalize_name(each.name))
            if version and not each.specifier.contains(Version(version), prereleases=True):
                found[str(each)] = f"{code(each)}, for it has {code(version)}"
    return found


def _requirements(snapshot: Snapshot) -> Iterator[Requirement]:
    lines: list[str] = []
    with suppress(Unreadable):
        lines += strings(
            table(read_toml(snapshot, "pyproject.toml"), "project").get("dependencies")
        )
    with suppress(Unreadable):
        lines += (line.partition(" #")[0] for line in snapshot.lines("requirements.txt"))
    for line in lines:
        with suppress(InvalidRequirement):
            if not (requirement := Requirement(line)).marker:
                yield requirement
