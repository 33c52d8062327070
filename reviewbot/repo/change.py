"""What differs between two snapshots."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.repo import hunks, refs
from reviewbot.repo.git import GitError
from reviewbot.repo.hunks import Hunk
from reviewbot.repo.partial import fetch_missing, missing_objects
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Entry, Snapshot, differs_in, missing_blob, with_entries
from reviewbot.repo.worktree import snapshot_work_tree

# One git process compares this many Python files, since most rules ask about each.
_BATCH = 64
_WHOLESALE = 10  # different files copied at once
_CONVERTED = re.compile(rb"\r|\$Id[^$\n]*")  # by the attributes `text` and `ident`


class FileChange(NamedTuple):
    """One side is None for an added or deleted file; the paths differ for a rename."""

    old_path: str | None
    new_path: str | None
    old: Entry | None
    new: Entry | None

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""

    @property
    def old_file(self) -> str | None:
        """The path at base, if it was a regular file."""
        return self.old_path if self.old and self.old.is_file else None

    @property
    def new_file(self) -> str | None:
        """The path at head, if it is a regular file."""
        return self.new_path if self.new and self.new.is_file else None


@dataclass(frozen=True)
class PullRequest:
    """What is known beside the commits. None is unknown, which is not the same as empty."""

    title: str | None = None
    body: str | None = None
    labels: Sequence[str] | None = None


@dataclass
class Change:
    base: Snapshot  # the merge base
    head: Snapshot
    base_tip: Snapshot  # what `--base` named, which may have moved on
    tips: tuple[str, ...] = ()  # the head's commit; for a working tree, those it is built on
    left_out: Sequence[Unreadable] = ()  # working-tree files that could not be recorded
    _hunks: dict[FileChange, list[Hunk]] = field(default_factory=dict, repr=False)

    @property
    def repository(self) -> Repository:
        return self.head.repository

    @property
    def is_behind(self) -> bool:
        """Whether the base has moved on since the change left it, so that they must be merged."""
        return bool(self.files) and self.base_tip.commit != self.base.commit

    @property
    def moves_a_pin(self) -> bool:
        """Whether it adds, bumps or removes a submodule."""
        return any(each and each.is_gitlink for f in self.files for each in (f.old, f.new))

    @cached_property
    def committed(self) -> list[Snapshot]:
        """The commits that hold the change. Checked out, it is no more the user's own for that."""
        return [Snapshot.of(self.repository, tip) for tip in self.tips]

    @cached_property
    def uncommitted(self) -> dict[str, Entry | None]:
        """The user's own edits, by path. None is a deletion."""
        if self.head.commit:
            return {}
        now, others = self.head.entries, [each.entries for each in self.committed]
        differing = {
            path: now.get(path)
            for path in set(now).union(*others)
            if all(now.get(path) != other.get(path) for other in others)
        }
        return {
            path: entry for path, entry in differing.items() if not self._only_seems_edited(path)
        }

    def _only_seems_edited(self, path: str) -> bool:
        """Git converts a file on checkout, so one that the change wrote can differ at once."""
        before = self.base.entries.get(path)
        for commit in self.committed:
            if path in self.head.entries and commit.entries.get(path) not in (None, before):
                if differs_in(self.base, commit, ".gitattributes"):
                    return True
                try:
                    ours, theirs = (_CONVERTED.sub(b"", s.read(path)) for s in (self.head, commit))
                except Unreadable:
                    return True
                if ours == theirs:
                    return True
        return False

    @cached_property
    def trusted(self) -> Snapshot:
        """The files that may steer a review: the base's, and those that the user has edited."""
        if not self.head.commit and self.tips == (self.base_tip.commit,):
            return self.head
        return with_entries(self.base_tip, self.uncommitted)

    @cached_property
    def files(self) -> list[FileChange]:
        """Every changed path, with renames followed."""
        try:
            return self._diff("--find-renames", "-l10000")
        except GitError:
            # Similarity needs every added and deleted blob, so set aside the absent ones.
            files = self._diff("--no-renames")
            absent = set(missing_objects(self.repository, self.base.tree, self.head.tree))
            aside = [f for f in files if any(e and e.oid in absent for e in (f.old, f.new))]
            if len(aside) > 1000:  # too many for a command line
                return self._diff("--find-renames=100%")
            without = [f":(exclude,literal){file.path}" for file in aside]
            return [*self._diff("--find-renames", "-l10000", pathspecs=without), *aside]

    def narrowed(self, paths: Collection[str]) -> "Change":
        """Between the same trees, as if only these paths had changed."""
        narrow = replace(self)
        narrow.files = [f for f in self.files if f.old_path in paths or f.new_path in paths]
        return narrow

    def changed(self, *suffixes: str) -> list[FileChange]:
        """Changes to regular files whose name, on either side, ends in one of the suffixes."""
        return [
            file
            for file in self.files
            if any(p and p.endswith(suffixes or "") for p in (file.old_file, file.new_file))
        ]

    @cached_property
    def by_new_path(self) -> dict[str, FileChange]:
        return {file.new_path: file for file in self.files if file.new_path}

    @cached_property
    def by_old_path(self) -> dict[str, FileChange]:
        return {file.old_path: file for file in self.files if file.old_path}

    def both_names(self, matches: Callable[[str], bool]) -> set[str | None]:
        """The old and the new path of each changed file of which one matches."""
        pairs = ((file.old_path, file.new_path) for file in self.files)
        return {name for pair in pairs if any(map(matches, filter(None, pair))) for name in pair}

    @cached_property
    def copied(self) -> dict[str, str]:
        """The base's original of each exact copy, where the change copies files wholesale.

        That is one half of a move. A few copies are new code, with whatever is wrong in them.
        """
        added = {f.path: f.new.oid for f in self.files if f.new and f.new.is_file and not f.old}
        if len(added) < _WHOLESALE:
            return {}
        by_blob = {entry.oid: path for path, entry in self.base.entries.items() if entry.is_file}
        copies = {path: by_blob[oid] for path, oid in added.items() if oid in by_blob}
        return copies if len(set(copies.values())) >= _WHOLESALE else {}

    def base_path(self, head_path: str) -> str | None:
        """Where a file of the head was at base; None if it is new."""
        file = self.by_new_path.get(head_path)
        return file.old_path if file else head_path

    def head_path(self, base_path: str) -> str | None:
        """Where a file of the base is at head; None if it was deleted."""
        file = self.by_old_path.get(base_path)
        return file.new_path if file else base_path

    @cached_property
    def messages(self) -> dict[str, str]:
        """The messages of the change's own commits, by commit id."""
        return self.repository.messages(*self.tips, f"^{self.base_tip.commit}")

    def hunks(self, file: FileChange) -> list[Hunk]:
        if file not in self._hunks and _is_edited_python(file):
            self._read_batch(file)
        if file not in self._hunks:
            self._hunks[file] = self._read_hunks(file)
        return self._hunks[file]

    def added_lines(self, file: FileChange) -> set[int]:
        return {line for hunk in self.hunks(file) for line in hunk.added}

    def removed_lines(self, file: FileChange) -> set[int]:
        return {line for hunk in self.hunks(file) for line in hunk.removed}

    def _read_hunks(self, file: FileChange) -> list[Hunk]:
        if not (file.old and file.old_file and file.new and file.new_file):
            removed = len(self.base.lines(file.old_file)) if file.old_file else 0
            added = len(self.head.lines(file.new_file)) if file.new_file else 0
            return [Hunk(range(1, removed + 1), range(1, added + 1))]
        if file.old.oid == file.new.oid:
            return []
        git = self.repository.git
        try:
            if not self._has_gits_lines(file):
                with suppress(Unreadable):
                    texts = self.base.text(file.old_file), self.head.text(file.new_file)
                    return hunks.between_texts(git, *texts)
            return hunks.between_blobs(git, file.old.oid, file.new.oid)
        except GitError:
            raise missing_blob(file.path) from None

    def _has_gits_lines(self, file: FileChange) -> bool:
        """False also for a file that cannot be read as text."""
        sides = (self.base, file.old_file), (self.head, file.new_file)
        with suppress(Unreadable):
            return all(path and snapshot.has_gits_lines(path) for snapshot, path in sides)
        return False

    def _read_batch(self, first: FileChange) -> None:
        """Whatever this leaves out is compared alone, and any error is raised there."""
        following = self.files[self.files.index(first) :] if first in self.files else []
        wanted = (f for f in following if _is_edited_python(f) and f not in self._hunks)
        batch = list(islice(filter(self._has_gits_lines, wanted), _BATCH))
        if first not in batch:
            return
        with suppress(GitError):
            trees, paths = (self.base.tree, self.head.tree), [file.path for file in batch]
            found = hunks.between_trees(self.repository.git, *trees, paths)
            for file in batch:
                assert file.old and file.new
                self._hunks[file] = found.get((file.old.oid, file.new.oid), [])

    def _diff(self, *options: str, pathspecs: Sequence[str] = ()) -> list[FileChange]:
        command = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none")
        trees = (self.base.tree, self.head.tree)
        fields = iter(self.repository.git.fields(*command, *options, *trees, "--", *pathspecs))
        files = []
        for header in fields:
            old_mode, new_mode, old_oid, new_oid, status = header[1:].split(" ")
            old_path = next(fields)
            new_path = next(fields) if status.startswith("R") else old_path
            old = None if status == "A" else Entry(old_mode, old_oid)
            new = None if status == "D" else Entry(new_mode, new_oid)
            files.append(FileChange(old_path if old else None, new_path if new else None, old, new))
        return files


