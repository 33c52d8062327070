"""Say of each commit that only the old pin has whether the new pin keeps its patch.

The tests lean towards "unsure", since "dropped" blocks.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from reviewbot.prose import code, count
from reviewbot.submodules.fork import Effect, Fork, Line, Trail
from reviewbot.submodules.patches import (
    EXISTS,
    ContentMissing,
    ContentTooLarge,
    FilePatch,
    Lines,
    Patch,
)

Status = Literal["kept", "dropped", "unsure"]
Unread = Literal["missing", "too large"]
Verdict = tuple[Status, str]

MAX_COMMITS = 2000
_MOST = 0.8
_HALF = 0.5
_FEW = 0.2
_MANY_BACK = 0.4
_ONE_COMMIT_HOLDS = 0.6
_NAMESAKE_HOLDS = 0.3
_LINES_TO_RECOGNISE = 3  # fewer turn up in other files by chance
_RELEASE_FILE = re.compile(r"(version|changelog|changes|news)(\.(txt|md|rst))?", re.IGNORECASE)
_MANIFEST = re.compile(r"version|^(package|pyproject|setup|Cargo|__init__|__about__)[._]")
_VERSION = re.compile(rb'["_]*(version|major|minor|micro|patch|pre_?release)["_]*[:=]', re.I)
_INDENTED = (".py", ".yaml", ".yml")
_SUPERSEDED: Verdict = ("kept", "none of its edits is left at the old pin")


@dataclass(frozen=True)
class JudgedCommit:
    sha: str
    subject: str
    status: Status
    reason: str
    files: tuple[str, ...]
    # Earlier commits that this one rewrote entirely. It applies only on top of them.
    needs: frozenset[str] = frozenset()
    unread: Unread | None = None  # why it is unsure, where content could not be read


@dataclass
class _Ancestry:
    """What stands behind a line that the old side added."""

    commits: set[str] = field(default_factory=set)
    replaced: set[Line] = field(default_factory=set)  # lines of the merge base


def classify(fork: Fork, is_generated: Callable[[str], bool]) -> list[JudgedCommit]:
    """The old side's newest `MAX_COMMITS` commits, oldest first."""
    judge = _Judge(fork, is_generated)
    total = len(fork.old_side)
    return [judge.commit(index) for index in range(max(0, total - MAX_COMMITS), total)]


