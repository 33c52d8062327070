"""How findings are arranged for people, in whatever format: one cause is one item."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from reviewbot.model import SEVERITIES, Action, Edit, Finding, Report, Step, Waived
from reviewbot.prose import code, count, listing, split_lines
from reviewbot.render.causes import causes_of, sentence_for
from reviewbot.render.coverage import LINT_RULES, gaps

HEADS_UP_NOTE = "Not defects at this head: these break once the change meets the base's tip."
PLACES_IN_VIEW = 5
WAIVERS = {
    "comment": "a comment",
    "trailer": "a trailer",
    "dismissal": "a dismissal",
    "linter": "the change's own suppression",
}
ORIGINS = {
    "introduced": "PR-introduced",
    "made-stale": "Pre-existing code that this PR makes stale",
    "exposed": "A latent fault that this PR exposes",
}


@dataclass(frozen=True)
class Topic:
    """One finding, or several with one cause, told once. The gravest is the first."""

    findings: Sequence[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def is_group(self) -> bool:
        return len(self.findings) > 1

    @property
    def is_lint(self) -> bool:
        return self.first.rule in LINT_RULES

    @property
    def rules(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(finding.rule for finding in self.findings))

    @property
    def is_conflict(self) -> bool:
        return self.first.at_merge == "conflict"

    @property
    def is_heads_up(self) -> bool:
        return self.first.at_merge == "heads-up"

    @property
    def origin(self) -> str:
        if self.is_conflict or self.is_heads_up:
            return "The base has moved since this PR left it"
        if model := self.first.written_by:
            how = "reproduced by a test" if self.first.proof == "reproduced" else "only argued"
            return f"Model-written, by {code(model)}, and {how}. {ORIGINS[self.first.origin]}"
        return ORIGINS[self.first.origin]

    @property
    def summary(self) -> str:
        if self.is_group and self.is_lint:
            files = count(len({finding.path for finding in self.findings}), "file")
            return f"{len(self.findings)} new lint problems in {files}."
        return sentence_for(self.findings) if self.is_group else self.first.summary

    @property
    def evidence(self) -> list[Step]:
        """That of its first finding, less any step that only repeats the summary."""
        first = self.first
        return [
            step
            for step in (() if self.is_group and self.is_lint else first.evidence)
            if step.text != first.summary
            or (step.place and step.place.commit and step.place.path != first.path)
        ]

    @cached_property
    def actions(self) -> list[Action]:
        """Its findings' actions; those that say the same are one, with all their edits."""
        if self.is_group and self.is_lint:
            return [Action(text=_lint_advice(self.findings))]
        alike: dict[tuple[str, str | None], list[Action]] = {}
        for action in (action for finding in self.findings for action in finding.actions):
            alike.setdefault((action.text, action.command), []).append(action)
        return [
            Action(
                text=text,
                command=command,
                edits=tuple(dict.fromkeys(edit for each in same for edit in each.edits)),
                safe=all(each.safe for each in same),
                whole=all(each.whole for each in same),
            )
            for (text, command), same in alike.items()
        ]

    def told(self, finding: Finding) -> str:
        """What a list of its places says of one."""
        is_lesser = finding.severity != self.first.severity
        return finding.summary + f" Only a {finding.severity} here." * is_lesser


def _lint_advice(findings: Sequence[Finding]) -> str:
    safe = sum(any(action.safe for action in each.actions) for each in findings)
    if not safe:
        return "Run the repository's linter, and mend what it reports."
    return f"`reviewbot check --fix` mends {'all' if safe == len(findings) else safe} of them."


def topics(report: Report, without: Container[str] = ()) -> list[Topic]:
    """The gravest first, but with conflicts before all else and heads-ups last.

    `without` holds the fingerprints of findings to leave out.
    """
    grouped: dict[object, list[Finding]] = {}
    findings = sorted(report.findings, key=_rank)
    for finding, cause in zip(findings, causes_of(findings), strict=True):
        if finding.fingerprint not in without:
            grouped.setdefault(cause, []).append(finding)
    every = map(Topic, grouped.values())
    return sorted(every, key=lambda topic: (not topic.is_conflict, topic.is_heads_up))


def _rank(finding: Finding) -> tuple[int, bool]:
    return SEVERITIES.index(finding.severity), finding.rule in LINT_RULES


class Waiver(NamedTuple):
    """The findings of one cause that were set aside in one way."""

    topic: Topic
    first: Waived


def waivers(report: Report) -> list[Waiver]:
    grouped: dict[object, list[Waived]] = {}
    waived = sorted(report.waived, key=lambda each: _rank(each.finding))
    for each, cause in zip(waived, causes_of([each.finding for each in waived]), strict=True):
        # A suppression has no reason to read: it only quotes the line that does it.
        how = each.source, each.by, each.source == "linter" or each.reason
        grouped.setdefault((cause, how), []).append(each)
    return [Waiver(Topic([each.finding for each in same]), same[0]) for same in grouped.values()]


def others(findings: Sequence[Finding]) -> str:
    """Stands for the end of a list of places that is cut."""
    files = list(dict.fromkeys(code(each.path) for each in findings if each.path))
    where = listing(files) if len(files) <= 2 else count(len(files), "file")
    return f"{len(findings)} more" + f" in {where}" * bool(files)


def headline(report: Report) -> str:
    tally = Counter(topic.first.severity for topic in topics(report))
    parts = [count(tally[severity], severity) for severity in SEVERITIES if tally[severity]]
    if report.is_incomplete:
        parts.insert(0, "incomplete review")
    if not parts:
        parts = ["no findings"]
    if report.waived:
        parts.append(f"{len(waivers(report))} waived")
    if report.not_checked:
        parts.append(f"{len(gaps(report.not_checked))} not checked")
    return ", ".join(parts)


def diff_lines(edits: Iterable[Edit]) -> list[str]:
    """A unified diff with no context, as `git apply --unidiff-zero` takes it."""
    lines: list[str] = []
    path, shift = None, 0
    for edit in sorted(edits, key=lambda edit: (edit.path, edit.line)):
        if edit.path != path:
            path, shift = edit.path, 0
            lines += [f"--- a/{path}", f"+++ b/{path}"]
        old, new = split_lines(edit.old), split_lines(edit.new)
        before = f"-{edit.line - (not old)},{len(old)}"
        lines.append(f"@@ {before} +{edit.line + shift - (not new)},{len(new)} @@")
        for sign, line in [*(("-", line) for line in old), *(("+", line) for line in new)]:
            lines.append(sign + line.removesuffix("\n"))
            if not line.endswith("\n"):
                lines.append("\\ No newline at end of file")
        shift += len(new) - len(old)
    return lines
