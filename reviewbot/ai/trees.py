"""All that the model can see: files of the base and the head, and of submodules at their pins.

A path is looked up in a git tree, or else in the packages of an environment that the user named.
"""

import posixpath
from functools import cached_property
from typing import Literal, NamedTuple

from reviewbot.ai.packages import ROOT, Packages
from reviewbot.errors import Unreadable
from reviewbot.lang.credentials import masked
from reviewbot.lang.layout import is_test_code
from reviewbot.model import Place
from reviewbot.prose import split_lines
from reviewbot.repo.snapshot import Snapshot, with_entries
from reviewbot.rule import Context
from reviewbot.submodules.gitlinks import Gitlink, read_gitlinks
from reviewbot.submodules.pins import Pins

Side = Literal["head", "base"]
_CODE = (".py", ".cu", ".cuh", ".cpp", ".cc", ".c", ".h")


def precedence(path: str) -> tuple[int, str]:
    """Where not all can be shown: source code, then configs and scripts, tests, and docs."""
    if is_test_code(path):
        return 2, path
    return (0 if path.endswith(_CODE) else 3 if path.endswith((".md", ".rst")) else 1), path


class Located(NamedTuple):
    snapshot: Snapshot
    path: str  # within the snapshot; empty for its root
    link: Gitlink | None

    def full(self, path: str) -> str:
        return f"{self.link.path}/{path}" if self.link else path

    def place(self, line: int, end_line: int) -> Place:
        return Place(
            path=self.path,
            line=line,
            end_line=end_line if end_line > line else None,
            commit=self.snapshot.commit,
            submodule=self.link.path if self.link else None,
            repository_url=self.link.web_url if self.link else None,
        )


class Trees:
    def __init__(self, context: Context, packages: Packages | None = None) -> None:
        self._context, self.packages = context, packages
        self._searchable: dict[tuple[str, str], Snapshot] = {}

    def packages_for(self, path: str) -> Packages | None:
        """If the path is among them. It is the repository's where that has such a folder."""
        is_theirs = path.partition("/")[0] == ROOT and not self._context.head.exists(ROOT)
        return self.packages if is_theirs else None

    def lines_of(self, path: str, side: Side) -> list[str]:
        """Raises `Unreadable`."""
        if not (packages := self.packages_for(path)):
            return self.lines(self.locate(path, side))
        if self.is_withheld(packages.real_name(path)):
            raise Unreadable(path, "the settings withhold it")
        return packages.lines(path)

    def locate(self, path: str, side: Side) -> Located:
        """A file or a folder. Raises `Unreadable`."""
        parts = [part for part in path.split("/") if part not in ("", ".")]
        if path.startswith("/") or ".." in parts:
            raise Unreadable(path, "it is outside the repository; give a path from its root")
        review, whole = self._context.review, "/".join(parts)
        found = Located(self._context.head if side == "head" else self._context.base, whole, None)
        while link := self._link_above(found, whole):
            inner = whole.removeprefix(link.path).lstrip("/")
            found = Located(review.once(Pins).snapshot(link), inner, link)
        if not found.snapshot.exists(found.path):
            raise Unreadable(path, f"there is no such file or folder at the {side}")
        return found

    def _link_above(self, found: Located, path: str) -> Gitlink | None:
        if not any(f"{found.path}/".startswith(f"{each}/") for each in found.snapshot.gitlinks):
            return None
        url = found.link.url if found.link else self._context.review.repository_url
        links = read_gitlinks(found.snapshot, url, found.link)
        return next(each for each in links if f"{path}/".startswith(f"{each.path}/"))

    def is_withheld(self, path: str) -> bool:
        withholds = self._context.review.settings.ai.withholds
        if self.packages_for(path):  # among which the repository itself may be installed
            inner = path.partition("/")[2]
            return withholds(path) or withholds(inner) or inner in self._withheld_endings
        return withholds(path) or path in self._renamed_withheld

    @cached_property
    def _withheld_endings(self) -> set[str]:
        """`a/b.py` too for `src/a/b.py`, which is how it is installed."""
        paths = {*self._context.base.entries, *self._context.head.entries}
        withheld = (p for p in paths if not self.packages_for(p) and self.is_withheld(p))
        return {p.split("/", n)[-1] for p in withheld for n in range(p.count("/") + 1)}

    def without_withheld(self, found: Located) -> Snapshot:
        snapshot = found.snapshot
        if (key := (snapshot.tree, found.full(""))) not in self._searchable:
            withheld = (path for path in snapshot.entries if self.is_withheld(found.full(path)))
            self._searchable[key] = with_entries(snapshot, dict.fromkeys(withheld))
        return self._searchable[key]

    @cached_property
    def _renamed_withheld(self) -> set[str | None]:
        return self._context.change.both_names(self._context.review.settings.ai.withholds)

    def leads_to_withheld(self, snapshot: Snapshot, path: str) -> bool:
        """By itself, or through symbolic links."""
        seen = set()
        while path not in seen and not self.is_withheld(path):
            seen.add(path)
            if (target := _link_target(snapshot, path)) is not None:
                path = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        return path not in seen

    def lines(self, found: Located, path: str | None = None) -> list[str]:
        """Of the located file, or of another in its snapshot. Raises `Unreadable`."""
        path = found.path if path is None else path
        if (target := _link_target(found.snapshot, path)) is not None:
            raise Unreadable(found.full(path), f"it is a link to {target}")
        if self.is_withheld(found.full(path)):
            raise Unreadable(found.full(path), "the settings withhold it")
        return found.snapshot.derive(_masked_lines, path)


def _link_target(snapshot: Snapshot, path: str) -> str | None:
    if (entry := snapshot.entries.get(path)) is None or not entry.is_link:
        return None
    return (snapshot.repository.read_blob(entry.oid, 2**16) or b"").decode(errors="surrogateescape")


def _masked_lines(snapshot: Snapshot, path: str) -> list[str]:
    """The whole file is masked first, since a few lines of a key do not look like one."""
    return [line.rstrip("\r\n") for line in split_lines(masked(snapshot.text(path)))]
