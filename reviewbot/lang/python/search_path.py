"""Signs that a folder is on the import path, other than its place in a project."""

import ast
import posixpath
import re
from collections.abc import Iterator
from itertools import product

from reviewbot.lang.python.bindings import Reference, imports, spelling
from reviewbot.lang.python.module import called_name, string_value
from reviewbot.lang.python.tree import Tree
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_UNKNOWN = "\0"
_MAX_STEPS = 200
_MAX_VALUES = 50
_EDITS = ("sys.path.insert", "sys.path.append", "sys.path.extend", "site.addsitedir")
_SAME_PLACE = (
    *("abspath", "realpath", "normpath", "fspath", "str", "expanduser"),
    *("resolve", "absolute", "as_posix"),
)
_JOINS = ("join", "joinpath", "Path", "PurePath")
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
        _, is_partial, tail = added.rpartition(_UNKNOWN)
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
    return [each for value in values for each in _Paths(tree, path).of(value)]


def _terms(node: ast.expr) -> list[ast.expr]:
    return [node.left, node.right] if isinstance(node, ast.BinOp) else [node]


class _Paths:
    """The paths that an expression may stand for."""

    def __init__(self, tree: Tree, path: str, *, follows_imports: bool = True) -> None:
        self.tree, self.path, self.module = tree, path, tree.module(path)
        self.follows_imports, self.steps = follows_imports, 0

    def of(self, node: ast.expr) -> list[str]:
        self.steps += 1
        found = list(dict.fromkeys(self._of(node))) if self.steps < _MAX_STEPS else []
        return found[:_MAX_VALUES] or [_UNKNOWN]

    def _of(self, node: ast.expr) -> Iterator[str]:
        match node:
            case ast.Constant() if (text := string_value(node)) is not None:
                yield text
            case ast.Name("__file__"):
                yield self.path
            case ast.Name(name):
                for value in self._assigned(name):
                    yield from self.of(value)
                for bound, reference in imports(self.module) if self.follows_imports else ():
                    if bound == name:
                        yield from self._imported(reference)
            case ast.List(items) | ast.Tuple(items):
                for item in items:
                    yield from self.of(item)
            case ast.FormattedValue(value):
                yield from self.of(value)
            case ast.JoinedStr(parts):
                yield from self._joined("", parts)
            case ast.BinOp(left, ast.Add() | ast.Div() as operator, right):
                yield from self._joined("/" * isinstance(operator, ast.Div), [left, right])
            case ast.Attribute(value, "parent"):
                yield from (f"{each}/.." for each in self.of(value))
            case ast.Attribute(_, "pardir"):
                yield ".."
            case ast.Subscript(ast.Attribute(value, "parents"), ast.Constant(int(up))) if up < 50:
                yield from (each + "/.." * (up + 1) for each in self.of(value))
            case ast.Call(function, arguments):
                name = called_name(node)
                if isinstance(function, ast.Attribute) and (name == "joinpath" or not arguments):
                    arguments = [function.value, *arguments]
                if name in (*_SAME_PLACE, *_JOINS):
                    yield from self._joined("/", arguments)
                elif name == "dirname":
                    yield from (f"{each}/.." for each in self._joined("/", arguments))

    def _joined(self, separator: str, nodes: list[ast.expr]) -> list[str]:
        found = self.of(nodes[0]) if nodes else []
        for node in nodes[1:]:
            pairs = product(found, self.of(node))
            found = [separator.join(pair)[-1000:] for pair in pairs][:_MAX_VALUES]
        return found

    def _imported(self, reference: Reference) -> Iterator[str]:
        """Only by a relative import or from the root, since other roots are what is in question."""
        *parts, name = reference.parts
        ups = [".."] * reference.level
        stem = posixpath.normpath(posixpath.join(self.path if ups else "", *ups, *parts))
        for file in (f"{stem}.py", f"{stem}/__init__.py"):
            if self.tree.kind(file) == "file":
                yield from _Paths(self.tree, file, follows_imports=False).of(ast.Name(name))

    def _assigned(self, name: str) -> Iterator[ast.expr]:
        for target in self.module.nodes(ast.Name):
            if target.id == name and isinstance(target.ctx, ast.Store):
                match self.module.parent(target):
                    case ast.Assign(value=value) | ast.For(iter=value):
                        yield value
                    case ast.AnnAssign(value=ast.expr() as value):
                        yield value
