"""Small pieces of Markdown that the report and the comments share."""

from collections.abc import Iterable

from reviewbot.model import Finding, Place, Report
from reviewbot.prose import code
from reviewbot.render import links
from reviewbot.render.escape import inline


def joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks))


def place_of(finding: Finding) -> Place | None:
    return Place(path=finding.path, line=finding.line) if finding.path else None


def located(report: Report, finding: Finding) -> str:
    where = f"{link(report, place_of(finding))}: " if finding.path else ""
    return where + inline(finding.summary)


def cite(report: Report, place: Place | None) -> str:
    return f" ({link(report, place)}{links.version(report, place)})" if place else ""


def link(report: Report, place: Place | None) -> str:
    if place is None:
        return ""
    text = inline(code(links.label(place), limit=400))
    url = links.permalink(report, place)
    return f"[{text}]({url})" if url else text


def numbered(items: Iterable[str]) -> str:
    return "\n".join(f"{number}. {item}" for number, item in enumerate(items, 1))


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
