"""What the files seem to lack, but a build or running code supplies.

These tests search the tree, so they are for the few uses that seem to be broken.
"""

import ast
import posixpath
import re

from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.classes import linearize, subclasses
from reviewbot.lang.python.exports import hooks_imports
from reviewbot.lang.python.module import called_name
from reviewbot.lang.python.patches import run_before
from reviewbot.lang.python.resolver import Resolver
from reviewbot.lang.python.signatures import Signature, is_abstract, is_shadowed, on_receiver
from reviewbot.lang.python.tree import Tree
from reviewbot.repo.search import search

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
    for path in run_before(tree, importer, dotted.rpartition(".")[2]):
        if quoted.search(text := tree.text(path)) and (
            "sys.modules" in text if is_test_code(path) else hooks_imports(text)
        ):
            return True
    return False


def may_dispatch_elsewhere(
    resolver: Resolver, found: Signature, callee: ast.expr, keyword: str
) -> bool:
    """Whether a subclass, or an attribute of the instance, may take the keyword after all."""
    if (cls := found.receiver) is None:
        return False
    if is_abstract(found.target):
        return True
    for order in (linearize(resolver, cls), *subclasses(resolver, cls)):
        other = on_receiver(resolver, order, cls, callee)
        if other is None or other.accepts(keyword):
            return True
        if is_shadowed(resolver, order, called_name(callee)):
            return True
    return False
