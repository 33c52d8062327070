"""Keep a finding of the model, and move it to the lines of a later push."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from typing import NamedTuple

from reviewbot.ai.marks import Spot, cite, digest, find, function_digest
from reviewbot.errors import Unreadable
from reviewbot.model import Action, Edit, Finding, Place, Remembered, Step, fingerprint
from reviewbot.prose import split_lines
from reviewbot.rule import Context, Fault

_SHARED = [each.name for each in fields(Fault) if each.name in Finding.model_fields]


class _Lines(NamedTuple):
    path: str
    line: int
    length: int = 1
    at_base: bool = False


def remembered(context: Context, fault: Fault) -> Remembered:
    change, path = context.change, fault.path or ""
    own = {
        "rule": context.rule_id,
        "severity": "note" if fault.severity == "note" else "warning",  # the settings make blockers
        "fingerprint": fingerprint(context.rule_id, change.base_path(path) or path, fault.symbol),
    }
    finding = Finding.model_validate({name: getattr(fault, name) for name in _SHARED} | own)
    cited = []
    for each in dict.fromkeys(_all_lines(finding, change.head.commit)):
        with suppress(Unreadable):  # such as the file of its test, which is yet to be added
            cited.append(cite(change, each.path, each.line, each.length, at_base=each.at_base))
    is_about_description = finding.severity == "note" and "description" in finding.summary.lower()
    return Remembered(
        finding=finding,
        head=change.head.commit,
        cited=tuple(cited),
        function=function_digest(change, path, fault.line or 1),
        description=digest(context.review.pull_request.body) if is_about_description else None,
    )


def as_fault(context: Context, finding: Finding) -> Fault:
    values = {name: getattr(finding, name) for name in _SHARED}
    blocks = context.review.settings.ai.block_reproduced and finding.severity == "warning"
    if finding.experiment:
        values |= {"rank": -1, "severity": "blocker" if blocks else finding.severity}
    return Fault(**values)


def moved(context: Context, entry: Remembered) -> tuple[Finding, bool] | None:
    """At today's lines, and whether what it rests on is untouched. None if its file is gone."""
    change, finding = context.change, entry.finding
    spots = {_Lines(c.path, c.line, c.length, c.at_base): find(change, c) for c in entry.cited}
    if (home := spots.get(_Lines(finding.path or "", finding.line or 1))) is None:
        return None
    steps = [_step(context, each, entry.head, spots) for each in finding.evidence]
    body = context.review.pull_request.body
    is_untouched = (
        home.is_same
        and all(is_same for _, is_same in steps)
        # A guard above a faulty line mends it, and leaves the line alone.
        and function_digest(change, home.path, home.line) == entry.function
        and (body is None or entry.description in (None, digest(body)))
    )
    place = {"path": home.path, "line": home.line}
    actions = (_action(context, each, spots) for each in finding.actions)
    update = {"evidence": tuple(step for step, _ in steps), "actions": tuple(filter(None, actions))}
    experiment = finding.experiment
    if experiment:
        patch = _edits(context, experiment.edits, spots) or ()
        experiment = experiment.model_copy(update={**place, "edits": patch})
    return finding.model_copy(update={**place, **update, "experiment": experiment}), is_untouched


def _all_lines(finding: Finding, head: str | None) -> Iterator[_Lines]:
    yield _Lines(finding.path or "", finding.line or 1)
    for step in finding.evidence:
        if step.place and not step.place.submodule:
            yield _of_place(step.place, head)
    yield from (_of_edit(edit) for action in finding.actions for edit in action.edits)


def _of_place(place: Place, head: str | None) -> _Lines:
    line = place.line or 1
    return _Lines(place.path or "", line, (place.end_line or line) - line + 1, place.commit != head)


def _of_edit(edit: Edit) -> _Lines:
    return _Lines(edit.path, edit.line, max(len(split_lines(edit.old)), 1))


def _step(
    context: Context, step: Step, head: str | None, spots: dict[_Lines, Spot | None]
) -> tuple[Step, bool]:
    """With whether it cites the same text. If not, it still points at the commit that had it."""
    if (place := step.place) is None:
        return step, True
    if place.submodule:
        pins = [side.gitlinks.get(place.submodule) for side in (context.base, context.head)]
        return step, place.commit in pins or not any(pins)  # a nested one has no pin here
    spot = spots.get(lines := _of_place(place, head))
    if not (spot and spot.is_same):
        return step if place.commit else step.model_copy(update={"place": None}), False
    now = {
        "path": spot.path,
        "line": spot.line,
        "end_line": place.end_line and spot.line + lines.length - 1,
        "commit": (context.base if lines.at_base else context.head).commit,
    }
    return step.model_copy(update={"place": place.model_copy(update=now)}), True


def _action(context: Context, action: Action, spots: dict[_Lines, Spot | None]) -> Action | None:
    """None for a test that has been added since."""
    if (edits := _edits(context, action.edits, spots)) is not None:
        return action.model_copy(update={"edits": edits})
    is_test = all(_of_edit(edit) not in spots for edit in action.edits)
    return None if is_test else action.model_copy(update={"edits": (), "whole": False})


def _edits(
    context: Context, edits: tuple[Edit, ...], spots: dict[_Lines, Spot | None]
) -> tuple[Edit, ...] | None:
    """None unless all of them still apply."""
    now = []
    for edit in edits:
        if (spot := spots.get(lines := _of_edit(edit))) and spot.is_same:
            now.append(edit.model_copy(update={"path": spot.path, "line": spot.line}))
        elif lines in spots or context.head.exists(edit.path):
            return None
        else:
            now.append(edit)
    return tuple(now)
