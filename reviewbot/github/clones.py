"""A bounded cache of bare clones, which threads and processes may share.

A clone leaves out the past contents of files, which `Supply` fetches for whoever needs them.
"""

import base64
import fcntl
import hashlib
import itertools
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from reviewbot.errors import Damaged, ReviewError
from reviewbot.github.client import is_private
from reviewbot.github.pulls import Pull
from reviewbot.repo.clones import CloneGit
from reviewbot.repo.git import Git, GitError, config_variables
from reviewbot.repo.supply import Supply

_T = TypeVar("_T")
_FETCH_SECONDS = 1800
DAMAGE = (Damaged, GitError)  # git has no other cause to fail in a clone that only we write
_CONDEMNED = "damaged"  # a file in the folder of a clone that others are still reading
# Given only to the commands that fetch or repack, so that no other ever reaches for the network.
_PARTIAL = ("remote.origin.promisor=true", "remote.origin.partialclonefilter=blob:none")
_MOST_PACKS = 100  # each fetch adds one, and a busy clone is never free for `Clones.repack`
_NOT_THE_CLONE = (
    *("no answer in", "unable to access", "RPC failed", "early EOF", "find remote ref"),
    *("Authentication failed", "could not read Username", "not found", "not our ref"),
)


class FetchFailed(ReviewError):
    """Worth another try."""


@dataclass(frozen=True)
class Clone:
    folder: Path
    url: str
    token: Callable[[], str | None]
    wants_all: bool = False  # of history, if it is new

    @property
    def path(self) -> Path:
        return self.folder / "clone.git"

    @property
    def git(self) -> Git:
        return Git(self.path, {"GIT_DIR": str(self.path)})

    @cached_property
    def supply(self) -> Supply:
        return Supply(self.fetch_blobs)

    @property
    def cache_dir(self) -> Path:
        """For its reviews. Being its own, it shows them nothing that another repository fetched."""
        return self.folder / "cache"

    def fetch_pull(self, pull: Pull) -> str:
        """Returns the base's tip. Only the PR's own ref proves that a commit belongs to it."""
        base, head = self.fetch(pull.base_ref, pull.head_ref)
        if head != pull.head:
            raise FetchFailed(f"{pull.head_ref} is at {head[:9]}, not at {pull.head[:9]}")
        return base

    def fetch(self, *refs: str, progress: Callable[[str], None] = lambda _: None) -> list[str]:
        """The commit of each ref, with the files that its merge into the first one takes."""
        # Named by a digest, since a branch `a` may be followed by a branch `a/b`.
        names = [f"refs/fetched/{hashlib.sha256(ref.encode()).hexdigest()[:32]}" for ref in refs]
        specs = [f"+{ref}:{name}" for ref, name in zip(refs, names, strict=True)]
        with self._fetching(progress) as git:
            if is_new := not (self.path / "refs/fetched").is_dir():
                git.run("init", "--quiet", "--bare", "--template=")
            for stale in self.path.glob("refs/fetched/*.lock"):  # of a killed fetch
                stale.unlink(missing_ok=True)
            packs = len(list(self.path.glob("objects/pack/*.promisor")))
            if packs > _MOST_PACKS:
                _collect(git)
            if packs or (is_new and not self.wants_all):
                # What a known branch has gained comes as deltas, which are less than its files.
                is_known = not is_new and git.text("for-each-ref", names[0])
                only = "--filter=blob:limit=1m" if is_known else "--filter=blob:none"
                git.with_config(*_PARTIAL).fetch(only, "origin", *specs, timeout=_FETCH_SECONDS)
            else:
                git.fetch("origin", *specs, timeout=_FETCH_SECONDS)
            first, *others = git.text("rev-parse", *names).split()
        supply = replace(self.supply, fetch=partial(self.fetch_blobs, progress=progress))
        for commit in others:
            supply.merge(self.git, first, commit)
        supply.snapshots(self.git, first)
        return [first, *others]

    def fetch_blobs(
        self, oids: Sequence[str], progress: Callable[[str], None] = lambda _: None
    ) -> None:
        with self._fetching(progress) as git:
            git = git.with_config(*_PARTIAL, "fetch.negotiationAlgorithm=noop")
            wanted = "\n".join(oids).encode() + b"\n"
            git.fetch("--stdin", "origin", stdin=wanted, timeout=_FETCH_SECONDS)

    @contextmanager
    def _fetching(self, progress: Callable[[str], None]) -> Iterator[CloneGit]:
        with _locked(self.folder / "fetch.lock", fcntl.LOCK_EX):
            self.path.mkdir(exist_ok=True)
            try:
                yield (
                    CloneGit.like(self.git)
                    .reporting(progress)
                    .with_environment(**self._transport())
                )
            except GitError as error:
                is_remote = any(sign in error.stderr for sign in _NOT_THE_CLONE)
                raise (FetchFailed if is_remote else Damaged)(str(error)) from None

    def _transport(self) -> dict[str, str]:
        settings = {
            "http.followRedirects": "false",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": "120",
            "credential.helper": "",
            "remote.origin.url": self.url,
        }
        if token := self.token():
            settings |= login_for(self.url, token)
        return {**config_variables(settings.items()), "GIT_ASKPASS": ""}


