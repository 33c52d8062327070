"""The files of one commit, or of the working tree."""

import os
import posixpath
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

from reviewbot.errors import Unreadable
from reviewbot.repo.repository import Repository
from reviewbot.repo.text import decode, encoding_of, size_limit, too_large

USE_A_FULL_CLONE = "Use a full clone, or leave out --offline in a partial one."
_MAX_LINK_HOPS = 8
T = TypeVar("T")


class Entry(NamedTuple):
    mode: str
    oid: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")

    @property
    def is_link(self) -> bool:
        return self.mode == "120000"

    @property
    def is_gitlink(self) -> bool:
        return self.mode == "160000"


class _Decoded(NamedTuple):
    text: str
    has_gits_lines: bool


_PYTHON: WeakKeyDictionary[Repository, dict[str, _Decoded]] = WeakKeyDictionary()  # by blob


class Snapshot:
    """Paths are relative to the root, with forward slashes. Reads raise `Unreadable`."""

    def __init__(self, repository: Repository, tree: str, commit: str | None) -> None:
        self.repository = repository
        self.tree = tree  # anything that git takes for a tree
        self.commit = commit  # None for a tree that no commit holds
        self._derived: dict[tuple[object, ...], object] = {}

    @classmethod
    def of(cls, repository: Repository, commit: str) -> "Snapshot":
        if repository.supply:
            repository.supply.snapshots(repository.git, commit)
        return cls(repository, commit, commit)

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """Files, symbolic links and gitlinks."""
        entries = {}
        for row in self.repository.git.fields("ls-tree", "-r", "-z", "--full-tree", self.tree):
            details, _, path = row.partition("\t")
            mode, _, oid = details.split(" ")
            entries[path] = Entry(mode, oid)
        return entries

    @cached_property
    def folders(self) -> frozenset[str]:
        """Every folder that holds something, and "" for the root."""
        folders = {""}
        for path in self.entries:
            while (path := path.rpartition("/")[0]) not in folders:
                folders.add(path)
        return frozenset(folders)

    @cached_property
    def gitlinks(self) -> dict[str, str]:
        return {path: entry.oid for path, entry in self.entries.items() if entry.is_gitlink}

    def files(self, *suffixes: str) -> list[str]:
        """The regular files, or those that end in one of the suffixes."""
        return list(self.derive(_files, suffixes))

    def exists(self, path: str) -> bool:
        return path in self.entries or path in self.folders

    def read(self, path: str) -> bytes:
        """A file's bytes. A symbolic link is followed inside the tree, never out of it."""
        target = path
        for _ in range(_MAX_LINK_HOPS):
            entry = self.entries.get(target)
            if entry is None or entry.is_gitlink:
                linked = "it links to something that is not a file of the repository"
                raise Unreadable(path, "there is no such file" if target == path else linked)
            data = self._blob(path, entry.oid)
            if not entry.is_link:
                return data
            link = data.decode(errors="surrogateescape")
            target = posixpath.normpath(posixpath.join(posixpath.dirname(target), link))
        raise Unreadable(path, "its symbolic links form a loop")

    def text(self, path: str) -> str:
        return self._decoded(path).text

    def has_gits_lines(self, path: str) -> bool:
        """Whether git numbers its lines as we do. In UTF-16, or after a lone CR, it does not."""
        return self._decoded(path).has_gits_lines

    def lines(self, path: str) -> list[str]:
        """The lines without their endings; line n is at n - 1."""
        return _recent_lines(self.text(path)) if path.endswith(".py") else self.derive(_lines, path)

    def derive(self, compute: Callable[..., T], *args: object) -> T:
        """`compute(self, *args)`, worked out once for all rules."""
        key = (compute, *args)
        if key not in self._derived:
            self._derived[key] = compute(self, *args)
        return cast(T, self._derived[key])

    def forget(self, but: object) -> None:
        """Drop what was derived, other than the texts and what one function gave."""
        self._derived = {k: v for k, v in self._derived.items() if k[0] in (_python, but)}

    def _decoded(self, path: str) -> _Decoded:
        # Most rules read each Python file. Data can be far larger, and is read by few.
        return self.derive(_python, path) if path.endswith(".py") else _decode(self, path)

    def _blob(self, path: str, oid: str) -> bytes:
        try:
            data = self.repository.read_blob(oid, size_limit(path))
        except OverflowError:
            raise too_large(path) from None
        if data is None:
            raise missing_blob(path)
        return data


def differs_in(first: Snapshot, second: Snapshot, name: str) -> bool:
    """Whether any file of that name, in whatever folder and letter case, differs."""
    one, other = (
        {path: entry for path, entry in side.entries.items() if path.lower().endswith(name)}
        for side in (first, second)
    )
    return one != other


def missing_blob(path: str) -> Unreadable:
    return Unreadable(path, "its content is not in this clone", USE_A_FULL_CLONE)


def _files(snapshot: Snapshot, suffixes: tuple[str, ...]) -> list[str]:
    return [p for p, e in snapshot.entries.items() if p.endswith(suffixes or "") and e.is_file]


def _python(snapshot: Snapshot, path: str) -> _Decoded:
    """Most files are the same on both sides, and are read once for both."""
    entry, known = snapshot.entries.get(path), _PYTHON.setdefault(snapshot.repository, {})
    if not (entry and entry.is_file):
        return _decode(snapshot, path)
    if entry.oid not in known:
        known[entry.oid] = _decode(snapshot, path)
    return known[entry.oid]


def _decode(snapshot: Snapshot, path: str) -> _Decoded:
    data = snapshot.read(path)
    has_lone_return = b"\r" in data and data.count(b"\r") > data.count(b"\r\n")
    return _Decoded(decode(path, data), not has_lone_return and b"\0" not in data)


def _lines(snapshot: Snapshot, path: str) -> list[str]:
    return _split(snapshot.text(path))


def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


# Lines take three times the memory of their text, and are quick to make again.
_recent_lines = lru_cache(maxsize=32)(_split)


def with_entries(snapshot: Snapshot, entries: Mapping[str, Entry | None]) -> Snapshot:
    """A copy, in the scratch folder. None removes a path. Evidence still cites the same commit."""
    if not entries:
        return snapshot
    repository = snapshot.repository
    index = repository.scratch / f"edited-index-{os.getpid()}"
    git = repository.git.with_environment(GIT_INDEX_FILE=str(index))
    git.run("read-tree", snapshot.tree)
    absent = Entry("0", "0" * len(snapshot.tree))
    rows = (f"{' '.join(entry or absent)}\t{path}\0" for path, entry in entries.items())
    git.run("update-index", "-z", "--index-info", stdin=os.fsencode("".join(rows)))
    return Snapshot(repository, git.text("write-tree", "--missing-ok"), snapshot.commit)


def with_texts(snapshot: Snapshot, texts: Mapping[str, str]) -> Snapshot:
    """Each file keeps its mode and its encoding."""
    entries = {}
    for path, text in texts.items():
        data = text.encode(encoding_of(path, snapshot.read(path)))
        oid = snapshot.repository.git.text("hash-object", "-w", "--stdin", stdin=data)
        entries[path] = Entry(snapshot.entries[path].mode, oid)
    return with_entries(snapshot, entries)