def open_change(repository: Repository, base: str | None, head: str | None) -> Change:
    """The change from the merge base to `head`, or to the working tree."""
    tips = [refs.resolve(repository, "HEAD" if head is None else head)]
    if head is None and (merging := repository.commit("MERGE_HEAD")):
        tips.append(merging)
    base_tip = refs.resolve(repository, refs.default_branch(repository) if base is None else base)
    merge_base = refs.merge_base(repository, base_tip, *tips)
    fetch_missing(repository, merge_base, base_tip, *tips)

    left_out: list[Unreadable] = []
    before = Snapshot.of(repository, merge_base)
    if head is None:
        commits = (Snapshot.of(repository, tip) for tip in tips if tip != merge_base)
        # A change must not bring the user's ignored files, such as `.env`, into its own review.
        alters_ignores = any(differs_in(before, commit, ".gitignore") for commit in commits)
        after, left_out = snapshot_work_tree(repository, before if alters_ignores else None)
    else:
        after = Snapshot.of(repository, tips[0])
    tip = before if base_tip == merge_base else Snapshot.of(repository, base_tip)
    return Change(before, after, tip, tuple(tips), left_out)


def _is_edited_python(file: FileChange) -> bool:
    return file.path.endswith(".py") and file.old_file == file.new_file == file.path
