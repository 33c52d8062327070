"""Find the commits that a review compares."""

import shlex

from reviewbot.errors import ReviewError
from reviewbot.prose import code
from reviewbot.repo.repository import Repository

_USUAL_NAMES = ("main", "master", "trunk")


def resolve(repository: Repository, ref: str) -> str:
    if ref.startswith("^") or ".." in ref.partition(":/")[0].partition("^{/")[0]:
        raise ReviewError(
            f"{code(ref)} is a range. Name one commit with --base and one with --head."
        )
    if commit := repository.commit(ref):
        return commit
    if not repository.git.text("rev-list", "--max-count=1", "--all"):
        raise ReviewError("this repository has no commit yet, so there is nothing to compare with")
    hint = "Check the name, or fetch it first."
    if repository.commit(f"origin/{ref}"):
        hint = f"Did you mean {code(f'origin/{ref}')}?"
    elif repository.shallow_commits:
        hint = f"The clone is shallow. To get all of it, run: {_deepen_command(repository)}"
    raise ReviewError(f"{code(ref)} is not a commit in this repository. {hint}")


def default_branch(repository: Repository) -> str:
    """The remote's default branch where it is known, else the local one."""
    candidates = [
        "refs/remotes/origin/HEAD",
        *(f"refs/remotes/origin/{name}" for name in _USUAL_NAMES),
        *(["HEAD"] if _is_bare(repository) else []),
        *(f"refs/heads/{name}" for name in _USUAL_NAMES),
    ]
    if configured := repository.config.get("init.defaultbranch"):
        candidates.append(f"refs/heads/{configured}")
    for ref in candidates:
        if repository.commit(ref):
            return ref
    resolve(repository, "HEAD")
    message = "cannot tell which branch is the default: name it with --base"
    if repository.shallow_commits:
        message += f". The clone is shallow; to get it, run: {_deepen_command(repository)}"
    raise ReviewError(message)


def _is_bare(repository: Repository) -> bool:
    """Seen from its `.git` folder, an ordinary clone has no working tree either."""
    return repository.work_tree is None and repository.config.get("core.bare") != "false"


def merge_base(repository: Repository, base: str, *heads: str) -> str:
    """The merge base of `base` and the merge of `heads`. Never a guess."""
    found = repository.git.text("merge-base", base, *heads, ok=(0, 1))
    if repository.shallow_commits and not (found and _is_proven(repository, found, base, *heads)):
        raise ReviewError(
            "this clone is too shallow to find the merge base. "
            f"Run: {_deepen_command(repository)}\n"
            "In GitHub Actions, set `fetch-depth: 0` on actions/checkout."
        )
    if not found:
        raise ReviewError(f"{base[:12]} and {heads[0][:12]} have no history in common")
    return found


def _is_proven(repository: Repository, found: str, *tips: str) -> bool:
    """Whether no nearer common ancestor can hide behind the cut of a shallow clone."""
    if found in tips:
        return True
    newer = repository.git.text("rev-list", *tips, f"^{found}", "--").split()
    return all(
        repository.commit(parent) and repository.is_ancestor(parent, found)
        for cut in repository.shallow_commits.intersection(newer)
        for parent in repository.parents(cut)
    )


def _deepen_command(repository: Repository) -> str:
    remotes = repository.git.text("remote").split()
    remote = "origin" if "origin" in remotes or not remotes else remotes[0]
    # A shallow clone usually tracks one branch, so the others have to be named.
    refspec = f"+refs/heads/*:refs/remotes/{remote}/*"
    return shlex.join(["git", "fetch", "--unshallow", remote, refspec])
