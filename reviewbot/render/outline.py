"""How a report is arranged for people, in whatever format."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

from reviewbot.model import (
    SEVERITIES,
    Action,
    Edit,
    Finding,
    ModelUsage,
    NotChecked,
    Report,
    Step,
    Submodule,
    Waived,
)
from reviewbot.prose import code, count, listing, split_lines

# Maintainers forbid comments on formatting, so these are one paragraph.
LINT_RULES = ("import-order", "lint")
HEADS_UP_NOTE = "Not defects at this head: these break once the change meets the base's tip."
_LINT_WAIVERS_SHOWN = 10
_RULES_NAMED = 6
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
    """One finding, or several with one cause, told once."""

    findings: Sequence[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def is_group(self) -> bool:
        return len(self.findings) > 1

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
        return (self.is_group and self.first.group) or self.first.summary

    @property
    def evidence(self) -> list[Step]:
        """The steps that all its findings share, less any that only repeats the summary."""
        first = self.first
        return [
            step
            for step in first.evidence
            if all(step in finding.evidence for finding in self.findings)
            and (
                step.text != first.summary
                or (step.place and step.place.commit and step.place.path != first.path)
            )
        ]

    @property
    def actions(self) -> list[Action]:
        """Its findings' actions; those that say the same are one, with all their edits."""
        merged: dict[tuple[str, str | None], Action] = {}
        for action in (action for finding in self.findings for action in finding.actions):
            known = merged.setdefault((action.text, action.command), action)
            edits = tuple(dict.fromkeys((*known.edits, *action.edits)))
            update = {
                "edits": edits,
                "safe": known.safe and action.safe,
                "whole": known.whole and action.whole,
            }
            merged[action.text, action.command] = known.model_copy(update=update)
        return list(merged.values())


def topics(report: Report, without: Container[str] = ()) -> list[Topic]:
    """Everything but lint, in the report's order, with conflicts first and heads-ups last.

    `without` holds the fingerprints of findings to leave out.
    """
    grouped: dict[tuple[str, ...], list[Finding]] = {}
    for finding in report.findings:
        if finding.rule not in LINT_RULES and finding.fingerprint not in without:
            key = (finding.rule, finding.severity, finding.group or finding.fingerprint)
            grouped.setdefault(key, []).append(finding)
    every = map(Topic, grouped.values())
    return sorted(every, key=lambda topic: (not topic.is_conflict, topic.is_heads_up))


def lint_findings(report: Report) -> list[Finding]:
    return [finding for finding in report.findings if finding.rule in LINT_RULES]


def waivers(report: Report) -> tuple[list[Waived], str | None]:
    """Those to list, and a sentence that counts the rest: one setting can hide hundreds."""
    lint = [each for each in report.waived if each.source == "linter"]
    rest = [each for each in lint if each.finding.severity != "blocker"][_LINT_WAIVERS_SHOWN:]
    files = listing(list(dict.fromkeys(code(each.place.path) for each in rest)))
    more = f"{len(rest)} more are silenced in {files}. The JSON report lists them."
    hidden = {each.finding.fingerprint for each in rest}
    shown = [each for each in report.waived if each.finding.fingerprint not in hidden]
    return shown, more if rest else None


def lint_status(report: Report) -> str | None:
    """The paragraph that opens "Lint status"; None where no linter had anything to do."""
    findings = lint_findings(report)
    details = [d for each in report.checked if each.rule in LINT_RULES for d in each.details]
    if findings:
        files = count(len({finding.path for finding in findings}), "file")
        verdict = f"{count(len(findings), 'new problem')} in {files}."
    elif any(gap.rule in LINT_RULES for gap in report.not_checked):
        verdict = "No new problem in what could be checked." if details else "Not checked."
    elif details:
        verdict = "No new problem."
    else:
        return None
    return " ".join([verdict, *map(sentence, dict.fromkeys(details))])


def headline(report: Report) -> str:
    tally = Counter(finding.severity for finding in report.findings)
    parts = [count(tally[severity], severity) for severity in SEVERITIES if tally[severity]]
    if report.is_incomplete:
        parts.insert(0, "incomplete review")
    if not parts:
        parts = ["no findings"]
    if report.waived:
        parts.append(f"{len(report.waived)} waived")
    if report.not_checked:
        parts.append(f"{len(gaps(report))} not checked")
    return ", ".join(parts)


