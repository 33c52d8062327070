"""`reviewbot init`: a first settings file, fitted to the repository."""

import json
import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from reviewbot import config
from reviewbot.config.files import load_settings
from reviewbot.errors import ReviewError
from reviewbot.lang.layout import is_test_code
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot
from reviewbot.repo.worktree import current_snapshot

JobFinder = Callable[[Snapshot, Sequence[str]], Iterable[str]]  # from the packs, to TOML
_VENDORED = frozenset({"third_party", "3rdparty", "thirdparty", "vendor", "_vendor", "vendored"})
_TEMPLATE = """\
# Settings for reviewbot. A pull request is judged by this file as it is on the base branch.
# {packs}

# Rules to leave out. `reviewbot rules` lists them all.
ignore = []

# Report nothing in these paths, written as in .gitignore.
exclude = {exclude}

# If other projects call your public names, say where those are:
# [rules.dead-helper]
# public-api = [{package}]

# A rule of your own. `reviewbot rules --test` runs its examples.
[[convention]]
id = "no-debugger"
kind = "python"
call = ["breakpoint", "pdb.set_trace"]
message = "Remove the debugger call: it would hang a CI job."
example-path = {example}
valid = ["print('step')"]
invalid = ["from pdb import set_trace; set_trace()"]
"""
_JOBS = "# `reviewbot verify` runs these jobs, and so does the App after `/ok to test`.\n"


def write_starter(folder: Path, jobs_in: JobFinder) -> Path:
    with Repository(folder, offline=True) as repository:
        if repository.work_tree is None:
            raise ReviewError("this repository has no working tree to write the settings into")
        file = repository.work_tree / config.SETTINGS_FILE
        if file.exists() or file.is_symlink():
            raise ReviewError(f"{file} already exists, and was left as it is")
        snapshot = current_snapshot(repository)
        if "pyproject.toml" in snapshot.entries and "[tool.reviewbot" in snapshot.text(
            "pyproject.toml"
        ):
            raise ReviewError("pyproject.toml already holds settings, which a new file would hide")
        text = _starter(snapshot, jobs_in)
    with file.open("x", encoding="utf-8") as stream:
        stream.write(text)
    return file


def _starter(snapshot: Snapshot, jobs_in: JobFinder) -> str:
    packs = load_settings(snapshot, None).packs
    sources = [path for path in snapshot.files(".py") if path.isprintable()]
    vendored = {
        "/".join(parts[: index + 1])
        for parts in (path.split("/")[:-1] for path in sources)
        for index, part in enumerate(parts)
        if part in _VENDORED
    }
    packages = Counter(
        "/".join(path.split("/")[: 1 + path.startswith("src/")])
        for path in map(posixpath.dirname, sources)
        if path and not is_test_code(f"{path}/") and _VENDORED.isdisjoint(path.split("/"))
    )
    package = packages.most_common(1)[0][0] if packages else "src"
    settings = _TEMPLATE.format(
        packs=f"Shipped packs that apply here: {', '.join(packs) or 'none'}.",
        exclude=_toml([f"/{folder}/" for folder in sorted(vendored)]),
        package=_toml(f"/{package}/"),
        example=_toml(f"{package}/example.py"),
    )
    if jobs := list(jobs_in(snapshot, packs)):
        return "\n".join([settings, _JOBS, *jobs])
    return settings


def _toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)  # for these, JSON is TOML
