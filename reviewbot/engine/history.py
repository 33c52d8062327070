"""The result of `reviewbot replay`. Its fields are JSON keys, so they are only ever added to."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from reviewbot.model import SEVERITIES, Frozen, Report


class Fate(Frozen):
    """What became of a finding."""

    fingerprint: str
    status: Literal["removed", "still-there", "unknown"]
    commit: str | None = None  # that removed it
    reason: str | None = None  # why it is unknown


class Replayed(Frozen):
    head: str
    subject: str
    seconds: float  # of the review, without start-up or the search for fates
    report: Report | None
    error: str | None = None  # why there is no report
    fates: tuple[Fate, ...] = ()  # in the order of the report's findings


class RuleTally(Frozen):
    rule: str
    changes: int  # on which it spoke
    severities: dict[str, int]
    fates: dict[str, int]
    not_checked: int  # changes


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


class History(Frozen):
    schema_version: Literal[1] = Field(default=1, serialization_alias="schema")
    summary: Summary
    changes: tuple[Replayed, ...]  # the newest first


def history_of(changes: list[Replayed]) -> History:
    """At least one of them has a report."""
    reports = [each.report for each in changes if each.report]
    seconds = [each.seconds for each in changes if each.report]
    silent = [report for report in reports if not report.findings]
    rules = {each.rule for report in reports for each in report.findings}
    rules |= {gap.rule for report in reports for gap in report.not_checked}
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
        rules=tuple(_tally(rule, changes) for rule in sorted(rules)),
    )
    return History(summary=summary, changes=tuple(changes))


def percentile(values: Sequence[float], share: float) -> float:
    """By nearest rank. Of no values it is infinite, which meets no target."""
    return sorted(values)[math.ceil(share * len(values)) - 1] if values else math.inf


def _tally(rule: str, changes: list[Replayed]) -> RuleTally:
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
    )
