"""The paths that an expression may stand for, such as `Path(__file__).parent / "conf"`."""

import ast
import posixpath
from collections.abc import Callable, Iterator
from itertools import product

from reviewbot.lang.python.bindings import Reference, imports
from reviewbot.lang.python.module import called_name, string_value
from reviewbot.lang.python.tree import Tree

UNKNOWN = "\0"
_MAX_STEPS = 200
_MAX_VALUES = 50
_SAME_PLACE = (
    *("abspath", "realpath", "normpath", "fspath", "str", "expanduser"),
    *("resolve", "absolute", "as_posix"),
)
_JOINS = ("join", "joinpath", "Path", "PurePath")


class Paths:
    """`__file__` is `root` and the file's path. `home` gives the file that an import reads."""

    def __init__(
        self,
        tree: Tree,
        path: str,
        *,
        root: str = "",
        home: Callable[[str, Reference], str | None] | None = None,
        follows_imports: bool = True,
    ) -> None:
        self.tree, self.path, self.module = tree, path, tree.module(path)
        self.root, self.home, self.follows_imports, self.steps = root, home, follows_imports, 0

    def of(self, node: ast.expr) -> list[str]:
        self.steps += 1
        found = list(dict.fromkeys(self._of(node))) if self.steps < _MAX_STEPS else []
        return found[:_MAX_VALUES] or [UNKNOWN]

    def _of(self, node: ast.expr) -> Iterator[str]:
        match node:
            case ast.Constant() if (text := string_value(node)) is not None:
                yield text
            case ast.Name("__file__"):
                yield self.root + self.path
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
        """With no `home`, only by a relative import or from the repository's root."""
        *parts, name = reference.parts
        ups = [".."] * reference.level
        stem = posixpath.normpath(posixpath.join(self.path if ups else "", *ups, *parts))
        found = self.home and self.home(self.path, reference)
        for file in [found] if found else [f"{stem}.py", f"{stem}/__init__.py"]:
            if self.tree.kind(file) == "file":
                there = Paths(self.tree, file, root=self.root, follows_imports=False)
                yield from there.of(ast.Name(name))

    def _assigned(self, name: str) -> Iterator[ast.expr]:
        for target in self.module.nodes(ast.Name):
            if target.id == name and isinstance(target.ctx, ast.Store):
                match self.module.parent(target):
                    case ast.Assign(value=value) | ast.For(iter=value):
                        yield value
                    case ast.AnnAssign(value=ast.expr() as value):
                        yield value
