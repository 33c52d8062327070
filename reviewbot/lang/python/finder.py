"""Which files a module's name may stand for.

The import path is not known without running the code. So every plausible root is offered, with
how far it can be trusted, and a name is missing only if it is missing under all of them.
"""

import posixpath
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Literal, NamedTuple

from reviewbot.errors import Malformed, Unreadable
from reviewbot.lang.data.manifests import PROJECT_FILES, is_manifest
from reviewbot.lang.layout import is_test_code, is_test_module
from reviewbot.lang.locations import folders_above, is_within
from reviewbot.lang.python import search_path
from reviewbot.lang.python.exports import hooks_imports
from reviewbot.lang.python.tree import Tree
from reviewbot.repo.snapshot import Snapshot

_OTHER_MANIFESTS = ("uv.lock", "poetry.lock", "environment.yml", "environment.yaml")
# A name that opens a line or a quoted string, and that is not the start of a path.
_REQUIREMENT = re.compile(
    r"""(?:^[ \t-]*|["'])([A-Za-z][\w-]*)(?=[ \t]*(?:$|["';@\[#]|[<>=~!]=|[<>]))""", re.MULTILINE
)
_PATH_EDIT = re.compile(
    r"s(?:ys\.path(?:\.(?:insert|append|extend)\b|(?:\[.*\])? *\+?=)|ite\.addsitedir)"
)
# Every repository has these, so a submodule's are seldom the ones that are meant.
_COMMONPLACE = frozenset(
    {"docs", "examples", "scripts", "setup", "test", "tests", "tools", "utils"}
)
_SET_ASIDE = re.compile(
    r"(^|/)_*(vendor(ed)?|(third|3rd)[-_]?party|extern(al)?|fixtures|tests?|testdata)/", re.I
)


class Root(NamedTuple):
    """A project's root is on the import path. A script's folder is, when it is run as one.

    A namesake only happens to hold the name: it may supply anything, and proves nothing.
    """

    folder: str
    trust: Literal["project", "script", "guess", "namesake"]


class Location(NamedTuple):
    """A module. A namespace package has no file, and a plain module has no folder."""

    file: str | None
    folder: str | None

    @property
    def path(self) -> str:
        return self.file or self.folder or ""


def child(tree: Tree, folder: str, name: str) -> Location | None:
    """In Python's order: a package, a module, a namespace package."""
    stem = posixpath.join(folder, name)
    kind = tree.kind(stem)
    if kind == "folder" and tree.kind(f"{stem}/__init__.py"):
        return Location(f"{stem}/__init__.py", stem)
    if kind != "opaque" and tree.kind(f"{stem}.py") == "file":
        return Location(f"{stem}.py", None)
    return Location(None, stem) if kind in ("folder", "opaque") else None


def package_at(tree: Tree, importer: str, level: int) -> Location | None:
    """The package that the dots of a relative import name; None above the repository."""
    above = list(folders_above(importer))
    if level > len(above):
        return None
    init = posixpath.join(above[level - 1], "__init__.py")
    return Location(init if tree.kind(init) else None, above[level - 1])


def is_in_package(tree: Tree, folder: str) -> bool:
    """Whether this folder or one above it has an `__init__.py`. The root's does not count."""
    return any(_is_package(tree, each) for each in (folder, *folders_above(folder)) if each)


