"""The submodules of a tree, and how those of two trees pair up."""

from collections.abc import Callable
from typing import NamedTuple

from reviewbot.repo.snapshot import Snapshot
from reviewbot.submodules import urls

GITMODULES = ".gitmodules"


class Gitlink(NamedTuple):
    path: str  # from the root of the reviewed repository, also for a nested one
    pin: str
    name: str | None  # this and the URL are None where .gitmodules does not give them
    url: str | None
    parent: "Gitlink | None" = None

    @property
    def address(self) -> urls.Address | None:
        return urls.parse(self.url)

    @property
    def web_url(self) -> str | None:
        return self.address.web_url if self.address else None

    @property
    def location(self) -> str | None:
        """The URL as a report may show it; the same for its https and ssh spellings."""
        return self.web_url or (self.url and urls.without_credentials(self.url))

    @property
    def path_in_parent(self) -> str:
        return self.path.removeprefix(f"{self.parent.path}/") if self.parent else self.path


def read_gitlinks(snapshot: Snapshot, url: str | None, parent: Gitlink | None) -> list[Gitlink]:
    """`url` is that of the snapshot's repository, and `parent` the gitlink that led to it."""
    settings = _gitmodules(snapshot) if snapshot.gitlinks else {}
    names = {path.rstrip("/"): name for (name, key), path in settings.items() if key == "path"}
    links = []
    for path, pin in snapshot.gitlinks.items():
        name = names.get(path)
        written = settings.get((name, "url")) if name else None
        full_path = f"{parent.path}/{path}" if parent else path
        links.append(Gitlink(full_path, pin, name, written and urls.resolve(written, url), parent))
    return links


def changed_pairs(
    before: list[Gitlink], after: list[Gitlink]
) -> list[tuple[Gitlink | None, Gitlink | None]]:
    """The submodules whose pin, place or URL differs. One side is None if it came or went."""
    identities: list[Callable[[Gitlink], object]] = [
        lambda link: (link.path_in_parent, link.location),
        lambda link: link.name,  # `git mv` keeps it
        lambda link: link.location,
        lambda link: link.path_in_parent,
        lambda link: link.pin,
    ]
    gone, came = list(before), list(after)
    pairs: list[tuple[Gitlink | None, Gitlink | None]] = []
    for identity in identities:
        for new in list(came):
            key = identity(new)
            if old := next((link for link in gone if key and identity(link) == key), None):
                gone.remove(old)
                came.remove(new)
                if _state(old) != _state(new):
                    pairs.append((old, new))
    return [*((old, None) for old in gone), *pairs, *((None, new) for new in came)]


def _state(link: Gitlink) -> tuple[str, str, str | None]:
    return link.path_in_parent, link.pin, link.location


def _gitmodules(snapshot: Snapshot) -> dict[tuple[str, str], str]:
    """Values by submodule name and key. A file that git cannot parse gives none."""
    entry = snapshot.entries.get(GITMODULES)
    if entry is None or not entry.is_file:
        return {}
    command = ("config", "--no-includes", "--list", "-z", "--blob", entry.oid)
    done = snapshot.repository.git.attempt(*command)
    settings = {}
    for row in [] if done.returncode else done.stdout.decode(errors="surrogateescape").split("\0"):
        variable, _, value = row.partition("\n")
        if variable.startswith("submodule."):
            name, _, key = variable.removeprefix("submodule.").rpartition(".")
            settings[name, key] = value
    return settings
