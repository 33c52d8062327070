"""One topic in Markdown: how it shows, where, and what to do."""

from collections.abc import Iterator

from reviewbot.model import Action, Report
from reviewbot.prose import count
from reviewbot.render import outline
from reviewbot.render.blocks import bullets, cite, link, numbered, place_of
from reviewbot.render.escape import fenced, inline
from reviewbot.render.outline import Topic

_DIFF_LINES, _DIFF_LINES_OF_A_GROUP = 80, 30
_FIXES_SHOWN = 5


def proof(report: Report, topic: Topic) -> Iterator[str]:
    first = place_of(topic.first)
    example = f" at {link(report, first)}" if topic.is_group and first else ""
    yield f"{topic.origin}." + f" How it shows{example}:" * bool(topic.evidence)
    yield numbered(inline(step.text) + cite(report, step.place) for step in topic.evidence)


def places(report: Report, topic: Topic, most: int) -> Iterator[str]:
    """Of a group. A sentence that only repeats the one before is left out."""
    lines, said = [], ""
    for finding in topic.findings[:most] if topic.is_group else ():
        is_news = said != (said := topic.told(finding))
        where = link(report, place_of(finding)) or "The pull request"
        lines.append(where + f": {inline(said)}" * is_news)
    if rest := topic.findings[most:]:
        lines.append(inline(f"{outline.others(rest)}, which `reviewbot check --verbose` lists."))
    yield bullets(lines)


def fixes(topic: Topic) -> Iterator[str]:
    most = _DIFF_LINES_OF_A_GROUP if topic.is_group else _DIFF_LINES
    for number, action in enumerate(topic.actions[:_FIXES_SHOWN], 1):
        yield f"**Fix{f' {number}' * (len(topic.actions) > 1)}:** {advice(action)}"
        if lines := outline.diff_lines(action.edits):
            yield fenced(lines[:most], "diff")
        if len(lines) > most:
            yield f"The diff is cut after {most} of {len(lines)} lines; the JSON has it all."
        if action.command:
            yield fenced([action.command], "sh")
    if rest := topic.actions[_FIXES_SHOWN:]:
        yield f"The JSON has {count(len(rest), 'more fix', 'more fixes')}."


def advice(action: Action) -> str:
    return inline(action.text) + " `reviewbot check --fix` applies this." * action.safe