def login_for(url: str, token: str) -> dict[str, str]:
    """Git's setting that sends the token to this address, and to those below it."""
    login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    return {f"http.{url}.extraHeader": f"Authorization: Basic {login}"}


@dataclass(frozen=True)
class Clones:
    folder: Path
    limit: int  # bytes; clones in use may exceed it

    @contextmanager
    def opened(self, url: str, number: int, token: Callable[[], str | None]) -> Iterator[Clone]:
        """The clone of the repository with this id, which nothing evicts meanwhile.

        One that proves damaged is never opened again.
        """
        if not is_private(url):
            raise ReviewError("GitHub gave an address for cloning that is not https")
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A deleted repository's name can be taken by a stranger, but not its id.
        folder = self._folder_of(f"{number}-{hashlib.sha256(url.encode()).hexdigest()[:12]}")
        try:
            with _locked(_lock_of(folder), fcntl.LOCK_SH):
                is_new = not folder.is_dir()
                folder.mkdir(exist_ok=True)
                folder.touch()
                yield Clone(folder, url, token)
                if is_new:
                    self.trim()
        except DAMAGE:
            if not _evict(folder):  # a job can hold it for hours, so the next clone goes beside it
                with suppress(FileNotFoundError):
                    (folder / _CONDEMNED).touch()
            raise

    def _folder_of(self, name: str) -> Path:
        known = (each for each in sorted(self._folders()) if each.name.startswith(name))
        sound = (each for each in known if not _is_condemned(each))
        possible = (self.folder / f"{name}-{number}" for number in itertools.count())
        return next(itertools.chain(sound, itertools.filterfalse(_is_condemned, possible)))

    def trim(self) -> None:
        """Evict the damaged clones, and then those used longest ago, until the rest fit."""
        for folder in filter(_is_condemned, self._folders()):
            _evict(folder)
        folders = sorted(self._folders(), key=_last_used)
        sizes = {folder: _bytes_in(folder) for folder in folders}
        total = sum(sizes.values())
        for folder in folders:
            if total > self.limit and _evict(folder):
                total -= sizes[folder]

    def repack(self) -> None:
        """Each fetch adds loose objects or a pack, and many of them slow git down."""
        for folder in self._folders():
            with suppress(BlockingIOError), _locked(_lock_of(folder), _IF_UNUSED):
                _collect(CloneGit(folder, {"GIT_DIR": str(folder / "clone.git")}))

    def _folders(self) -> list[Path]:
        return [each for each in self.folder.glob("*") if each.is_dir()]


@contextmanager
def healing(
    open_clone: Callable[[], AbstractContextManager[Clone]], work: Callable[[Clone], _T]
) -> Iterator[_T]:
    """The result of work that begins with its fetch, while the clone stays open.

    If the clone proves damaged, the work is done once more, in a new one. That gets all of history,
    in case the trouble was only a file that nobody had asked `Supply` for.
    """
    for forgiven in (DAMAGE, ()):
        with suppress(*forgiven), ExitStack() as attempt:
            result = work(replace(attempt.enter_context(open_clone()), wants_all=not forgiven))
            still_open = attempt.pop_all()
            break
    with still_open:
        yield result


_IF_UNUSED = fcntl.LOCK_EX | fcntl.LOCK_NB


def _collect(git: Git) -> None:
    limits = "gc.auto=6700", f"gc.autoPackLimit={_MOST_PACKS // 2}", "gc.autoDetach=false"
    git.with_config(*_PARTIAL, *limits).attempt("gc", "--auto")


def _is_condemned(folder: Path) -> bool:
    return (folder / _CONDEMNED).exists()


def _evict(folder: Path) -> bool:
    with suppress(BlockingIOError), _locked(_lock_of(folder), _IF_UNUSED):
        shutil.rmtree(folder, ignore_errors=True)
        return True
    return False


def _lock_of(folder: Path) -> Path:
    """Beside the folder, so that it outlives an eviction."""
    return folder.with_suffix(".lock")


@contextmanager
def _locked(path: Path, mode: int) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, mode)
        yield


def _last_used(folder: Path) -> float:
    with suppress(FileNotFoundError):
        return folder.stat().st_mtime
    return 0


def _bytes_in(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).lstat().st_size
    return total
