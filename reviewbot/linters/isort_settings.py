"""isort's settings files and command line, reduced to what decides its verdict."""

import configparser
import io
import posixpath
import re
from contextlib import redirect_stderr, redirect_stdout
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.data.documents import read_toml, table
from reviewbot.lang.locations import folders_above, is_within
from reviewbot.linters.runs import Run, inside
from reviewbot.prose import code
from reviewbot.repo.snapshot import Snapshot

_SECTIONS = {  # in the order that isort tries them
    ".isort.cfg": ("settings", "isort"),
    "pyproject.toml": (),
    "setup.cfg": ("isort", "tool:isort"),
    "tox.ini": ("isort", "tool:isort"),
    ".editorconfig": ("*", "*.py", "**.py"),
}
CONFIG_NAMES = tuple(_SECTIONS)
# Only these reach isort. None of them names a path, a plugin or a program.
_PLAIN_SETTINGS = re.compile(
    r"profile|py_version|(line|wrap)_length|(no_|only_)?sections|default_section|indent"
    r"|force_\w+|forced_separate|multi_line_output|comment_prefix|length_sort\w*|append_only"
    r"|(add|remove)_imports|reverse_(relative|sort)|single_line_exclusions|balanced_wrapping"
    r"|import_(heading|footer)_\w+|use_parentheses|order_by_type|lines_(before|after|between)_\w+"
    r"|combine_\w+|(include|split_on)_trailing_comma|(from|star)_first|lexicographical"
    r"|group_by_package|separate_packages|ignore_(whitespace|comments)|no_(lines_before|inline_sort)"
    r"|case_sensitive|ensure_newline_before_comments|honor_\w+|remove_redundant_aliases"
    r"|float_to_top|treat_(all_)?comments_as_code|constants|classes|variables|dedup_headings"
    r"|(auto_identify_)?namespace_packages|indented_import_headings"
    r"|sort_(order|reexports|relative_in_force_sorted_sections)"
)
# isort turns these into regular expressions without escaping them.
_MODULE_PATTERN = re.compile(r"[\w.?-]*(?:\*[\w.-]*){0,2}")
_SKIPPED_BY_DEFAULT = (
    ".venv,venv,.tox,.eggs,.git,.hg,.mypy_cache,.nox,.svn,.bzr,_build,buck-out,build,dist,"
    ".pants.d,.direnv,node_modules,__pypackages__,.pytype"
)
_PROFILES = (
    *("black", "django", "pycharm", "google", "open_stack", "plone", "attrs", "hug", "wemake"),
    "appnexus",
)
_LARGEST_NUMBER = 10_000


class IsortSettings(NamedTuple):
    source: str
    folder: str  # what the paths in `values` are relative to
    values: dict[str, Any]

    def skips(self, path: str) -> bool:
        name = posixpath.relpath("/" + path, "/" + self.folder)
        skipped = _listed(self.values.get("skip", _SKIPPED_BY_DEFAULT))
        skipped += _listed(self.values.get("extend_skip"))
        globs = _listed(self.values.get("skip_glob")) + _listed(self.values.get("extend_skip_glob"))
        names = [name, *filter(None, folders_above(name))]
        return any(
            each in name.split("/") or is_within(name, posixpath.normpath(each)) for each in skipped
        ) or any(fnmatchcase(lead + n, glob) for glob in globs for n in names for lead in ("", "/"))


@lru_cache(maxsize=32)
def read_arguments(run: Run) -> dict[str, Any]:
    """The command line as settings, with its paths under "files"."""
    if not run.args:
        return {}
    from isort.main import parse_args

    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            given = parse_args(run.args)
    except (SystemExit, KeyError, ValueError):
        reason = f"isort does not accept the arguments {code(' '.join(run.args))}"
        raise Unreadable(run.source, reason) from None
    return {key: getattr(value, "name", value) for key, value in given.items()}


def config_in(snapshot: Snapshot, folder: str) -> str | None:
    paths = (posixpath.join(folder, name) for name in CONFIG_NAMES)
    return next((p for p in paths if p in snapshot.entries and read_config(snapshot, p)), None)


