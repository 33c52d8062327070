"""What breaks in a clean merge with the base's tip, and on neither side alone."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from reviewbot.analysis.linting.rewrites import lines_at_base
from reviewbot.analysis.reruns import MERGE_ACCIDENTS, rerun
from reviewbot.errors import Unreadable
from reviewbot.model import Action, Place, Step
from reviewbot.repo.change import Change
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault


def heads_ups(context: Context, merged: Snapshot) -> Iterator[Fault]:
    review, tip = context.review, context.change.base_tip
    from_tip = Change(tip, merged, tip, (*context.change.tips, tip.tree))
    from_head = Change(context.head, merged, context.head)
    trial = replace(review, change=from_tip, submodules={}, _shared={})
    for rule_id in MERGE_ACCIDENTS:
        if rule_id in review.settings.ignore or rule_id not in review.options:
            continue
        there = rerun(trial, rule_id)
        if not (there.faults or there.not_checked):
            continue
        here = rerun(review, rule_id)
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
                yield _heads_up(rule_id, fault, path, from_head, from_tip)


def _heads_up(
    rule_id: str, fault: Fault, path: str | None, from_head: Change, from_tip: Change
) -> Fault:
    """No commit holds the merge, so each place is traced to the side that it came from."""

    def traced(step: Step) -> Step:
        place = step.place
        if place is None or place.commit or place.submodule or place.path is None:
            return step
        found = _on_side(from_head, place) or _on_side(from_tip, place) or Place(path=place.path)
        return Step(text=step.text.replace(", by this change:", ":"), place=found)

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


def _lowered(sentence: str) -> str:
    return sentence if sentence[1:2].isupper() else sentence[:1].lower() + sentence[1:]
