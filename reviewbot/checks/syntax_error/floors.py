"""The oldest Python that a file must compile with."""

import ast
import posixpath
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from reviewbot.checks.syntax_error.sources import Source
from reviewbot.errors import Malformed
from reviewbot.lang.data.declarations import PYTHON, line_of
from reviewbot.lang.data.documents import read_toml, strings, table
from reviewbot.lang.data.floors import floor_for
from reviewbot.lang.layout import is_conftest
from reviewbot.lang.python.module import Module, parses, read_module
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_ROOT = "pyproject.toml"
_OWN_FLOOR = re.compile(
    r"""^# requires-python *= *["'].*?(?:>=?|==|~=) *3\.(\d{1,2})|\A#!.*python3\.(\d{1,2})""",
    re.MULTILINE,
)
_NAMED_AFTER_A_VERSION = re.compile(r"(?<![a-z])py(thon)?_?3[._]?\d|pep_?\d{3}", re.IGNORECASE)
_ASKS_VERSION = re.compile(r"version_info|python_version|PY_?3\d|SyntaxError", re.IGNORECASE)


class Floor(NamedTuple):
    minor: int  # of Python 3
    path: str  # where it is declared
    line: int | None


def floor_of(source: Source) -> Floor | None:
    if own := _OWN_FLOOR.search(source.text):
        line = source.text.count("\n", 0, own.start()) + 1
        return Floor(int(own[1] or own[2]), source.path, line)
    return project_floor(source.snapshot, source.path)


def project_floor(snapshot: Snapshot, path: str) -> Floor | None:
    with suppress(Malformed):  # such a manifest declares nothing, and is reported itself
        declared = floor_for(snapshot, path, PYTHON)
        if declared and _is_in_root_workspace(snapshot, declared.path):
            root = floor_for(snapshot, _ROOT, PYTHON) or declared
            declared = max(declared, root, key=lambda each: each.rank)
        if declared and declared.floor:
            minor = declared.floor.minor if declared.floor.major == 3 else 0
            return Floor(minor, declared.path, snapshot.derive(line_of, declared))
    return None


def _is_in_root_workspace(snapshot: Snapshot, manifest: str) -> bool:
    """uv runs all members of a workspace with a Python that suits its root too."""
    if manifest == _ROOT or _ROOT not in snapshot.entries:
        return False
    members = strings(table(read_toml(snapshot, _ROOT), "tool", "uv", "workspace").get("members"))
    return any(fnmatchcase(posixpath.dirname(manifest), each) for each in members)


def is_for_newer_versions(source: Source) -> bool:
    """Whether older versions are kept away from the file."""
    if _NAMED_AFTER_A_VERSION.search(source.path):
        return True
    snapshot = source.snapshot
    stem = posixpath.basename(source.path.removesuffix(".py").removesuffix("/__init__"))
    verdicts: list[bool] = []
    for path, lines in search(snapshot, [stem], ["*.py"]).of(stem).items():
        if path != source.path and parses(snapshot, path):
            module = read_module(snapshot, path)
            if is_conftest(path) and "collect_ignore" in module.source:
                return True
            verdicts += (
                _is_behind_a_test(module, statement)
                for statement in module.import_statements()
                if any(statement.lineno <= line <= (statement.end_lineno or 0) for line in lines)
            )
            if not all(verdicts):
                return False
    return bool(verdicts)


def _is_behind_a_test(module: Module, statement: ast.stmt) -> bool:
    conditions: list[ast.expr] = []
    for around in module.ancestors(statement):
        if isinstance(around, ast.If):
            conditions.append(around.test)
        elif isinstance(around, ast.Try):
            conditions += (each.type for each in around.handlers if each.type)
    return any(_ASKS_VERSION.search(ast.unparse(each)) for each in conditions)
