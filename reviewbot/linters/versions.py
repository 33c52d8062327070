"""Which ruff, isort or black runs: the pinned one if it can be had, and otherwise a stand-in."""

import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from reviewbot.linters import installs
from reviewbot.linters.pins import Pin, Version, parse_version
from reviewbot.linters.tools import ruff_program, search_path, version_of
from reviewbot.rule import Review

# Earlier releases lack options that we pass.
_OLDEST = {"ruff": (0, 3), "isort": (5,), "black": (22,)}
_version_of = cache(version_of)


@dataclass(frozen=True)
class Tool:
    name: str
    version: Version  # empty for a black that cannot be had, since we bring none
    command: tuple[str, ...]  # empty for the isort that we import
    pin: Pin | None
    lack: str = ""  # why the pinned version did not run

    @property
    def is_pinned(self) -> bool:
        return self.pin is not None and self.pin.accepts(self.version)

    @property
    def stands_in(self) -> bool:
        return self.pin is not None and not self.is_pinned

    def stands_in_before(self, *release: int) -> bool:
        """Whether this version has a release's changes, and the pinned one does not."""
        return self.stands_in and self._pinned < release <= self.version

    def stands_in_after(self, *release: int) -> bool:
        """Whether the pinned version has a release's changes, and this one does not."""
        return self.stands_in and self.version < release <= self._pinned

    @property
    def _pinned(self) -> Version:
        return (*self.pin.version, 0, 0)[:3] if self.pin else ()

    @property
    def remedy(self) -> str:
        if self.pin is None:
            return f"Pin the version of {self.name}."
        return f"Put {self.name} {self.pin} on PATH."

    def __str__(self) -> str:
        return f"{self.name} {'.'.join(map(str, self.version))}"


def choose(review: Review, name: str, pin: Pin | None, at_base: Callable[[], Pin | None]) -> Tool:
    """Only what the base pins is fetched. It stands in for a version that the change moves to."""
    own = ours(name, pin)
    if pin is None or own.is_pinned:
        return own
    if (trusted := at_base()) == pin:
        return _obtain(review, own, pin)
    stand_in = _obtain(review, own, trusted) if trusted else own
    return _on_path(review, own, pin) or replace(stand_in, lack="which the base does not pin")


def ours(name: str, pin: Pin | None = None) -> Tool:
    if name == "ruff":
        command = (ruff_program(),)
        return Tool(name, parse_version(_version_of(command)), command, pin)
    from importlib.metadata import version  # far quicker than importing isort

    return Tool(name, parse_version(version(name)) if name == "isort" else (), (), pin)


def _obtain(review: Review, own: Tool, wanted: Pin) -> Tool:
    if wanted.accepts(own.version):
        return own
    if wanted.version < _OLDEST[own.name]:
        return _on_path(review, own, wanted) or replace(own, lack="which is too old to fetch")
    if not (found := installs.cached(review, own.name, wanted)):
        if tool := _on_path(review, own, wanted):
            return tool
        if review.offline:
            return replace(own, lack="which is not fetched offline")
        if isinstance(result := installs.fetched(review, own.name, wanted), str):
            return replace(own, lack=f"which could not be fetched: {result}")
        found = result
    return Tool(own.name, *found, own.pin)


def _on_path(review: Review, own: Tool, wanted: Pin) -> Tool | None:
    found = (shutil.which(own.name, path=each) for each in search_path().split(os.pathsep))
    program = next((each for each in found if each and not _is_reviewed(review, Path(each))), None)
    if not program or (own.version and Path(program).parent == Path(sys.executable).parent):
        return None
    version = parse_version(_version_of((program,)))
    return Tool(own.name, version, (program,), own.pin) if wanted.accepts(version) else None


def _is_reviewed(review: Review, program: Path) -> bool:
    """Whether the change has a say in it. In a `.venv` that git ignores, it has none."""
    tree = review.change.repository.work_tree
    steps = (each for path in (program, program.resolve()) for each in (path, *path.parents))
    return tree is not None and any(
        each.parent.resolve() == tree.resolve() and review.change.head.exists(each.name)
        for each in steps
    )
