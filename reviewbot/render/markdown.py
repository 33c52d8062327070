"""The report as a review: blockers, lint status, coverage, then each finding with its proof."""

from collections.abc import Iterable, Iterator

from reviewbot.model import Action, Finding, Place, Report
from reviewbot.prose import code, count
from reviewbot.render import links, outline
from reviewbot.render.claims import ledger
from reviewbot.render.escape import cell, fenced, inline
from reviewbot.render.outline import Topic
from reviewbot.render.runs import ran_code, run_details, run_line

_DIFF_LINES = 80


def render_markdown(report: Report) -> str:
    topics = outline.topics(report)
    blocks = [
        f"## reviewbot: {outline.headline(report)}",
        *_blockers(report, topics),
        *_lint(report),
        *_heads_ups(report, topics),
        *_submodules(report),
        *_runs(report),
        *_claims(report),
        *_waived(report),
        *_coverage(report),
        *(block for topic in topics for block in _topic(report, topic)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _blockers(report: Report, topics: list[Topic]) -> Iterator[str]:
    items = [
        inline(topic.summary)
        + ("" if topic.is_conflict and topic.is_group else _cite(report, _place(topic.first)))
        for topic in topics
        if topic.first.severity == "blocker"
    ]
    if any(finding.severity == "blocker" for finding in outline.lint_findings(report)):
        items.append("The lint status below.")
    if report.findings:
        yield "### Merge blockers"
        yield _numbered(items) or "None."


def _lint(report: Report) -> Iterator[str]:
    if (status := outline.lint_status(report)) is None:
        return
    findings = outline.lint_findings(report)
    yield "### Lint status"
    yield inline(status)
    yield _bullets(_located(report, finding) for finding in findings)
    if any(action.safe for finding in findings for action in finding.actions):
        yield "`reviewbot check --fix` applies the mechanical fixes."


def _heads_ups(report: Report, topics: list[Topic]) -> Iterator[str]:
    if chosen := [topic for topic in topics if topic.is_heads_up]:
        yield "### Rebase heads-ups"
        yield outline.HEADS_UP_NOTE
        yield _bullets(inline(each.summary) + _cite(report, _place(each.first)) for each in chosen)


def _submodules(report: Report) -> Iterator[str]:
    if not report.submodules:
        return
    rows = ["| Submodule | Old pin | New pin | Move |", "|---|---|---|---|"]
    for each in report.submodules:
        pins = (
            _link(
                report, Place(commit=pin, submodule=each.path, repository_url=each.repository_url)
            )
            if pin
            else "none"
            for pin in (each.old, each.new)
        )
        cells = [inline(code(each.path)), *pins, inline(outline.movement(each))]
        rows.append(f"| {' | '.join(map(cell, cells))} |")
    yield "### Submodules"
    yield "\n".join(rows)
    unsure = ((each.path, outline.unsure_commits(each)) for each in report.submodules)
    yield _bullets(inline(f"{code(path)}: {text}.") for path, text in unsure if text)


def _runs(report: Report) -> Iterator[str]:
    if report.runs:
        yield "### Jobs"
    for run in report.runs:
        yield inline(run_line(run))
        yield _bullets(map(inline, run_details(run)))
        if run.log_tail:
            yield fenced(run.log_tail.split("\n"), "text")


def _claims(report: Report) -> Iterator[str]:
    if report.claims:
        yield "### Claims in the description"
        yield _bullets(map(inline, ledger(report.claims)))


def _waived(report: Report) -> Iterator[str]:
    if report.waived:
        yield "### Waived"
        yield _bullets(
            f"{inline(each.finding.summary)} This {each.finding.rule} {each.finding.severity} is "
            f"waived by a {each.source} ({_link(report, each.place)}): {inline(code(each.reason))}"
            for each in report.waived
        )


def _coverage(report: Report) -> Iterator[str]:
    yield "### What was and was not checked"
    yield inline(f"Checked {outline.scope(report)} with {outline.rules_run(report)}.")
    yield _bullets(map(inline, outline.caveats(report)))
    yield inline(" ".join(outline.rules_not_run(report)))
    if report.not_checked:
        yield "Not checked:"
        yield _bullets(map(inline, outline.gaps(report)))
    if not ran_code(report):
        yield "The code was read, not run: no test or training job stands behind this review."


def _topic(report: Report, topic: Topic) -> Iterator[str]:
    first, actions = topic.first, topic.actions
    where = _link(report, _place(first)) if first.path else "The pull request"
    if topic.is_group:
        where = count(len(topic.findings), "place")
    yield "---"
    yield f"### {where} · {first.rule} ({first.severity})"
    yield f"{count(len(actions), 'action item')}." if actions else "Context, no action."
    yield f"**TL;DR** — {inline(topic.summary)}"
    yield f"{topic.origin}." + " How it shows:" * bool(topic.evidence)
    yield _numbered(inline(step.text) + _cite(report, step.place) for step in topic.evidence)
    if topic.is_group:
        yield "Where:"
        yield _bullets(_located(report, finding) for finding in topic.findings)
    for number, action in enumerate(actions, 1):
        yield f"**AI-{number}**"
        yield from _action(action)


def _action(action: Action) -> Iterator[str]:
    yield inline(action.text) + " `reviewbot check --fix` applies this." * action.safe
    if lines := outline.diff_lines(action.edits):
        yield fenced(lines[:_DIFF_LINES], "diff")
        if len(lines) > _DIFF_LINES:
            yield f"The diff is cut after {_DIFF_LINES} of {len(lines)} lines; the JSON has it all."
    if action.command:
        yield fenced([action.command], "sh")


def _place(finding: Finding) -> Place | None:
    return Place(path=finding.path, line=finding.line) if finding.path else None


def _located(report: Report, finding: Finding) -> str:
    where = f"{_link(report, _place(finding))}: " if finding.path else ""
    return where + inline(finding.summary)


def _cite(report: Report, place: Place | None) -> str:
    return f" ({_link(report, place)}{links.version(report, place)})" if place else ""


def _link(report: Report, place: Place | None) -> str:
    if place is None:
        return ""
    text = inline(code(links.label(place), limit=400))
    url = links.permalink(report, place)
    return f"[{text}]({url})" if url else text


def _numbered(items: Iterable[str]) -> str:
    return "\n".join(f"{number}. {item}" for number, item in enumerate(items, 1))


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
