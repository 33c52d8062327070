"""A submodule's URL: ask whether it has a pin, and fetch pins into a cache.

Runs share the cache without a lock. It appears by a rename, packs are only ever added, and each
ref is named after the object that it holds.
"""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from reviewbot.repo.clones import CloneGit
from reviewbot.repo.git import OFFLINE, GitError
from reviewbot.submodules import urls

# How git, and servers built on JGit, turn down a request for a commit by its id.
_REFUSED = re.compile(r"not our ref|request for unadvertised object|want \w+ not valid")
_REDIRECTED = re.compile(r"returned error: 30[12378]")
_LOCATION = re.compile(rb"Recv header: location: *(\S+)/info/refs\?", re.IGNORECASE)
_MAX_REDIRECTS = 3


class FetchError(Exception):
    """The URL gave no answer that proves anything."""


def cache_folder(cache_dir: Path, address: urls.Address) -> Path:
    digest = hashlib.sha256(address.web_url.encode()).hexdigest()[:32]
    return cache_dir / "submodules" / f"{digest}.git"


class Remote:
    """`git` comes from `transport.git_for`, and runs in a scratch folder."""

    def __init__(
        self, address: urls.Address, git: CloneGit, cache_dir: Path, timeout: float
    ) -> None:
        self._address = address
        self._git = git
        self._timeout = timeout
        self._shared = cache_folder(cache_dir, address)
        self.folder = self._shared  # where fetched objects are
        self._tips: dict[str, str] | None = None
        self._failure: FetchError | None = None
        self._lacks: set[str] = set()

    def has(self, pin: str, progress: Callable[[str], None]) -> bool:
        """Whether the URL serves the commit now, whatever the cache holds."""
        self._git = self._git.reporting(progress)
        if pin in self._lacks:
            return False
        if pin in self._advertised().values():
            return True
        # Git does not ask for what it already has, so this takes an empty repository.
        probe = self._in(self._private(pin))
        one_commit = ("--depth=1", "--filter=tree:0", "--", self._address.url, pin)
        try:
            probe.fetch(*one_commit, timeout=self._timeout)
        except GitError as error:
            if not _REFUSED.search(error.stderr):
                raise FetchError(_cause(error)) from None
            return self._fetch(pin, by_id=False)
        return True

    def fetch(self, pin: str, progress: Callable[[str], None]) -> bool:
        """Bring the commit and its history into `folder`. False if the URL provably lacks it."""
        self._git = self._git.reporting(progress)
        return pin not in self._lacks and self._fetch(pin, by_id=True)

    def abandon_cache(self, like: str) -> None:
        """Go on in a folder of this run's own, and let the next run start the cache afresh."""
        if self.folder == self._shared:
            self.folder = self._private(like)
            discard(self._shared)

    def _fetch(self, pin: str, *, by_id: bool) -> bool:
        self._advertised()
        if self.folder == self._shared:
            try:
                self._create_shared(pin)
                return self._fetch_into_folder(pin, by_id)
            except (OSError, GitError) as error:
                if isinstance(error, GitError) and _is_network(error):
                    raise FetchError(_cause(error)) from None
            self.folder = self._private(pin)
            suspect = True
        else:
            suspect = False
        try:
            found = self._fetch_into_folder(pin, by_id)
        except GitError as error:
            raise FetchError(_cause(error)) from None
        if suspect:  # the same fetch worked elsewhere, so the cache was at fault
            discard(self._shared)
        return found

    def _fetch_into_folder(self, pin: str, by_id: bool) -> bool:
        if by_id:
            try:
                self._download([pin])
                return True
            except GitError as error:
                if not _REFUSED.search(error.stderr):
                    raise
        # A refusal may be the server's policy. Only the history of all its refs settles it.
        refs = self._advertised()
        branches = [refs[name] for name in refs if name.startswith(("refs/heads/", "refs/tags/"))]
        for tips in (branches, list(refs.values())):  # pull requests are many, so they come last
            if tips:
                self._download(tips)
                history = self._in(self.folder).text("rev-list", "--stdin", stdin=_rows(tips))
                if pin in history.split():
                    return True
        self._lacks.add(pin)
        return False

    def _download(self, oids: Sequence[str]) -> None:
        git, wanted = self._in(self.folder), sorted(set(oids))
        source = ("--stdin", "--", self._address.url)
        git.fetch(*source, stdin=_rows(wanted), timeout=self._timeout)
        # Refs only make the next fetch smaller, so losing a race for one does no harm.
        updates = [f"update refs/fetched/{oid} {oid}" for oid in wanted]
        git.with_environment(**OFFLINE).attempt("update-ref", "--stdin", stdin=_rows(updates))

    def _advertised(self) -> dict[str, str]:
        """The URL's refs. One that cannot be reached is not tried again."""
        if self._tips is None and self._failure is None:
            try:
                self._tips = self._list_refs()
            except GitError as error:
                self._failure = FetchError(_cause(error))
        if self._tips is None:
            raise self._failure or FetchError()
        return self._tips

    def _list_refs(self) -> dict[str, str]:
        # Naming a git directory keeps git from adopting the settings of one above the scratch.
        git = self._in(self._git.directory / "none")
        for _ in range(_MAX_REDIRECTS + 1):
            command = ("ls-remote", "--", self._address.url)
            done = git.attempt(*command, timeout=self._timeout)
            if done.returncode == 0:
                rows = (row.split("\t") for row in done.stdout.decode(errors="replace").split("\n"))
                return {row[1]: row[0] for row in rows if len(row) == 2 and "^" not in row[1]}
            error = GitError("ls-remote", done.stderr)
            if not _REDIRECTED.search(error.stderr):
                raise error
            # A renamed repository redirects. Git would follow to any host, so we read where to.
            traced = git.with_environment(GIT_TRACE_CURL="1", GIT_TRACE_CURL_NO_DATA="1")
            found = _LOCATION.search(traced.attempt(*command, timeout=self._timeout).stderr)
            target = found[1].decode(errors="replace") if found else ""
            if target.startswith("/"):
                target = f"https://{self._address.host}{target}"
            moved = urls.parse(target)
            if moved is None or moved.host != self._address.host:
                raise GitError("ls-remote", b"it redirects away from its host")
            self._address = moved
        raise GitError("ls-remote", b"it redirects too many times")

    def _in(self, git_dir: Path) -> CloneGit:
        return self._git.with_environment(GIT_DIR=str(git_dir))

    def _private(self, like: str) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._git.directory))
        CloneGit(folder).init(like, "--bare")
        return folder

    def _create_shared(self, like: str) -> None:
        if self._shared.exists():
            return
        self._shared.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._shared.parent) as staging:
            fresh = Path(staging, "new")
            fresh.mkdir(mode=0o700)  # it may come to hold private code
            CloneGit(fresh).init(like, "--bare")
            with suppress(OSError):  # another run got there first
                fresh.rename(self._shared)


def discard(cache: Path) -> None:
    """By a rename, so that no other run sees half of it."""
    with suppress(OSError):
        aside = Path(tempfile.mkdtemp(dir=cache.parent))
        try:
            cache.rename(aside / "old")
        finally:
            shutil.rmtree(aside, ignore_errors=True)


def _rows(rows: Sequence[str]) -> bytes:
    return "".join(f"{row}\n" for row in rows).encode()


def _is_network(error: GitError) -> bool:
    return any(sign in error.stderr for sign in ("no answer in", "unable to access", "RPC failed"))


def _cause(error: GitError) -> str:
    if "could not read Username" in error.stderr or "Authentication failed" in error.stderr:
        return "it is private or does not exist, and no credentials were accepted"
    return re.sub(r"^git \S+ failed: (unable to access '[^']*': )?", "", str(error))