def scope(report: Report) -> str:
    uncommitted = "the index" if report.staged else "the working tree"
    head = code(report.head[:9]) if report.head else uncommitted
    files = count(report.files_changed, "changed file")
    return f"{files} from {code(report.base[:9])} to {head}"


def rules_run(report: Report) -> str:
    gapped = {gap.rule for gap in report.not_checked}
    ran = [each.rule + " (in part)" * (each.rule in gapped) for each in report.checked]
    return ", ".join(ran) or "no rule"


def caveats(report: Report) -> list[str]:
    """What rules say of how they ran. The linters' part is in the lint status."""
    return [
        f"{each.rule}: {sentence(detail)}"
        for each in report.checked
        if each.rule not in LINT_RULES
        for detail in each.details
    ] + model_usage(report)


def model_usage(report: Report) -> list[str]:
    """One line, if the model was asked anything."""
    return [_usage(report.ai)] if report.ai and report.ai.requests + report.ai.replayed else []


def _usage(usage: ModelUsage) -> str:
    causes = ", ".join(f"{number} {cause}" for cause, number in usage.dropped.items())
    fate = f"; {sum(usage.dropped.values())} dropped ({causes})" * bool(causes)
    return (
        f"ai: {code(usage.model)} proposed {count(usage.proposed, 'finding')}{fate}. "
        f"{count(usage.requests, 'request')} took {usage.input_tokens:,} input, "
        f"{usage.cache_write_tokens:,} cache-write, {usage.cache_read_tokens:,} cache-read and "
        f"{usage.output_tokens:,} output tokens{_money(usage.cost_usd)}"
        + (f"; {usage.replayed} more were replayed at no cost." if usage.replayed else ".")
    )


def _money(dollars: float | None) -> str:
    if dollars is None:
        return ""
    amount = "under $0.01" if 0 < dollars < 0.01 else f"${dollars:,.2f}"
    return f", which is {amount} at `ai.prices`"


def unsure_commits(submodule: Submodule) -> str | None:
    commits = [
        f"{code(c.sha[:9])} {code(c.subject)}" for c in submodule.commits if c.status == "unsure"
    ]
    return f"could not tell whether the new pin keeps {listing(commits, 8)}" if commits else None


def rules_not_run(report: Report) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for each in report.not_applicable:
        by_reason.setdefault(each.reason, []).append(each.rule)
    sentences = [f"Not run, as {why}: {', '.join(rules)}." for why, rules in by_reason.items()]
    return sentences + [f"Switched off: {', '.join(report.disabled)}."] * bool(report.disabled)


def gaps(report: Report) -> list[str]:
    """What was not checked, failures first. One cause in many rules or files is said once."""
    rules_by_gap: dict[NotChecked, list[str]] = {}
    for gap in sorted(report.not_checked, key=lambda gap: not gap.blocks):
        rules_by_gap.setdefault(gap.model_copy(update={"rule": ""}), []).append(gap.rule)
    paths_by_gap: dict[NotChecked, list[str]] = {}
    for gap, rules in rules_by_gap.items():
        who = ", ".join(rules) if len(rules) <= _RULES_NAMED else count(len(rules), "rule")
        cause = gap.model_copy(update={"rule": who, "path": None, "fingerprint": None})
        paths_by_gap.setdefault(cause, []).extend([code(gap.path)] if gap.path else [])
    return [
        (f"{listing(paths)} ({gap.rule})" if paths else gap.rule) + f": {why_not_checked(gap)}"
        for gap, paths in paths_by_gap.items()
    ]


def why_not_checked(gap: NotChecked) -> str:
    outcome = "The review cannot pass without it." if gap.blocks else ""
    parts = sentence(gap.reason), outcome, sentence(gap.dismissed) if gap.dismissed else gap.remedy
    return " ".join(filter(None, parts))


def pins(submodule: Submodule) -> tuple[str, str]:
    return (submodule.old or "none")[:9], (submodule.new or "none")[:9]


def movement(submodule: Submodule) -> str:
    if submodule.old is None or submodule.new is None:
        return "added" if submodule.new else "removed"
    distance = {"forward": submodule.ahead, "backward": submodule.behind}.get(submodule.relation)
    tally = Counter(commit.status for commit in submodule.commits)
    fates = [f"{tally[each]} {each}" for each in ("dropped", "unsure", "kept") if tally[each]]
    text = (
        f"{submodule.relation} by {count(distance, 'commit')}" if distance else submodule.relation
    )
    return f"{text}: {', '.join(fates)}" if fates else text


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


def sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!", ":")) else text + "."
