"""Choose the line of the diff on which a finding's comment stands."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from reviewbot.model import Edit, Place
from reviewbot.prose import split_lines
from reviewbot.render.escape import printable
from reviewbot.render.outline import Topic
from reviewbot.repo.shown import ShownDiff

_SUGGESTION_CHARACTERS = 8_000


@dataclass(frozen=True)
class Anchor:
    path: str
    side: Literal["LEFT", "RIGHT"]
    first: int
    last: int
    is_at_fault: bool = True  # rather than on the cause of a fault elsewhere
    suggestion: tuple[str, ...] | None = None  # the lines that replace these

    def fields(self) -> dict[str, object]:
        span = {"start_line": self.first, "start_side": self.side} if self.first < self.last else {}
        return {"path": self.path, "side": self.side, "line": self.last, **span}


def anchor_for(topic: Topic, diff: ShownDiff) -> Anchor | None:
    """None where no line of the diff has a part in it."""
    if topic.is_conflict or topic.is_heads_up:  # these are about the base, not about a line
        return None
    if topic.is_lint:
        return None
    return next((each for each in _candidates(topic, diff) if _is_text(each.path)), None)


def _candidates(topic: Topic, diff: ShownDiff) -> Iterator[Anchor]:
    if (edit := _whole_fix(topic)) and (suggested := _suggested(edit, diff)):
        yield suggested
    for finding in topic.findings:
        for hunk in diff.hunks(diff.change.by_new_path.get(finding.path or "")):
            line = finding.line or next(iter(hunk.added), None)
            if finding.path and line and line in hunk.lines:
                yield Anchor(finding.path, "RIGHT", line, line)
    places = [step.place for each in topic.findings for step in each.evidence if step.place]
    for place in sorted(places, key=lambda place: place.line is None):
        # A fault of the pull request as a whole has no home on some file's first line.
        if place.line or topic.first.path:
            yield from _changed_lines(place, diff)


def _changed_lines(place: Place, diff: ShownDiff) -> Iterator[Anchor]:
    change = diff.change
    if place.path is None or place.submodule or place.repository_url:
        return
    side: Literal["LEFT", "RIGHT"]
    if place.commit in (None, change.head.commit):
        side, file = "RIGHT", change.by_new_path.get(place.path)
    elif place.commit == change.base.commit:
        side, file = "LEFT", change.by_old_path.get(place.path)
    else:
        return
    for hunk in diff.hunks(file):
        for line in hunk.added if side == "RIGHT" else hunk.removed:
            if file and (not place.line or place.line <= line <= (place.end_line or place.line)):
                yield Anchor(file.path, side, line, line, is_at_fault=False)


def _whole_fix(topic: Topic) -> Edit | None:
    match topic.actions:
        case [action] if (action.safe or action.whole) and not action.command:
            return action.edits[0] if len(action.edits) == 1 else None
    return None


def _suggested(edit: Edit, diff: ShownDiff) -> Anchor | None:
    new = [line.removesuffix("\n") for line in split_lines(edit.new)]
    first, last = edit.line, edit.line + len(split_lines(edit.old)) - 1
    for hunk in diff.hunks(diff.change.by_new_path.get(edit.path)):
        if edit.old and first in hunk.lines and last in hunk.lines:
            lines = new
        elif not edit.old and first in hunk.lines:  # an insertion takes a neighbour along
            last, lines = first, [*new, hunk.lines[first]]
        elif not edit.old and last in hunk.lines:
            first, lines = last, [hunk.lines[last], *new]
        else:
            continue
        # A suggestion is applied as it is shown, so nothing in it may need escaping.
        is_plain = all(_is_text(line) and not line.startswith("/") for line in lines)
        if is_plain and lines != [""] and sum(map(len, lines)) <= _SUGGESTION_CHARACTERS:
            return Anchor(edit.path, "RIGHT", first, last, suggestion=tuple(lines))
    return None


def _is_text(text: str) -> bool:
    return printable(text) == text
