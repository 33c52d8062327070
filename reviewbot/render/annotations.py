"""The report as workflow commands, which a GitHub Actions runner turns into annotations."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from reviewbot.model import Finding, Place, Report
from reviewbot.prose import count
from reviewbot.render import coverage, links, outline
from reviewbot.render.claims import ledger
from reviewbot.render.escape import printable
from reviewbot.render.outline import PLACES_IN_VIEW, Topic
from reviewbot.render.runs import run_line

# Past these a runner drops annotations, and cuts messages, without a word.
_PER_LEVEL = 10
_MESSAGE_UNITS = 4096  # of UTF-16
_CUT = "... The rest is in the log."
_LEVELS = {"blocker": "error", "warning": "warning", "note": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


class _Annotation(NamedTuple):
    level: str
    title: str
    lines: list[str]
    path: str | None = None
    line: int | None = None


def render_annotations(report: Report, remarks: Sequence[str] = ()) -> str:
    """`remarks` are sentences for the closing notice."""
    # These come first, so that no number of findings can crowd them out.
    shown = list(_about_the_review(report))
    used = Counter(["notice", *(each.level for each in shown)])  # one is for the summary
    left_out: list[Topic] = []
    logged: list[Finding] = []
    for topic in outline.topics(report):
        annotation = _topic(report, topic)
        used[annotation.level] += 1
        if used[annotation.level] <= _PER_LEVEL:
            shown.append(annotation)
            logged += topic.findings[PLACES_IN_VIEW:]
        else:
            left_out.append(topic)
            logged += topic.findings
    shown.append(_summary(report, left_out, remarks))
    output = [
        *(line for each in shown for line in _commands(each)),
        *(_logged(f"not annotated: {_one_line(finding)}") for finding in logged),
        *map(_logged, coverage.small_print(report)),
    ]
    return "\n".join(output) + "\n"


def render_failure(reason: str) -> str:
    """For a review that could not be made."""
    failure = _Annotation("error", "reviewbot: no review was possible", reason.split("\n"))
    return "\n".join(_commands(failure)) + "\n"


def _about_the_review(report: Report) -> Iterator[_Annotation]:
    if errors := [run_line(run) for run in report.runs if run.status == "error"]:
        yield _Annotation("error", "reviewbot: jobs that ended in an error", errors)
    if gaps := coverage.gaps(report.not_checked):
        level = "error" if report.is_incomplete else "warning"
        yield _Annotation(level, "reviewbot: not checked", gaps)
    if waived := [f"{_named(t)} Reason: {first.reason}" for t, first in outline.waivers(report)]:
        yield _Annotation("notice", "reviewbot: waived", waived)


def _topic(report: Report, topic: Topic) -> _Annotation:
    """It stands on the first place."""
    first, lines = topic.first, [topic.summary]
    if topic.is_group:
        lines += (f"{_where(each)}: {topic.told(each)}" for each in topic.findings[:PLACES_IN_VIEW])
    if rest := topic.findings[PLACES_IN_VIEW:]:
        lines.append(f"The log lists {outline.others(rest)}.")
    lines.append(f"{topic.origin}.")
    for number, step in enumerate(topic.evidence, 1):
        place = step.place
        where = f" ({links.label(place)}{links.version(report, place)})" if place else ""
        lines.append(f"{number}. {step.text}{where}")
    for action in topic.actions[:PLACES_IN_VIEW]:
        lines += [f"Fix: {action.text}", *outline.diff_lines(action.edits)]
        lines += [f"$ {action.command}"] if action.command else []
    title = f"reviewbot: {', '.join(topic.rules)} ({first.severity})"
    return _Annotation(_LEVELS[first.severity], title, lines, first.path, first.line)


def _summary(report: Report, left_out: list[Topic], remarks: Sequence[str]) -> _Annotation:
    lines = [f"{coverage.checked(report)}."]
    if left_out:
        lines.append(
            f"GitHub shows {_PER_LEVEL} annotations of each level for a step, so the log alone "
            f"lists {count(len(left_out), 'more finding')}."
        )
    lines += [*remarks, *ledger(report), *map(run_line, report.runs)]
    lines += filter(None, [report.not_exercised, *coverage.model_lines(report)])
    return _Annotation("notice", f"reviewbot: {outline.headline(report)}", lines)


def _where(finding: Finding) -> str:
    return links.label(Place(path=finding.path, line=finding.line)) or "the pull request"


def _one_line(finding: Finding) -> str:
    return f"{_where(finding)}: {finding.severity}[{finding.rule}]: {finding.summary}"


def _named(topic: Topic) -> str:
    rest = topic.findings[1:]
    return _one_line(topic.first) + f" Likewise {outline.others(rest)}." * bool(rest)


def _commands(annotation: _Annotation) -> Iterable[str]:
    """The command, and then the whole message as plain lines if it had to be cut."""
    properties = {"file": annotation.path, "line": annotation.line, "title": annotation.title}
    listed = ",".join(
        f"{name}={printable(str(value)).translate(_IN_PROPERTY)}"
        for name, value in properties.items()
        if value
    )
    message = "\n".join(map(printable, annotation.lines))
    units = message.encode("utf-16-le")
    rest = []
    if len(units) > 2 * _MESSAGE_UNITS:
        kept = units[: 2 * (_MESSAGE_UNITS - len(_CUT))]
        message = kept.decode("utf-16-le", errors="ignore") + _CUT
        rest = [_logged(line) for line in annotation.lines]
    return [f"::{annotation.level} {listed}::{message.translate(_IN_MESSAGE)}", *rest]


def _logged(text: str) -> str:
    """A runner takes any line that starts with `::` for a command, even after spaces."""
    return f"| {printable(text)}"
