"""The version of a linter that the repository asks for."""

import re
from typing import NamedTuple

from reviewbot.linters.precommit import CONFIG, hook_runs
from reviewbot.linters.ruff_settings import CONFIG_NAMES, config_in, read_config
from reviewbot.linters.runs import Run
from reviewbot.repo.snapshot import Snapshot

Version = tuple[int, ...]

_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock")
_REQUIREMENTS = re.compile(
    r"pyproject\.toml|setup\.(?:py|cfg)|tox\.ini"
    r"|(?:requirements/)?[\w.-]*(?:requirements|constraints)[\w.-]*\.txt|requirements/[\w.-]+\.txt"
)
_NUMBER = r"(\d+\.\d+(?:\.\d+)?)"


class Pin(NamedTuple):
    version: Version  # two numbers stand for any release of that series

    def accepts(self, version: Version) -> bool:
        return version[: len(self.version)] == self.version

    def __str__(self) -> str:
        return ".".join(map(str, self.version)) + ".x" * (len(self.version) < 3)


def parse_version(text: str) -> Version:
    return tuple(int(number) for number in re.findall(r"\d{1,9}", text)[:3])


def pin_for(snapshot: Snapshot, run: Run) -> Pin | None:
    """A hook installs its own version. Any other run gets the project's."""
    if run.version:
        return Pin(parse_version(run.version))
    return snapshot.derive(_project_pin, run.tool, run.source)


def pinned_alike(first: Snapshot, second: Snapshot, run: Run) -> bool:
    """Whether each file from which the first takes this run's pin is the same in the second."""
    paths = [run.source]
    if not run.version:
        paths += [CONFIG, *CONFIG_NAMES, *_LOCKS, *first.derive(_requirement_files)]
    pairs = ((first.entries.get(path), second.entries.get(path)) for path in paths)
    return all(one == other and not (one and one.is_link) for one, other in pairs)


def _requirement_files(snapshot: Snapshot) -> list[str]:
    paths = snapshot.files(".txt", ".toml", "setup.py", ".cfg", ".ini")
    return [path for path in paths if _REQUIREMENTS.fullmatch(path)]


def _project_pin(snapshot: Snapshot, tool: str, source: str) -> Pin | None:
    listed = [source, *snapshot.derive(_requirement_files)]
    requirements = "\n".join(snapshot.text(p) for p in listed if p in snapshot.entries)
    requirements = re.sub(r"#.*", "", requirements)
    # The look behind comes second, since a pattern that starts with a word is far quicker.
    name = rf"{tool}(?<![\w.-]{tool})(?:\[[\w, ]*\])? *"
    exact = re.search(rf"{name}(?:== *|= *[\"']=*)(\d+\.\d+\.\d+)", requirements)
    found = exact[1] if exact else _required(snapshot, tool) or _locked(snapshot, tool)
    if found:
        return Pin(parse_version(found))
    # An open-ended `>=` pins nothing: it installs the newest.
    series = rf"{name}(?:[~=]= *|= *[\"'][~^]|>= *(?=[\d.]+ *, *<)){_NUMBER}"
    if bounded := re.search(series, requirements):
        return Pin(parse_version(bounded[1])[:2])
    hooks = (run for run in snapshot.derive(hook_runs) if run.tool == tool)
    return next((Pin(parse_version(run.version)) for run in hooks if run.version), None)


def _required(snapshot: Snapshot, tool: str) -> str | None:
    if tool != "ruff":
        return None
    path = config_in(snapshot, "")
    wanted = read_config(snapshot, path).get("required-version") if path else None
    found = re.fullmatch(rf"(?:==)? *{_NUMBER}", str(wanted))
    return found[1] if found else None


def _locked(snapshot: Snapshot, tool: str) -> str | None:
    # A lock can be megabytes of TOML, which would take longer to parse than the linter to run.
    entry = re.compile(rf'\nname = "{tool}"\r?\nversion = "{_NUMBER}'.encode())
    for path in _LOCKS:
        if path in snapshot.entries and (found := entry.search(snapshot.read(path))):
            return found[1].decode()
    return None
