"""Was it there at the base?

A rule says what it sees in a file, and which keys make two such things the same. They are then
paired off here, so that an edit, a rename, a move or a copied folder makes nothing new.
"""

import posixpath
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from reviewbot.errors import Unreadable
from reviewbot.repo.change import Change
from reviewbot.repo.snapshot import Snapshot

T = TypeVar("T")
Key = Callable[[T], Hashable]
_PAGES = (".md", ".mdx", ".rst")


def unmatched(
    now: Iterable[T], before: Iterable[T], *keys: Key[T], counted: bool = True
) -> list[T]:
    """What is left of `now` once the sides are paired by each key in turn, the surest first.

    Where `counted`, each old item excuses one new item. Otherwise it excuses all that equal it.
    """
    return _pair(now, before, keys, counted)[0]


class Likeness(NamedTuple, Generic[T]):
    """What makes an item of the head the same as one of the base."""

    in_file: Sequence[Key[T]]  # as for `unmatched`
    across_files: Key[T]
    # Text that an item spells. The item can have come only from a file that has lost some of it.
    word: Callable[[T], str]
    counted: bool = True


@dataclass
class Novelty(Generic[T]):
    """Each is by the path at the head."""

    new: dict[str, list[T]] = field(default_factory=dict)
    before: dict[str, list[T]] = field(default_factory=dict)
    unread: dict[str, Unreadable] = field(default_factory=dict)  # at the base, so all seems new


def compare(
    change: Change,
    found: Mapping[str, Sequence[T]],
    read: Callable[[Snapshot, str], Iterable[T]],
    likeness: Likeness[T],
    suffixes: Sequence[str],
) -> Novelty[T]:
    """Tell the new from the old among all that `read` has `found` in some files of the head.

    An item may have moved there from any changed file with one of the suffixes, or from a script.
    """
    result: Novelty[T] = Novelty()
    departed: dict[str, list[T]] = {}  # by the path at the base
    left: list[_Placed[T]] = []
    for path in (path for path in found if found[path]):
        before: list[T] = []
        original = change.copied.get(path) or _in_other_format(change, path)
        old_path = original or change.base_path(path)
        try:
            # What was renamed from prose into code never ran.
            is_other_kind = not path.endswith(tuple(suffixes))
            if old_path and (is_other_kind or _is_code(change.base, old_path, suffixes)):
                before = result.before[path] = list(read(change.base, old_path))
        except Unreadable as error:
            result.unread[path] = error
        new, lost = _pair(found[path], before, likeness.in_file, likeness.counted)
        if old_path and not original:
            departed[old_path] = lost
        left += (_Placed(path, item) for item in new)

    words = {likeness.word(each.item) for each in left}
    gone: list[_Placed[T]] = []
    for file in change.files if words else ():
        old_path, new_path = file.old_file, file.new_file
        with suppress(Unreadable):  # then it excuses nothing
            if not (old_path and _is_code(change.base, old_path, suffixes)):
                continue
            if not _lost_any(change, old_path, new_path, words):
                continue
            if old_path not in departed:
                now = read(change.head, new_path) if new_path else ()
                old = read(change.base, old_path)
                departed[old_path] = _pair(now, old, likeness.in_file, likeness.counted)[1]
            gone += (_Placed(old_path, item) for item in departed[old_path])

    def moved(each: _Placed[T]) -> Hashable:
        return likeness.across_files(each.item)

    for path, item in unmatched(left, gone, moved, counted=likeness.counted):
        result.new.setdefault(path, []).append(item)
    return result


class _Placed(NamedTuple, Generic[T]):
    path: str
    item: T


def _in_other_format(change: Change, path: str) -> str | None:
    """The base's page of which this new one is a second rendering."""
    stem, suffix = posixpath.splitext(path)
    twins = (stem + each for each in _PAGES if suffix in _PAGES and not change.base_path(path))
    return next((each for each in twins if each in change.base.entries), None)


def _is_code(snapshot: Snapshot, path: str, suffixes: Sequence[str]) -> bool:
    is_bare = "." not in posixpath.basename(path)
    return path.endswith(tuple(suffixes)) or (is_bare and snapshot.read(path).startswith(b"#!"))


def _lost_any(change: Change, old_path: str, path: str | None, words: Iterable[str]) -> bool:
    before, after = change.base.text(old_path), change.head.text(path) if path else ""
    return any(before.count(word) > after.count(word) for word in words)


def _pair(
    now: Iterable[T], before: Iterable[T], keys: Sequence[Key[T]], counted: bool
) -> tuple[list[T], list[T]]:
    """The items of each side that found no partner."""
    new, old = list(now), list(before)
    for key in keys:
        if not (new and old):
            break
        spare: dict[Hashable, deque[int]] = defaultdict(deque)
        for index, item in enumerate(old):
            spare[key(item)].append(index)
        used: set[int] = set()
        left = []
        for item in new:
            if not (partners := spare.get(key(item))):
                left.append(item)
            elif counted:
                used.add(partners.popleft())
            elif partners[0] not in used:
                used.update(partners)
        new, old = left, [item for index, item in enumerate(old) if index not in used]
    return new, old