def roots(tree: Tree, importer: str, top: str) -> Iterator[list[Root]]:
    """The roots that hold a top-level name, in tiers: a later one matters if the earlier fail."""
    if top in sys.stdlib_module_names:
        return

    def holding(candidates: list[Root]) -> list[Root]:
        first = {root.folder: root for root in reversed(candidates)}
        return [root for root in reversed(first.values()) if child(tree, root.folder, top)]

    prefix, snapshot, _ = tree.holder(importer)
    near = holding(list(_near(tree, importer, top)))
    if any(root.trust == "guess" for root in near) and is_dependency(tree, top):
        near = [_weighed(tree, importer, top, root) for root in near]
    homes = snapshot.derive(_homes).get(top, []) if snapshot else []
    far = [Root(posixpath.join(prefix, home).rstrip("/"), "guess") for home in homes]
    far = [root for root in far if root.folder not in {each.folder for each in near}]
    if far and _path_editors(tree, importer):
        near, far = near + [_weighed(tree, importer, top, root) for root in far], []
    yield near
    for layer in tree.layers():
        trust: Literal["guess", "project"] = "guess" if top in _COMMONPLACE else "project"
        yield holding([Root(folder, trust) for each in layer for folder in _exported(tree, each)])
    yield [
        _weighed(tree, importer, top, root)
        for root in far
        if not _is_package(tree, root.folder)
        and (
            _is_package(tree, posixpath.join(root.folder, top))
            or _is_project(tree, root.folder.removesuffix("/src"))
        )
    ]


def owns(tree: Tree, root: Root, chain: Sequence[Location], parts: Sequence[str]) -> bool:
    """Whether no installed package could take the place of these, or add to them."""
    is_solid, is_deep = any(each.file for each in chain), len(chain) > 1
    if not is_deep and is_dependency(tree, ".".join(parts[:2])):
        return False
    if root.trust == "project":
        names = tree.listing(chain[-1].path)
        return is_solid or (is_deep and any(name.endswith(".py") for name in names))
    is_likely = is_solid and (is_deep or root.trust == "script")
    return is_likely and not is_dependency(tree, parts[0])


def may_be_hooked(tree: Tree, chain: Sequence[Location], name: str) -> bool:
    """Whether one of these modules may make the next importable, though it has no file."""
    for package in chain:
        if package.file and hooks_imports(text := tree.text(package.file)):
            is_parent = package is chain[-1] and package.folder is not None
            if is_parent or re.search(rf"""["'][\w.{{}}]*\b{name}[."']""", text):
                return True
            if package is chain[-1] and "__name__" in "".join(re.findall(r"modules\W.*", text)):
                return True
    return False


def module_name(tree: Tree, path: str) -> str:
    """The dotted name by which a file or a folder is most likely imported."""
    prefix = tree.holder(path)[0]
    above = [folder for folder in folders_above(path) if len(folder) >= len(prefix)]
    projects = (f for f in above if _is_project(tree, f) and not is_in_package(tree, f))
    inner = path.removeprefix(next(projects, prefix)).lstrip("/").removeprefix("src/")
    return inner.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def is_dependency(tree: Tree, dotted: str) -> bool:
    """Whether a manifest of the repository names a distribution that is spelled like this."""
    return _normal(dotted) in tree.snapshot.derive(_dependencies)


def may_import_from_outside(tree: Tree, importer: str) -> bool:
    """Whether the file puts a folder on the import path that is not found from `__file__`."""
    text = tree.text(importer)
    anchored = {"__file__"}
    for name, value in re.findall(r"^\s*(\w+)(?::[^=\n]+)? = (.*(?:\(\n.*)?)", text, re.MULTILINE):
        if not anchored.isdisjoint(re.findall(r"\w+", value)):
            anchored.add(name)
    edits = (re.match(r"(?:.*[(,]\n)*.*", text[edit.end() :]) for edit in _PATH_EDIT.finditer(text))
    return any(edit and anchored.isdisjoint(re.findall(r"\w+", edit[0])) for edit in edits)


