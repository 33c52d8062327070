"""Commits as the lines that they add and remove, read through one git process."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

from reviewbot.repo.git import GitError
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Entry
from reviewbot.repo.text import MAX_FILE_BYTES

Lines = Counter[bytes]

# What is true of a file as a whole is counted as a line of it. No line of text holds a NUL.
EXISTS = b"\0exists"
_EXECUTABLE = b"\0executable"
_BINARY_PROBE_BYTES = 8000
_WORD = re.compile(rb"[\w\x80-\xff]")
_KEPT_FILES = 1024


class ContentMissing(Exception):
    """A file is in no source."""


class ContentTooLarge(Exception):
    """No other source would help."""


@dataclass(frozen=True)
class FilePatch:
    path: str
    old_path: str
    before: tuple[Entry | None, ...]  # in each parent
    after: Entry | None

    @property
    def is_gitlink(self) -> bool:
        return any(entry and entry.is_gitlink for entry in (*self.before, self.after))


@dataclass
class Patch:
    sha: str
    subject: str
    is_merge: bool
    is_cherry_picked: bool  # the other side has a commit with the same patch id
    files: list[FilePatch] = field(default_factory=list)  # of a merge: those unlike every parent


def read_sides(store: Repository, old: str, new: str) -> tuple[list[Patch], list[Patch]]:
    """The commits that only `old` has and those that only `new` has, oldest first."""
    log = ("log", "-z", "--topo-order", "--reverse", "--format=%m%H %P%n%s", f"{old}...{new}")
    marks = store.git.attempt("rev-list", "--cherry-mark", "--no-merges", f"{old}...{new}", "--")
    # Without every blob there are no patch ids, and the comparison of lines has to do.
    picked = {row[1:] for row in marks.stdout.decode().split() if row.startswith("=")}
    sides: dict[str, list[Patch]] = {"<": [], ">": []}
    for row in store.git.fields(*log, "--left-right", "--"):
        header, _, subject = row.partition("\n")
        sha, *parents = header[1:].split()
        subject = subject.encode(errors="surrogateescape").decode(errors="replace")
        sides[header[0]].append(Patch(sha, subject, len(parents) > 1, sha in picked))
    _read_files(store, sides["<"])
    _read_files(store, [patch for patch in sides[">"] if not patch.is_merge])
    return sides["<"], sides[">"]


def _read_files(store: Repository, patches: Sequence[Patch]) -> None:
    by_sha = {patch.sha: patch for patch in patches}
    shape = ("-r", "-z", "-c", "--raw", "--root", "--no-abbrev", "--ignore-submodules=none")
    command = ("diff-tree", "--stdin", *shape)
    stdin = "".join(f"{sha}\n" for sha in by_sha).encode()
    try:
        fields = iter(store.git.fields(*command, "--find-renames", stdin=stdin))
    except GitError:  # similarity needs blobs that a partial clone lacks
        fields = iter(store.git.fields(*command, "--find-renames=100%", stdin=stdin))
    files: list[FilePatch] = []
    for header in fields:
        if not header.startswith(":"):
            files = by_sha[header].files
            continue
        *columns, status = header.lstrip(":").split(" ")
        half = len(columns) // 2
        *before, after = (
            Entry(mode, oid) if int(mode) else None
            for mode, oid in zip(columns[:half], columns[half:], strict=True)
        )
        old_path = next(fields)
        path = next(fields) if len(before) == 1 and status.startswith("R") else old_path
        files.append(FilePatch(path, old_path, tuple(before), after))


class Contents:
    """Files as their lines, without whitespace, a trailing comma or the style of quotes."""

    def __init__(self, store: Repository) -> None:
        self._store = store
        self.sequence = lru_cache(_KEPT_FILES)(self._sequence)
        self.lines = lru_cache(_KEPT_FILES)(self._lines)
        self._edits: dict[tuple[FilePatch, bool], tuple[Lines, Lines]] = {}

    def view(self, entry: Entry | None, ordered: bool) -> Lines:
        """With `ordered`, each line is joined to the next, so that moving one shows."""
        if not ordered:
            return self.lines(entry)
        return Counter(map(b"\n".join, pairwise(self.sequence(entry))))

    def edits(self, file: FilePatch, ordered: bool = False) -> tuple[Lines, Lines]:
        """The lines added and removed. A merge's are those that it owes to no parent."""
        if (file, ordered) not in self._edits:
            after = self.view(file.after, ordered)
            first, *others = (self.view(entry, ordered) for entry in file.before)
            added, removed = _surplus(after, first), _surplus(first, after)
            for parent in others:
                added &= _surplus(after, parent)
                removed &= _surplus(parent, after)
            self._edits[file, ordered] = added, removed
        return self._edits[file, ordered]

    def indented(self, entry: Entry | None) -> set[tuple[int, bytes]]:
        """Each line with its rank among the file's indentations, which a new width keeps."""
        rows = self._data(entry).splitlines() if entry else []
        lines = {(len(row) - len(row.lstrip()), _bare(row)) for row in rows if row.strip()}
        ranks = {width: rank for rank, width in enumerate(sorted({width for width, _ in lines}))}
        return {(ranks[width], text) for width, text in lines}

    def _lines(self, entry: Entry | None) -> Lines:
        return Counter(self.sequence(entry))

    def _sequence(self, entry: Entry | None) -> list[bytes]:
        if entry is None:
            return []
        return [EXISTS, *self._content(entry), *[_EXECUTABLE] * (entry.mode == "100755")]

    def _data(self, entry: Entry) -> bytes:
        try:
            data = b"\0" if entry.is_gitlink else self._store.read_blob(entry.oid, MAX_FILE_BYTES)
        except OverflowError:
            raise ContentTooLarge from None
        if data is None:
            raise ContentMissing
        return data

    def _content(self, entry: Entry) -> Iterator[bytes]:
        data = self._data(entry)
        if b"\0" in data[:_BINARY_PROBE_BYTES]:
            return iter([b"\0" + entry.oid.encode()])
        return filter(None, _bare(data).replace(b",\n", b"\n").split(b"\n"))


def _bare(text: bytes) -> bytes:
    return text.translate(bytes.maketrans(b"'", b'"'), b" \t\r\f\v")


def is_telling(line: bytes) -> bool:
    """A lone bracket is in every file, so finding it proves nothing."""
    return _WORD.search(line) is not None


def _surplus(one: Lines, other: Lines) -> Lines:
    """`one - other`, several times faster where the two are nearly the same."""
    differing = one.items() - other.items()
    return Counter({line: n - other[line] for line, n in differing if n > other[line]})
