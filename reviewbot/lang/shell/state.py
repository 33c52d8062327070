"""What is known about a shell at one point of a script."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from reviewbot.lang.shell.syntax import Node
from reviewbot.lang.shell.text import UNKNOWN, Site, either

ROOT = "/\1/checkout"  # where the checkout is taken to be; no real path looks like it
_ABOVE_ROOT = re.compile(r"^/\x02/([^/]+)/\1(?=/|$)")


@dataclass
class State:
    directory: str  # absolute, and may hold UNKNOWN
    moved_by: Site | None = None  # the line that chose the directory
    variables: dict[str, tuple[str, ...]] = field(default_factory=dict)  # a scalar has one item
    exported: frozenset[str] = frozenset()
    arguments: tuple[str, ...] = ()
    script: str = UNKNOWN  # $0
    source: str = UNKNOWN  # $BASH_SOURCE
    functions: dict[str, tuple[str, str, Node]] = field(default_factory=dict)  # path, source, body
    pushed: tuple[tuple[str, Site | None], ...] = ()
    is_live: bool = True  # False after `exit`, `return`, `break` or `continue`
    mounts: Mapping[str, str] = field(default_factory=dict)  # in a container: what its folders are

    @property
    def size(self) -> int:
        return len(self.variables) + len(self.functions) + len(self.exported) + len(self.pushed)

    def copy(self) -> "State":
        return replace(self, variables=dict(self.variables), functions=dict(self.functions))

    def absorb(self, other: "State") -> None:
        """Keep only what holds whichever of the two ways was taken."""
        if not other.is_live:
            return
        if not self.is_live:
            vars(self).update(vars(other.copy()))
            return
        if self.directory != other.directory:
            self.directory, self.moved_by = UNKNOWN, None
        if self.pushed != other.pushed:
            self.pushed = ()
        if self.arguments != other.arguments:
            self.arguments = either(self.arguments, other.arguments)
        for name in self.variables.keys() | other.variables.keys():
            ours, theirs = self.variables.get(name), other.variables.get(name)
            if ours != theirs:
                self.variables[name] = either(ours or (), theirs or ())
        self.functions = other.functions | self.functions

    def absolute(self, path: str) -> str:
        joined = posixpath.join(self.directory, path)
        if UNKNOWN in joined or path.startswith("~"):
            return UNKNOWN
        joined = posixpath.normpath(joined)
        for folder in sorted(self.mounts, key=len, reverse=True):
            if f"{joined}/".startswith(f"{folder}/"):
                return self.mounts[folder] + joined.removeprefix(folder)
        return _ABOVE_ROOT.sub(ROOT, joined)


def above_root(name: str) -> str:
    """A directory in which the checkout is the folder of that name."""
    return f"/\2/{name}"


def in_repository(absolute: str) -> str | None:
    """The path from the root ("" for the root itself), if it is known to be in the checkout."""
    if UNKNOWN in absolute or not f"{absolute}/".startswith(f"{ROOT}/"):
        return None
    return absolute[len(ROOT) + 1 :]
