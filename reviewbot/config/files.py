"""Read the settings: the packs that apply, overlaid with the repository's own file."""

import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from reviewbot.config import SETTINGS_FILE, Configuration, Raw, Settings, validate
from reviewbot.config.edits import with_edit
from reviewbot.errors import ReviewError, Unreadable
from reviewbot.lang.data.toml import parse_toml
from reviewbot.prose import code, did_you_mean
from reviewbot.repo.change import Change
from reviewbot.repo.snapshot import Snapshot
from reviewbot.repo.text import read_text

_PROJECT_FILE = "pyproject.toml"


class _File(NamedTuple):
    name: str
    text: str


def load_settings(snapshot: Snapshot | None, file: Path | None) -> Configuration:
    """Read `file` if there is one, else the settings in the snapshot."""
    if file:
        origin = f"{code(file.name)}, from --config"
        return _configuration(snapshot, _read_file(file), str(file), origin)
    found = _file_in(snapshot) if snapshot else None
    origin = code(found.name) if found else "the defaults"
    return _configuration(snapshot, _table(found, snapshot), _source(found, snapshot), origin)


def settings_for(change: Change, file: Path | None) -> Configuration:
    """`file`, or else the base's settings with any edit that the user has not committed."""
    if file:
        return load_settings(change.trusted, file)
    tip = change.base_tip
    found = _file_in(tip)
    origin = f"{code(found.name)} of the base" if found else "the defaults"
    source = SETTINGS_FILE if SETTINGS_FILE in change.trusted.entries else _PROJECT_FILE
    if (own := _edited(change, source)) is None:
        own, source = _table(found, tip), _source(found, tip)
    else:
        origin += ", with your uncommitted edit"
    if commits_settings(change):
        origin += "; those that the change commits apply once it is merged"
    return _configuration(change.trusted, own, source, origin)


def commits_settings(change: Change) -> bool:
    if {SETTINGS_FILE, _PROJECT_FILE}.isdisjoint(file.path for file in change.files):
        return False
    try:
        before = _table(_file_in(change.base), change.base)
        return any(_table(_file_in(each), each) != before for each in change.committed)
    except ReviewError:  # no settings of a change can stop its review
        return True


def _edited(change: Change, name: str) -> Raw | None:
    """The base's table with the user's uncommitted edit made to it, or None if there is none."""
    tip, head, commits = change.base_tip, change.head, change.committed
    of_base = _file_in(tip, name)
    if name not in change.uncommitted:
        is_uncovered = name != SETTINGS_FILE and SETTINGS_FILE in change.uncommitted  # deleted
        return _table(of_base, tip) if is_uncovered else None
    mine, theirs = _file_in(head, name), [_file_in(commit, name) for commit in commits]
    edited = _table(mine, head)
    if theirs == [of_base] and name == SETTINGS_FILE:
        return edited  # without parsing the base's, which the edit may be mending
    olds = list(map(_table, theirs, commits))
    return None if edited in olds else dict(with_edit(_table(of_base, tip), olds, edited))


def _configuration(snapshot: Snapshot | None, own: Raw, source: str, origin: str) -> Configuration:
    own_settings = validate(Settings, own, source)
    ids = [str(each["id"]) for each in own_settings.convention if "id" in each]
    if repeated := [each for each in ids if ids.count(each) > 1]:
        raise ReviewError(f"{source}: two conventions have the id {code(repeated[0])}")
    names = [str(each["name"]) for each in own_settings.job if "name" in each]
    if repeated := [each for each in names if names.count(each) > 1]:
        raise ReviewError(f"{source}: two jobs have the name {code(repeated[0])}")
    wanted = own_settings.packs
    shipped = _pack_texts()
    if wanted is None:
        wanted = tuple(
            name
            for name, text in shipped.items()
            if snapshot and all(map(snapshot.exists, _markers(text)))
        )
    merged: Raw = {}
    if snapshot and own_settings.packs is None and not wanted:
        merged = _frameworks_found(snapshot, shipped_packs())
    for name in wanted:
        if name not in shipped:
            raise ReviewError(f"{source}: unknown pack {code(name)}. {did_you_mean(name, shipped)}")
        merged = _merge(merged, tomllib.loads(shipped[name]))
    return Configuration(validate(Settings, _merge(merged, own), source), wanted, source, origin)


