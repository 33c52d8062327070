"""Modules and names that no source file binds, but that a build or running code supplies.

These tests search the tree, so they are for the few uses that seem to be broken.
"""

import ast
import posixpath
import re
from collections.abc import Iterator

from reviewbot.lang.layout import is_conftest, is_test_code
from reviewbot.lang.locations import is_within
from reviewbot.lang.python.bindings import spelling
from reviewbot.lang.python.exports import hooks_imports
from reviewbot.lang.python.module import Module, called_name, string_value
from reviewbot.lang.python.tree import Tree
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_GENERATED = re.compile(r"\w+_pb2(_grpc)?|_+version_*|_C(_\w+)?")
_SOURCE_SUFFIX = re.compile(r"pyi|pyx|c|cc|cpp|cu|rs|f90|pyc|py\.\w+|([\w-]+\.)?(so|pyd|dylib)")
_BUILD_FILES = (
    *("*setup.py", "*setup.cfg", "*pyproject.toml", "*Cargo.toml", "*build.py", "*meson.build"),
    *("*CMakeLists.txt", "*.cmake", "*Makefile", "*BUILD", "*BUILD.bazel"),
    *("*.c", "*.cc", "*.cpp", "*.cu", "*.rs"),
)


def is_built(tree: Tree, folder: str, name: str) -> bool:
    """Whether the module is compiled or generated, by its name or a source beside it."""
    beside = (each.partition(".") for each in tree.listing(folder))
    return bool(_GENERATED.fullmatch(name)) or any(
        stem == name and _SOURCE_SUFFIX.fullmatch(suffix) for stem, _, suffix in beside
    )


def build_mentions(tree: Tree, folder: str, name: str) -> set[str]:
    """The lines of build files and native sources that may declare a module of this name."""
    _, snapshot, _ = tree.holder(folder)
    if snapshot is None:
        return set()
    declares = re.compile(
        rf"(?i:_module|add_library|extension\w*)\(\s*{name}\b|PyInit_{name}\b|\bfn {name}\b"
        rf"""|["'./]{name}(\.py|\.so)?["']|=\s*{name}\s*$"""
    )
    hits = search(snapshot, [name, f"PyInit_{name}"], _BUILD_FILES)
    return {
        line.strip()
        for paths in hits.by_term.values()
        for path, numbers in paths.items()
        if not is_test_code(path)
        for number in numbers
        if declares.search(line := snapshot.lines(path)[number - 1])
    }


def is_patched_in(tree: Tree, path: str, name: str) -> bool:
    """Whether a patch file that the repository keeps adds the name to this file or folder."""
    stem = posixpath.join(path.removesuffix("/__init__.py"), name)
    for patch in search(tree.snapshot, [name], ["*.patch", "*.diff"]).paths:
        for section in tree.text(patch).split("\n+++ ")[1:]:
            header, _, body = section.partition("\n")
            target = "/" + header.partition("\t")[0].strip().removeprefix("b/")
            if f"/{stem}".endswith(target.removesuffix(".py").removesuffix("/__init__")):
                return True
            if f"/{path}".endswith(target) and re.search(rf"(?m)^\+.*\b{name}\b", body):
                return True
    return False


def is_registered(tree: Tree, importer: str, dotted: str) -> bool:
    """Whether code that may run before the importer puts this module into `sys.modules`."""
    quoted = re.compile(rf"""["']{re.escape(dotted)}["']""")
    for path in _mentions(tree, importer, dotted):
        text = tree.text(path)
        is_hooking = "sys.modules" in text if is_test_code(path) else hooks_imports(text)
        if is_hooking and quoted.search(text):
            return True
    return False


def is_assigned(tree: Tree, importer: str, owner: str, name: str) -> bool:
    """Whether code that may run before the importer sets `owner.name` from outside."""
    may_set = re.compile(rf"""\.{name}\s*=[^=]|["'.]{name}["']""")
    return any(
        _sets(tree.module(path), owner, name)
        for path in _mentions(tree, importer, name)
        if owner in (text := tree.text(path)) and may_set.search(text)
    )


def _sets(module: Module, owner: str, name: str) -> bool:
    def is_owner(node: ast.expr) -> bool:
        return spelling(module, node).rpartition(".")[2] == owner

    for node in module.nodes(ast.Attribute):
        if node.attr == name and isinstance(node.ctx, ast.Store) and is_owner(node.value):
            return True
    for call in module.nodes(ast.Call):
        # A mock needs the attribute to exist, unless it is told otherwise.
        creates = any(each.arg in ("create", "raising") for each in call.keywords)
        if call.args and (
            creates or (isinstance(call.func, ast.Name) and called_name(call) == "setattr")
        ):
            first, *rest = call.args
            if (string_value(first) or "").endswith(f"{owner}.{name}"):
                return True
            if rest and string_value(rest[0]) == name and is_owner(first):
                return True
    return False


def _mentions(tree: Tree, importer: str, term: str) -> Iterator[str]:
    for path in tree.snapshot.derive(_files_with, term):
        is_above = is_conftest(path) and is_within(importer, posixpath.dirname(path))
        if path == importer or is_above or not is_test_code(path):
            yield path


def _files_with(snapshot: Snapshot, term: str) -> list[str]:
    return search(snapshot, [term], ["*.py"]).paths
