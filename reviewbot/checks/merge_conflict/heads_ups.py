"""What breaks in a clean merge with the base's tip, and on neither side alone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from reviewbot.engine.other_rules import MERGE_ACCIDENTS, outcome_of
from reviewbot.errors import Unreadable
from reviewbot.linters.rewrites import lines_at_base
from reviewbot.model import Action, Place, Step
from reviewbot.repo.change import Change
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, Review

_IN_A_MERGE = {
    "At the head": "In the merge",
    "at the head": "in the merge",
    "At the base": "Before the merge",
    "at the base": "before the merge",
    ", by this change": "",
    "The change": "The merge",
    "the change": "the merge",
    "This change": "The merge",
    "this change": "the merge",
}
_SIDES = re.compile("|".join(["`[^`]*`", *_IN_A_MERGE]))


def heads_ups(context: Context, merged: Snapshot) -> Iterator[Fault]:
    review, tip = context.review, context.change.base_tip
    from_tip = Change(tip, merged, tip, (*context.change.tips, tip.tree))
    from_head = Change(context.head, merged, context.head, from_tip.tips)
    trial = review.of(from_tip)
    # A working tree has no commit either, so its tree's id tells its places from the merge's.
    head = Snapshot.of(tip.repository, context.head.tree)
    mirrored = review.of(replace(from_head, base=head))
    for rule_id in MERGE_ACCIDENTS:
        if rule_id in review.settings.ignore or rule_id not in review.options:
            continue
        there = outcome_of(trial, rule_id)
        if not (there.faults or there.not_checked):
            continue
        here = outcome_of(review, rule_id)
        admitted = {gap.path for gap in here.not_checked if rule_id in review.chosen}
        for gap in there.not_checked:
            if gap.path not in admitted:
                reason = f"{rule_id} could not judge the merge with the base's tip: {gap.reason}"
                context.skip(gap.path, reason, gap.remedy)
        known = {(fault.path, fault.symbol) for fault in here.faults}
        for fault in there.faults:
            path = fault.path and (from_head.base_path(fault.path) or fault.path)
            # What is only a warning or a note at the head is not worth telling ahead of time.
            if (path, fault.symbol) not in known and fault.severity in (None, "blocker"):
                told = _with_cause(mirrored, rule_id, fault)
                yield _heads_up(rule_id, told, path, from_head, from_tip)


def _with_cause(mirrored: Review, rule_id: str, fault: Fault) -> Fault:
    """Seen from the tip, the change imports a name that never was. The head knows where it went."""
    if rule_id != "broken-import" or fault.origin != "introduced":
        return fault
    alike = (
        f
        for f in outcome_of(mirrored, rule_id).faults
        if (f.path, f.line) == (fault.path, fault.line)
    )
    return next((each for each in alike if each.symbol == fault.symbol), fault)


def _heads_up(
    rule_id: str, fault: Fault, path: str | None, from_head: Change, from_tip: Change
) -> Fault:
    """No commit holds the merge, so each place is traced to the side that it came from."""

    def traced(step: Step) -> Step:
        place = step.place
        if place and place.commit == from_head.base.tree:
            place = place.model_copy(update={"commit": from_head.base.commit})
            return Step(text=_reworded(step.text), place=place)
        if place is None or place.commit or place.submodule or place.path is None:
            return Step(text=_reworded(step.text), place=place)
        # A side that has the very same file is the better witness.
        sides = sorted((from_head, from_tip), key=lambda side: place.path in side.by_new_path)
        found = next(filter(None, (_on_side(side, place) for side in sides)), None)
        return Step(text=_reworded(step.text), place=found or Place(path=place.path))

    at_head = _on_side(from_head, Place(path=fault.path, line=fault.line))
    opening = Step(
        text="Git merges the change with the base's tip cleanly. The rest is about that merge.",
        place=Place(commit=from_tip.base.commit),
    )
    return Fault(
        path=path,
        line=at_head.line if at_head else None,
        symbol=f"heads-up {rule_id} {fault.symbol}",
        summary=f"After a rebase, {_lowered(fault.summary)}",
        origin=fault.origin,
        evidence=[opening, *map(traced, fault.evidence)],
        # Edits and commands fit the merge, not the head.
        actions=[Action(text=f"Once rebased: {_lowered(each.text)}") for each in fault.actions],
        severity="warning",
        group=fault.group and f"After a rebase, {_lowered(fault.group)}",
    )


def _on_side(change: Change, place: Place) -> Place | None:
    """A place of `change.head` in `change.base`, if that has the line."""
    path = place.path and change.base_path(place.path)
    if not path or not place.path:
        return None
    line, file = place.line, change.by_new_path.get(place.path)
    if line is None or file is None:
        return place.model_copy(update={"path": path, "commit": change.base.commit})
    with suppress(Unreadable):
        if line not in change.added_lines(file):
            line = lines_at_base(change.hunks(file), range(line, line + 1)).start
            return Place(path=path, line=line, commit=change.base.commit)
    return None


def _reworded(sentence: str) -> str:
    """The rules speak of a base, a head and a change, which here would name the wrong things."""
    return _SIDES.sub(lambda found: _IN_A_MERGE.get(found[0], found[0]), sentence)


def _lowered(sentence: str) -> str:
    sentence = _reworded(sentence)
    return sentence if sentence[1:2].isupper() else sentence[:1].lower() + sentence[1:]
