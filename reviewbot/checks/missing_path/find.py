"""Which of the paths that lead nowhere are the change's doing?"""

import posixpath
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from reviewbot.checks.missing_path.excuses import is_excused
from reviewbot.checks.missing_path.mention import Mention
from reviewbot.checks.missing_path.read import mentions
from reviewbot.checks.missing_path.signs import is_ours, may_be_ours, removals
from reviewbot.errors import Unreadable
from reviewbot.lang.locations import may_exist
from reviewbot.checks.missing_path.in_commands import commands_of
from reviewbot.prose import code
from reviewbot.repo.novelty import Likeness, compare
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

_SAME = Likeness[Mention](
    in_file=[attrgetter("written"), attrgetter("name")],
    across_files=attrgetter("name"),
    word=attrgetter("name"),
    counted=False,
)


class Missing(NamedTuple):
    mention: Mention
    place: str  # where it is looked for
    # At most one of these is set.
    is_gone: bool = False  # the base has it there
    led_to: str | None = None  # at the base, from another folder
    removed_by: str | None = None  # an earlier commit


def newly_missing(context: Context, paths: Sequence[str]) -> Iterator[Missing]:
    head = context.head
    found: list[Missing] = []
    never: dict[str, list[Mention]] = {}
    for path in paths:
        with context.reading():
            for error in commands_of(head, path).unreadable:
                if error.path == path:
                    context.skip_unreadable(error)
                else:  # which may be sound, but called too often
                    context.skip(path, f"{code(error.path)} cannot be followed: {error.reason}")
            for each in (each for each in mentions(head, path) if not each.found_in(head)):
                if old := _old_place(context, each):
                    found.append(Missing(each, old, is_gone=True))
                elif path in context.change.by_new_path and not each.elsewhere_in(head):
                    never.setdefault(path, []).append(each)
    novelty = compare(context.change, never, _absent, _SAME, [""])
    new = [each for path, own in novelty.new.items() if path not in novelty.unread for each in own]
    for missing in (*found, *_caused(context, new)):
        with context.reading():
            if not is_excused(context, missing.mention, missing.place, missing.is_gone):
                yield missing


def _caused(context: Context, new: Sequence[Mention]) -> Iterator[Missing]:
    """Of paths that neither side has: those that led somewhere, and new ones that should."""
    head, change = context.head, context.change
    written: dict[Mention, str] = {}
    for each in new:
        with context.reading():
            place = each.likeliest(head)
            if (old := _led_to(context, each)) and not may_exist(head, old):
                yield Missing(each, old, is_gone=True)
            elif old:
                yield Missing(each, place, led_to=old)
            elif may_be_ours(head, each, place):
                added = change.added_lines(change.by_new_path[each.site.path])
                written |= {each: place} if each.site.line in added else {}
    removed = removals(context.base, {p for each in written if not each.is_link for p in each.places})
    for each, place in written.items():
        place = next((old for old in each.places if old in removed), place)
        if is_ours(head, each, place, was_here=place in removed):
            yield Missing(each, place, removed_by=removed.get(place))


def _absent(snapshot: Snapshot, path: str) -> Iterator[Mention]:
    for each in mentions(snapshot, path):
        if not (each.found_in(snapshot) or each.elsewhere_in(snapshot)):
            yield each


def _old_place(context: Context, mention: Mention) -> str | None:
    """What it would have named at the base."""
    is_elsewhere = mention.elsewhere_in(context.head)
    if old := mention.found_in(context.base):
        return None if is_elsewhere and mention.footing != "guessed" else old
    files = [p for p in mention.elsewhere_in(context.base) if p in context.base.entries]
    is_clear = len(files) == 1 and mention.footing != "floating" and not is_elsewhere
    return files[0] if is_clear else None


def _led_to(context: Context, mention: Mention) -> str | None:
    """What the very same line named at the base, before its file or its command's folder moved."""
    path, line = mention.site
    old = context.change.base_path(path)
    if old is None:
        return None
    text, before = context.head.lines(path)[line - 1 : line], context.base.lines(old)
    for twin in mentions(context.base, old):
        is_alike = (twin.name, twin.use) == (mention.name, mention.use)
        if is_alike and before[twin.site.line - 1 : twin.site.line] == text:
            return twin.found_in(context.base)
    return None
