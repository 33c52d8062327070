"""The report for a terminal."""

from collections.abc import Iterable, Iterator

from reviewbot.model import Action, Place, Report
from reviewbot.prose import count
from reviewbot.render import coverage, links, outline
from reviewbot.render.claims import ledger, workings
from reviewbot.render.escape import harmless_in_a_log, printable
from reviewbot.render.outline import Topic
from reviewbot.render.runs import run_details, run_line, table_of_tests

_PLACES = 3
_DIFF_LINES, _DIFF_LINES_OF_A_GROUP = 30, 10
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


def render_text(report: Report, *, colour: bool = False, verbose: bool = False) -> str:
    topics, most = outline.topics(report), None if verbose else _PLACES
    sections = [
        *(_topic(report, topic, most) for topic in topics if not topic.is_heads_up),
        _heads_ups(report, [topic for topic in topics if topic.is_heads_up], most),
        _submodules(report),
        _runs(report),
        _titled("Claims in the description", (workings if verbose else ledger)(report)),
        _titled("The Claude pass", coverage.model_lines(report)),
        _waived(report, most),
        _titled("Not checked", coverage.gaps(report.not_checked), "warning"),
        _footer(report, verbose),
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


def _titled(title: str, lines: Iterable[str], style: str = "title") -> list[Line]:
    body: list[Line] = [[f"  {line}"] for line in lines]
    return [[(style, title)], *body] if body else []


def _label(topic: Topic) -> str:
    return f"{topic.first.severity}[{', '.join(topic.rules)}]"


def _topic(report: Report, topic: Topic, most: int | None) -> Iterator[Line]:
    """`most` is how many places and fixes to show. With None, nothing is cut."""
    yield [(topic.first.severity, _label(topic)), ("title", f": {topic.summary}")]
    yield from _places(topic, most)
    if topic.evidence or not topic.is_lint:
        example = " How the first shows:" * bool(topic.is_group and topic.evidence)
        yield ["  ", ("faint", f"{topic.origin}.{example}")]
    for number, step in enumerate(topic.evidence, 1):
        yield [f"  {number}. {step.text}"]
        if step.place:
            where = links.label(step.place) + links.version(report, step.place)
            yield ["     ", ("place", where)]
    lines = _DIFF_LINES_OF_A_GROUP if topic.is_group else _DIFF_LINES
    for action in topic.actions[:most]:
        yield from _action(action, most and lines)
    if most and (rest := topic.actions[most:]):
        yield [("faint", f"  ... {count(len(rest), 'more fix', 'more fixes')}, with --verbose")]


def _places(topic: Topic, most: int | None) -> Iterator[Line]:
    said = ""
    for finding in topic.findings[:most]:
        where = links.label(Place(path=finding.path, line=finding.line)) or "the pull request"
        is_news = topic.is_group and said != (said := topic.told(finding))
        yield ["  --> ", ("place", where), f": {said}" * is_news]
        if finding.excerpt:
            yield [("faint", f"  {finding.line:>5} | "), finding.excerpt]
    if most and (rest := topic.findings[most:]):
        yield [("faint", f"  ... {outline.others(rest)}, with --verbose")]


def _action(action: Action, most: int | None) -> Iterator[Line]:
    yield ["  ", ("title", "fix (--fix applies it): " if action.safe else "fix: "), action.text]
    lines = outline.diff_lines(action.edits)
    for line in lines[:most]:
        is_header = line.startswith(("--- a/", "+++ b/", "@@", "\\"))
        yield ["    ", ("faint" if is_header else line[0], line)]
    if most and (rest := lines[most:]):
        yield [("faint", f"    ... {count(len(rest), 'more line')}, with --verbose")]
    if action.command:
        yield [f"    $ {action.command}"]


def _heads_ups(report: Report, topics: list[Topic], most: int | None) -> Iterator[Line]:
    if topics:
        yield [("title", "Rebase heads-ups")]
        yield [("faint", outline.HEADS_UP_NOTE)]
    for topic in topics:
        yield []
        yield from _topic(report, topic, most)


def _submodules(report: Report) -> Iterator[Line]:
    if report.submodules:
        yield [("title", "Submodules")]
    for each in report.submodules:
        old, new = (each.old or "none")[:9], (each.new or "none")[:9]
        yield ["  ", ("place", each.path), f" {old} -> {new}, {coverage.movement(each)}"]
        if unsure := coverage.unsure_commits(each):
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


def _waived(report: Report, most: int | None) -> Iterator[Line]:
    if report.waived:
        yield [("title", "Waived")]
    for topic, first in outline.waivers(report):
        yield [f"  {_label(topic)}: {topic.summary}"]
        if topic.is_group:
            yield from (["  ", *line] for line in _places(topic, most))
        yield [
            f"    {'the first ' * topic.is_group}by {outline.WAIVERS[first.source]} at ",
            ("place", links.label(first.place)),
            f": {first.reason}",
        ]


def _footer(report: Report, verbose: bool) -> Iterator[Line]:
    for line in coverage.small_print(report) if verbose else ():
        yield [("faint", line)]
    checked = f" {coverage.checked(report)}{'.' if verbose else '; see --verbose.'}"
    yield [("title", outline.headline(report).capitalize() + "."), ("faint", checked)]
