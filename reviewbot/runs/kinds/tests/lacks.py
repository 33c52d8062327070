"""Tell a test that this environment cannot run from one that the code fails."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from reviewbot.errors import Unreadable
from reviewbot.lang.data.documents import read_toml, strings, table
from reviewbot.lang.data.manifests import is_manifest
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.finder import is_dependency
from reviewbot.lang.python.tree import Tree
from reviewbot.prose import code
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Review
from reviewbot.runs.kinds.tests.affected import first_party
from reviewbot.runs.kinds.tests.record import HANGS, Case
from reviewbot.runs.plan import DISK_FULL, OUT_OF_MEMORY

_NO_MODULE = re.compile(
    r"(?:No module named|could not import|No package metadata was found for) '?([\w.-]+)"
)
_NO_NAME = re.compile(r"cannot import name '(\w+)' from '([\w.]+)' \(/\S*-packages/")
_NO_OPTION = re.compile(r"unrecognized arguments: (--?[\w-]+)")
_NO_FILE = re.compile(r"No such file or directory: '([^']+)'")
_NO_VARIABLE = re.compile(r"os(?:\.py|>):\d+: in __getitem__\n.*\nE +KeyError: '(\w+)'")
_NO_FIXTURE = re.compile(r"fixture '(([^\W_]+)\w*)' not found")
_OTHERS = {
    "a GPU": r"not compiled with CUDA|No CUDA GPUs|no NVIDIA driver|doesn't have NCCL"
    r"|CUDA (?:is )?not available|0 active drivers|libcuda\.so",
    "the network": r"Name or service not known|failure in name resolution|Network is unreachable"
    r"|couldn't connect to|OfflineModeIsEnabled|LocalEntryNotFoundError",
    "a plug-in for async tests": r"async def functions are not natively supported",
    "the package `pytest-mock`": r"fixture 'mocker' not found",
}
_ASKS_FOR_A_PACKAGE = re.compile(
    r"is not installed|pip install|requires the \S+ (?:library|package)"
)


def lack_in(review: Review, case: Case, *, is_new: bool) -> str | None:
    """What the environment lacks, by a test's error or its reason to skip."""
    message = case.message
    if is_assertion(message):
        return None
    if missing := _NO_MODULE.search(message):
        return _module(review, missing[1], is_new)
    if missing := _NO_NAME.search(message):
        return f"a version of {code(missing[2])} that has {code(missing[1])}"
    if option := _NO_OPTION.search(case.traceback) if "does not start" in message else None:
        return f"the plug-in of pytest that takes {code(option[1])}"
    if _ASKS_FOR_A_PACKAGE.search(message):
        return f"a package, by the error {code(message)}"
    return next((what for what, sign in _OTHERS.items() if re.search(sign, message)), None)


def lack_of_new_test(review: Review, case: Case) -> str | None:
    """By errors that a change may cause too, so that an old test is left to the base."""
    if is_assertion(case.message):
        return None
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


def is_assertion(message: str) -> bool:
    """One about the handling of an error has the same words as the real thing."""
    is_torchs_own = "not compiled with CUDA" in message
    return message.startswith(("assert", "AssertionError", "Failed: DID")) and not is_torchs_own


def _module(review: Review, dotted: str, is_new: bool) -> str | None:
    top, change = dotted.partition(".")[0], review.change
    if top in review.once(first_party).packages:
        if _is_among(dotted, change.base.entries) or _is_among(dotted, change.head.entries):
            return None
        if dotted.rpartition(".")[2].startswith("_") or dotted.endswith(("_cpp", "_pb2")):
            return f"the built module {code(dotted)}"
        # Another distribution may share the namespace, as `megatron.core` does.
        return f"the module {code(dotted)}" if is_new and _imports(change.base, dotted) else None
    # An old test that now needs a package which nothing declares or used will fail elsewhere too.
    is_expected = (
        is_new
        or top == "pytest"
        or is_dependency(change.head.derive(Tree), top)
        or any(is_manifest(file.path) for file in change.files)
        or _imports(change.base, top)
    )
    was_ours = _is_among(
        top, (path for path in change.by_old_path if change.head_path(path) != path)
    )
    if was_ours or not is_expected:
        return None
    return f"the package {code(top)}" if top == dotted else f"the module {code(dotted)}"


def _is_among(dotted: str, paths: Iterable[str]) -> bool:
    stem = dotted.replace(".", "/")
    return any(f"/{path}".endswith((f"/{stem}.py", f"/{stem}/__init__.py")) for path in paths)


def _imports(snapshot: Snapshot, dotted: str) -> bool:
    return bool(search(snapshot, [f"import {dotted}", f"from {dotted}"], ["*.py"]).paths)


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
