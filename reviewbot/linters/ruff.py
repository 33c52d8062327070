"""Run ruff on a skeleton. A stand-in is brought as near to the pinned version as it can come."""

import json
import posixpath
import re
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.data.documents import read_toml, table
from reviewbot.lang.locations import folders_above
from reviewbot.linters import ruff_settings as settings
from reviewbot.linters.pins import Pin, Version, parse_version
from reviewbot.linters.runs import Run
from reviewbot.linters.skeleton import Skeleton, skeleton_of, toml_lines
from reviewbot.linters.tools import batches, execute
from reviewbot.linters.versions import Tool
from reviewbot.model import Edit
from reviewbot.prose import code
from reviewbot.repo.edits import edits_between
from reviewbot.repo.snapshot import Snapshot

UNSORTED = "I001"
SYNTAX_ERROR = "invalid-syntax"
# Ruff 0.16 replaced its default rules. With no pin, only those in both sets are certain.
_OLD_DEFAULTS = {"select": ["E4", "E7", "E9", "F"]}
_COMMON_DEFAULTS = {"select": ["E722", "E9", "F"], "ignore": ["F403", "F405", "F406", "F722"]}
_DEFAULT_TARGETS = (((0, 8, 0), "py38"), ((0, 14, 0), "py39"), ((0, 17, 0), "py310"))
# What these say of a `noqa` comment depends on every other rule of the same version.
_ABOUT_SUPPRESSIONS = ("RUF100", "RUF101", "RUF102")
# These say now what they always did. Ruff goes on widening the rest, and keeps no record of it.
_STEADY = re.compile(r"(?!F402)[DEFW]\d+|T20\d|TID25[12]|invalid-syntax")
_ISOLATED_FILE = ".reviewbot-isolated.toml"  # a name that other runs will not discover
_DEFAULTS_FILE = ".reviewbot-defaults.toml"

Splice = tuple[int, int, str]  # offsets in the text, and what goes between them


class Diagnostic(NamedTuple):
    code: str
    message: str
    line: int
    end_line: int
    fix: tuple[Splice, ...] = ()
    fix_message: str | None = None
    fix_is_safe: bool = False
    marked: str = ""  # the source that it underlines


def skeleton_for(snapshot: Snapshot, tool: Tool) -> Skeleton:
    # Before 0.13, an import was first party if its top package was in the tree.
    return snapshot.derive(skeleton_of, tool.stands_in_before(0, 13, 0))


def sorts_by_default(pin: Pin | None) -> bool:
    return pin is not None and pin.version >= (0, 16)


def is_steady(rule: str) -> bool:
    return bool(_STEADY.fullmatch(rule))


def check(
    snapshot: Snapshot, run: Run, tool: Tool, paths: Sequence[str]
) -> dict[str, list[Diagnostic]]:
    """The diagnostics of files that are in the skeleton. Both rules share the work."""
    known = snapshot.derive(_results, run, tool)
    skeleton = skeleton_for(snapshot, tool)
    for batch in batches([path for path in paths if path not in known]):
        for path in batch:
            if settings.may_place_imports(snapshot, run, path):
                skeleton.add_imports(path)
        output = start(skeleton, run, tool, batch, "check", "--no-fix", "--output-format=json")
        by_file = {_as_printed(skeleton.locate(path)): path for path in batch}
        found: dict[str, list[dict[str, Any]]] = {path: [] for path in batch}
        for raw in json.loads(output or "[]"):
            if raw["filename"] in by_file:
                found[by_file[raw["filename"]]].append(raw)
        for path, raws in found.items():
            known[path] = list(_diagnostics(snapshot, path, run, tool, raws)) if raws else []
    return {path: known[path] for path in paths}


def format_files(snapshot: Snapshot, run: Run, tool: Tool, paths: Sequence[str]) -> dict[str, str]:
    """The formatted text. A file that ruff cannot parse comes back as it was."""
    skeleton = skeleton_for(snapshot, tool)
    try:
        for batch in batches(paths):
            start(skeleton, run, tool, batch, "format")
    finally:
        formatted = {path: skeleton.take_rewritten(path) for path in paths}
    return formatted


def apply_splices(text: str, splices: Sequence[Splice]) -> str:
    """Of splices that overlap, the last is applied."""
    parts, limit = [], len(text)
    for first, end, content in sorted(set(splices), reverse=True):
        if end <= limit:
            parts += [text[end:limit], content]
            limit = first
    return text[:limit] + "".join(reversed(parts))


