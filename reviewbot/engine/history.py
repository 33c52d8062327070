"""The result of `reviewbot replay`. Its fields are JSON keys, so they are only ever added to."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Literal, NamedTuple

from pydantic import Field

from reviewbot.model import SEVERITIES, Frozen, Report, Severity
from reviewbot.render.outline import Topic, topics


class Fate(Frozen):
    """What became of a finding."""

    fingerprint: str
    status: Literal["removed", "still-there", "unknown"]
    commit: str | None = None  # that removed it
    reason: str | None = None  # why it is unknown
    fixed: bool = False  # it was removed, and its file and function were not
    commits: int | None = None  # from the finding's commit to the one that removed it
    days: float | None = None  # likewise
    path: str | None = None  # where it still is
    line: int | None = None
    waived: bool = False  # it is still there, but silenced

    @property
    def outcome(self) -> str:
        if self.status == "removed":
            return "fixed" if self.fixed else "deleted"
        return self.status


class Replayed(Frozen):
    head: str
    subject: str
    seconds: float  # of the review, without start-up or the search for fates
    report: Report | None
    error: str | None = None  # why there is no report
    fates: tuple[Fate, ...] = ()  # in the order of the report's findings


class Outcomes(Frozen):
    """Counts in which findings with one cause are one, as a review shows them."""

    findings: int
    severities: dict[str, int]
    fixed: int
    deleted: int
    still_there: int
    unknown: int
    median_days: float | None  # until the fix
    median_commits: float | None


class Remaining(Frozen):
    """A cause that is still in the tree, with the first of its places there."""

    head: str  # that brought it
    fingerprint: str
    rule: str
    severity: Severity
    summary: str
    path: str | None
    line: int | None
    places: int
    waived: bool


class RuleTally(Frozen):
    rule: str
    changes: int  # on which it spoke
    severities: dict[str, int]
    fates: dict[str, int]
    not_checked: int  # changes
    outcomes: Outcomes


class Summary(Frozen):
    reviewed: int
    failed: int
    silent: int  # with no finding at all
    silent_but_incomplete: int  # of those, the ones with something not checked
    without_blocker_or_warning: int
    median_seconds: float
    p95_seconds: float
    longest_seconds: float
    rules: tuple[RuleTally, ...]
    outcomes: Outcomes
    outcomes_without_notes: Outcomes
    still_there: tuple[Remaining, ...]  # the gravest first


class History(Frozen):
    schema_version: Literal[1] = Field(default=1, serialization_alias="schema")
    summary: Summary
    changes: tuple[Replayed, ...]  # the newest first


class Item(NamedTuple):
    """One cause in one change, and what became of its places."""

    head: str
    topic: Topic
    fates: list[Fate]

    @property
    def fate(self) -> Fate:
        """It is fixed once no place is left, and as of the last fix."""
        order = ["still-there", "unknown", "fixed", "deleted"]
        return min(self.fates, key=lambda f: (order.index(f.outcome), f.waived, -(f.commits or 0)))


def items_of(change: Replayed) -> Iterator[Item]:
    fates = {fate.fingerprint: fate for fate in change.fates}
    for topic in topics(change.report) if change.report else ():
        yield Item(change.head, topic, [fates[each.fingerprint] for each in topic.findings])


def history_of(changes: list[Replayed]) -> History:
    """At least one of them has a report."""
    reports = [each.report for each in changes if each.report]
    seconds = [each.seconds for each in changes if each.report]
    silent = [report for report in reports if not report.findings]
    rules = {each.rule for report in reports for each in report.findings}
    rules |= {gap.rule for report in reports for gap in report.not_checked}
    items = [item for change in changes for item in items_of(change)]
    remaining = (_remaining(item) for item in items if item.fate.status == "still-there")
    summary = Summary(
        reviewed=len(reports),
        failed=len(changes) - len(reports),
        silent=len(silent),
        silent_but_incomplete=sum(bool(report.not_checked) for report in silent),
        without_blocker_or_warning=sum(
            all(finding.severity == "note" for finding in report.findings) for report in reports
        ),
        median_seconds=percentile(seconds, 0.5),
        p95_seconds=percentile(seconds, 0.95),
        longest_seconds=max(seconds),
        rules=tuple(_tally(rule, changes, items) for rule in sorted(rules)),
        outcomes=_outcomes(items),
        outcomes_without_notes=_outcomes([e for e in items if e.topic.first.severity != "note"]),
        still_there=tuple(sorted(remaining, key=lambda each: SEVERITIES.index(each.severity))),
    )
    return History(summary=summary, changes=tuple(changes))


def percentile(values: Sequence[float], share: float) -> float:
    """By nearest rank. Of no values it is infinite, which meets no target."""
    return sorted(values)[math.ceil(share * len(values)) - 1] if values else math.inf


def _outcomes(items: Sequence[Item]) -> Outcomes:
    fates = [item.fate for item in items]
    fixed = [fate for fate in fates if fate.fixed]
    outcomes = Counter(fate.outcome for fate in fates)
    severities = Counter(item.topic.first.severity for item in items)
    return Outcomes(
        findings=len(items),
        severities={each: severities[each] for each in SEVERITIES},
        fixed=len(fixed),
        deleted=outcomes["deleted"],
        still_there=outcomes["still-there"],
        unknown=outcomes["unknown"],
        median_days=round(median(fate.days or 0 for fate in fixed), 2) if fixed else None,
        median_commits=median(fate.commits or 0 for fate in fixed) if fixed else None,
    )


def _remaining(item: Item) -> Remaining:
    pairs = zip(item.topic.findings, item.fates, strict=True)
    left = {finding: fate for finding, fate in pairs if fate.status == "still-there"}
    topic = Topic(list(left))
    return Remaining(
        head=item.head,
        fingerprint=topic.first.fingerprint,
        rule=topic.first.rule,
        severity=topic.first.severity,
        summary=topic.summary,
        path=left[topic.first].path,
        line=left[topic.first].line,
        places=len(left),
        waived=item.fate.waived,
    )


def _tally(rule: str, changes: list[Replayed], items: Sequence[Item]) -> RuleTally:
    found = [
        (change.head, finding.severity, fate.status)
        for change in changes
        if change.report
        for finding, fate in zip(change.report.findings, change.fates, strict=True)
        if finding.rule == rule
    ]
    severities = Counter(severity for _, severity, _ in found)
    fates = Counter(status for _, _, status in found)
    reports = filter(None, (change.report for change in changes))
    return RuleTally(
        rule=rule,
        changes=len({head for head, _, _ in found}),
        severities={each: severities[each] for each in SEVERITIES},
        fates={each: fates[each] for each in ("removed", "still-there", "unknown")},
        not_checked=sum(any(gap.rule == rule for gap in each.not_checked) for each in reports),
        outcomes=_outcomes([item for item in items if item.topic.first.rule == rule]),
    )
