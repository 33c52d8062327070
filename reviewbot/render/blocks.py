"""Small pieces of Markdown that the report and the comments share."""

import re
from collections.abc import Iterable

from reviewbot.model import Finding, Place, Report
from reviewbot.prose import code
from reviewbot.render import links
from reviewbot.render.escape import inline


def joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks))


def place_of(finding: Finding) -> Place | None:
    return Place(path=finding.path, line=finding.line) if finding.path else None


def cite(report: Report, place: Place | None) -> str:
    return f" ({link(report, place)}{links.version(report, place)})" if place else ""


def link(report: Report, place: Place | None) -> str:
    if place is None:
        return ""
    text = inline(code(links.label(place), limit=400))
    url = links.permalink(report, place)
    return f"[{text}]({url})" if url else text


def numbered(items: Iterable[str], start: int = 1) -> str:
    return "\n".join(_item(f"{number}. ", item) for number, item in enumerate(items, start))


def bullets(items: Iterable[str]) -> str:
    return "\n".join(_item("- ", item) for item in items)


def _item(marker: str, text: str) -> str:
    return marker + re.sub(r"\n(?=.)", "\n" + " " * len(marker), text)


def folded(title: str, body: str) -> str:
    """`title` is HTML, so it must hold no text of a change."""
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>" if body else ""
