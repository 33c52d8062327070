"""The dependencies, and the Python, that one manifest declares."""

import ast
import configparser
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from reviewbot.errors import Unreadable
from reviewbot.lang.data.documents import read_toml, table
from reviewbot.lang.python.bindings import sole_assignment
from reviewbot.lang.python.module import Module, read_module, string_value
from reviewbot.repo.snapshot import Snapshot

PYTHON = "python"
_MAIN_LISTS = re.compile(r"(requirements[-_./])?(requirements|base|common|core|main|runtime)\.\w+")
# The requirement as written, whether every installation has it, and whether it replaces others.
_Written = tuple[str, bool, bool]


class Declaration(NamedTuple):
    package: str
    text: str
    path: str
    floor: Version | None
    excludes_floor: bool  # `>` rather than `>=`
    marker: Marker | None
    required: bool  # not an extra, a group or a side list
    overrides: bool

    @property
    def rank(self) -> tuple[Version, bool]:
        return self.floor or Version("0.dev0"), self.excludes_floor


def declarations(snapshot: Snapshot, path: str) -> list[Declaration]:
    return snapshot.derive(_declarations, path)


def line_of(snapshot: Snapshot, declaration: Declaration) -> int | None:
    lines = list(enumerate(snapshot.lines(declaration.path), 1))
    name = "[-_.]".join(declaration.package.split("-"))
    version = re.escape(declaration.floor.base_version if declaration.floor else "")
    for pattern in (re.escape(declaration.text), rf"(?<![a-z]){name}(?![a-z]).*{version}"):
        for number, text in lines:
            if re.search(rf"{pattern}(?![\w-])", text.partition("#")[0], re.IGNORECASE):
                return number
    return None


def home_of(manifest: str) -> str:
    """The folder that a manifest speaks for."""
    folder = posixpath.dirname(manifest)
    return posixpath.dirname(folder) if posixpath.basename(folder) == "requirements" else folder


def _declarations(snapshot: Snapshot, path: str) -> list[Declaration]:
    readers = {"pyproject.toml": _pyproject, "setup.py": _setup_py, "setup.cfg": _setup_cfg}
    found = []
    for written, required, overrides in readers.get(posixpath.basename(path), _list)(
        snapshot, path
    ):
        text = re.split(r"(?:^|\s)(?:#|--hash)", written)[0].strip(" \t\\")
        try:
            requirement = Requirement(text)
        except InvalidRequirement:  # an option, a path or a bare URL
            continue
        floor, excludes = max(_lower_bounds(requirement), default=(None, False))
        name, marker = canonicalize_name(requirement.name), requirement.marker
        found.append(Declaration(name, text, path, floor, excludes, marker, required, overrides))
    return found


def _lower_bounds(requirement: Requirement) -> Iterator[tuple[Version, bool]]:
    for each in requirement.specifier:
        if each.operator in (">=", ">", "==", "===", "~="):
            try:
                # `==2.6.*` admits the pre-releases of 2.6, but no one means those of Python.
                first = "" if requirement.name == PYTHON else ".dev0"
                yield Version(each.version.replace(".*", first)), each.operator == ">"
            except InvalidVersion:
                continue


def _list(snapshot: Snapshot, path: str) -> Iterator[_Written]:
    is_main = _MAIN_LISTS.fullmatch(path.removeprefix(home_of(path)).lstrip("/")) is not None
    return ((line, is_main, False) for line in snapshot.lines(path))


def _pyproject(snapshot: Snapshot, path: str) -> Iterator[_Written]:
    document = read_toml(snapshot, path)
    for text in _strings(table(document, "project").get("requires-python")):
        yield PYTHON + text, True, False
    for keys, required, overrides in (
        (("project", "dependencies"), True, False),
        (("project", "optional-dependencies"), False, False),
        (("dependency-groups",), False, False),
        (("tool", "uv", "override-dependencies"), False, True),
    ):
        listed = table(document, *keys[:-1]).get(keys[-1])
        yield from ((text, required, overrides) for text in _strings(listed))
    for name, bound in table(document, "tool", "poetry", "dependencies").items():
        # A table or a union has conditions that are not modelled, so it promises no floor.
        plain = isinstance(bound, str) and "|" not in bound and bound != "*"
        yield name + (re.sub(r"^[\^~]?(?=\d)", ">=", bound) if plain else ""), True, False


def _setup_cfg(snapshot: Snapshot, path: str) -> Iterator[_Written]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(snapshot.text(path))
    except configparser.Error as error:
        raise Unreadable(path, f"it is not a valid INI file: {error.message}") from None
    if python := parser.get("options", "python_requires", fallback=""):
        yield PYTHON + python, True, False
    for line in parser.get("options", "install_requires", fallback="").split("\n"):
        yield line, True, False
    if parser.has_section("options.extras_require"):
        for extra in parser["options.extras_require"].values():
            yield from ((line, False, False) for line in extra.split("\n"))


def _setup_py(snapshot: Snapshot, path: str) -> Iterator[_Written]:
    module = read_module(snapshot, path)
    for keyword in module.nodes(ast.keyword):
        if keyword.arg in ("install_requires", "extras_require", "python_requires"):
            prefix = PYTHON if keyword.arg == "python_requires" else ""
            for text in _literals(module, keyword.value):
                yield prefix + text, keyword.arg != "extras_require", False


def _literals(module: Module, node: ast.expr | None, depth: int = 0) -> Iterator[str]:
    parts: Sequence[ast.expr | None] = ()
    if text := string_value(node):
        yield text
    elif isinstance(node, ast.List | ast.Tuple):
        parts = node.elts
    elif isinstance(node, ast.Dict):
        parts = node.values
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        parts = (node.left, node.right)
    elif isinstance(node, ast.Name) and (statement := sole_assignment(module, node)):
        parts = (statement.value,)
    for part in parts if depth < 8 else ():
        yield from _literals(module, part, depth + 1)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        yield from (item for item in value if isinstance(item, str))
    elif isinstance(value, dict):
        for inner in value.values():
            yield from _strings(inner)
