"""Read the settings: the packs that apply, overlaid with the repository's own file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reviewbot.config import SETTINGS_FILE, Configuration, Raw, Settings, validate
from reviewbot.errors import ReviewError, Unreadable
from reviewbot.prose import code, did_you_mean
from reviewbot.repo.snapshot import Snapshot
from reviewbot.repo.text import read_text
from reviewbot.repo.toml import parse_toml


def load(snapshot: Snapshot | None, file: Path | None) -> Configuration:
    """Read `file` if there is one, else the settings in the snapshot."""
    source, own = _read_file(file) if file else _read_tree(snapshot)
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
    return Configuration(validate(Settings, _merge(merged, own), source), wanted, source)


def _frameworks_found(snapshot: Snapshot, shipped: dict[str, Raw]) -> Raw:
    """A trimmed copy of a framework has the same arithmetic, but not its team's CI or habits."""
    found: Raw = {}
    for pack in shipped.values():
        if any(map(snapshot.exists, pack["pack"].get("framework-markers", ()))):
            found = _merge(found, {"rules": {"topology": pack["rules"]["topology"]}})
    return found


def packs_folder() -> Path:
    package = Path(__file__).parent
    return package / "_packs" if (package / "_packs").is_dir() else package.parent / "rules"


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


def _read_file(file: Path) -> tuple[str, Raw]:
    try:
        with file.open("rb") as stream:
            text = read_text(str(file), stream)
    except OSError as error:
        raise ReviewError(f"cannot read settings from {file}: {error.strerror}") from None
    except Unreadable as error:
        raise ReviewError(f"cannot read settings from {error}") from None
    return str(file), _parse(str(file), text, nested=file.name == "pyproject.toml")


def _read_tree(snapshot: Snapshot | None) -> tuple[str, Raw]:
    if snapshot is None:
        return "settings", {}
    at = f" at {snapshot.commit[:12]}" if snapshot.commit else ""
    try:
        if SETTINGS_FILE in snapshot.entries:
            source = SETTINGS_FILE + at
            return source, _parse(source, snapshot.text(SETTINGS_FILE), nested=False)
        # A broken pyproject.toml that holds nothing of ours must not stop the review.
        if "pyproject.toml" in snapshot.entries and "reviewbot" in snapshot.text("pyproject.toml"):
            source = "pyproject.toml" + at
            return source, _parse(source, snapshot.text("pyproject.toml"), nested=True)
    except Unreadable as error:
        raise ReviewError(f"cannot read settings from {error}. {error.remedy or ''}") from None
    return "settings", {}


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
