"""Files whose attributes name a merge driver that is not one of git's own."""

import os
import posixpath
from collections.abc import Sequence

from reviewbot.lang.locations import folders_above
from reviewbot.model import Step
from reviewbot.prose import code
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import step

_BUILT_IN = ("text", "binary", "union")


def custom_drivers(tip: Snapshot, paths: Sequence[str]) -> dict[str, Step]:
    """For each such path, why the driver does not settle its conflict."""
    if not (paths and tip.files(".gitattributes")):
        return {}
    repository = tip.repository
    git = repository.git.with_environment(GIT_INDEX_FILE=str(repository.scratch / "tip-index"))
    git.run("read-tree", tip.tree)
    names = b"".join(os.fsencode(path) + b"\0" for path in paths)
    fields = git.fields("check-attr", "--cached", "-z", "--stdin", "merge", stdin=names)
    return {
        path: step(
            f"The base's attributes give {code(path)} the merge driver {code(driver)}, which "
            "neither this review nor GitHub runs. Merge in a clone that has it, and push that.",
            tip,
            file,
        )
        for path, driver in zip(fields[::3], fields[2::3], strict=True)
        if driver not in _BUILT_IN and (file := _named_in(tip, path, driver))
    }


def _named_in(tip: Snapshot, path: str, driver: str) -> str | None:
    """The nearest `.gitattributes` that names it. None where only the user's own attributes do."""
    for folder in folders_above(path):
        file = posixpath.join(folder, ".gitattributes")
        if file in tip.entries and f"merge={driver}" in tip.text(file).split():
            return file
    return None
