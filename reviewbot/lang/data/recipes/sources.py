"""Where Hydra looks for a config: its search path, and the configs that Python registers."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from reviewbot.lang.data.recipes.defaults import file_name
from reviewbot.lang.data.recipes.setting import Setting
from reviewbot.lang.data.recipes.tree import Document, node_at
from reviewbot.lang.locations import homes, resolve
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

SEARCH_PATH = "hydra.searchpath"
_STORE = re.compile(r"\bstore\(((?:[^()]|\([^()]*\))*)\)")


class Sources(NamedTuple):
    snapshot: Snapshot
    folders: tuple[str, ...]  # the first that has a file supplies it
    is_whole: bool = True  # no part of the search path lies outside the repository

    def file(self, group: str, option: str) -> str | None:
        paths = (resolve(resolve(folder, group), file_name(option)) for folder in self.folders)
        return next((path for path in paths if path in self.snapshot.entries), None)

    def has_group(self, group: str) -> bool:
        return any(resolve(folder, group) in self.snapshot.folders for folder in self.folders)

    def options(self, group: str) -> tuple[str, ...]:
        wanted = {resolve(folder, group) for folder in self.folders}
        split = (path.rpartition("/") for path in self.snapshot.files(".yaml"))
        return tuple(name.removesuffix(".yaml") for folder, _, name in split if folder in wanted)

    def is_stored(self, name: str) -> bool:
        """Whether Python registers a config or a group of this name in the `ConfigStore`."""
        return name in self.snapshot.derive(_stored_names)

    def extended(self, entries: object, written_in: str) -> "Sources":
        """With the value of `hydra.searchpath`, which is None where nothing sets it."""
        if entries is None:
            return self
        listed = entries if isinstance(entries, list) else [entries]
        found = [next(iter(_folders(self.snapshot, each, written_in)), None) for each in listed]
        folders = (*self.folders, *(each for each in found if each is not None))
        return Sources(self.snapshot, folders, self.is_whole and None not in found)


def search_path_of(document: Document) -> object:
    node = node_at(document.root, SEARCH_PATH)
    return node.value if isinstance(node, Setting) else None


def _folders(snapshot: Snapshot, entry: object, written_in: str) -> Iterable[str]:
    if not isinstance(entry, str):
        return ()
    if entry.startswith("pkg://"):
        ending = "/" + entry.removeprefix("pkg://").replace(".", "/")
        return sorted((each for each in snapshot.folders if f"/{each}".endswith(ending)), key=len)
    # It is relative to the working directory, which is taken to be above the file.
    relative = entry.removeprefix("file://")
    return (resolve(home, relative) for home in homes(snapshot, written_in, relative))


def _stored_names(snapshot: Snapshot) -> set[str]:
    paths = search(snapshot, ["ConfigStore"], ["*.py"]).paths if snapshot.files(".py") else []
    return {
        name
        for path in paths
        for arguments in _STORE.findall(snapshot.text(path))
        for name in re.findall(r"""["']([\w./-]+)["']""", arguments)
    }
