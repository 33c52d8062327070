"""What breaks in a clean merge with the base's tip, and on neither side alone."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from reviewbot.checks.merge_conflict.conflicts import clean_merge
from reviewbot.engine.catalogue import Choice, in_groups
from reviewbot.engine.forks import shared_out
from reviewbot.engine.outcome import Outcome, Said, take_turns
from reviewbot.errors import Unreadable
from reviewbot.linters.rewrites import lines_at_base
from reviewbot.model import Action, Place, Step
from reviewbot.repo.change import Change
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, Review, Rule, Turn


def heads_ups(
    context: Context, choice: Choice, at_head: Mapping[str, Outcome], processes: int
) -> Iterator[Fault]:
    """`context` is that of `merge-conflict`, under which they are reported."""
    review, tip = context.review, context.change.base_tip
    if not context.has_run or (merged := clean_merge(context)) is None:
        return
    from_tip = Change(tip, merged, tip, (*context.change.tips, tip.tree))
    from_head = Change(context.head, merged, context.head, from_tip.tips)
    trial = replace(review, change=from_tip, is_merge=True)
    # A working tree has no commit either, so its tree's id tells its places from the merge's.
    head = Snapshot.of(tip.repository, context.head.tree)
    mirrored = replace(trial, change=replace(from_head, base=head))
    rules = [
        each
        for each in choice.known.values()
        if isinstance(each, Rule) and each.checks_merges and each.id not in review.settings.ignore
    ]
    tasks = [partial(_said, trial, choice, group) for group in in_groups(rules)]
    said = ChainMap(*shared_out(tasks, processes, tip.repository.scratch))
    for rule in sorted(rules, key=lambda each: each.id):
        there = said[rule.id].as_outcome(rule, choice.context(trial, rule))
        if not (there.shown or there.context.not_checked):
            continue
        here = at_head.get(rule.id) or _outcome(review, choice, rule)
        admitted = {gap.path for gap in here.context.not_checked if rule.id in at_head}
        for gap in there.context.not_checked:
            if gap.path not in admitted:
                reason = f"{rule.id} could not judge the merge with the base's tip: {gap.reason}"
                context.skip(gap.path, reason, gap.remedy)
        known = {(fault.path, fault.symbol) for fault in here.shown}
        new = [
            (path, fault)
            for fault in there.shown
            for path in [fault.path and (from_head.base_path(fault.path) or fault.path)]
            # What is only a warning or a note at the head is not worth telling ahead of time.
            if (path, fault.symbol) not in known and fault.severity in (None, "blocker")
        ]
        # Seen from the tip, the change uses a name that never was. The head knows where it went.
        lacks_cause = any(fault.origin == "introduced" for _, fault in new)
        causes = {
            (each.path, each.line, each.symbol): each
            for each in (_outcome(mirrored, choice, rule).shown if lacks_cause else ())
            if each.origin == "made-stale"
        }
        for path, fault in new:
            told = causes.get((fault.path, fault.line, fault.symbol), fault)
            yield _heads_up(rule.id, told, path, from_head, from_tip)


def _outcome(review: Review, choice: Choice, rule: Rule) -> Outcome:
    outcome = Outcome(rule, choice.context(review, rule))
    take_turns([_check(rule, outcome)])
    return outcome


def _said(review: Review, choice: Choice, rules: Sequence[Rule]) -> dict[str, Said]:
    outcomes = {rule: Outcome(rule, choice.context(review, rule)) for rule in rules}
    take_turns(_check(rule, outcome) for rule, outcome in outcomes.items())
    return {rule.id: Said.of(outcome) for rule, outcome in outcomes.items()}


def _check(rule: Rule, outcome: Outcome) -> Iterator[Turn]:
    with outcome.context.reading():
        yield from outcome.record(rule)


def _heads_up(
    rule_id: str, fault: Fault, path: str | None, from_head: Change, from_tip: Change
) -> Fault:
    """No commit holds the merge, so each place is traced to the side that it came from."""

    def traced(step: Step) -> Step:
        place = step.place
        if place and place.commit == from_head.base.tree:
            place = place.model_copy(update={"commit": from_head.base.commit})
            return Step(text=step.text, place=place)
        if place is None or place.commit or place.submodule or place.path is None:
            return step
        # A side that has the very same file is the better witness.
        sides = sorted((from_head, from_tip), key=lambda side: place.path in side.by_new_path)
        found = next(filter(None, (_on_side(side, place) for side in sides)), None)
        return Step(text=step.text, place=found or Place(path=place.path))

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
        at_merge="heads-up",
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
