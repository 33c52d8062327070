"""A snapshot with its submodules mounted, read by paths from the outermost root."""

import posixpath
from collections.abc import Callable, Iterator
from typing import Literal, TypeVar

from reviewbot.errors import Unreadable
from reviewbot.lang.python.module import Module, read_module
from reviewbot.lang.python.sources import python_text
from reviewbot.repo.snapshot import Snapshot

T = TypeVar("T")
Kind = Literal["file", "folder", "opaque"]
# Given a gitlink's full path and its pin, the files there; None if they are not at hand.
Mount = Callable[[str, str], Snapshot | None]
_MAX_DEPTH = 5


class Tree:
    def __init__(self, snapshot: Snapshot, mount: Mount = lambda path, pin: None) -> None:
        self.snapshot = snapshot
        self._mount = mount
        self._mounted: dict[str, Snapshot | None] = {}

    def holder(self, path: str) -> tuple[str, Snapshot | None, str]:
        """The submodule that holds a path ("" for none), its files, and the path within them."""
        prefix, snapshot = "", self.snapshot
        while link := next((e for e in snapshot.gitlinks if f"{path}/".startswith(f"{e}/")), None):
            prefix, path = posixpath.join(prefix, link), path[len(link) + 1 :]
            if (inner := self._open(prefix, snapshot.gitlinks[link])) is None:
                return prefix, None, path
            snapshot = inner
        return prefix, snapshot, path

    def layers(self) -> Iterator[dict[str, Snapshot]]:
        """The submodules at hand: first the repository's own, then theirs, and so on."""
        layer = {"": self.snapshot}
        for _ in range(_MAX_DEPTH):
            pins = {
                posixpath.join(prefix, link): pin
                for prefix, outer in layer.items()
                for link, pin in outer.gitlinks.items()
            }
            layer = {path: inner for path, pin in pins.items() if (inner := self._open(path, pin))}
            if not layer:
                return
            yield layer

    def kind(self, path: str) -> Kind | None:
        """Opaque is a link to a folder, or a submodule that is not at hand."""
        _, snapshot, inner = self.holder(path)
        if snapshot is None:
            return "opaque"
        if entry := snapshot.entries.get(inner):
            return "opaque" if entry.is_link and not inner.endswith(".py") else "file"
        return "folder" if inner in snapshot.folders else None

    def listing(self, folder: str) -> list[str]:
        """The names of the files and folders directly in a folder."""
        _, snapshot, inner = self.holder(folder)
        return snapshot.derive(_listings).get(inner, []) if snapshot else []

    def text(self, path: str) -> str:
        """Of a notebook, only its code."""
        return self._read(path, python_text)

    def module(self, path: str) -> Module:
        return self._read(path, read_module)

    def _read(self, path: str, read: Callable[[Snapshot, str], T]) -> T:
        prefix, snapshot, inner = self.holder(path)
        if snapshot is None:
            raise Unreadable(prefix, "its pin is not at hand")
        try:
            return read(snapshot, inner)
        except Unreadable as error:
            error.path = path  # from the outermost root
            raise

    def _open(self, path: str, pin: str) -> Snapshot | None:
        if path not in self._mounted:
            self._mounted[path] = self._mount(path, pin)
        return self._mounted[path]


def _listings(snapshot: Snapshot) -> dict[str, list[str]]:
    listings: dict[str, list[str]] = {}
    for path in (*snapshot.entries, *sorted(snapshot.folders - {""})):
        folder, _, name = path.rpartition("/")
        listings.setdefault(folder, []).append(name)
    return listings
