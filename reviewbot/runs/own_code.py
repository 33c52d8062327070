"""See that each side runs its own checkout, whichever copy of the repository is installed.

scripts/own_checkout.py redirects a Python's imports. A Python that does not load it, because a
script replaced PYTHONPATH, still shows what it imported, by the bytecode that it writes.
"""

import json
import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from reviewbot.errors import Unreadable
from reviewbot.prose import code
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Review
from reviewbot.runs.editables import importables_in, sites_of
from reviewbot.runs.enclosure import TMPDIR, Launch
from reviewbot.runs.job import BaseJob
from reviewbot.runs.plan import RunFailed, Side
from reviewbot.runs.programs import scripts_of
from reviewbot.runs.scripts import script
from reviewbot.runs.scripts.own_checkout import Copies
from reviewbot.runs.workspace import MAX_NESTING
from reviewbot.submodules.pins import pinned_snapshot

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_IMPORT_ROOTS = re.compile(r"(?:(?:src|python|lib)/)?(\w+\.py|(?:\w+/){1,2}__init__\.py)")
_IN_ANY_PROJECT = re.compile(r"(?:^|/)(?:tests?/|docs?/|(?:setup|conftest|noxfile)\.py$)")
_SAMPLE = 40
# What keeps a Python from both loading the hook and leaving a trace.
_PYTHON = r"(?:python[\d.]*|\$[({]?\w*py\w*[)}]?)[\"']?(?: +-[a-zA-Z]+)*? +"
_IGNORES_VARIABLES = re.compile(rf"(?i:{_PYTHON})-[a-zA-Z]*[IE]\b|\benv +(?:-i?|--ignore-env\S*) ")
_WRITES_NO_BYTECODE = re.compile(
    rf"(?i:{_PYTHON})-[a-zA-Z]*B|PYTHONDONTWRITEBYTECODE|PYTHONPYCACHEPREFIX"
)
_DROPS_THE_PATH = re.compile(r"PYTHONPATH=(?!\S*\$\{?PYTHONPATH)|(?:unset|-u) +PYTHONPATH")


class OwnCode:
    """Of one side of a job."""

    def __init__(self, review: Review, job: BaseJob, side: Side, scratch: Path) -> None:
        self._job, self._side = job, side
        self._snapshot = review.change.head if side == "head" else review.change.base
        self.hook = scratch / f"{side}-hook"
        self._traces = scratch / side / "bytecode"
        other = scratch / ("base" if side == "head" else "head") / "repo"  # `setup` may install it
        known = [
            str(each.resolve()) for each in (review.change.repository.work_tree, other) if each
        ]
        files, samples, changed = _projects(review, submodules=job.submodules)
        checkout, own = str(scratch / side / "repo"), [str(scratch), str(TMPDIR)]
        self.copies = Copies(checkout, known, own, files, samples, changed)
        self.hook.mkdir()
        [source] = script("own_checkout.py").values()
        (self.hook / "sitecustomize.py").write_text(source, encoding="utf-8")
        arguments = [checkout, known, own, files, samples, changed]
        (self.hook / "copies.json").write_text(json.dumps(arguments), encoding="utf-8")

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
        text = "\n".join(scripts_of(self._job, self._snapshot))
        blind = _IGNORES_VARIABLES.search(text)
        if _WRITES_NO_BYTECODE.search(" ".join([text, *self._job.env, *self._job.pass_env])):
            blind = blind or _DROPS_THE_PATH.search(text)
        if blind and (copy := next(self._installed_copies(launch), None)):
            raise RunFailed(
                f"with {code(blind[0])}, Python would import {code(copy)}, which is not the "
                f"{self._side}'s checkout. The job must leave PYTHONPATH in effect"
            )

    def _installed_copies(self, launch: Launch) -> Iterator[Path]:
        for editable in launch.editables:
            yield from filter(self.copies.counterpart, chain([editable], importables_in(editable)))
        for site in (each for prefix in launch.programs.prefixes for each in sites_of(prefix)):
            for file in (site / name for name in self.copies.changed):
                if file.exists() and self.copies.outdated(os.path.realpath(file)):
                    yield file

    def require_no_other_copy(self, stand_ins: Sequence[Path]) -> None:
        """After a task. At the `stand_ins`, it was shown the checkout."""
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


def _projects(
    review: Review, *, submodules: bool
) -> tuple[dict[str, list[str]], dict[str, list[str]], dict[str, str]]:
    """The last three arguments of `Copies`."""
    sides = (review.change.base, review.change.head)
    base, head = (dict(_entries(review, top, top, "", submodules)) for top in sides)
    either = sorted({*base, *head})
    roots = {posixpath.dirname(p) for p in either if posixpath.basename(p) in _PROJECT_FILES}
    roots |= {path.removesuffix("/") for path in either if path.endswith("/")}
    altered = [path for path in either if base.get(path) != head.get(path)]
    files, samples, changed = {}, {}, {}
    for root in sorted({"", *roots}):
        prefix = f"{root}/" if root else ""
        own = [p.removeprefix(prefix) for p in either if p.startswith(prefix) and p.endswith(".py")]
        files[root] = own
        telling = [path for path in own if not _IN_ANY_PROJECT.search(path)]
        lasting = [path for path in telling if prefix + path in base and prefix + path in head]
        samples[root] = lasting[:: len(lasting) // _SAMPLE + 1]
        for match in filter(None, map(_IMPORT_ROOTS.fullmatch, telling)):
            package = prefix + match[0].removesuffix("__init__.py")
            if not _IN_ANY_PROJECT.search(prefix) and any(p.startswith(package) for p in altered):
                changed[match[1]] = prefix + match[0]
    return files, samples, changed


def _entries(
    review: Review, top: Snapshot, snapshot: Snapshot, prefix: str, submodules: bool, depth: int = 0
) -> Iterator[tuple[str, str]]:
    """Each path with its object. A submodule's ends in a slash."""
    for path, entry in snapshot.entries.items():
        yield prefix + path + "/" * entry.is_gitlink, entry.oid
        if entry.is_gitlink and submodules and depth < MAX_NESTING:
            with suppress(Unreadable):  # which its checkout will report, if this side is run
                pinned = pinned_snapshot(review, top, prefix + path)
                yield from _entries(review, top, pinned, f"{prefix}{path}/", True, depth + 1)
