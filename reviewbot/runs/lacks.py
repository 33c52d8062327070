"""What the environment lacks, by the error that this gave."""

import re
from collections.abc import Iterable
from contextlib import suppress

from packaging.utils import canonicalize_name

from reviewbot.errors import Unreadable
from reviewbot.lang.data.documents import read_toml, table
from reviewbot.lang.data.manifests import is_manifest
from reviewbot.lang.python.finder import is_dependency
from reviewbot.lang.python.tree import Tree
from reviewbot.prose import code
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Review
from reviewbot.runs.first_party import first_party

_NO_METADATA = re.compile(r"No package metadata was found for ([\w.-]+)")
_NO_MODULE = re.compile(r"(?:No module named|could not import) '?([\w.-]+)")
_NO_NAME = re.compile(r"cannot import name '(\w+)' from '([\w.]+)' \(/\S*-packages/")
# Where a package is absent, Python takes any folder of its name on the path for it.
_ONLY_A_FOLDER = re.compile(r"cannot import name '\w+' from '(\w+)' \(unknown location\)")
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


def lack_behind(review: Review, message: str, *, is_new: bool = False) -> str | None:
    """`is_new` is for code that the change adds, which may rightly need a new package."""
    if is_assertion(message):
        return None
    if (missing := _NO_METADATA.search(message)) and _is_the_project(review, missing[1]):
        return f"an installation of {code(missing[1])}"
    if missing := missing or _NO_MODULE.search(message):
        return _module(review, missing[1], is_new)
    if missing := _NO_NAME.search(message):
        return f"a version of {code(missing[2])} that has {code(missing[1])}"
    folder = _ONLY_A_FOLDER.search(message)
    if folder and is_dependency(review.change.head.derive(Tree), folder[1]):
        return f"the package {code(folder[1])}"
    if _ASKS_FOR_A_PACKAGE.search(message):
        return f"a package, by the error {code(message)}"
    return next((what for what, sign in _OTHERS.items() if re.search(sign, message)), None)


def is_assertion(message: str) -> bool:
    """One about the handling of an error has the same words as the real thing."""
    is_torchs_own = "not compiled with CUDA" in message
    return message.startswith(("assert", "AssertionError", "Failed: DID")) and not is_torchs_own


def _is_the_project(review: Review, name: str) -> bool:
    names = {*review.once(first_party).packages}
    with suppress(Unreadable):
        project = table(read_toml(review.change.head, "pyproject.toml"), "project")
        names.add(str(project.get("name")))
    return canonicalize_name(name) in map(canonicalize_name, names)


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
