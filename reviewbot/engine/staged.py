"""`--staged`: review the commit that is about to be made."""

import os
import shutil
from pathlib import Path

from reviewbot.config.files import settings_for
from reviewbot.engine import catalogue
from reviewbot.engine.review import Request, review_change
from reviewbot.errors import ReviewError
from reviewbot.model import Report
from reviewbot.repo import refs
from reviewbot.repo.change import Change
from reviewbot.repo.partial import fetch_missing
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot


def review_staged(request: Request) -> Report:
    """The index against `request.base`, or else against the parents that the commit will have."""
    if request.head is not None:
        raise ReviewError("--staged reviews the index, so it cannot be used with --head")
    with Repository(request.repo, offline=request.offline, progress=request.progress) as repository:
        changes = _changes(_snapshot_index(repository), request.base)
        configuration = settings_for(changes[0], request.config)
        rules = catalogue.all_rules(configuration, repository.work_tree, request.select)
        report, *others = [
            review_change(change, request, configuration, rules) for change in changes
        ]
    # A merge answers only for what is wrong against every parent. The rest came with one of them.
    for other in others:
        shared = {finding.fingerprint for finding in other.findings}
        findings = tuple(each for each in report.findings if each.fingerprint in shared)
        gaps = tuple(dict.fromkeys((*report.not_checked, *other.not_checked)))
        report = report.model_copy(update={"findings": findings, "not_checked": gaps})
    return report.model_copy(update={"staged": True})


def _changes(staged: Snapshot, base: str | None) -> list[Change]:
    repository = staged.repository
    parents = tuple(filter(None, map(repository.commit, ("HEAD", "MERGE_HEAD"))))
    if not parents:  # before the first commit, everything is new
        parents = (repository.commit_tree(repository.git.text("mktree"), "Nothing yet"),)
    changes = []
    for tip in parents if base is None else [refs.resolve(repository, base)]:
        start = refs.merge_base(repository, tip, *parents)
        fetch_missing(repository, start, tip, *parents)
        before, target = Snapshot.of(repository, start), Snapshot.of(repository, tip)
        changes.append(Change(before, staged, target, parents))
    return changes


def _snapshot_index(repository: Repository) -> Snapshot:
    if repository.work_tree is None:
        raise ReviewError("this repository has no working tree, so nothing can be staged")
    # `git commit --all` and `git commit PATH` stage into an index of their own, and name it.
    index = Path(os.environ.get("GIT_INDEX_FILE", "")).resolve()
    if index.parent != repository.git_dir.resolve() or not index.is_file():
        index = repository.git_dir / "index"
    copy = repository.scratch / "index"  # since write-tree also writes to the index
    if index.is_file():
        shutil.copyfile(index, copy)
    git = repository.git.with_environment(GIT_INDEX_FILE=str(copy))
    if git.text("ls-files", "--unmerged"):
        raise ReviewError("the index has unmerged files: resolve them and `git add` them first")
    return Snapshot(repository, git.text("write-tree", "--missing-ok"), None)
