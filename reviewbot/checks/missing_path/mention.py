"""A path that a file names, and the places where it may be."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from reviewbot.checks.missing_path.spelling import ending_in, tail_of
from reviewbot.lang.data.manifests import PROJECT_FILES
from reviewbot.lang.locations import folders_above, may_exist, resolve
from reviewbot.lang.shell.text import Site
from reviewbot.repo.snapshot import Snapshot

_MAX_PARTS = 12
# Each is the verb of a finding. Where the first few find nothing, something fails.
Use = Literal[
    "runs", "needs", "enters", "copies", "installs",
    "includes", "links to", "passes", "points at", "lists", "names",
]  # fmt: skip
FATAL: tuple[Use, ...] = ("runs", "needs", "enters", "copies", "installs")
Footing = Literal[
    "fixed",  # its folder is known
    "guessed",  # it is read from one of the folders above its file
    "loose",  # it may be read from anywhere
    "floating",  # an unknown or an absolute folder comes before it, which may be the checkout
]


class Mention(NamedTuple):
    site: Site
    written: str
    places: tuple[str, ...]  # from the root; any will do
    use: Use
    footing: Footing
    start: str | None = None  # the folder that `written` is relative to, where that is fixed
    is_module: bool = False
    is_sure: bool = True  # false for an example, and for a default that a caller may replace
    command: Site | None = None
    moved_by: Site | None = None  # the line that chose the command's folder
    branch: tuple[str, str] | None = None  # of a URL: the repository, and the branch

    @property
    def name(self) -> str:
        return posixpath.basename(self.written.rstrip("/"))

    @property
    def is_placed(self) -> bool:
        return self.footing in ("fixed", "guessed")

    @property
    def is_link(self) -> bool:
        """Whether the syntax of a page says that it is a file, and from which folder."""
        return self.use in ("links to", "includes") or (self.use, self.footing) == (
            "lists",
            "fixed",
        )

    def found_in(self, snapshot: Snapshot) -> str | None:
        return next((place for place in self.places if may_exist(snapshot, place)), None)

    def elsewhere_in(self, snapshot: Snapshot) -> list[str]:
        """What it would name from some other folder."""
        if self.footing == "fixed" or self.is_module:
            return []
        parts = tail_of(self.written).split("/")
        return ending_in(snapshot, "/".join(parts[-2:] if self.footing == "floating" else parts))

    def likeliest(self, snapshot: Snapshot) -> str:
        """The place of whose path the tree lacks the least."""

        def nearness(place: str) -> tuple[int, int]:
            held = next(each for each in folders_above(place) if each in snapshot.folders)
            if self.is_module:
                is_file = place.endswith(".py") and place[:-3] not in snapshot.folders
                package, lacking = self.written.partition(".")[0], place[len(held) :]
                is_begun = package in held.split("/") and not re.match(rf"/{package}\b", lacking)
                return is_file and is_begun, -len(place)
            return len(held) * (self.footing == "floating"), len(held) - len(place)

        return max(self.places, key=nearness)


def from_folders(folders: Iterable[str], *relatives: str) -> tuple[str, ...]:
    """Those that stay in the tree."""
    places = dict.fromkeys(resolve(folder, each) for folder in folders for each in relatives)
    return tuple(place for place in places if place.partition("/")[0] != ".." and place[:1] != "/")


def unplaced(snapshot: Snapshot, site: Site, written: str, use: Use) -> Mention:
    """For a path whose folder nothing tells."""
    above = list(folders_above(site.path))
    if not written.startswith("/"):
        return Mention(site, written, from_folders(above, written), use, "loose")
    roots = [
        folder
        for folder in above
        if not folder or any(snapshot.exists(posixpath.join(folder, n)) for n in PROJECT_FILES)
    ]
    parts = tail_of(written).split("/")[-_MAX_PARTS:]
    tails = ("/".join(parts[at:]) for at in range(len(parts) - 1))
    return Mention(site, written, from_folders(roots, *tails), use, "floating")


def module(snapshot: Snapshot, site: Site, dotted: str, roots: Iterable[str], use: Use) -> Mention:
    """Where it is not run, the name may go on to something in the module."""
    starts = (posixpath.join(root, src).rstrip("/") for root in roots for src in ("", "src"))
    places = (p for s in starts if s in snapshot.folders for p in _walk(snapshot, s, dotted, use))
    return Mention(site, dotted, tuple(dict.fromkeys(places)), use, "guessed", is_module=True)


def _walk(snapshot: Snapshot, folder: str, dotted: str, use: Use) -> Iterator[str]:
    """Each file that the name may lead into."""
    parts = dotted.split(".")[:_MAX_PARTS] + ["__main__"] * (use == "runs")
    for depth, part in enumerate(parts):
        stem, package = posixpath.join(folder, part), posixpath.join(folder, "__init__.py")
        if stem in snapshot.entries:  # a link or a submodule
            yield stem
        elif (
            use not in FATAL and stem not in snapshot.folders and may_bind(snapshot, package, part)
        ):
            yield package
        if depth or use in FATAL:  # a first word may as well be an object or a key
            yield f"{stem}.py"
        folder = stem
    yield folder


def may_bind(snapshot: Snapshot, path: str, name: str) -> bool:
    binds = rf"\b{name}\b|import \*|__getattr__|sys\.modules|__path__"
    return path in snapshot.entries and bool(re.search(binds, snapshot.text(path)))
