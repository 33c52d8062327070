"""Does a new path mean this tree, and not an output, another project or a reader's own file?"""

import posixpath
import re
from collections.abc import Collection
from contextlib import suppress

from reviewbot.checks.missing_path.mention import FATAL, Mention
from reviewbot.checks.missing_path.read import mentions
from reviewbot.checks.missing_path.spelling import PAGES, SOURCES, ending_in, tail_of
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.locations import folders_above
from reviewbot.prose import nearest
from reviewbot.repo.git import GitError
from reviewbot.repo.snapshot import Snapshot

_MAX_COMMITS = 1500
_MAX_PATHS = 1000
_OTHER_BRANCH = re.compile(r"(?i)\bgit (checkout|switch)|\bbranch\b|/pull/\d")
_PLACEHOLDER = re.compile(
    r"(?i)(?<![a-z])(my|your|foo|bar|xx+|xyz|some|new|custom|path.?to|placeholder|name"
    r"|non.?existent|missing|fake|dummy|invalid)(?![a-z])|\.\.\."
)


def is_only_text(mention: Mention) -> bool:
    """A new string of a test may be made up, or be part of a message."""
    path = mention.site.path
    return mention.use in ("names", "links to") and path.endswith(".py") and is_test_code(path)


def may_be_ours(head: Snapshot, mention: Mention, place: str) -> bool:
    """Whether it is worth a look at the history."""
    path = mention.site.path
    if is_only_text(mention):
        return False
    if mention.is_link:
        # With no suffix, a link may be a label, except where the forge itself shows the page.
        is_file = "." in mention.name or mention.use != "links to" or bool(mention.branch)
        return is_file or (path.endswith("README.md") and not path.startswith("doc"))
    if not mention.is_module and mention.use in FATAL and mention.is_placed:
        return place.endswith(SOURCES) or mention.use != "runs"
    return place.endswith(SOURCES) and _is_anchored(head, mention, place)


def is_ours(head: Snapshot, mention: Mention, place: str, *, was_here: bool) -> bool:
    """For one that may be."""
    path, folder = mention.site.path, posixpath.dirname(place)
    held = next(each for each in folders_above(place) if each in head.folders)
    lacking_part = min(place.removeprefix(held), mention.written, key=len)
    is_sketch = mention.command and f"{mention.written} ..." in head.text(path)
    if not was_here and (is_sketch or _PLACEHOLDER.search(lacking_part)):
        return False
    if mention.is_link:
        return True
    is_anchored = _is_anchored(head, mention, place)
    has_folder = is_anchored and folder in head.folders
    if path.endswith(PAGES):
        found, lacking = head.derive(_fit, path)
        is_needed_here = mention.use in FATAL and mention.is_placed
        is_close = is_anchored if is_needed_here else has_folder and "/" in folder
        if was_here or (is_close and not mention.is_module and lookalike(head, place)):
            return lacking <= max(found, 2)  # or else the page is about another tree
        is_run = is_needed_here and place.endswith(SOURCES)
        is_of_this_tree = found >= 3 * lacking and not _OTHER_BRANCH.search(head.text(path))
        return is_run and has_folder and is_of_this_tree
    if was_here:
        return True
    if mention.is_module:
        return mention.use in FATAL and _is_whole_package(head, folder, mention.written)
    if not place.endswith(SOURCES):
        is_folder = "." not in mention.name and mention.use in ("needs", "copies")
        return is_folder and has_folder and mention.is_sure
    if not mention.is_sure:  # whoever starts the script may always replace a default
        return has_folder and posixpath.dirname(lookalike(head, place) or "") == folder
    if mention.use in FATAL and mention.is_placed and not path.endswith(".py"):
        return is_anchored or bool(ending_in(head, tail_of(mention.written)))
    is_weak = mention.use == "names" or (path.endswith(".py") and mention.use != "points at")
    is_deep = "/" in folder or mention.is_placed or mention.use == "lists"
    return has_folder and (bool(lookalike(head, place)) if is_weak else is_deep)


def lookalike(head: Snapshot, place: str) -> str | None:
    """The one file of that name, or else one beside it that is spelt nearly so."""
    folder, name = posixpath.split(place)
    for tail in (posixpath.join(posixpath.basename(folder), name), name):
        if len(namesakes := ending_in(head, tail)) == 1:
            return namesakes[0]
    inside = (path.rpartition("/") for path in head.entries if path.startswith(folder))
    beside = [each for home, _, each in inside if home == folder][:_MAX_PATHS]
    # Other numbers mean another model or size, and no slip.
    alike = (each for each in beside if re.findall(r"\d", each) == re.findall(r"\d", name))
    near = nearest(name, alike, cutoff=0.85)
    return near and posixpath.join(folder, near)


def _is_anchored(head: Snapshot, mention: Mention, place: str) -> bool:
    """Whether the tree has the first folder that it spells."""
    tail = place if mention.footing == "floating" else tail_of(mention.written)
    first, *rest = tail.split("." if mention.is_module else "/")
    start = f"/{place}".rpartition(f"/{first}/")[0] if mention.is_module else place[: -len(tail)]
    return bool(rest) and posixpath.join(start.strip("/"), first) in head.folders


def _is_whole_package(head: Snapshot, folder: str, dotted: str) -> bool:
    """Other distributions may add to a namespace, such as `megatron`."""
    if (start := f"{folder}/__init__.py") in head.entries:
        return "__path__" not in head.text(start)
    return posixpath.basename(folder) != dotted.partition(".")[0]


def _fit(head: Snapshot, path: str) -> tuple[int, int]:
    """How many of the sources that a page names in the tree's folders are there, and are not."""
    is_there = {
        each.name: bool(each.found_in(head) or each.elsewhere_in(head))
        for each in mentions(head, path)
        if each.name.endswith(SOURCES) and not each.is_link
        if _is_anchored(head, each, each.likeliest(head))
    }
    return sum(is_there.values()), len(is_there) - sum(is_there.values())


def removals(base: Snapshot, places: Collection[str]) -> dict[str, str]:
    """The last commit that removed each of these files or folders, as far back as can be seen."""
    found: dict[str, str] = {}
    if places and base.commit:
        git = base.repository.git
        pathspecs = [f":(literal){place}" for place in sorted(places)[:_MAX_PATHS]]
        options = "-r", "-z", "--name-status", "--no-renames", "--diff-filter=D"
        with suppress(GitError):
            lineage = git.run("rev-list", "--first-parent", f"-{_MAX_COMMITS}", base.commit, "--")
            command = "diff-tree", "--stdin", "-t", "--diff-merges=first-parent", *options
            fields, commit = iter(git.fields(*command, "--", *pathspecs, stdin=lineage)), ""
            for field in fields:
                if field == "D":
                    found.setdefault(next(fields), commit)
                else:
                    commit = field
    return found
