"""What `from x import *` brings."""

import ast
import posixpath
from collections.abc import Callable

from reviewbot.lang.python.bindings import Reference, module_bindings
from reviewbot.lang.python.exports import star_names
from reviewbot.lang.python.finder import Location
from reviewbot.lang.python.namespace import namespace_writers
from reviewbot.lang.python.tree import Tree


class Stars:
    """Each resolver has one, and gives it its `lookup`."""

    def __init__(self, tree: Tree, lookup: Callable[[str, Reference], object]) -> None:
        self._tree = tree
        self._lookup = lookup
        self._exports: dict[str, frozenset[str] | None] = {}

    def sources(self, path: str) -> list[tuple[ast.stmt, Location | None]]:
        """Each `from x import *` of a file, with `x` if the tree holds it."""
        stars = module_bindings(self._tree.module(path)).get("*", ())
        found = ((s.statement, s.imported and self._lookup(path, s.imported)) for s in stars)
        return [(star, each if isinstance(each, Location) else None) for star, each in found]

    def files(self, path: str) -> list[tuple[ast.stmt, str | None]]:
        return [(star, source and source.file) for star, source in self.sources(path)]

    def brought_to(self, path: str) -> frozenset[str] | None:
        """All that a file's star imports bring. None where one of them could bring anything."""
        return self._brought([file for _, file in self.files(path)], {path})

    def taken_from(self, path: str) -> frozenset[str] | None:
        """What `import *` takes from a file, or None where that is computed."""
        if path not in self._exports:
            self._exports[path] = self._brought([path], set())
        return self._exports[path]

    def _brought(self, files: list[str | None], seen: set[str]) -> frozenset[str] | None:
        names: set[str] = set()
        for path in files:  # which grows
            if path is None:
                return None
            if path in seen:
                continue
            seen.add(path)
            module = self._tree.module(path)
            own = module_bindings(module).keys() - {"*"}
            if "__all__" in own:
                if (listed := star_names(module)) is None:
                    return None
                names |= listed
                continue
            if namespace_writers(module):
                return None
            folder, file = posixpath.split(path)
            if file == "__init__.py":  # a submodule is an attribute once anything has imported it
                own |= {each.partition(".")[0] for each in self._tree.listing(folder)}
            names |= {name for name in own if not name.startswith("_")}
            files += [inner for _, inner in self.files(path)]
        return frozenset(names)