def edits_of(snapshot: Snapshot, path: str, splices: Sequence[Splice]) -> Iterator[Edit]:
    """Only the lines that they touch are read, since a file may have thousands of fixes."""
    text, starts = snapshot.text(path), snapshot.derive(_line_starts, path)
    groups: list[tuple[int, int, list[Splice]]] = []  # by a slice of the lines
    for splice in sorted(splices):
        first, stop = bisect_right(starts, splice[0]) - 1, bisect_right(starts, splice[1])
        own: list[Splice] = []
        if groups and first <= groups[-1][1]:
            first, earlier, own = groups.pop()
            stop = max(stop, earlier)
        own.append(splice)
        groups.append((first, stop, own))
    for first, stop, own in groups:
        at = starts[first]
        old = text[at : starts[stop] if stop < len(starts) else None]
        new = apply_splices(old, [(start - at, end - at, content) for start, end, content in own])
        yield from edits_between(path, old, new, first + 1)


def _line_starts(snapshot: Snapshot, path: str) -> list[int]:
    return [0, *(found.end() for found in re.finditer("\n", snapshot.text(path)))]


def _results(_: Snapshot, run: Run, tool: Tool) -> dict[str, list[Diagnostic]]:
    return {}


def _as_printed(file: Path) -> str:
    return bytes(file).decode(errors="replace")


def start(
    skeleton: Skeleton,
    run: Run,
    tool: Tool,
    paths: Sequence[str],
    *words: str,
    removed: Collection[str] = (),
) -> str:
    """Returns what it prints. Rules that are `removed` are not selected."""
    arguments = settings.read_arguments(run)
    configs = {settings.config_for(skeleton.snapshot, arguments, path) for path in paths}
    # Ruff must find settings at the root, or it would look above it and in the user's home.
    named = arguments.config or arguments.isolated
    root = arguments.config if named else skeleton.snapshot.derive(settings.config_in, "")
    root_file = _write_chain(
        skeleton, tool, removed, root, _ISOLATED_FILE if named else ".ruff.toml"
    )
    for config in sorted(filter(None, configs - {root})):
        _write_chain(skeleton, tool, removed, config, config)

    command = [*tool.command, *words, "--no-cache", "--force-exclude", "--no-respect-gitignore"]
    if named:
        command.append(f"--config={root_file}")
    for override in arguments.overrides:
        command += [f"--config={line}" for line in toml_lines(_without(removed, override))]
    for option, value in arguments.options:
        if value and option.endswith("select"):
            value = ",".join(_without(removed, {"select": value.split(",")})["select"])
        command.append(option if value is None else f"{option}={value}")
    folder = skeleton.locate(run.folder)
    folder.mkdir(parents=True, exist_ok=True)
    done = execute([*command, "--", *(str(skeleton.locate(path)) for path in paths)], folder)

    # Ruff refuses to select a rule that it has removed since the pin.
    if not (tool.is_pinned or removed) and done.returncode == 2 and "removed" in done.stderr:
        gone = [rule for rule, (status, _) in _statuses(tool).items() if status == "Removed"]
        return start(skeleton, run, tool, paths, *words, removed=gone or [""])
    errors = re.findall(r"^error: .*", done.stderr, re.MULTILINE)
    unparsed = words[0] == "format" and errors and all("Failed to parse" in e for e in errors)
    if done.returncode not in (0, 1) and not unparsed:
        said = done.stderr.replace(f"{skeleton.root}/", "").strip().split("\n")
        cause = next((line for line in reversed(said) if line.startswith("error: ")), said[-1])
        raise Unreadable(
            min(filter(None, configs), default=run.source),
            f"{tool} failed with these settings: {code(cause.strip().removeprefix('Cause: '))}",
            None if tool.is_pinned else tool.remedy,
        )
    return done.stdout


