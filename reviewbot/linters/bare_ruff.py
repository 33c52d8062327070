"""Our own ruff as a reader of Python, with nobody's settings."""

import json
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from reviewbot.errors import Failure
from reviewbot.linters.tools import execute, ruff_program
from reviewbot.prose import code
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot

# The minor versions of Python 3 that ruff tells apart. The newest has every builtin and all syntax.
OLDEST, NEWEST = 7, 15
_OPTIONS = "--isolated --no-cache --ignore-noqa --no-respect-gitignore --exit-zero"
# All that rules ask of `shared`. One process answers them together.
_SHARED = (
    *("F405", "F5", "F63", "F821", "F901", "B002", "B015", "B016", "B025", "B03"),
    *("ISC004", "PGH005", "PLE010", "PLE0643", "PLE1307", "PLW012", "PLW0177", "PLW0245"),
    *("PLW0711", "PLW1501", "RUF016", "RUF024", "RUF026", "RUF034", "RUF040"),
)


class Remark(NamedTuple):
    code: str | None
    message: str
    line: int
    column: int  # in characters, from 0
    end_line: int
    end_column: int


def shared(
    snapshot: Snapshot, paths: Collection[str], rules: Collection[str]
) -> dict[str, list[Remark]]:
    """By path, what these rules find, and the syntax errors."""
    assert all(rule.startswith(_SHARED) for rule in rules)
    found = _once(snapshot, {path: snapshot.text(path) for path in paths}, _SHARED, NEWEST)
    return {
        path: [r for r in found[path] if r.code in rules or not (r.code or "").startswith(_SHARED)]
        for path in paths
    }


def syntax_errors(
    snapshot: Snapshot, texts: Mapping[str, str], minor: int
) -> dict[str, list[Remark]]:
    """By path, what that version of Python refuses."""
    # A rule must be named, and this one only reports a file that cannot be opened.
    return _once(snapshot, texts, ("E902",), min(minor, NEWEST))


def _once(
    snapshot: Snapshot, texts: Mapping[str, str], rules: tuple[str, ...], minor: int
) -> dict[str, list[Remark]]:
    """Ruff is asked each question about a file only once in a review, whoever asks."""
    known = snapshot.derive(_remarks, rules, minor)
    unread = {path: text for path, text in texts.items() if path not in known}
    known |= _check(snapshot.repository, unread, rules, minor)
    return {path: known[path] for path in texts}


def _remarks(*_: object) -> dict[str, list[Remark]]:
    return {}


def _check(
    repository: Repository, sources: Mapping[str, str], rules: Sequence[str], minor: int
) -> dict[str, list[Remark]]:
    found: dict[str, list[Remark]] = {path: [] for path in sources}
    if not sources:
        return found
    paths = list(sources)
    with tempfile.TemporaryDirectory(dir=repository.scratch) as folder:
        for number, path in enumerate(paths):
            suffix = ".pyi" if path.endswith(".pyi") else ".py"
            Path(folder, f"{number}{suffix}").write_bytes(sources[path].encode())
        chosen = (f"--select={','.join(rules)}", f"--target-version=py3{minor}")
        command = [ruff_program(), "check", *_OPTIONS.split(), *chosen, "--output-format=json", "."]
        done = execute(command, Path(folder))
    if done.returncode:
        raise Failure(f"ruff failed: {code(done.stderr)}")
    for raw in json.loads(done.stdout):
        at, end = raw["location"], raw["end_location"]
        span = at["row"], at["column"] - 1, end["row"], end["column"] - 1
        remark = Remark(raw["code"], raw["message"], *span)
        found[paths[int(Path(raw["filename"]).stem)]].append(remark)
    return found
