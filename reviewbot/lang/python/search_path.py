"""Signs that a folder is on the import path, other than its place in a project."""

import ast
import posixpath
import re

from reviewbot.lang.python.bindings import spelling
from reviewbot.lang.python.path_values import UNKNOWN, Paths
from reviewbot.lang.python.tree import Tree
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_EDITS = ("sys.path.insert", "sys.path.append", "sys.path.extend", "site.addsitedir")
_CONFIGURING = (
    *("*.toml", "*.cfg", "*.ini", "*setup.py", "*requirements*", "*.sh", "*.yml", "*.yaml"),
    *("*Dockerfile*", "*Makefile", "*.env", "*.envrc"),
)
_DECLARES = re.compile(
    r"pythonpath|pip3? install|uv (add|sync)|(^|\s)-e\s|package.dir|find_\w*packages"
    r"|\b(path|where|from|members|packages|sources|module-root)\s*=",
    re.IGNORECASE,
)


def is_added_by(tree: Tree, path: str, folder: str) -> bool:
    """Whether the file at `path` puts the folder on `sys.path`."""
    for added in tree.snapshot.derive(_added, tree, path):
        _, is_partial, tail = added.rpartition(UNKNOWN)
        tail = posixpath.normpath(tail.lstrip("/") if is_partial else tail)
        if is_partial:  # such as `ROOT / "tools"`, with a root that is not known
            tail = re.sub(r"^(\.\./)+", "", tail)
        if tail == (folder or ".") or (is_partial and folder.endswith(f"/{tail}")):
            return True
        if tail.startswith("/") and tail.endswith(f"/{folder}"):  # where an image keeps the tree
            return True
    return False


def declared(snapshot: Snapshot, folders: list[str]) -> set[str]:
    """Those that a manifest, a script or a `PYTHONPATH` installs or imports from."""
    hits = search(snapshot, folders, _CONFIGURING)
    return {
        folder
        for folder, paths in hits.by_term.items()
        for named in [re.compile(rf"(?<![\w.-]){re.escape(folder)}/?(?![\w./-])")]
        for path, numbers in paths.items()
        for lines in [snapshot.lines(path)]
        for number in numbers
        if named.search(lines[number - 1]) and _DECLARES.search(_statement(lines, number))
    }


def _statement(lines: list[str], number: int) -> str:
    """The line, or the one that opens the list in which it is an item."""
    above = (line for line in reversed(lines[:number]) if not line.lstrip().startswith(("'", '"')))
    return f"{next(above, '')} {lines[number - 1]}"


def _added(_: Snapshot, tree: Tree, path: str) -> list[str]:
    """From the repository's root, with a NUL for what cannot be worked out."""
    module = tree.module(path)
    values = [
        call.args[-1]
        for call in module.nodes(ast.Call)
        if call.args and spelling(module, call.func) in _EDITS
    ]
    for statement in module.nodes(ast.Assign):
        target = statement.targets[0]
        whole = target.value if isinstance(target, ast.Subscript) else target
        if spelling(module, whole) == "sys.path":
            values += _terms(statement.value)
    values += (
        e.value for e in module.nodes(ast.AugAssign) if spelling(module, e.target) == "sys.path"
    )
    return [each for value in values for each in Paths(tree, path).of(value)]


def _terms(node: ast.expr) -> list[ast.expr]:
    return [node.left, node.right] if isinstance(node, ast.BinOp) else [node]