def settings_for(snapshot: Snapshot, run: Run, path: str) -> IsortSettings:
    given = read_arguments(run)
    named = given.get("settings_path") or given.get("settings_file")
    start = posixpath.dirname(path)
    if run.names_paths and not given.get("resolve_all_configs"):
        start = inside(run.folder, [*given.get("files", ()), "."][0]) or ""
    if named:
        if (target := inside(run.folder, named)) is None:
            reason = f"it takes isort's settings from {code(named)}, outside the repository"
            raise Unreadable(run.source, reason)
        start = target
    if named and start not in snapshot.folders:
        config: str | None = start
    else:
        nearest = (snapshot.derive(config_in, each) for each in (start, *folders_above(start)))
        config = next(filter(None, nearest), None)
    if config is None:
        return IsortSettings(run.source, run.folder, given)
    return IsortSettings(config, posixpath.dirname(config), read_config(snapshot, config) | given)


def read_config(snapshot: Snapshot, path: str) -> dict[str, Any]:
    return snapshot.derive(_config, path)


def _config(snapshot: Snapshot, path: str) -> dict[str, Any]:
    name, text = posixpath.basename(path), snapshot.text(path)
    if name.endswith(".toml"):
        return table(read_toml(snapshot, path), "tool", "isort") if "isort" in text else {}
    parser = configparser.ConfigParser(strict=False, interpolation=None)
    try:
        parser.read_string("[preamble]\n" + text)
    except configparser.Error:
        return {}  # isort, too, goes on to the next file
    sections = filter(parser.has_section, _SECTIONS.get(name, ("isort", "tool:isort")))
    values: dict[str, Any] = {k: v for section in sections for k, v in parser.items(section)}
    if name == ".editorconfig":
        if values.get("max_line_length", "").isdecimal():
            values["line_length"] = values["max_line_length"]
        if style := values.get("indent_style"):
            values["indent"] = "tab" if style == "tab" else values.get("indent_size", "4")
        return {k: v for k, v in values.items() if _PLAIN_SETTINGS.fullmatch(k) or "known_" in k}
    return values


def inert_settings(snapshot: Snapshot, settings: IsortSettings) -> dict[str, Any]:
    """What can be handed to isort. Raises where its verdict would need a plugin."""
    values = settings.values
    for key, built_in in (
        ("formatter", []),
        ("sort_order", ["natural", "native"]),
        ("profile", _PROFILES),
    ):
        if values.get(key) and values[key] not in built_in:
            reason = f"isort's {code(f'{key} = {values[key]}')} needs a plugin, and none is loaded"
            raise Unreadable(settings.source, reason)
    kept = {key: value for key, value in values.items() if _PLAIN_SETTINGS.fullmatch(key)}
    for key, value in kept.items():
        if isinstance(value, int | float | str) and _number(value) > _LARGEST_NUMBER:
            raise Unreadable(settings.source, f"isort's {code(key)} is out of range")
    for key, value in values.items():
        if re.fullmatch(r"known_\w+|extra_standard_library", key):
            kept[key] = _modules(snapshot, settings, _listed(value))
    if "src_paths" in values:
        paths = (inside(settings.folder, path) for path in _listed(values["src_paths"]))
        kept["src_paths"] = [
            posixpath.relpath("/" + path, "/" + settings.folder)
            for path in paths
            if path is not None
        ]
    return kept


def _modules(snapshot: Snapshot, settings: IsortSettings, patterns: list[str]) -> list[str]:
    """A pattern that ends in a slash stands for the folders in that folder."""
    parents = {inside(settings.folder, each) for each in patterns if each.endswith("/")}
    split = map(posixpath.split, sorted(snapshot.folders) if parents else ())
    names = [*patterns, *(name for parent, name in split if name and parent in parents)]
    return [name for name in names if name.count("?") < 4 and _MODULE_PATTERN.fullmatch(name)]


def _number(value: float | str) -> float:
    try:
        return abs(float(value))
    except (ValueError, OverflowError):
        return 0


def _listed(value: object) -> list[str]:
    items = value if isinstance(value, list) else re.split(r"[,\n]", str(value or ""))
    return [text for item in items if (text := str(item).strip())]