class _Judge:
    def __init__(self, fork: Fork, is_generated: Callable[[str], bool]) -> None:
        self._fork = fork
        self._contents = fork.contents
        self._is_generated = is_generated
        self._behind_line: dict[tuple[str, bytes], _Ancestry] = {}
        self._superseded: set[str] = set()
        self._gains: dict[str, dict[bytes, list[str]]] = {}
        self._namesakes: dict[str, list[Patch]] = defaultdict(list)
        for patch in fork.new_side:
            self._namesakes[_title(patch.subject)].append(patch)

    def commit(self, index: int) -> JudgedCommit:
        patch = self._fork.old_side[index]
        files = [file for file in patch.files if not file.is_gitlink]
        files = [file for file in files if not self._is_generated(file.path)] or files
        trails = [self._fork.trail(index, file) for file in files or patch.files]
        ancestry = _Ancestry()
        unread: Unread | None = None
        try:
            status, reason = self._verdict(patch, trails, ancestry)
        except (ContentMissing, ContentTooLarge) as error:
            unread = "missing" if isinstance(error, ContentMissing) else "too large"
            status, reason = "unsure", f"a file that would tell is {unread}"
        if (status, reason) == _SUPERSEDED:
            self._superseded.add(patch.sha)
        if status == "dropped" and patch.is_merge:
            status, reason = "unsure", f"it is a merge with edits of its own, and {reason}"
        if status == "dropped" and not files:  # the nested bump gets a verdict of its own
            status, reason = "unsure", "it only moves a nested submodule"
        paths = tuple(file.path for file in patch.files)
        needs = frozenset(ancestry.commits & self._superseded)
        return JudgedCommit(patch.sha, patch.subject, status, reason, paths, needs, unread)

    def _verdict(self, patch: Patch, trails: list[Trail], ancestry: _Ancestry) -> Verdict:
        fork = self._fork
        if patch.is_cherry_picked:
            if revert := self._revert(trails):
                return "unsure", f"the new side took it, but {code(revert.sha[:9])} undoes it"
            return "kept", "the new pin has a commit with the same patch"
        if not trails:
            return "kept", "it has no edits of its own"
        if all(t.old == t.new and len(set(fork.entries(t)[1:])) == 1 for t in trails):
            return "kept", "its files are the same at both pins"
        effect = fork.effect(trails)
        if not patch.is_merge:
            self._trace(patch, trails, effect, ancestry)
        if not effect:
            if any(map(self._loses_indentation, trails)):
                return "unsure", "it only changes indentation, which the new pin does not have"
            return self._renames_only(trails)

        # A removal from a file that the new pin deleted is carried, and so counts as kept.
        present, back = _share(effect.added, carried=True), _share(effect.removed, carried=False)
        if (present >= _MOST or not effect.added) and back <= _FEW:
            return "kept", _tally(effect)
        if holder := self._holder(patch, effect):
            return "kept", f"{code(holder.sha[:9])} makes the same edits in another form"

        # Where the file itself is gone, there is no telling what became of an edit to it.
        standing = effect.only(lambda line: not self._vanished(line.trail))
        if len(standing.added) < _HALF * len(effect.added):
            return "unsure", "the new pin no longer has the files that it edits"
        removed = [*standing.removed, *ancestry.replaced]
        original = [line for line in removed if line.text in self._at_base(line.trail)]
        if ancestry.commits and not (effect.added or original):
            return "unsure", "it takes back lines of its own branch, which the new pin also has"
        lost = present <= _FEW and (
            not (effect.removed or removed)
            or any(_share(lines, carried=False) >= _MANY_BACK for lines in (removed, original))
            or fork.applies_cleanly(patch)
        )
        if not lost:
            return "unsure", _tally(effect)
        if fork.share_in_new_pin(trails) > _HALF:
            return "unsure", "only a small part of it is missing"
        if all(map(_is_release_stamp, (*effect.added, *effect.removed))):
            return "unsure", "it only stamps a release, which each branch does for itself"
        if self._rewrapped(effect):
            return "unsure", "the new pin has much of its text, on different lines"
        if not removed and self._fork.reworks_what_it_replaced(trails):
            return "unsure", "both sides have since reworked the lines that it replaced"
        if home := self._moved_to(effect):
            return "unsure", f"most of its lines are in another file, {code(home)}"
        return "dropped", _tally(effect)

    def _trace(self, patch: Patch, trails: list[Trail], effect: Effect, found: _Ancestry) -> None:
        """Of v1 -> v2 -> v3, the second commit stands for both: it is what replaces v1."""
        for trail in trails:
            added, removed = self._contents.edits(trail.file)
            own = _Ancestry({patch.sha}, {line for line in effect.removed if line.trail is trail})
            earlier = (self._behind_line.get((trail.old, text)) for text in removed)
            for each in {id(each): each for each in earlier if each}.values():
                own.commits |= each.commits
                own.replaced |= each.replaced
                found.commits |= each.commits
                found.replaced |= each.replaced
            self._behind_line.update(((trail.old, text), own) for text in added)

    def _revert(self, trails: list[Trail]) -> Patch | None:
        """A new-side commit that makes the opposite edits, where nothing has restored them."""
        if all(len(set(self._fork.entries(trail)[1:])) == 1 for trail in trails):
            return None
        with suppress(ContentMissing, ContentTooLarge):  # the patch id then has the last word
            effect = self._fork.effect(trails)
            lines = [*effect.added, *effect.removed]
            if lines and not any(line.carried for line in lines):
                trail = lines[0].trail
                opposite = self._contents.edits(trail.file)[::-1]
                for other, file in self._fork.new_commits_touching(trail):
                    if self._contents.edits(file) == opposite:
                        return other
        return None

    def _loses_indentation(self, trail: Trail) -> bool:
        """Whether a line is at a depth that the new pin lacks, in a file where depth is meaning."""
        if _suffix(trail.old) not in _INDENTED or any(self._contents.edits(trail.file)):
            return False
        entries = (trail.file.before[0], trail.file.after, *self._fork.entries(trail)[1:])
        before, after, old, new = map(self._contents.indented, entries)
        return any(line in old and line not in new for line in after - before)

    def _renames_only(self, trails: list[Trail]) -> Verdict:
        base, old, new = (s.entries for s in (self._fork.base, self._fork.old, self._fork.new))
        renamed = [
            trail
            for trail in trails
            if trail.file.old_path != trail.file.path and trail.base in base
            if trail.base not in old and trail.old in old
        ]
        if not renamed:
            return _SUPERSEDED
        if all(trail.new == trail.old for trail in renamed):
            return "kept", "the new pin has the same renames"
        if all(trail.base in new and trail.old not in new for trail in renamed):
            return "dropped", f"the new pin has {count(len(renamed), 'file')} under the old name"
        return "unsure", "the new pin renames the same files in another way"

    def _holder(self, patch: Patch, effect: Effect) -> Patch | None:
        """A new-side commit that makes enough of the same edits, whatever came after it."""
        wanted: dict[Trail, list[tuple[int, Line]]] = defaultdict(list)
        for side, lines in enumerate((effect.added, effect.removed)):
            for line in lines:
                wanted[line.trail].append((side, line))
        namesakes = {each.sha: each for each in self._namesakes.get(_title(patch.subject), ())}
        made: dict[str, set[tuple[int, Line]]] = defaultdict(set)
        candidates: dict[str, Patch] = {}
        for trail, edits in wanted.items():
            relocated: list[tuple[Patch, FilePatch]] = [
                (each, file)
                for each in namesakes.values()
                for file in each.files
                if _suffix(file.path) == _suffix(trail.old)
            ]
            for other, file in (*self._fork.new_commits_touching(trail), *relocated):
                theirs = self._contents.edits(file, effect.ordered)
                made[other.sha].update(edit for edit in edits if edit[1].text in theirs[edit[0]])
                candidates[other.sha] = other
        total = len(effect.added) + len(effect.removed)
        for sha in sorted(made, key=lambda sha: -len(made[sha])):
            # Deleting the same lines is no sign of adding the same ones.
            adds = not effect.added or sha in namesakes or any(s == 0 for s, _ in made[sha])
            needed = _NAMESAKE_HOLDS if sha in namesakes else _ONE_COMMIT_HOLDS
            if adds and len(made[sha]) >= needed * total:
                return candidates[sha]
        return None

    def _at_base(self, trail: Trail) -> Lines:
        return self._contents.lines(self._fork.entries(trail)[0])

    def _vanished(self, trail: Trail) -> bool:
        base, _, new = self._fork.entries(trail)
        return base is not None and new is None

    def _rewrapped(self, effect: Effect) -> bool:
        """Whether a formatter has only broken or joined the added lines differently."""
        texts: dict[Trail, tuple[bytes, bytes]] = {}
        found = 0
        for trail, text, _ in effect.added:
            if trail not in texts:
                base, _old, new = map(self._contents.sequence, self._fork.entries(trail))
                texts[trail] = _run_on(base), _run_on(new)
            before, after = texts[trail]
            found += after.count(run := _run_on([text])) > before.count(run)
        return bool(found) and found >= _MOST * len(effect.added)

    def _moved_to(self, effect: Effect) -> str | None:
        """Another file to which the new side added most of the lines."""
        lines = [line for line in effect.added if line.text != EXISTS]
        if len(lines) < _LINES_TO_RECOGNISE:
            return None
        homes: dict[Trail, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        for trail, text, _ in lines:
            for path in self._gained(_suffix(trail.old)).get(text, ()):
                homes[trail][path] += 1
        best = [max((n, path) for path, n in paths.items()) for paths in homes.values()]
        return max(best)[1] if sum(n for n, _ in best) >= _MOST * len(lines) else None

    def _gained(self, suffix: str) -> dict[bytes, list[str]]:
        """The files of one kind that have gained each line between the merge base and new pin."""
        if suffix not in self._gains:
            gains = defaultdict(list)
            for file in self._fork.upstream.files:
                path = file.new_file
                if path and _suffix(path) == suffix and not self._is_generated(path):
                    whole = FilePatch(path, path, (file.old,), file.new)
                    for text in self._contents.edits(whole)[0]:
                        gains[text].append(path)
            self._gains[suffix] = gains
        return self._gains[suffix]


def _share(lines: Sequence[Line], *, carried: bool) -> float:
    return sum(line.carried == carried for line in lines) / len(lines) if lines else 0.0


def _tally(effect: Effect) -> str:
    if effect.ordered:
        same = all(line.carried for line in effect.added)
        return f"the new pin {'has' if same else 'lacks'} the order that it gives to lines"
    parts = []
    if effect.added:
        present = sum(line.carried for line in effect.added)
        parts.append(f"has {present} of the {count(len(effect.added), 'line')} that it adds")
    if effect.removed:
        back = sum(not line.carried for line in effect.removed)
        parts.append(
            f"still has {back} of the {count(len(effect.removed), 'line')} that it removes"
        )
    return "the new pin " + " and ".join(parts)


def _is_release_stamp(line: Line) -> bool:
    name = posixpath.basename(line.trail.old)
    return bool(
        _RELEASE_FILE.fullmatch(name) or (_MANIFEST.search(name) and _VERSION.match(line.text))
    )


def _title(subject: str) -> str:
    """A subject without the tags and pull request numbers that backports and merges add."""
    bare = re.sub(r"\(#?\d+\)|^(?:\s*\[[^\]]*\])+|^\w+(?:\([^)]*\))?!?:", "", subject.lower())
    return " ".join(re.findall(r"\w+", bare))


def _suffix(path: str) -> str:
    return posixpath.splitext(path)[1]


def _run_on(lines: Sequence[bytes]) -> bytes:
    return b"".join(lines).replace(b",", b"")
