"""Partial clones: get in one request what git would fetch one object at a time."""

from contextlib import suppress

from reviewbot.repo.clones import CloneGit, announced
from reviewbot.repo.git import OFFLINE, GitError
from reviewbot.repo.repository import Repository
from reviewbot.repo.supply import lacking

_FETCH_SECONDS = 600


def missing_objects(repository: Repository, *commits: str) -> list[str]:
    return lacking(repository.git.with_environment(**OFFLINE), *commits)


def fetch_missing(repository: Repository, *commits: str) -> None:
    """Fetch into the scratch folder. What stays missing is reported by whoever reads it."""
    remotes = [
        key.removeprefix("remote.").removesuffix(".promisor")
        for key, value in repository.config.items()
        if key.startswith("remote.") and key.endswith(".promisor") and value == "true"
    ]
    if repository.offline or not remotes:
        return
    git = CloneGit.like(repository.git).with_config("fetch.negotiationAlgorithm=noop")
    source = ("--stdin", "--filter=blob:none", "--", remotes[0])
    with suppress(GitError):
        for _ in ("trees", "blobs"):
            if not (missing := missing_objects(repository, *commits)):
                return
            wanted = "\n".join(missing).encode() + b"\n"
            step = announced(repository.progress, "fetching what the clone lacks")
            git.reporting(step).fetch(*source, stdin=wanted, timeout=_FETCH_SECONDS)
