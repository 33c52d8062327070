"""Merge two snapshots on trial, touching nothing but the scratch folder."""

import os
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from reviewbot.errors import Unreadable
from reviewbot.repo.change import Change
from reviewbot.repo.checkout import write_files_named
from reviewbot.repo.git import IDENTITY, ISOLATED, Git, GitError
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import USE_A_FULL_CLONE, Entry, Snapshot

_SECONDS = 300
_USAGE = 129  # git's exit status for options that it does not know
_ISOLATED = {**ISOLATED, **IDENTITY, "GIT_ATTR_NOSYSTEM": "1"}


@dataclass
class Conflict:
    path: str
    base: Entry | None = None
    tip: Entry | None = None
    head: Entry | None = None
    kinds: list[str] = field(default_factory=list)  # in git's words, such as "modify/delete"


@dataclass(frozen=True)
class TrialMerge:
    merged: Snapshot  # conflicted files hold markers; the tip's side comes first
    conflicts: list[Conflict]


def trial_merge(change: Change) -> TrialMerge:
    """Merge the head into the base's tip. Raises `Unreadable` for the root where git cannot."""
    repository, tip = change.repository, change.base_tip
    git = _without_settings(repository, tip)
    parents = (word for commit in change.tips for word in ("-p", commit))
    head = change.head.commit or git.text("commit-tree", *parents, "-m", "-", change.head.tree)
    if repository.supply:
        repository.supply.merge(repository.git, tip.tree, head)
    # Attributes from the user's home are the one setting that needs no config file.
    command = ("-c", f"core.attributesFile={os.devnull}", "merge-tree", "--write-tree", "-z")
    done = git.attempt(*command, "--messages", tip.tree, head, timeout=_SECONDS)
    if done.returncode == _USAGE or b"--write-tree" in done.stderr:
        reason = "this git is too old to try the merge with the base's tip"
        raise Unreadable(".", reason, "Install git 2.38 or later.")
    if done.returncode not in (0, 1) or not done.stdout:
        cause = GitError("merge-tree", done.stderr)
        raise Unreadable(
            ".", f"the merge with the base's tip could not be tried: {cause}", USE_A_FULL_CLONE
        )
    fields = iter(os.fsdecode(done.stdout).split("\0"))
    merged = Snapshot(repository, next(fields), None)
    conflicts: dict[str, Conflict] = {}
    for row in iter(lambda: next(fields, ""), ""):
        details, _, path = row.partition("\t")
        mode, oid, stage = details.split(" ")
        conflict = conflicts.setdefault(path, Conflict(path))
        setattr(conflict, ("base", "tip", "head")[int(stage) - 1], Entry(mode, oid))
    # Messages follow: a count, that many paths, a kind and a sentence. Free advice may end them.
    while (number := next(fields, "")).isdigit():
        paths = [next(fields) for _ in range(int(number))]
        kind, _ = next(fields), next(fields)
        if kind.startswith("CONFLICT"):
            # A conflict over a renamed folder may leave no file unmerged.
            known = [conflicts[path] for path in paths if path in conflicts]
            for conflict in known or [conflicts.setdefault(paths[0], Conflict(paths[0]))]:
                conflict.kinds.append(kind.removeprefix("CONFLICT").strip(" ()"))
    return TrialMerge(merged, list(conflicts.values()))


def _without_settings(repository: Repository, tip: Snapshot) -> Git:
    """The same objects in a repository with no settings, so that no driver or filter can run.

    Its work tree holds only the tip's attributes, for git's built-in drivers such as `union`.
    """
    folder = Path(tempfile.mkdtemp(dir=repository.scratch))
    git = Git(folder, _ISOLATED)
    git.init(tip.tree)
    if repository.shallow_commits:
        shutil.copyfile(repository.common_dir / "shallow", folder / ".git/shallow")
    write_files_named(tip, ".gitattributes", folder)
    return git.with_environment(GIT_OBJECT_DIRECTORY=str(repository.scratch / "objects"))
