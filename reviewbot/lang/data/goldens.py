"""The golden files of a change, read once for the rules that judge them."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from reviewbot.errors import Unreadable
from reviewbot.prose import code
from reviewbot.repo import globs
from reviewbot.repo.change import Change, FileChange
from reviewbot.repo.snapshot import Snapshot

if TYPE_CHECKING:
    from reviewbot.golden.series import Golden, MalformedGolden, Series

DEFAULT_FILES = tuple(
    f"{name}.{suffix}"
    for suffix in ("json", "jsonl", "csv", "tsv", "txt", "log")
    for name in ("golden_values*", "**/golden_values/**/*")
)


def changed_goldens(change: Change, rule_tables: Mapping[str, Any]) -> list[FileChange]:
    """Those that the head has. One setting, `golden-values.files`, names them for every rule."""
    patterns = rule_tables.get("golden-values", {}).get("files", DEFAULT_FILES)
    return [
        file
        for file in change.files
        if file.new and not file.new.is_gitlink and globs.matches(file.path, patterns)
    ]


def not_readable(path: str, error: "MalformedGolden") -> Unreadable:
    from reviewbot.golden.formats import KNOWN
    from reviewbot.golden.series import UnknownFormat

    known = f"; {KNOWN}" if isinstance(error, UnknownFormat) else ""
    return Unreadable(
        path, f"it cannot be read as a golden, since it {error.with_its_line()}{known}"
    )


def read_golden(snapshot: Snapshot, path: str) -> "Golden | MalformedGolden":
    """The series, or what is wrong with the file. Raises `Unreadable`."""
    return snapshot.derive(_read, path)


def importance(metric: str) -> int:
    """2 for what the model computed, 0 for timings, which differ on every run, and else 1."""
    from reviewbot.golden.meanings import is_timing

    if is_timing(metric):
        return 0
    return 2 if re.search(r"loss|log_?probs|generated_tokens|reward", metric) else 1


def name_of(series: "Series") -> str:
    return code(series.metric) + (f" of entry {code(series.request)}" if series.request else "")


def at(series: "Series", step: int) -> str:
    """Where a value is, as words that follow a verb."""
    if series.form == "scalar":
        return ""
    return f" at {'step' if series.has_steps else 'position'} {step}"


def _read(snapshot: Snapshot, path: str) -> "Golden | MalformedGolden":
    from reviewbot.golden.formats import parse
    from reviewbot.golden.series import ForeignGolden, MalformedGolden

    if snapshot.entries[path].is_link:
        raise Unreadable(path, "it is a symbolic link, which is not followed")
    text = snapshot.text(path)
    if text.startswith("version https://git-lfs"):
        raise Unreadable(path, "its content is kept in Git LFS")
    try:
        return parse(text, path) or ForeignGolden("holds no series of numbers")
    except MalformedGolden as error:
        return error