def _write_chain(
    skeleton: Skeleton, tool: Tool, removed: Collection[str], config: str | None, blank: str
) -> Path:
    """Write inert copies of a settings file and those it extends, over the pinned defaults.

    With no settings, the file `blank` stands for them.
    """
    snapshot = skeleton.snapshot
    chain = settings.config_chain(snapshot, config) or [blank]
    defaults = posixpath.join(posixpath.dirname(chain[-1]), _DEFAULTS_FILE)
    for path, parent in zip(chain, [*chain[1:], defaults], strict=True):
        if not path.endswith(".toml"):  # it could take the place of a source file
            raise Unreadable(path, "ruff's settings are expected in a `.toml` file")
        folder = posixpath.dirname(path)
        own = (
            settings.inert_settings(settings.read_config(snapshot, path), folder) if config else {}
        )
        values = _without(removed, own) | {"extend": settings.relative(parent, folder)}
        # Ruff infers its target from the project beside its settings.
        project = {"project": python_requirement(snapshot, folder)}
        if settings.is_pyproject(path):
            values = project | {"tool": {"ruff": values}}
        elif not (beside := skeleton.locate(posixpath.join(folder, "pyproject.toml"))).exists():
            skeleton.write(str(beside.relative_to(skeleton.root)), "\n".join(toml_lines(project)))
        skeleton.write(path, "\n".join(toml_lines(values)))
    skeleton.write(defaults, "\n".join(toml_lines(_pinned_defaults(snapshot, tool, chain[-1]))))
    return skeleton.locate(chain[0])


def python_requirement(snapshot: Snapshot, folder: str) -> dict[str, Any]:
    path = posixpath.join(folder, "pyproject.toml")
    project = table(read_toml(snapshot, path), "project") if path in snapshot.entries else {}
    return {key: value for key, value in project.items() if key == "requires-python"}


def _pinned_defaults(snapshot: Snapshot, tool: Tool, config: str) -> dict[str, Any]:
    defaults: dict[str, Any] = {}
    if tool.stands_in_before(0, 16, 0):
        defaults["lint"] = _OLD_DEFAULTS
    elif tool.pin is None or tool.stands_in_after(0, 16, 0):
        defaults["lint"] = _COMMON_DEFAULTS
    # Before 0.11, only settings inside pyproject.toml took their target from it.
    infers = settings.is_pyproject(config) or not tool.stands_in_before(0, 11, 0)
    if not (infers and any(python_requirement(snapshot, f) for f in folders_above(config))):
        targets = (name for release, name in _DEFAULT_TARGETS if tool.stands_in_before(*release))
        if target := next(targets, None):
            defaults["target-version"] = target
    return defaults


def _without(removed: Collection[str], values: dict[str, Any]) -> dict[str, Any]:
    kept = dict(values)
    for key, value in values.items():
        if key == "lint" and isinstance(value, dict):
            kept[key] = _without(removed, value)
        elif key in ("select", "extend-select") and isinstance(value, list):
            kept[key] = [each for each in value if each not in removed]
    return kept


def _pinned_version_reports(tool: Tool, rule: str) -> bool:
    if tool.is_pinned or tool.pin is None:
        return True
    status, since = _statuses(tool).get(rule, ("Stable", ()))
    is_old_enough = since <= (*tool.pin.version, 0)[:3]
    return status != "Preview" and is_old_enough and rule not in _ABOUT_SUPPRESSIONS


@cache
def _statuses(tool: Tool) -> dict[str, tuple[str, Version]]:
    """Ruff's own record of when each rule became stable, or was removed."""
    listed = execute([*tool.command, "rule", "--all", "--output-format=json"], Path("/")).stdout
    return {
        rule["code"] or rule["name"]: (status, parse_version(details["since"]))
        for rule in json.loads(listed or "[]")
        for status, details in table(rule, "status").items()
    }


def _diagnostics(
    snapshot: Snapshot, path: str, run: Run, tool: Tool, raws: Sequence[dict[str, Any]]
) -> Iterator[Diagnostic]:
    text, starts = snapshot.text(path), snapshot.derive(_line_starts, path)

    def offset(place: dict[str, int]) -> int:
        is_past_the_end = place["row"] > len(starts)
        return len(text) if is_past_the_end else starts[place["row"] - 1] + place["column"] - 1

    for raw in raws:
        rule = (raw["code"] or raw.get("name") or SYNTAX_ERROR).replace("E999", SYNTAX_ERROR)
        fix = raw.get("fix") or {}
        is_safe = fix.get("applicability") == "safe"
        if _pinned_version_reports(tool, rule) and (
            is_safe or not settings.fails_only_on_fixes(run)
        ):
            yield Diagnostic(
                rule,
                raw["message"].removeprefix("SyntaxError: "),
                raw["location"]["row"],
                raw["end_location"]["row"],
                tuple(
                    (offset(edit["location"]), offset(edit["end_location"]), edit["content"])
                    for edit in fix.get("edits", ())
                ),
                fix.get("message"),
                is_safe,
                text[offset(raw["location"]) : offset(raw["end_location"])],
            )
