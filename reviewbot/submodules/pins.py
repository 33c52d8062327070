"""Get the commits that gitlinks pin: from clones on this machine, else from their URLs."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from reviewbot.errors import Unreadable
from reviewbot.prose import code, listing
from reviewbot.repo.clones import announced
from reviewbot.repo.git import GitError
from reviewbot.repo.partial import missing_objects
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Review
from reviewbot.submodules import sources, transport
from reviewbot.submodules.gitlinks import Gitlink, read_gitlinks
from reviewbot.submodules.remote import FetchError, Remote, cache_folder
from reviewbot.submodules.urls import Address, normal_host

_GIVE_SOURCE = "pass a clone that holds it with --submodule-source"


def pinned_snapshot(review: Review, side: Snapshot, path: str) -> Snapshot:
    """The files of the submodule at `path` as `side`, the base or the head, pins it.

    The gitlink need not have changed, and may be nested: `outer/inner`. Raises `Unreadable`.
    """
    pins = review.once(Pins)
    links = read_gitlinks(side, review.repository_url, None)
    while link := next((each for each in links if f"{path}/".startswith(f"{each.path}/")), None):
        snapshot = pins.snapshot(link)
        if link.path == path:
            return snapshot
        links = read_gitlinks(snapshot, link.url, link)
    raise Unreadable(path, "it is not a submodule")


class Pins:
    """One for each review: `review.once(Pins)`."""

    def __init__(self, review: Review) -> None:
        self._review = review
        self._settings = review.settings.submodules
        self._stores: dict[tuple[Path, ...], Repository] = {}
        self._remotes: dict[str, Remote] = {}
        self._snapshots: dict[str, Snapshot] = {}
        self._failures: dict[tuple[str | None, str], Unreadable] = {}  # by URL and pin

    def snapshot(self, link: Gitlink, *related: Gitlink) -> Snapshot:
        """The pin's files. The URLs of related gitlinks are tried too. Raises `Unreadable`."""
        if link.pin not in self._snapshots:
            for store in self.stores([link], related):
                try:
                    is_whole = not missing_objects(store, link.pin)
                    snapshot = Snapshot.of(store, link.pin)
                    _ = snapshot.entries
                except GitError:
                    continue
                self._snapshots[link.pin] = snapshot
                if is_whole:
                    break
        if link.pin not in self._snapshots:
            raise self.absent(link, f"the pin {code(link.pin[:9])} could not be had")
        return self._snapshots[link.pin]

    def stores(
        self, links: Sequence[Gitlink], related: Sequence[Gitlink] = ()
    ) -> Iterator[Repository]:
        """Ever more complete repositories to look for the pins in. Stop once one is enough."""
        everyone, like = [*links, *related], links[0].pin
        local = self._local(everyone)
        yield (store := self._store(local, like))
        addresses = [address for link in everyone if (address := self._allowed(link))]
        caches = [cache_folder(self._review.cache_dir, address) for address in addresses]
        cached = list(filter(None, map(sources.git_dir_of, caches)))
        if cached:
            yield (store := self._store(local, like, cached))
        if self._review.offline:
            return

        def reopen() -> Repository:
            # A new store, since a running git does not notice all that a fetch changes.
            folders = (sources.git_dir_of(self._remote(each).folder) for each in addresses)
            return sources.open_store(
                local, list(filter(None, folders)), like, self._review.cleanup
            )

        held = sources.held(store, [link.pin for link in links])
        # First the pins that are absent; then the others, whose clone may be shallow or partial.
        for is_held in (False, True):
            fetched = [
                self._fetch(link, everyone) for link in links if (link.pin in held) == is_held
            ]
            if any(fetched):
                yield reopen()
            if not is_held and not all(fetched):
                return
        if cached and all(fetched):  # all was fetched and is still not enough: the cache is damaged
            for address in addresses:
                self._remote(address).abandon_cache(like)
            if any([self._fetch(link, everyone) for link in links]):  # noqa: C419 (fetch them all)
                yield reopen()

    def is_local(self, link: Gitlink) -> bool:
        return bool(sources.held(self._store(self._local([link]), link.pin), [link.pin]))

    def is_published(self, link: Gitlink) -> bool:
        """Whether the gitlink's own URL serves its pin. Raises `Unreadable` without a proof."""
        address = self._allowed(link)
        if address is None or self._review.offline:
            raise self._not_asked(link)
        step = announced(self._review.progress, f"asking {address.web_url} for {link.pin[:9]}")
        try:
            return self._remote(address).has(link.pin, step)
        except FetchError as error:
            raise _unreachable(link, error) from None

    def absent(self, link: Gitlink, what: str) -> Unreadable:
        """Say why a pin, or a part of it, is still missing, and how to supply it."""
        cause = self._failures.get((link.url, link.pin))
        if cause is None and (self._review.offline or not self._allowed(link)):
            cause = self._not_asked(link)
        if cause is None:
            return Unreadable(link.path, what, "Pass a full clone with --submodule-source.")
        remedy = f"{cause.remedy.rstrip('.')}, or " if cause.remedy else "To check it, "
        remedy += f"{_GIVE_SOURCE}."
        given = self._review.submodule_sources
        if wrong := [code(path) for path in given if sources.git_dir_of(path) is None]:
            remedy += f" Not the top folder of a clone: {listing(wrong)}."
        return Unreadable(link.path, f"{what}, and {cause.reason}", remedy)

    def _not_asked(self, link: Gitlink) -> Unreadable:
        remedy = None
        if link.url is None:
            reason = "no URL for it can be read from `.gitmodules`"
            remedy = "Give its path and URL there."
        elif link.url.startswith(("./", "../")):
            reason = f"its URL {code(link.location)} is relative to one that is not known"
            remedy = "Set `repository-url`."
        elif link.address is None:
            reason = f"its URL {code(link.location)} is not a plain https or ssh one"
            remedy = "Use an https URL in `.gitmodules`."
        elif not self._allowed(link):
            reason = f"its host {code(link.address.host)} is not one that may be contacted"
            remedy = "Add the host to `submodules.allowed-hosts` on the base branch."
        else:
            reason = f"{code(link.location)} was not asked, because of --offline"
            remedy = "Leave out --offline."
        return Unreadable(link.path, reason, remedy)

    def _fetch(self, link: Gitlink, everyone: Sequence[Gitlink]) -> bool:
        for via in {each.url: each for each in (link, *everyone)}.values():
            if (address := self._allowed(via)) is None:
                continue
            step = announced(
                self._review.progress, f"fetching {link.pin[:9]} from {address.web_url}"
            )
            try:
                if self._remote(address).fetch(link.pin, step):
                    return True
                failure = Unreadable(link.path, f"{code(via.location)} does not have it")
            except FetchError as error:
                failure = _unreachable(via, error)
            self._failures[via.url, link.pin] = failure
        return False

    def _allowed(self, link: Gitlink) -> Address | None:
        hosts = map(normal_host, self._settings.allowed_hosts)
        return link.address if link.address and link.address.host in hosts else None

    def _remote(self, address: Address) -> Remote:
        if address.web_url not in self._remotes:
            repository, timeout = self._review.change.repository, self._settings.fetch_timeout
            scratch = Path(tempfile.mkdtemp(dir=repository.scratch))
            user = transport.user_settings(repository.git)
            git = transport.git_for(address.host, scratch, user, timeout)
            self._remotes[address.web_url] = Remote(address, git, self._review.cache_dir, timeout)
        return self._remotes[address.web_url]

    def _store(self, clones: Sequence[Path], like: str, caches: Sequence[Path] = ()) -> Repository:
        key = tuple(dict.fromkeys((*clones, *caches)))
        if key not in self._stores:
            self._stores[key] = sources.open_store(clones, caches, like, self._review.cleanup)
        return self._stores[key]

    def _local(self, links: Sequence[Gitlink]) -> list[Path]:
        """The clones on this machine, with those that sit at the gitlinks' own paths."""
        root = self._review.change.repository.work_tree
        folders = [root / link.path for link in links if root and ".." not in link.path.split("/")]
        in_place = (sources.git_dir_of(each) for each in folders if (each / ".git").exists())
        return [*self._clones, *filter(None, in_place)]

    @cached_property
    def _clones(self) -> list[Path]:
        given = list(filter(None, map(sources.git_dir_of, self._review.submodule_sources)))
        owners = [self._review.change.repository.common_dir, *given]
        return [*given, *(module for owner in owners for module in sources.module_dirs(owner))]


def _unreachable(link: Gitlink, error: FetchError) -> Unreadable:
    reason = f"{code(link.location)} could not be fetched: {code(error)}"
    return Unreadable(link.path, reason, "Check the URL, the network and the credentials.")