def _frameworks_found(snapshot: Snapshot, shipped: dict[str, Raw]) -> Raw:
    """A trimmed copy of a framework has the same arithmetic, but not its team's CI or habits."""
    found: Raw = {}
    for pack in shipped.values():
        if any(map(snapshot.exists, pack["pack"].get("framework-markers", ()))):
            found = _merge(found, {"rules": {"topology": pack["rules"]["topology"]}})
    return found


def packs_folder() -> Path:
    package = Path(__file__).parents[1]
    return package / "_packs" if (package / "_packs").is_dir() else package.parent / "rules"


@cache
def shipped_packs() -> dict[str, Raw]:
    return {name: tomllib.loads(text) for name, text in _pack_texts().items()}


def _pack_texts() -> dict[str, str]:
    return {file.stem: file.read_text("utf-8") for file in sorted(packs_folder().glob("*.toml"))}


def _markers(text: str) -> list[str]:
    """From the `[pack]` table, which comes first. The rest is parsed only if it applies."""
    return list(tomllib.loads(text.partition("\n\n")[0])["pack"]["markers"])


def _merge(under: Mapping[str, Any], over: Mapping[str, Any]) -> Raw:
    """Tables merge, lists are joined, and any other value is replaced."""
    merged = dict(under)
    for key, value in over.items():
        if isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = _merge(merged[key], value)
        elif isinstance(value, list) and isinstance(merged.get(key), list):
            merged[key] = [*merged[key], *value]
        else:
            merged[key] = value
    return merged


def _read_file(file: Path) -> Raw:
    try:
        with file.open("rb") as stream:
            text = read_text(str(file), stream)
    except OSError as error:
        raise ReviewError(f"cannot read settings from {file}: {error.strerror}") from None
    except Unreadable as error:
        raise ReviewError(f"cannot read settings from {error}") from None
    return _parse(str(file), text, nested=file.name == _PROJECT_FILE)


def _file_in(snapshot: Snapshot, only: str | None = None) -> _File | None:
    try:
        if only != _PROJECT_FILE and SETTINGS_FILE in snapshot.entries:
            return _File(SETTINGS_FILE, snapshot.text(SETTINGS_FILE))
        # A broken pyproject.toml that holds nothing of ours must not stop the review.
        has_project = only != SETTINGS_FILE and _PROJECT_FILE in snapshot.entries
        if has_project and "reviewbot" in snapshot.text(_PROJECT_FILE):
            return _File(_PROJECT_FILE, snapshot.text(_PROJECT_FILE))
    except Unreadable as error:
        raise ReviewError(f"cannot read settings from {error}. {error.remedy or ''}") from None
    return None


def _source(file: _File | None, snapshot: Snapshot | None) -> str:
    if file is None or snapshot is None:
        return "settings"
    return f"{file.name} at {snapshot.commit[:12]}" if snapshot.commit else file.name


def _table(file: _File | None, snapshot: Snapshot | None) -> Raw:
    if file is None:
        return {}
    return _parse(_source(file, snapshot), file.text, nested=file.name == _PROJECT_FILE)


def _parse(source: str, text: str, *, nested: bool) -> Raw:
    try:
        document = parse_toml(text)
    except ValueError as error:
        raise ReviewError(f"{source} is not valid TOML: {error}") from None
    if not nested:
        return document
    tools = document.get("tool")
    table: Raw = tools.get("reviewbot", {}) if isinstance(tools, dict) else {}
    return table
