"""pytest's configuration file, found as pytest finds it."""

import posixpath
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from reviewbot.errors import Unreadable
from reviewbot.lang.data.documents import read_toml
from reviewbot.lang.locations import folders_above
from reviewbot.lang.shell.text import Site
from reviewbot.repo.snapshot import Snapshot

# These count even when they are empty.
_DEDICATED = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_SHARED = ("pyproject.toml", "tox.ini", "setup.cfg")
_LISTS = ("addopts", "testpaths", "python_files", "norecursedirs")


@dataclass(frozen=True)
class Settings:
    folder: str | None = None
    lists: Mapping[str, list[str]] = field(default_factory=dict)
    addopts_site: Site | None = None


def find_settings(snapshot: Snapshot, start: str) -> Settings:
    """The settings for tests whose common ancestor is `start`."""
    for folder in (start, *folders_above(start)):
        for name in (*_DEDICATED, *_SHARED):
            path = posixpath.join(folder, name)
            if path in snapshot.entries and (settings := read_settings(snapshot, path)):
                return settings
    return Settings()


def read_settings(snapshot: Snapshot, path: str) -> Settings | None:
    return snapshot.derive(_settings, path)


def split(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:  # an open quotation mark
        return text.split()


def _settings(snapshot: Snapshot, path: str) -> Settings | None:
    table = _toml_table(snapshot, path) if path.endswith(".toml") else _ini_table(snapshot, path)
    if not isinstance(table, dict):
        if posixpath.basename(path) not in _DEDICATED:
            return None
        table = {}
    lists = {
        name: [str(item) for item in value] if isinstance(value, list) else split(str(value))
        for name, value in table.items()
        if name in _LISTS
    }
    lines = enumerate(snapshot.lines(path), 1)
    site = next((Site(path, n) for n, line in lines if re.match(r"\s*addopts\b", line)), None)
    return Settings(posixpath.dirname(path), lists, site)


def _toml_table(snapshot: Snapshot, path: str) -> object:
    document = read_toml(snapshot, path)
    holder = document if path.endswith("pytest.toml") else document.get("tool")
    table = holder.get("pytest") if isinstance(holder, dict) else None
    return table.get("ini_options", table) if isinstance(table, dict) else None


def _ini_table(snapshot: Snapshot, path: str) -> object:
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string(snapshot.text(path))
    except configparser.Error as error:
        raise Unreadable(path, f"it is not valid INI: {error.message.splitlines()[0]}") from None
    section = "tool:pytest" if path.endswith(".cfg") else "pytest"
    return dict(parser[section]) if parser.has_section(section) else None
