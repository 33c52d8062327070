"""The files that conflict with the base's tip."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from reviewbot.checks.merge_conflict.drivers import custom_drivers
from reviewbot.errors import Unreadable
from reviewbot.model import Action, Place, Step
from reviewbot.prose import code, count, listing
from reviewbot.repo.change import Change
from reviewbot.repo.merge import Conflict, TrialMerge, trial_merge
from reviewbot.repo.snapshot import Entry, Snapshot, with_entries
from reviewbot.rule import Context, Fault, Review

_IMPORTS = re.compile(r"(?:\s*+(?:from \S+ )?import (?:\([^()]*\))?+.*\n)++\s*")
_REGION = re.compile(r"^<{7,} .*?\n(.*?)^={7,}\n(.*?)^>{7,} .*?\n", re.MULTILINE | re.DOTALL)


def clean_merge(context: Context) -> Snapshot | None:
    """The change merged with the base's tip, if nothing conflicts. Raises `Unreadable`."""
    trial = _settled(context)
    return None if trial.conflicts else trial.merged


def _tried(review: Review) -> TrialMerge:
    return trial_merge(review.change)


def _settled(context: Context) -> TrialMerge:
    """Without the submodule, git calls any two moves of a pin a conflict. Ask its history."""
    trial = context.review.once(_tried)
    conflicts, pins = [], {}
    for conflict in trial.conflicts:
        sides = (conflict.base, conflict.tip, conflict.head)
        if not all(entry and entry.is_gitlink for entry in sides):
            conflicts.append(conflict)
            continue
        with context.reading():
            if pin := _merged_pin(context, conflict):
                pins[conflict.path] = Entry("160000", pin)
            else:
                conflicts.append(conflict)
    return TrialMerge(with_entries(trial.merged, pins), conflicts)


def _merged_pin(context: Context, conflict: Conflict) -> str | None:
    """Git takes the newer pin if both sides moved forward and one contains the other."""
    from reviewbot.submodules.gitlinks import read_gitlinks
    from reviewbot.submodules.history import relate
    from reviewbot.submodules.pins import Pins
    from reviewbot.submodules.sources import held

    review = context.review
    links = [
        link
        for side in (context.base, context.change.base_tip, context.head)
        for link in read_gitlinks(side, review.repository_url, None)
        if link.path == conflict.path
    ]
    if len(links) < 3:  # it was renamed as well
        return None
    old, tip, head = (link.pin for link in links)
    pins = review.once(Pins)
    for store in pins.stores(links):
        if len(held(store, [old, tip, head])) == 3:
            moves = [
                relate(store, *pair).relation for pair in ((old, tip), (old, head), (tip, head))
            ]
            if "unknown" not in moves:
                newer = {"forward": head, "backward": tip}.get(moves[2])
                return newer if moves[:2] == ["forward", "forward"] else None
    what = "the base moved this pin too; whether the two moves conflict takes its history"
    raise pins.absent(links[-1], what)


def conflict_faults(context: Context) -> Iterator[Fault]:
    if not (trial := _settled(context)).conflicts:
        return
    change, tip = context.change, context.change.base_tip
    conflicts = [each for each in trial.conflicts if not context.is_excluded(each.path)]
    behind = change.repository.git.text("rev-list", "--count", f"{change.base.tree}..{tip.tree}")
    shared = [
        Step(
            text=f"The base has gained {count(int(behind), 'commit')} that the change lacks.",
            place=Place(commit=tip.commit),
        ),
        Step(text="A trial merge with that tip stops, so the change cannot be merged as it is."),
    ]
    drivers = custom_drivers(tip, [each.path for each in conflicts if "contents" in each.kinds])
    # A group shows its evidence once, so a file with a driver stands alone.
    plain = [code(each.path) for each in conflicts if each.path not in drivers]
    files = f"{count(len(plain), 'file')}: {listing(plain)}"
    group = f"The change conflicts with the base's tip in {files}."
    action = Action(text="Merge or rebase onto the base's tip, and resolve the conflicts.")
    for conflict in conflicts:
        path = _path_at_head(change, conflict)
        line, how = _describe(context.head, trial.merged, path, conflict)
        driver = drivers.get(conflict.path)
        yield Fault(
            path=path,
            line=line,
            symbol="conflict",
            summary=f"{code(conflict.path)} conflicts with the base's tip: {how}.",
            origin="introduced",
            evidence=[*shared, driver] if driver else shared,
            actions=[action],
            group=None if driver else group,
            at_merge="conflict",
        )


def _path_at_head(change: Change, conflict: Conflict) -> str:
    """The base may have renamed the file."""
    if conflict.path in change.head.entries:
        return conflict.path
    alike = (file.path for file in change.files if conflict.head and file.new == conflict.head)
    return next(alike, conflict.path)


def _describe(
    head: Snapshot, merged: Snapshot, path: str, conflict: Conflict
) -> tuple[int | None, str]:
    """The first line of the head that is involved, and what the two sides did."""
    if "modify/delete" in conflict.kinds:
        if conflict.head:
            return None, "the base deleted it, and this change edits it"
        return None, "the base edited it, and this change deletes it"
    if conflict.head and conflict.tip and conflict.head.is_gitlink and conflict.tip.is_gitlink:
        pins = f"{code(conflict.tip.oid[:9])} there and {code(conflict.head.oid[:9])} here"
        return None, f"it is pinned to {pins}, which git cannot reconcile"
    if others := [kind for kind in conflict.kinds if kind != "contents"]:
        return None, f"git calls the conflict {code(others[0])}"
    if conflict.base is None:
        return None, "both sides add it, with different contents"
    with suppress(Unreadable):
        text = merged.text(conflict.path)
        if regions := list(_REGION.finditer(text)):
            noun = "import block" if _are_imports(path, regions) else "place"
            line = _line_at_head(head, path, text, regions[0])
            return line, f"both sides edit {count(len(regions), noun)}"
    return None, "both sides edit it"


def _are_imports(path: str, regions: Sequence[re.Match[str]]) -> bool:
    sides = [side for region in regions for side in region.groups() if side.strip()]
    return path.endswith(".py") and all(map(_IMPORTS.fullmatch, sides))


def _line_at_head(head: Snapshot, path: str, text: str, region: re.Match[str]) -> int | None:
    """Where the head's side of a region stands in the head: the match nearest to its own line."""
    wanted = region[2].split("\n")[:-1] or text[region.end() :].split("\n")[:1]
    lines, near = head.lines(path), text.count("\n", 0, region.start())
    starts = (
        index
        for index, line in enumerate(lines)
        if line == wanted[0] and lines[index : index + len(wanted)] == wanted
    )
    best = min(starts, key=lambda index: abs(index - near), default=None)
    return None if best is None else best + 1
