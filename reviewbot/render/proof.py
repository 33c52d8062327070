"""One topic in Markdown: what is wrong, how it shows, and what to do."""

from collections.abc import Iterator

from reviewbot.model import Action, Report
from reviewbot.prose import count
from reviewbot.render import outline
from reviewbot.render.blocks import bullets, cite, link, located, numbered, place_of
from reviewbot.render.escape import fenced, inline
from reviewbot.render.outline import Topic

_DIFF_LINES = 80


def full_topic(report: Report, topic: Topic) -> list[str]:
    title = f"### {where(report, topic)} · {topic.first.rule} ({topic.first.severity})"
    return ["---", title, action_count(topic), *proof(report, topic), *action_items(topic)]


def where(report: Report, topic: Topic) -> str:
    if topic.is_group:
        return count(len(topic.findings), "place")
    return link(report, place_of(topic.first)) or "The pull request"


def action_count(topic: Topic) -> str:
    number = len(topic.actions)
    return f"{count(number, 'action item')}." if number else "Context, no action."


def proof(report: Report, topic: Topic) -> Iterator[str]:
    yield f"**TL;DR** — {inline(topic.summary)}"
    yield f"{topic.origin}." + " How it shows:" * bool(topic.evidence)
    yield numbered(inline(step.text) + cite(report, step.place) for step in topic.evidence)
    if topic.is_group:
        yield "Where:"
        yield bullets(located(report, finding) for finding in topic.findings)


def action_items(topic: Topic) -> Iterator[str]:
    for number, action in enumerate(topic.actions, 1):
        yield f"**AI-{number}**"
        yield advice(action)
        if lines := outline.diff_lines(action.edits):
            yield fenced(lines[:_DIFF_LINES], "diff")
        if len(lines) > _DIFF_LINES:
            yield f"The diff is cut after {_DIFF_LINES} of {len(lines)} lines; the JSON has it all."
        if action.command:
            yield fenced([action.command], "sh")


def advice(action: Action) -> str:
    return inline(action.text) + " `reviewbot check --fix` applies this." * action.safe
