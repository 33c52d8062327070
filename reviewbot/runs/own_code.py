"""See that each side runs its own checkout, whichever copy of the repository is installed.

scripts/own_checkout.py redirects a Python's imports. A Python that does not load it, because a
script replaced PYTHONPATH, still shows what it imported, by the bytecode that it writes.
One that would do neither is refused while another copy is within its reach.
"""

import json
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import get_args

from reviewbot.errors import Unreadable
from reviewbot.prose import code
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Review
from reviewbot.runs.checkouts import MAX_NESTING, snapshot_of
from reviewbot.runs.covers import outdated_in
from reviewbot.runs.editables import editables_of, importables_in
from reviewbot.runs.enclosure import TMPDIR, Launch
from reviewbot.runs.job import BaseJob
from reviewbot.runs.launches import hook_bypass, hook_bypass_of, recorded_in
from reviewbot.runs.plan import RunFailed, Side
from reviewbot.runs.programs import prefixes_of, scripts_of, with_scripts
from reviewbot.runs.scripts import source_of
from reviewbot.runs.scripts.own_checkout import LAUNCHES, RECORDING, Copies
from reviewbot.submodules.pins import pinned_snapshot

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_SOURCE_FOLDERS = ("src", "python", "lib")
# How setuptools, Poetry, PDM, uv and maturin name the packages' folder, and how Hatch does.
_DECLARES_A_FOLDER = re.compile(
    r"""(?:\b(?:where|from|package[-_]dir|module-root|python-source)|""|'')\s*[=:][\s=\["']*([\w./-]+)"""
    r"""|\bpackages\s*=\s*\[\s*["']([\w./-]+)/\w+["']"""
)
# setuptools can also install a folder under another name: `package_dir = {"kern": "code"}`.
_PACKAGE_DIR = re.compile(r"package[-_]dir\W*?[={\n](.*?)(?:\}|\n\s*\n|\n\[|\Z)", re.DOTALL)
_RENAMES = re.compile(r"""([\w.]+)["']?[ \t]*[=:][ \t]*["']?([\w./-]+)""")
_MODULE = re.compile(r"(?:\w+/)*\w+\.py")
_IN_ANY_PROJECT = re.compile(r"(?:^|/)(?:tests?/|docs?/|(?:setup|conftest|noxfile)\.py$)")
_SAMPLE = 40


@dataclass(frozen=True)
class _Entry:
    oid: str
    snapshot: Snapshot = field(compare=False)
    path: str = field(compare=False)  # in that snapshot


class OwnCode:
    """Of one side of a job."""

    def __init__(self, review: Review, job: BaseJob, side: Side, scratch: Path) -> None:
        self._job, self._side = job, side
        self._snapshot = snapshot_of(review, side)
        self.hook = scratch / f"{side}-hook"
        self._traces = scratch / side / "bytecode"
        # `setup` may install another side's checkout.
        others = (scratch / each / "repo" for each in get_args(Side) if each != side)
        known = [str(e.resolve()) for e in (review.change.repository.work_tree, *others) if e]
        files, samples, changed = _projects(review, submodules=bool(job.submodules))
        checkout, own = str(scratch / side / "repo"), [str(scratch), str(TMPDIR)]
        self.copies = Copies(checkout, known, own, files, samples, changed)
        self._copies_in: dict[Path, list[Path]] = {}  # the first, if any, in an editable install
        self.hook.mkdir()
        (self.hook / "sitecustomize.py").write_text(source_of("own_checkout.py"), encoding="utf-8")
        arguments = [checkout, known, own, files, samples, changed]
        (self.hook / "copies.json").write_text(json.dumps(arguments), encoding="utf-8")

    @property
    def untraced_bytecode(self) -> Path:
        """Where a Python that did not load our hook compiles the checkout to."""
        return self._traces / self.copies.checkout.relative_to("/")

    def variables(self) -> dict[str, str]:
        checkout, job = self.copies.checkout, self._job
        passed = os.environ.get("PYTHONPATH", "") if "PYTHONPATH" in job.pass_env else ""

        def here(search_path: str) -> Iterator[str | Path]:
            for entry in filter(None, search_path.split(os.pathsep)):
                yield (Path(entry).is_absolute() and self.copies.counterpart(entry)) or entry

        path = [self.hook, *here(job.env.get("PYTHONPATH", "")), checkout, checkout / "src"]
        return {
            "PYTHONPATH": os.pathsep.join(map(str, [*path, *here(passed)])),
            "PYTHONPYCACHEPREFIX": str(self._traces),
        }

    def require_traceable(self, launch: Launch) -> None:
        """Before a task, for the Pythons that would neither be redirected nor leave a trace."""
        copy = next(self._within_reach(launch, launch.programs.prefixes), None)
        texts = [*scripts_of(self._job, self._snapshot), *self._job.env, *self._job.pass_env]
        if copy and (words := hook_bypass(texts, leaves_trace=True)):
            raise self._blind(words, copy)
        if copy or not launch.is_sealed:
            (self.hook / RECORDING).touch()

    def require_no_other_copy(self, launch: Launch, *, is_enclosed: bool) -> None:
        """After a task."""
        self._require_no_trace(launch.stand_ins)
        for started in recorded_in(self._traces.with_name(LAUNCHES)):
            command = started.command.replace(f"{self.copies.checkout}/", "")
            if words := hook_bypass_of(started, with_scripts([command], self._snapshot)):
                program, prefixes = (
                    Path(os.path.normpath(started.program)),
                    launch.programs.prefixes,
                )
                # The job names it, and must not have us read what it cannot.
                if any(map(program.is_relative_to, self._job.mounts if is_enclosed else ["/"])):
                    prefixes = prefixes | prefixes_of(program)
                # Only the job can see into an image.
                seen = _not_replaced(map(Path, started.copies), launch.stand_ins)
                if copy := next(chain(self._within_reach(launch, prefixes), seen), None):
                    raise self._blind(words, copy)

    def _blind(self, words: str, copy: Path) -> RunFailed:
        return RunFailed(
            f"with {code(words, limit=200)}, Python would import {code(copy)}, which is not the "
            f"{self._side}'s checkout. The job must leave PYTHONPATH in effect in every process"
        )

    def _within_reach(self, launch: Launch, prefixes: Iterable[Path]) -> Iterator[Path]:
        added = set(prefixes) - launch.programs.prefixes
        for editable in chain(launch.editables, *map(editables_of, added)):
            if editable not in self._copies_in:
                parts = chain([editable], importables_in(editable))
                self._copies_in[editable] = [*islice(filter(self.copies.counterpart, parts), 1)]
            yield from self._copies_in[editable]
        installed = (copy for copy, _ in outdated_in(prefixes, self.copies))
        yield from _not_replaced(installed, launch.stand_ins)

    def _require_no_trace(self, stand_ins: Sequence[Path]) -> None:
        """At the `stand_ins`, the task was shown the checkout."""
        for folder, _, names in os.walk(self._traces) if not self._traces.is_symlink() else ():
            for name in names:
                inner = Path(folder).relative_to(self._traces)
                source = Path(os.path.realpath(Path("/", inner, name.partition(".")[0] + ".py")))
                if any(map(source.is_relative_to, stand_ins)):
                    continue
                if self.copies.counterpart(source) or self.copies.outdated(str(source)):
                    raise RunFailed(
                        f"it imported {code(source)}, which is not the {self._side}'s checkout. "
                        "Where the job sets PYTHONPATH, it must keep the old value at the front"
                    )


