"""The report for a terminal."""

from collections.abc import Iterator

from reviewbot.model import Action, Finding, Place, Report
from reviewbot.prose import count
from reviewbot.render import links, outline
from reviewbot.render.claims import ledger
from reviewbot.render.escape import harmless_in_a_log, printable
from reviewbot.render.outline import Topic
from reviewbot.render.runs import run_details, run_line, table_of_tests

_DIFF_LINES = 30
_STYLES = {
    "blocker": "1;31",
    "warning": "1;33",
    "note": "1;34",
    "title": "1",
    "faint": "2",
    "place": "36",
    "-": "31",
    "+": "32",
}

Line = list[str | tuple[str, str]]  # plain pieces, and (style, text) pieces


def render_text(report: Report, *, colour: bool = False) -> str:
    topics = outline.topics(report)
    sections = [
        *(_topic(report, topic) for topic in topics if not topic.is_heads_up),
        _lint(report),
        _heads_ups(report, [topic for topic in topics if topic.is_heads_up]),
        _submodules(report),
        _runs(report),
        _claims(report),
        _waived(report),
        _coverage(report),
    ]
    blocks = ("\n".join(_paint(line, colour) for line in section) for section in sections)
    return harmless_in_a_log("\n\n".join(filter(None, blocks))) + "\n"


def _paint(line: Line, colour: bool) -> str:
    painted = []
    for piece in line:
        style, text = ("", piece) if isinstance(piece, str) else piece
        text = printable(text)
        painted.append(f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour and style else text)
    return "".join(painted).rstrip()


def _topic(report: Report, topic: Topic) -> Iterator[Line]:
    first = topic.first
    yield [(first.severity, f"{first.severity}[{first.rule}]"), ("title", f": {topic.summary}")]
    for finding in topic.findings:
        yield from _source(finding, summary=topic.is_group)
    yield ["  ", ("faint", topic.origin + ".")]
    for number, step in enumerate(topic.evidence, 1):
        yield [f"  {number}. {step.text}"]
        if step.place:
            where = links.label(step.place) + links.version(report, step.place)
            yield ["     ", ("place", where)]
    for action in topic.actions:
        yield from _action(action)


def _source(finding: Finding, *, summary: bool) -> Iterator[Line]:
    where = links.label(Place(path=finding.path, line=finding.line)) or "the pull request"
    yield ["  --> ", ("place", where), f": {finding.summary}" if summary else ""]
    if finding.excerpt:
        yield [("faint", f"  {finding.line:>5} | "), finding.excerpt]


def _action(action: Action) -> Iterator[Line]:
    yield ["  ", ("title", "fix (--fix applies it): " if action.safe else "fix: "), action.text]
    lines = outline.diff_lines(action.edits)
    for line in lines[:_DIFF_LINES]:
        is_header = line.startswith(("--- a/", "+++ b/", "@@", "\\"))
        yield ["    ", ("faint" if is_header else line[0], line)]
    if len(lines) > _DIFF_LINES:
        yield [("faint", f"    ... {len(lines) - _DIFF_LINES} more lines, in --format json")]
    if action.command:
        yield [f"    $ {action.command}"]


def _lint(report: Report) -> Iterator[Line]:
    if status := outline.lint_status(report):
        yield [("title", "Lint status: "), status]
    for finding in outline.lint_findings(report):
        fixable = " (--fix)" * any(action.safe for action in finding.actions)
        label = f"{finding.severity}[{finding.rule}]"
        yield [(finding.severity, label), f": {finding.summary}", ("faint", fixable)]
        yield from _source(finding, summary=False)


def _heads_ups(report: Report, topics: list[Topic]) -> Iterator[Line]:
    if topics:
        yield [("title", "Rebase heads-ups")]
        yield [("faint", outline.HEADS_UP_NOTE)]
    for topic in topics:
        yield []
        yield from _topic(report, topic)


def _submodules(report: Report) -> Iterator[Line]:
    if report.submodules:
        yield [("title", "Submodules")]
    for each in report.submodules:
        old, new = outline.pins(each)
        yield ["  ", ("place", each.path), f" {old} -> {new}, {outline.movement(each)}"]
        if unsure := outline.unsure_commits(each):
            yield [f"    {unsure}"]


def _runs(report: Report) -> Iterator[Line]:
    if report.runs:
        yield [("title", "What we ran")]
    for run in report.runs:
        yield [f"  {run_line(run)}"]
        for file, result in table_of_tests(run):
            yield [f"    {file}: {result}"]
        for detail in run_details(run):
            yield [f"    {detail}"]
        for line in run.log_tail.split("\n") if run.log_tail else ():
            yield [("faint", "    | "), line]
    if report.not_exercised:
        yield [f"  {report.not_exercised}"]


def _claims(report: Report) -> Iterator[Line]:
    if report.claims:
        yield [("title", "Claims in the description")]
    for line in ledger(report):
        yield [f"  {line}"]


def _waived(report: Report) -> Iterator[Line]:
    if report.waived:
        yield [("title", "Waived")]
    shown, rest = outline.waivers(report)
    for each in shown:
        yield [f"  {each.finding.severity}[{each.finding.rule}]: {each.finding.summary}"]
        yield [
            f"    by {outline.WAIVERS[each.source]} at ",
            ("place", links.label(each.place)),
            f": {each.reason}",
        ]
    if rest:
        yield [f"  {rest}"]


def _coverage(report: Report) -> Iterator[Line]:
    if report.not_checked:
        yield [("warning", "Not checked")]
        for gap in outline.gaps(report):
            yield [f"  {gap}"]
        yield []
    yield [("faint", f"Checked {outline.scope(report)} with {count(len(report.checked), 'rule')}.")]
    yield [("faint", f"Settings: {report.settings}.")]
    if report.packs:
        yield [("faint", f"Packs applied: {', '.join(report.packs)}.")]
    for caveat in outline.caveats(report):
        yield [("faint", caveat)]
    for sentence in outline.rules_not_run(report):
        yield [("faint", sentence)]
    yield [("title", outline.headline(report).capitalize() + ".")]
