"""Ruff's settings files and command line, reduced to what decides its verdict."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from reviewbot.errors import Unreadable
from reviewbot.lang.data.documents import read_toml, strings, table
from reviewbot.lang.data.toml import parse_toml
from reviewbot.lang.locations import folders_above
from reviewbot.linters.runs import Run, inside
from reviewbot.prose import code
from reviewbot.repo.snapshot import Snapshot

CONFIG_NAMES = (".ruff.toml", "ruff.toml", "pyproject.toml")  # the first one wins

# Settings and options are taken from lists of what is known to be inert, so one that a later
# ruff adds cannot make it write a file or read outside the tree.
_PLAIN_SETTINGS = re.compile(
    r"lint|format|preview|(extend-)?(exclude|include)|builtins|(per-file-)?target-version"
    r"|line-length|indent-width"
    # The rest are the older spellings of `lint.*`.
    r"|(extend-)?(select|ignore|(un)?fixable|per-file-ignores)|extend-(un)?safe-fixes|external"
    r"|allowed-confusables|dummy-variable-rgx|explicit-preview-rules|logger-objects|task-tags"
    r"|typing-modules|flake8-[a-z-]+|isort|mccabe|pep8-naming|py(codestyle|docstyle|flakes|lint)"
    r"|pyupgrade"
)
_PATH_SETTINGS = ("src", "namespace-packages")
_KEPT_WITH_VALUE = re.compile(
    r"--((extend-)?(select|ignore|exclude|fixable|per-file-ignores)|unfixable|target-version"
    r"|line-length)"
)
_KEPT = ("--preview", "--no-preview", "--ignore-noqa")
_DROPPED_WITH_VALUE = ("--output-format", "--format", "--output-file", "-o", "--cache-dir")
_DROPPED = re.compile(
    r"--(no-)?(fix|unsafe-fixes|show-fixes|show-source|force-exclude|respect-gitignore|cache)"
    r"|--(check|diff|fix-only|exit-zero|exit-non-zero-on-(fix|format)|statistics|verbose|quiet)"
    r"|--silent|--color(=\w+)?|-[envqs]+|--"
)
_ADVISORY = ("--exit-zero", "-e")
_ABOUT_IMPORTS = re.compile(r"ALL|(?:I|TCH?|TYP)\d*|[a-z].*")
_SORT_SELECTORS = ("ALL", "I", "I0", "I00", "I001", "unsorted-imports")  # least specific first


@dataclass
class Arguments:
    options: list[tuple[str, str | None]] = field(default_factory=list)  # safe to pass on
    overrides: list[dict[str, Any]] = field(default_factory=list)  # from `--config KEY=VALUE`
    config: str | None = None
    isolated: bool = False
    paths: list[str] = field(default_factory=list)


def read_arguments(run: Run) -> Arguments:
    found = Arguments()
    words = iter(run.args)
    for word in words:
        option, equals, value = word.partition("=")
        if not word.startswith("-"):
            found.paths.append(word)
        elif word in _KEPT:
            found.options.append((word, None))
        elif word == "--isolated":
            found.isolated = True
        elif _KEPT_WITH_VALUE.fullmatch(option):
            found.options.append((option, value if equals else next(words, "")))
        elif option == "--config":
            _read_config_option(run, value if equals else next(words, ""), found)
        elif option in _DROPPED_WITH_VALUE:
            if not equals:
                next(words, "")
        elif not _DROPPED.fullmatch(word):
            raise Unreadable(run.source, f"it gives ruff {code(word)}, which is not supported")
    return found


def _read_config_option(run: Run, value: str, found: Arguments) -> None:
    try:
        override = parse_toml(value)
    except ValueError:
        found.config = inside(run.folder, value)
        if not found.config:
            raise _outside(run.source, value) from None
    else:
        found.overrides.append(inert_settings(override, run.folder))


def fails_only_on_fixes(run: Run) -> bool:
    return not {"--fix-only", "--diff", *_ADVISORY}.isdisjoint(run.args)


def is_advisory(run: Run) -> bool:
    """Whether it passes whatever it finds. A hook that edits a file fails all the same."""
    passes = run.tool == "ruff" and not set(_ADVISORY).isdisjoint(run.args)
    return passes and "--fix" not in run.args


def config_in(snapshot: Snapshot, folder: str) -> str | None:
    for name in CONFIG_NAMES:
        path = posixpath.join(folder, name)
        if path in snapshot.entries and (
            name != "pyproject.toml"
            or (
                b"ruff" in snapshot.read(path)
                and "ruff" in table(read_toml(snapshot, path), "tool")
            )
        ):
            return path
    return None


def config_for(snapshot: Snapshot, arguments: Arguments, path: str) -> str | None:
    """The settings file that governs a source file."""
    if arguments.isolated or arguments.config:
        return arguments.config
    nearest = (snapshot.derive(config_in, folder) for folder in folders_above(path))
    return next(filter(None, nearest), None)


def read_config(snapshot: Snapshot, path: str) -> dict[str, Any]:
    document = read_toml(snapshot, path)
    return table(document, "tool", "ruff") if is_pyproject(path) else document


def is_pyproject(path: str) -> bool:
    return path.endswith("pyproject.toml")


def config_chain(snapshot: Snapshot, path: str | None) -> list[str]:
    """A settings file, then the one that it extends, and so on."""
    chain: list[str] = []
    while path:
        if path in chain:
            raise Unreadable(path, "its ruff settings extend themselves")
        chain.append(path)
        parent = read_config(snapshot, path).get("extend")
        if parent is None:
            break
        if not (path := inside(posixpath.dirname(path), str(parent))):
            raise _outside(chain[-1], str(parent))
    return chain


def inert_settings(settings: dict[str, Any], folder: str) -> dict[str, Any]:
    """Without `extend`, without what only steers output, and with no path that leaves the tree."""
    kept = {key: value for key, value in settings.items() if _PLAIN_SETTINGS.fullmatch(key)}
    for key in _PATH_SETTINGS:
        if key in settings:
            paths = (inside(folder, path) for path in strings(settings[key]))
            kept[key] = [relative(path, folder) for path in paths if path is not None]
    return kept


def relative(path: str, folder: str) -> str:
    return "./" + posixpath.relpath("/" + path, "/" + folder)


def layers(snapshot: Snapshot, run: Run, path: str) -> Iterator[dict[str, Any]]:
    """The settings that apply to a file, weakest first."""
    arguments = read_arguments(run)
    for config in reversed(config_chain(snapshot, config_for(snapshot, arguments, path))):
        yield read_config(snapshot, config)
    yield from arguments.overrides
    given: dict[str, Any] = {}
    for option, value in arguments.options:
        key = option.removeprefix("--")
        given[key] = True if value is None else [*given.get(key, ()), *value.split(",")]
    yield given


def sorts_imports(snapshot: Snapshot, run: Run, path: str, *, by_default: bool) -> bool:
    """Whether I001 is selected for a file."""
    selected = by_default
    for layer in layers(snapshot, run, path):
        lint = layer | table(layer, "lint")
        on, off = (
            {each.strip() for each in strings(lint.get(key)) + strings(lint.get(f"extend-{key}"))}
            for key in ("select", "ignore")
        )
        selected = selected and "select" not in lint
        for selector in _SORT_SELECTORS:
            selected = (selected or selector in on) and selector not in off
    return selected


def may_place_imports(snapshot: Snapshot, run: Run, path: str) -> bool:
    """Whether a rule that is on may ask which imports are first party."""
    lints = [layer | table(layer, "lint") for layer in layers(snapshot, run, path)]
    chosen = (
        each.strip()
        for lint in lints
        for each in strings(lint.get("select")) + strings(lint.get("extend-select"))
    )
    return (
        path.endswith(("__init__.py", "__init__.pyi"))
        or not any("select" in lint for lint in lints)
        or any(lint.get("preview") for lint in lints)
        or any(map(_ABOUT_IMPORTS.fullmatch, chosen))
    )


def _outside(source: str, path: str) -> Unreadable:
    reason = f"it takes ruff's settings from {code(path)}, which is not a file of the repository"
    return Unreadable(source, reason)