def _near(tree: Tree, importer: str, top: str) -> Iterator[Root]:
    prefix, own = tree.holder(importer)[0], posixpath.dirname(importer)
    for folder in folders_above(importer):
        is_package = _is_package(tree, folder)
        if folder == prefix or (_is_project(tree, folder) and not is_in_package(tree, folder)):
            yield Root(folder, "project")
            yield Root(posixpath.join(folder, "src"), "project")
        elif folder == own:
            if posixpath.basename(importer) == f"{top}.py" or not child(tree, folder, top):
                continue
            is_run = "__main__" in tree.text(importer)
            if not is_package:
                is_run = is_run or is_test_module(importer) or not is_in_package(tree, folder)
                yield Root(folder, "script" if is_run else "guess")
            elif is_run:  # otherwise a package's own `yaml.py` shadows nothing
                yield Root(folder, "guess")
        elif not is_package:
            yield Root(folder, "guess")
            yield Root(posixpath.join(folder, "src"), "guess")
        if folder == prefix:
            return


def _exported(tree: Tree, submodule: str) -> Iterator[str]:
    yield submodule
    for name in ("src", "python", "lib"):
        if not _is_package(tree, folder := f"{submodule}/{name}"):
            yield folder


def _weighed(tree: Tree, importer: str, top: str, root: Root) -> Root:
    """A guess stands only with a sign that the folder is on the import path."""
    folder = root.folder
    is_home = folder == posixpath.dirname(importer) or (
        is_within(importer, posixpath.join(folder, top)) and not _is_package(tree, folder)
    )
    is_installable = (
        (_is_project(tree, folder.removesuffix("/src")) or posixpath.basename(folder) == "src")
        and not is_in_package(tree, folder)
        and not _SET_ASIDE.search(f"{folder}/")
    )
    if root.trust != "guess" or is_home or is_installable:
        return root
    for file in _path_editors(tree, importer):
        with suppress(Malformed):
            if search_path.is_added_by(tree, file, folder):
                return root
    _, snapshot, inner = tree.holder(folder)
    declared = snapshot.derive(_declared_homes, top) if snapshot else set()
    return root if declared & {inner, inner.removesuffix("/src")} else Root(folder, "namesake")


def _declared_homes(snapshot: Snapshot, top: str) -> set[str]:
    homes = snapshot.derive(_homes).get(top, [])
    return search_path.declared(snapshot, [*homes, *(each.removesuffix("/src") for each in homes)])


def _path_editors(tree: Tree, importer: str) -> list[str]:
    files = [importer]
    if is_test_code(importer):
        files += (posixpath.join(folder, "conftest.py") for folder in folders_above(importer))
    return [file for file in files if tree.kind(file) and _edits_path(tree.text(file))]


@lru_cache(maxsize=16)  # asked for each import of a file
def _edits_path(text: str) -> bool:
    return bool(_PATH_EDIT.search(text))


def _is_package(tree: Tree, folder: str) -> bool:
    return tree.kind(posixpath.join(folder, "__init__.py")) == "file"


def _is_project(tree: Tree, folder: str) -> bool:
    return any(tree.kind(posixpath.join(folder, name)) == "file" for name in PROJECT_FILES)


def _homes(snapshot: Snapshot) -> dict[str, list[str]]:
    """For each name, the folders that hold a module or a folder of that name."""
    homes: dict[str, list[str]] = {}
    for path in (*snapshot.files(".py"), *sorted(snapshot.folders)):
        folder, _, name = path.rpartition("/")
        homes.setdefault(name.removesuffix(".py"), []).append(folder)
    return homes


def _dependencies(snapshot: Snapshot) -> set[str]:
    names: set[str] = set()
    for path in (p for p in snapshot.files() if is_manifest(p) or p in _OTHER_MANIFESTS):
        with suppress(Unreadable):
            # What a project calls itself and its own packages is no dependency.
            own = "packages|include|known.first.party|src|source|py.modules|members|testpaths"
            own += "" if path.endswith(".lock") else "|name"
            text = re.sub(rf"(?m)^\s*(?:{own})\s*=\s*(?:\[[^\]]*\]|.*)", "", snapshot.text(path))
            if path.endswith(".lock"):
                names.update(re.findall(r'name = "(.+)"\n.*\n(?!source = . (?:edit|virt))', text))
            else:
                names.update(_REQUIREMENT.findall(text))
    return set(map(_normal, names))


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
