"""Which of the paths that lead nowhere are the change's doing?"""

import posixpath
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from reviewbot.checks.missing_path.excuses import is_excused
from reviewbot.checks.missing_path.in_commands import commands_of
from reviewbot.checks.missing_path.mention import FATAL, Mention
from reviewbot.checks.missing_path.read import mentions
from reviewbot.checks.missing_path.signs import is_only_text, is_ours, may_be_ours, removals
from reviewbot.lang.locations import may_exist
from reviewbot.prose import code
from reviewbot.repo.change import Change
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
    head, change = context.head, context.change
    found: list[Missing] = []
    written: dict[str, list[Mention]] = {}
    for path in paths:
        with context.reading():
            _admit_gaps(context, path)
            for each in (each for each in mentions(head, path) if not each.found_in(head)):
                if is_only_text(each) and is_added(change, each):
                    continue
                if old := _old_place(context, each):
                    found.append(Missing(each, old, is_gone=True))
                elif path not in change.by_new_path or each.elsewhere_in(head):
                    continue
                elif old := _led_to(context, each):
                    moved = Missing(each, each.likeliest(head), led_to=old)
                    found.append(
                        moved if may_exist(head, old) else Missing(each, old, is_gone=True)
                    )
                elif may_be_ours(head, each, each.likeliest(head)) and is_added(change, each):
                    written.setdefault(path, []).append(each)
    for missing in (*found, *_meant_for_the_tree(context, written)):
        with context.reading():
            if not is_excused(context, missing.mention, missing.place, missing.is_gone):
                yield missing


def is_added(change: Change, mention: Mention) -> bool:
    file = change.by_new_path.get(mention.site.path)
    return file is not None and mention.site.line in change.added_lines(file)


def _admit_gaps(context: Context, path: str) -> None:
    for error in commands_of(context.head, path).unreadable:
        if error.path == path:
            context.skip_unreadable(error)
        else:
            context.skip(path, f"{code(error.path)} cannot be followed: {error.reason}")


def _meant_for_the_tree(context: Context, written: dict[str, list[Mention]]) -> Iterator[Missing]:
    novelty = compare(context.change, written, _absent, _SAME, [""])
    new = [each for path, own in novelty.new.items() if path not in novelty.unread for each in own]
    removed = removals(context.base, {p for each in new if not each.is_link for p in each.places})
    for each in new:
        # A module that became a package was removed too, and is not what is lacking.
        olds = (old for old in each.places if old in removed and not each.is_module)
        place = next(olds, each.likeliest(context.head))
        with context.reading():
            if is_ours(context.head, each, place, was_here=place in removed):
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
    is_placed_by_script = mention.use in FATAL and mention.is_placed
    if old is None or not (
        posixpath.dirname(old) != posixpath.dirname(path) or is_placed_by_script
    ):
        return None
    text = "".join(context.head.lines(path)[line - 1 : line])
    twin = context.base.derive(_by_line, old).get(
        (text, mention.is_module, mention.name, mention.use)
    )
    return twin.found_in(context.base) if twin else None


def _by_line(snapshot: Snapshot, path: str) -> dict[tuple[str, bool, str, str], Mention]:
    lines = dict(enumerate(snapshot.lines(path), 1))
    found = mentions(snapshot, path)
    return {(lines.get(m.site.line, ""), m.is_module, m.name, m.use): m for m in found}
