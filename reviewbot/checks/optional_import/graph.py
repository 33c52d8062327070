"""Which files of one snapshot load which, and the outside packages that each then needs."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from reviewbot.checks.optional_import import imports
from reviewbot.errors import Unreadable
from reviewbot.lang.data.manifests import PROJECT_FILES
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.locations import folders_above
from reviewbot.lang.python.dependents import Names
from reviewbot.repo.snapshot import Snapshot

_BESIDE_THE_LIBRARY = frozenset(
    {"benchmarks", "docs", "example", "examples", "scripts", "tools", "tutorials"}
)


class Link(NamedTuple):
    path: str
    line: int | None  # None is for the package above, which loads first
    target: str  # a file's path, or the top-level name of a package from outside


class Graph:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._names = Names(snapshot.files(".py"))
        self._links: dict[str, list[Link]] = {}

    def links(self, path: str) -> list[Link]:
        if path not in self._links:
            found = self.resolved(path, imports.unguarded(self._text(path)))
            above = self._packages_above(path)[:1]
            self._links[path] = [*found, *(Link(path, None, each) for each in above)]
        return self._links[path]

    def guards(self, path: str) -> list[Link]:
        """The imports that the file can do without."""
        return self.resolved(path, imports.guarded(self._text(path)))

    def resolved(self, path: str, lines: dict[str, int]) -> list[Link]:
        found: dict[str, Link] = {}
        for dotted, line in lines.items():
            find = self._names.relative if dotted.startswith(".") else self._names.modules
            target = next((file for file, _ in find(path, dotted)), dotted.partition(".")[0])
            if target:
                found.setdefault(target, Link(path, line, target))
        return list(found.values())

    def needs(self, start: Iterable[Link]) -> dict[str, list[Link]]:
        """Each outside package that these lead to, with the shortest way there."""
        ways = {link.target: [link] for link in start}
        pending = list(ways)
        for target in pending:
            for link in self.links(target) if is_file(target) else ():
                if link.target not in ways:
                    ways[link.target] = [*ways[target], link]
                    pending.append(link.target)
        return {target: way for target, way in ways.items() if not is_file(target)}

    def loaders(self, *targets: str) -> list[str]:
        """The library's files that cannot load without one of these, nearest first."""
        found = list(targets)
        seen = set(found)
        for target in found:
            fresh = [path for path in self.importers.get(target, ()) if path not in seen]
            seen.update(fresh)
            found += fresh
        return found[len(targets) :]

    @cached_property
    def library(self) -> list[str]:
        return [path for path in self.snapshot.files(".py") if is_library(self.snapshot, path)]

    @cached_property
    def importers(self) -> dict[str, list[str]]:
        """It reads the whole library."""
        found = defaultdict(list)
        for link in (link for path in self.library for link in self.links(path)):
            found[link.target].append(link.path)
        return dict(found)

    def _packages_above(self, path: str) -> list[str]:
        inits = (f"{folder}/__init__.py" for folder in folders_above(path))
        return [each for each in inits if each != path and each in self.snapshot.entries]

    def _text(self, path: str) -> str:
        try:
            return self.snapshot.text(path)
        except Unreadable:  # admitted where the change edits it
            return ""


def is_file(target: str) -> bool:
    return target.endswith(".py")


def is_library(snapshot: Snapshot, path: str) -> bool:
    return not is_test_code(path) and _within_project(snapshot, path)[0] not in _BESIDE_THE_LIBRARY


def is_top_package(snapshot: Snapshot, path: str) -> bool:
    """Whether every use of a project's package loads this file first."""
    match _within_project(snapshot, path):
        case [_, "__init__.py"] | ["src", _, "__init__.py"]:
            return True
        case ["src", _, _, "__init__.py"]:  # in a namespace
            return f"{path.rsplit('/', 2)[0]}/__init__.py" not in snapshot.entries
    return False


def project_of(snapshot: Snapshot, path: str) -> str:
    """Its folder. A repository may hold several, each with dependencies of its own."""
    for folder in folders_above(path):
        if any(posixpath.join(folder, name) in snapshot.entries for name in PROJECT_FILES):
            return folder
    return ""


def _within_project(snapshot: Snapshot, path: str) -> list[str]:
    return path.removeprefix(project_of(snapshot, path)).lstrip("/").split("/")
