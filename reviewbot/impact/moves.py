"""What became of a path that the head lacks."""

import posixpath
from collections import Counter

from reviewbot.lang.locations import folders_above
from reviewbot.prose import code, nearest
from reviewbot.repo.change import Change


def lost_path(change: Change, old: str) -> str:
    """The `group` of every rule that sees it named, so that one move is one item."""
    top = outermost(change, old)
    return f"Files still name {code(top)}, which this change {fate_of(change, top)}."


def outermost(change: Change, old: str) -> str:
    """The file that the head lacks, or the highest folder that went with it."""
    return [old, *(each for each in folders_above(old) if not change.head.exists(each))][-1]


def fate_of(change: Change, old: str) -> str:
    new = successor(change, old)
    return f"moves to {code(new)}" if new else "deletes"


def successor(change: Change, old: str) -> str | None:
    """Where the head has a file of the base, or most of a folder."""
    if change.head.exists(old):
        return old
    if old not in change.base.folders:
        if (found := change.head_path(old)) and found != old and _is_like(change, old, found):
            found = _uncrossed(change, old, found)
            return found if len(parts_of(change, old)) < 2 else None
        # Git sees no rename in a file that is much edited on the way, as from `.md` to `.mdx`.
        fresh, stem = [f.path for f in change.files if not f.old], posixpath.splitext(old)[0]
        added = [path for path in fresh if posixpath.splitext(path)[0] == stem]
        added = added or [path for path in fresh if path.endswith(f"/{posixpath.basename(old)}")]
        return added[0] if len(added) == 1 else None
    inside = [f for f in change.files if (f.old_path or "").startswith(f"{old}/")]
    homes = Counter(
        file.new_path.removesuffix(rest)
        for file in inside
        if file.new_path and file.new_path.endswith(rest := (file.old_path or "").removeprefix(old))
    )
    return next((home for home, n in homes.most_common(1) if 2 * n > len(inside)), None)


def _uncrossed(change: Change, old: str, new: str) -> str:
    """Of near copies that move together, git may pair one with the other's new place."""
    name, other = posixpath.basename(old), posixpath.basename(new)
    left = (f.old_path for f in change.files if f.old_path not in (old, f.new_path))
    if name == other or not any(posixpath.basename(each or "") == other for each in left):
        return new
    come = (f.path for f in change.files if f.new_path not in (None, f.old_path))
    namesakes = [path for path in come if posixpath.basename(path) == name]
    return max(namesakes, key=lambda path: len(posixpath.commonprefix([path, new])), default=new)


def _is_like(change: Change, old: str, new: str) -> bool:
    """Git also pairs two short files that share little but a licence."""
    is_near = nearest(posixpath.basename(old), [posixpath.basename(new)], cutoff=0.55)
    is_beside = posixpath.dirname(old) == posixpath.dirname(new)
    return bool(is_near) or is_beside or change.base.entries.get(old) == change.head.entries[new]


def parts_of(change: Change, old: str) -> list[str]:
    """The new files whose names go on from the old one's, as where it is split."""
    stem = posixpath.splitext(old)[0]
    new = (file.path for file in change.files if file.new_path not in (None, file.old_path))
    return [path for path in new if path.startswith((f"{stem}_", f"{stem}-"))]
