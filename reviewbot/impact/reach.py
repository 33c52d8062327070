"""Which names of the submodules the repository's own code can reach, judged by text."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Set
from contextlib import suppress
from functools import cached_property
from itertools import filterfalse
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.impact.outline import at_stake
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.resolver import stem_of
from reviewbot.lang.python.skim import derivations, from_imports
from reviewbot.lang.python.sources import holds_python, python_text
from reviewbot.lang.python.tree import Tree
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_TOP = re.compile(r"(?:(?:src|python|lib)/)?(\w+)")
_IMPORT = re.compile(r"import(?: |_module\(.|orskip\(.)([\w., ]+)")


class _User(NamedTuple):
    """A file of the repository."""

    attributes: set[str]
    imported: set[str]


class Reach:
    """It may say too much. A module is known by the last part of its name."""

    def __init__(self, head: Tree, bumped: Collection[str]) -> None:
        self._own = head.snapshot
        # The files of submodules that subclass or alias a name, or import `*` from a module.
        self.relays: dict[str, set[str]] = defaultdict(set)
        self._sources: dict[str, list[str]] = defaultdict(list)  # of a subclass or an alias
        self._taken: dict[str, set[str]] = defaultdict(set)  # by anyone's `from module import`
        self._aliased: set[str] = set()  # what a package offers under another name
        layers = {prefix: each for layer in head.layers() for prefix, each in layer.items()}
        packages = {name for each in bumped if each in layers for name in _packages(layers[each])}
        imports = [f"{verb} {name}" for verb in ("from", "import") for name in packages]
        for prefix, files in layers.items():
            paths = files.files(".py")
            if prefix not in bumped:  # it can only pass on what it imports from those
                paths = search(files, imports, ["*.py"]).paths
            for path in filterfalse(is_test_code, paths):
                with suppress(Unreadable):
                    self._skim(f"{prefix}/{path}", files.text(path))

    @cached_property
    def names(self) -> set[str]:
        """What the repository imports or reads as an attribute, and what those derive from."""
        names = set[str]().union(*(part for user in self._users for part in user))
        pending = list(names)
        while pending:
            found = {*self._sources.get(pending.pop(), ())} - names
            names |= found
            pending += found
        return names

    def at_stake(self, path: str, old: str, new: str | None) -> Set[str]:
        """By the edit or the deletion of a submodule's file. `*` stands for any name."""
        stem = stem_of(path)
        taken = used = self.names
        if "*" not in self._taken[stem] and stem not in self._aliased:
            reading = (each for each, imported in self._users if stem in imported or stem in each)
            taken = (self._taken[stem] & used).union(*reading)
            taken |= {source for source, name in derivations(old) if name in taken}
        found = at_stake(old, new or "", used, taken)
        if new is None and stem in used:
            found.add(stem)
        return found

    @cached_property
    def _users(self) -> list[_User]:
        users = []
        for path in self._own.files():
            with suppress(Unreadable):
                if holds_python(self._own, path):
                    users.append(self._user(python_text(self._own, path)))
        return users

    def _user(self, text: str) -> _User:
        imported = set(re.findall(r"\w+", " ".join(_IMPORT.findall(text))))
        for module, names in from_imports(text):
            self._taken[module.rpartition(".")[2]].update(names)
            imported.update(re.findall(r"\w+", text if "*" in names else module), names)
        return _User(set(re.findall(r"\.(\w+)", text)), imported - {"as"})

    def _skim(self, path: str, text: str) -> None:
        for source, name in derivations(text):
            self._sources[name].append(source)
            self.relays[source].add(path)
            self._aliased.update([source] * path.endswith("__init__.py"))
        for dotted, names in from_imports(text):
            module = dotted.rpartition(".")[2] or posixpath.basename(posixpath.dirname(path))
            self._taken[module].update(names)
            if "*" in names:
                self.relays[module].add(path)


def _packages(snapshot: Snapshot) -> set[str]:
    """The names under which others may import it."""
    return {found[1] for path in snapshot.files(".py") if (found := _TOP.match(path))}
