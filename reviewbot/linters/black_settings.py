"""Black's settings file and command line, reduced to what decides its layout."""

import posixpath
import re
from collections.abc import Sequence
from typing import Any

from reviewbot.lang.data.documents import read_toml, table
from reviewbot.lang.locations import folders_above
from reviewbot.linters.runs import Run, inside
from reviewbot.repo.snapshot import Snapshot

_SWITCHES = ("skip-string-normalization", "skip-magic-trailing-comma", "preview", "unstable")
_WITH_VALUE = ("line-length", "target-version", "enable-unstable-feature")
_OTHERS_WITH_VALUE = ("config", "include", "required-version", "workers")
_EXCLUDES = ("force-exclude", "exclude", "extend-exclude")
_SHORT = dict(zip("SClt", (*_SWITCHES[:2], *_WITH_VALUE[:2]), strict=True))


def read_arguments(run: Run) -> dict[str, Any]:
    """The command line as settings, with its paths under "files"."""
    found: dict[str, Any] = {"files": []}
    words = (part for arg in run.args for part in _spelt_out(arg))
    for word in words:
        key = word.removeprefix("--")
        if key == word:
            found["files"].append(word)
        elif key in _WITH_VALUE[1:]:
            found.setdefault(key, []).append(next(words, ""))
        elif key in (*_WITH_VALUE, *_OTHERS_WITH_VALUE, *_EXCLUDES):
            found[key] = next(words, "")
        else:
            found[key] = True
    return found


def _spelt_out(word: str) -> list[str]:
    """`-Sl 99`, `-l99` and `--line-length=99` as long options, with each value on its own."""
    if word.startswith("--"):
        return word.split("=", 1)
    if short := re.fullmatch(r"-([^lt]*[lt]?)[= ]?(.*)", word):
        return [*(f"--{_SHORT.get(each, each)}" for each in short[1]), *filter(None, [short[2]])]
    return [word]


def config_in(snapshot: Snapshot, folder: str) -> str | None:
    path = posixpath.join(folder, "pyproject.toml")
    return path if path in snapshot.entries and b"[tool.black]" in snapshot.read(path) else None


def settings_for(snapshot: Snapshot, run: Run) -> dict[str, Any]:
    """Black reads one file for a whole run, which is nearly always that of its folder or above."""
    given = read_arguments(run)
    nearest = (config_in(snapshot, each) for each in (run.folder, *folders_above(run.folder)))
    named = given.get("config") and inside(run.folder, given["config"])
    config = named or next(filter(None, nearest), None)
    own = table(read_toml(snapshot, config), "tool", "black") if config else {}
    return {key.replace("_", "-"): value for key, value in own.items()} | given


def excludes(snapshot: Snapshot, run: Run) -> list[str]:
    """Regular expressions for `/path`. Only the first kind holds for a file that is named."""
    settings = settings_for(snapshot, run)
    keys: Sequence[str] = _EXCLUDES if run.names_paths or run.implied else _EXCLUDES[:1]
    patterns = (str(settings[key]) for key in keys if settings.get(key))
    return ["(?x)" * ("\n" in each) + each for each in patterns]


def inert_settings(snapshot: Snapshot, run: Run) -> dict[str, Any]:
    settings = settings_for(snapshot, run)
    return {key: settings[key] for key in (*_SWITCHES, *_WITH_VALUE) if key in settings}


def as_ruff(snapshot: Snapshot, run: Run) -> Run:
    settings = inert_settings(snapshot, run)
    args = ["--isolated", f"--line-length={settings.get('line-length', 88)}"]
    if settings.get("skip-string-normalization"):
        args.append("--config=format.quote-style='preserve'")
    if settings.get("skip-magic-trailing-comma"):
        args.append("--config=format.skip-magic-trailing-comma=true")
    return Run(command="ruff format", args=tuple(args), source=run.source)
