"""Findings that the author set aside on purpose, by a comment, a trailer or a linter's means."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.model import Action, Finding, NotChecked, Place, Step, Waived
from reviewbot.prose import code
from reviewbot.repo.change import Change
from reviewbot.rule import PAST_A_LIMIT

_COMMENT = re.compile(r"(?:#|//|<!--)\s*reviewbot:\s*ignore\[([^\]]*)\](.*)", re.IGNORECASE)
# Anywhere in the message, since a squash merge leaves trailers in the middle.
_TRAILER = re.compile(r"^Reviewbot-Waive:[ \t]*(\S+)[ \t]+(.*)", re.IGNORECASE | re.MULTILINE)
_NEEDS_REASON = "A waiver names this finding but gives no reason. Add one after it."
_NEEDS_MAINTAINER = "This pull request waives the finding, but cannot waive its own blocker."


class _Request(NamedTuple):
    reason: str
    source: Literal["comment", "trailer", "linter"]
    place: Place


class Waivers(NamedTuple):
    change: Change
    count_for_blockers: bool  # those that the change itself brings
    how_to_allow: str  # said where they do not

    def apply(self, finding: Finding, silencer: Step | None) -> Finding | Waived:
        change = self.change
        requests = [*_comments(change, finding), *_trailers(change, finding.rule, finding.path)]
        if silencer and silencer.place:
            requests.append(_Request(silencer.text, "linter", silencer.place))
        allowed = requests
        if finding.severity == "blocker" and not self.count_for_blockers:
            allowed = [
                each
                for each in requests
                if each.source == "comment" and _is_from_base(change, each.place, finding)
            ]
        for reason, source, place in allowed:
            if reason:
                return Waived(finding=finding, reason=reason, source=source, place=place)
        if not requests:
            return finding
        evidence = finding.evidence
        if silencer:
            text = f"The change silences this, and does not mend it: {code(silencer.text, 200)}."
            evidence += (Step(text=text, place=silencer.place),)
        advice = _NEEDS_REASON if allowed else f"{_NEEDS_MAINTAINER} {self.how_to_allow}"
        actions = (*finding.actions, Action(text=advice))
        return finding.model_copy(update={"evidence": evidence, "actions": actions})

    def apply_to_gap(self, gap: NotChecked) -> NotChecked:
        """A trailer lets a file past a limit go unread."""
        trailers = _trailers(self.change, PAST_A_LIMIT, gap.path) if gap.fingerprint else ()
        for reason, _, place in trailers:
            if reason and not self.count_for_blockers:
                refusal = f"This pull request cannot waive that by itself. {self.how_to_allow}"
                return gap.model_copy(update={"remedy": f"{gap.remedy} {refusal}"})
            if reason and place.commit:
                commit = code(place.commit[:9])
                return gap.set_aside(f"Waived by a trailer in {commit}: {code(reason)}")
        return gap


def _is_from_base(change: Change, waiver: Place, finding: Finding) -> bool:
    """Whether the comment stood at the base, and over the same line."""
    if waiver.path is None or waiver.line is None:
        return False
    if (file := change.by_new_path.get(waiver.path)) is None:
        return True
    try:
        hunks = change.hunks(file)
    except Unreadable:
        return False
    first, last = waiver.line, finding.line or 1
    return not any(hunk.added.start <= last and first < hunk.added.stop for hunk in hunks)


def _comments(change: Change, finding: Finding) -> Iterator[_Request]:
    """Look on the finding's line, and in the comments and decorators right above it."""
    if finding.path is None:
        return
    try:
        lines = change.head.lines(finding.path)
    except Unreadable:
        return
    number = min(finding.line or 1, len(lines))
    while number > 0:
        match = _COMMENT.search(lines[number - 1])
        if match and finding.rule in re.split(r"[,\s]+", match[1].lower()):
            place = Place(path=finding.path, line=number, commit=change.head.commit)
            yield _Request(match[2].strip().removesuffix("-->").strip(" :-"), "comment", place)
        number -= 1
        if not lines[number - 1].lstrip().startswith(("#", "//", "<!--", "@")):
            break


def _trailers(change: Change, rule_id: str, file: str | None) -> Iterator[_Request]:
    path = re.escape(file or "-")
    for commit, message in change.messages.items():
        for rule, rest in _TRAILER.findall(message):
            match = re.fullmatch(rf"([\"'`]?)(?:\./)?{path}/?\1(?:\s+(.*))?", rest.strip())
            if match and rule.lower() == rule_id:
                yield _Request(match[2] or "", "trailer", Place(commit=commit))
