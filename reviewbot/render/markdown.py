"""The report as a review: blockers, lint status, coverage, then each finding with its proof."""

from collections.abc import Callable, Iterator

from reviewbot.model import Finding, Place, Report, Waived
from reviewbot.prose import code
from reviewbot.render import outline
from reviewbot.render.blocks import bullets, cite, joined, link, located, numbered, place_of
from reviewbot.render.claims import ledger
from reviewbot.render.escape import cell, fenced, harmless_in_a_log, inline
from reviewbot.render.outline import Topic
from reviewbot.render.proof import full_topic
from reviewbot.render.runs import ran_code, run_details, run_line, table_of_tests


def render_markdown(report: Report) -> str:
    proofs = (full_topic(report, topic) for topic in outline.topics(report))
    blocks = (block for part in (*sections(report), *proofs) for block in part)
    return harmless_in_a_log(joined(blocks)) + "\n"


def sections(report: Report, tag: Callable[[Finding], str] = lambda _: "") -> list[list[str]]:
    """The blocks of each section before the findings. `tag` adds Markdown to a blocker's line."""
    topics = outline.topics(report)
    every = [
        [f"## reviewbot: {outline.headline(report)}"],
        _blockers(report, topics, tag),
        _lint(report),
        _heads_ups(report, topics),
        _submodules(report),
        _runs(report),
        _claims(report),
        _waived(report),
        _coverage(report),
    ]
    return [list(filter(None, section)) for section in every]


def _blockers(report: Report, topics: list[Topic], tag: Callable[[Finding], str]) -> Iterator[str]:
    items = [
        inline(topic.summary)
        + ("" if topic.is_conflict and topic.is_group else cite(report, place_of(topic.first)))
        + tag(topic.first)
        for topic in topics
        if topic.first.severity == "blocker"
    ]
    if lint := [each for each in outline.lint_findings(report) if each.severity == "blocker"]:
        items.append("The lint status below." + tag(lint[0]))
    if report.is_incomplete:
        items.append("The review could not be done in full. What it lacks is listed below.")
    if report.findings or items:
        yield "### Merge blockers"
        yield numbered(items) or "None."


def _lint(report: Report) -> Iterator[str]:
    if (status := outline.lint_status(report)) is None:
        return
    findings = outline.lint_findings(report)
    yield "### Lint status"
    yield inline(status)
    yield bullets(located(report, finding) for finding in findings)
    if any(action.safe for finding in findings for action in finding.actions):
        yield "`reviewbot check --fix` applies the mechanical fixes."


def _heads_ups(report: Report, topics: list[Topic]) -> Iterator[str]:
    if chosen := [topic for topic in topics if topic.is_heads_up]:
        yield "### Rebase heads-ups"
        yield outline.HEADS_UP_NOTE
        yield bullets(inline(each.summary) + cite(report, place_of(each.first)) for each in chosen)


def _submodules(report: Report) -> Iterator[str]:
    if not report.submodules:
        return
    rows = ["| Submodule | Old pin | New pin | Move |", "|---|---|---|---|"]
    for each in report.submodules:
        pins = (
            link(report, Place(commit=pin, submodule=each.path, repository_url=each.repository_url))
            if pin
            else "none"
            for pin in (each.old, each.new)
        )
        cells = [inline(code(each.path)), *pins, inline(outline.movement(each))]
        rows.append(f"| {' | '.join(map(cell, cells))} |")
    yield "### Submodules"
    yield "\n".join(rows)
    unsure = ((each.path, outline.unsure_commits(each)) for each in report.submodules)
    yield bullets(inline(f"{code(path)}: {text}.") for path, text in unsure if text)


def _runs(report: Report) -> Iterator[str]:
    if report.runs:
        yield "### What we ran"
    for run in report.runs:
        yield inline(run_line(run))
        if rows := table_of_tests(run):
            cells = (f"| {cell(inline(file))} | {cell(inline(result))} |" for file, result in rows)
            yield "\n".join(["| File | Result |", "|---|---|", *cells])
        yield bullets(map(inline, run_details(run)))
        if run.log_tail:
            yield fenced(run.log_tail.split("\n"), "text")
    if report.not_exercised:
        yield f"**Note.** {inline(report.not_exercised)}"


def _claims(report: Report) -> Iterator[str]:
    if report.claims:
        yield "### Claims in the description"
        yield bullets(map(inline, ledger(report)))


def _waived(report: Report) -> Iterator[str]:
    if report.waived:
        shown, rest = outline.waivers(report)
        yield "### Waived"
        yield bullets(
            f"{inline(each.finding.summary)} This {each.finding.rule} {each.finding.severity} is "
            + _waiver(report, each)
            for each in shown
        )
        yield inline(rest or "")


def _waiver(report: Report, waived: Waived) -> str:
    reason = f": {inline(code(waived.reason))}" if waived.reason else "."
    if waived.by:
        return f"dismissed by {inline(code(waived.by))} at {link(report, waived.place)}{reason}"
    return f"waived by {outline.WAIVERS[waived.source]} ({link(report, waived.place)}){reason}"


def _coverage(report: Report) -> Iterator[str]:
    yield "### What was and was not checked"
    checked = f"Checked {outline.scope(report)} with {outline.rules_run(report)}."
    yield inline(f"{checked} Settings: {report.settings}.")
    yield bullets(map(inline, outline.caveats(report)))
    yield inline(" ".join(outline.rules_not_run(report)))
    if report.not_checked:
        yield "Not checked:"
        yield bullets(map(inline, outline.gaps(report)))
    if not ran_code(report):
        yield "The code was read, not run: no test or training job stands behind this review."