def _not_replaced(copies: Iterable[Path], stand_ins: Sequence[Path]) -> Iterator[Path]:
    for copy in copies:
        real = Path(os.path.realpath(copy))
        if not any(real.is_relative_to(each) or each.is_relative_to(real) for each in stand_ins):
            yield copy


def _projects(
    review: Review, *, submodules: bool
) -> tuple[dict[str, list[str]], dict[str, list[str]], dict[str, str]]:
    """The last three arguments of `Copies`."""
    sides = (review.change.base, review.change.head)
    base, head = (dict(_entries(review, top, top, "", submodules)) for top in sides)
    either = sorted({*base, *head})
    roots = {posixpath.dirname(p) for p in either if posixpath.basename(p) in _PROJECT_FILES}
    roots |= {path.removesuffix("/") for path in either if path.endswith("/")}
    altered = [PurePosixPath(path) for path in either if base.get(path) != head.get(path)]
    touched = {str(each) for path in altered for each in (path, *path.parents)}
    files, samples, changed = {}, {}, {}
    for root in sorted({"", *roots}):
        prefix = f"{root}/" if root else ""
        own = [p.removeprefix(prefix) for p in either if p.startswith(prefix) and p.endswith(".py")]
        files[root] = own
        telling = [path for path in own if not _IN_ANY_PROJECT.search(path)]
        lasting = [path for path in telling if prefix + path in base and prefix + path in head]
        samples[root] = lasting[:: len(lasting) // _SAMPLE + 1]
        folders = dict.fromkeys(_SOURCE_FOLDERS, "")
        for entries in (base, head):
            folders.update(_declared_folders(prefix, entries))
        for path in telling if not _IN_ANY_PROJECT.search(prefix) else ():
            if (prefix + path).removesuffix("/__init__.py") in touched:
                inside = (each for each in folders if path.startswith(f"{each}/"))
                folder = max(inside, key=len, default="")
                name = posixpath.join(folders.get(folder, ""), path.removeprefix(f"{folder}/"))
                if _MODULE.fullmatch(name) and name != "__init__.py":
                    changed[name] = prefix + path
    return files, samples, changed


def _declared_folders(prefix: str, entries: Mapping[str, _Entry]) -> Iterator[tuple[str, str]]:
    """Each with its path when installed, which is empty for one that only holds packages."""
    for entry in filter(None, (entries.get(prefix + name) for name in _PROJECT_FILES)):
        with suppress(Unreadable):
            text = entry.snapshot.text(entry.path)
            for names in _DECLARES_A_FOLDER.findall(text):
                yield posixpath.normpath("".join(names)), ""
            for package, folder in _RENAMES.findall("\n".join(_PACKAGE_DIR.findall(text))):
                yield posixpath.normpath(folder), package.replace(".", "/")


def _entries(
    review: Review, top: Snapshot, snapshot: Snapshot, prefix: str, submodules: bool, depth: int = 0
) -> Iterator[tuple[str, _Entry]]:
    """Each path with its object. A submodule's ends in a slash."""
    for path, entry in snapshot.entries.items():
        yield prefix + path + "/" * entry.is_gitlink, _Entry(entry.oid, snapshot, path)
        if entry.is_gitlink and submodules and depth < MAX_NESTING:
            with suppress(Unreadable):  # which its checkout will report, if this side is run
                pinned = pinned_snapshot(review, top, prefix + path)
                yield from _entries(review, top, pinned, f"{prefix}{path}/", True, depth + 1)
