"""Two pins that diverged: follow each commit's files and lines to both of them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from reviewbot.repo.change import Change
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Entry, Snapshot
from reviewbot.submodules.patches import Contents, FilePatch, Lines, Patch, is_telling, read_sides


class Trail(NamedTuple):
    """One file of a commit: its path at the merge base and at each pin."""

    file: FilePatch
    base: str
    old: str
    new: str


class Line(NamedTuple):
    trail: Trail
    text: bytes
    carried: bool  # the new pin has this addition, or this removal


@dataclass
class Effect:
    """What a commit does to the merge base that still stands at the old pin."""

    added: list[Line] = field(default_factory=list)
    removed: list[Line] = field(default_factory=list)
    ordered: bool = False  # see `Contents.view`

    def __bool__(self) -> bool:
        return bool(self.added or self.removed)

    def only(self, wanted: Callable[[Line], bool]) -> "Effect":
        added, removed = (list(filter(wanted, lines)) for lines in (self.added, self.removed))
        return Effect(added, removed, self.ordered)


class Fork:
    def __init__(self, store: Repository, merge_base: str | None, old: str, new: str) -> None:
        self.store = store
        self.contents = Contents(store)
        root = merge_base or store.git.text("hash-object", "-t", "tree", "--stdin")
        self.base = Snapshot(store, root, merge_base)
        self.old, self.new = Snapshot.of(store, old), Snapshot.of(store, new)
        self.old_side, self.new_side = read_sides(store, old, new)
        self.upstream = Change(self.base, self.new, self.base)
        self._across = Change(self.old, self.new, self.old)
        self._downstream = Change(self.base, self.old, self.base)
        self._renames = [
            (index, file.old_path, file.path)
            for index, patch in enumerate(self.old_side)
            for file in patch.files
            if file.old_path != file.path
        ]

    def trail(self, index: int, file: FilePatch) -> Trail:
        """Follow a file of the old side's commit at `index` through every rename."""
        base, old = file.old_path, file.path
        for at, source, target in reversed(self._renames):
            if at < index and target == base and base not in self.base.entries:
                base = source
        for at, source, target in self._renames:
            if at > index and source == old and old not in self.old.entries:
                old = target
        if old not in self.old.entries and file.after:  # a merge may have renamed it
            old = self._downstream.head_path(base) or old
        if base not in self.base.entries and file.before[0]:
            base = self._downstream.base_path(old) or base
        if old in self.new.entries:
            return Trail(file, base, old, old)
        moved = (self.upstream.head_path(base), self._across.head_path(old))
        return Trail(
            file, base, old, next((p for p in moved if p in self.new.entries), None) or old
        )

    def entries(self, trail: Trail) -> tuple[Entry | None, Entry | None, Entry | None]:
        return (
            self.base.entries.get(trail.base),
            self.old.entries.get(trail.old),
            self.new.entries.get(trail.new),
        )

    def effect(self, trails: list[Trail]) -> Effect:
        """The most telling account of the commit that is not empty."""
        if effect := self._effect(trails, ordered=False):
            return effect.only(lambda line: is_telling(line.text)) or effect
        reordered = [trail for trail in trails if not any(self.contents.edits(trail.file))]
        return self._effect(reordered, ordered=True)

    def _effect(self, trails: list[Trail], *, ordered: bool) -> Effect:
        effect = Effect(ordered=ordered)
        later: list[Line] = []
        for trail in trails:
            added, removed = self.contents.edits(trail.file, ordered)
            base, old, new = (self.contents.view(e, ordered) for e in self.entries(trail))
            for text in _gained(added, base, old):
                enough = min(old[text], base[text] + added[text]) if base[text] else 1
                effect.added.append(Line(trail, text, new[text] >= enough))
            for text in _gained(removed, old, base):
                effect.removed.append(Line(trail, text, new[text] < base[text]))
            # It may also remove lines that came later, by a commit that both sides have.
            parent = self.contents.view(trail.file.before[0], ordered)
            for text in filter(is_telling, removed):
                if base[text] <= old[text] < parent[text]:
                    is_back = new[text] == parent[text] if old[text] else text in new
                    later.append(Line(trail, text, not is_back))
        if not all(line.carried for line in later):
            effect.removed += later
        return effect

    def share_in_new_pin(self, trails: list[Trail]) -> float:
        """Of all the lines that a commit brought to the old pin, whatever the merge base has."""
        found = []
        for trail in trails:
            parent = self.contents.lines(trail.file.before[0])
            _, old, new = map(self.contents.lines, self.entries(trail))
            added = filter(is_telling, self.contents.edits(trail.file)[0])
            found += [text in new for text in added if text in old and text not in parent]
        return sum(found) / len(found) if found else 0.0

    def reworks_what_it_replaced(self, trails: list[Trail]) -> bool:
        """Whether the new pin has rewritten or re-nested each base line that a commit removed."""
        stands = []
        for trail in trails:
            removed = set(filter(is_telling, self.contents.edits(trail.file)[1]))
            base, _, new = map(self.contents.indented, self.entries(trail))
            stands += [(depth, text) in new for depth, text in base if text in removed]
        return bool(stands) and not any(stands)

    def new_commits_touching(self, trail: Trail) -> list[tuple[Patch, FilePatch]]:
        paths = dict.fromkeys((trail.file.path, trail.base, trail.old, trail.new))
        return [each for path in paths for each in self._new_side_by_path.get(path, ())]

    @cached_property
    def _new_side_by_path(self) -> dict[str, list[tuple[Patch, FilePatch]]]:
        by_path = defaultdict(list)
        for patch in self.new_side:
            for file in patch.files:
                by_path[file.path].append((patch, file))
        return by_path

    def applies_cleanly(self, patch: Patch) -> bool:
        git = self.store.git.with_environment(GIT_INDEX_FILE=self._index)
        diff = git.attempt("diff-tree", "-p", "--binary", "--root", "--no-commit-id", patch.sha)
        check = ("apply", "--cached", "--check", "--whitespace=nowarn")
        return not diff.returncode and not git.attempt(*check, stdin=diff.stdout).returncode

    @cached_property
    def _index(self) -> str:
        index = str(self.store.scratch / f"index-{self.new.tree}")
        self.store.git.with_environment(GIT_INDEX_FILE=index).attempt("read-tree", self.new.tree)
        return index


def _gained(lines: Lines, before: Lines, after: Lines) -> list[bytes]:
    """Those that only `after` has; failing that, those that it has more often."""
    more = [text for text in lines if after[text] > before[text]]
    return [text for text in more if not before[text] and is_telling(text)] or more
