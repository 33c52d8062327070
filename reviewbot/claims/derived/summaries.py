"""Ranges, counts and bounds that sum up a table's deltas."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from reviewbot.claims.derived import words
from reviewbot.claims.derived.sentences import after, before, excerpt
from reviewbot.claims.figures import NUMBER_WORDS, Figure

_NUMBER = rf"(?:{'|'.join(NUMBER_WORDS)}|\d{{1,3}})"
_COUNT = re.compile(
    rf"\b(?:in|on|for|across) (?P<count>all (?P<all>{_NUMBER})"
    rf"|(?P<some>{_NUMBER})(?: (?:out )?of (?:the )?|/)(?P<of>{_NUMBER}))"
    r"(?: [\w.-]{1,30}){0,3}? (?:cases|config\w{0,9}|runs|models|settings|benchmarks|workloads"
    r"|recipes|shapes|setups|scenarios|rows|sizes)\b",
    re.IGNORECASE | re.ASCII,
)
_DASH = re.compile(r" ?[-\u2013\u2014~] ?| to | and ")
_LIMIT = re.compile(r"\b(within|up to|at most|no more than|at least) (?:\u00b1 )?$", re.IGNORECASE)
_HEDGE = re.compile(
    r"\b(generally|mostly|typically|usually|most|often|except|apart|excluding|other|average)\b",
    re.I,
)
_UNITS = ("%", "x", "pp")


@dataclass(frozen=True)
class Subject:
    """What a summary is about, in the words of its sentence."""

    text: str
    line: int
    metric: str
    setting: str
    trend: words.Trend | None
    hedged: bool  # it allows for exceptions


@dataclass(frozen=True)
class Count:
    subject: Subject
    stated: str
    some: int
    total: int


@dataclass(frozen=True)
class Range:
    subject: Subject
    stated: str
    ends: tuple[Figure, Figure]
    unit: str
    count: Count | None


@dataclass(frozen=True)
class Bound:
    subject: Subject
    limit: Figure
    kind: Literal["within", "up to", "at least"]


Summary = Range | Count | Bound


def find_summaries(text: str, line: int, found: Sequence[Figure]) -> tuple[list[Summary], set[int]]:
    """Also returns where the figures that they use start."""
    summaries: list[Summary] = []
    used: set[int] = set()
    counted: set[int] = set()
    subject = None
    for low, high in _ranges(text, found):
        subject = _subject(text, line, low.start, high.end, subject)
        used |= {low.start, high.start}
        if subject.trend is None and not low.sign:
            continue
        count = None
        if match := _COUNT.search(text, high.end, high.end + len(after(text, high.end))):
            count = _count(subject, match)
            counted.add(match.start())
        stated = text[low.start : high.end]
        summaries.append(Range(subject, stated, (low, high), high.unit, count))
        summaries += [count] if count else []
    for match in _COUNT.finditer(text):
        if match.start() not in counted:
            subject = _subject(text, line, match.start(), match.end(), None)
            if subject.trend and not re.search(r"\d ?[%x\u00d7]|\bnot?\b", subject.text):
                summaries.append(_count(subject, match))
    for figure in found:
        limit = _LIMIT.search(before(text, figure.start))
        if limit and figure.unit in _UNITS and figure.start not in used:
            used.add(figure.start)
            subject = _subject(text, line, figure.start, figure.end, None)
            if limit[1].lower() == "within":
                summaries.append(Bound(subject, figure, "within"))
            elif subject.trend and limit[1].lower() in ("up to", "at least"):
                upper = limit[1].lower() == "up to"
                summaries.append(Bound(subject, figure, "up to" if upper else "at least"))
            elif subject.trend:
                summaries.append(Bound(subject, figure, "within"))
    return summaries, used


def _ranges(text: str, found: Sequence[Figure]) -> Iterator[tuple[Figure, Figure]]:
    for low, high in pairwise(found):
        dash = _DASH.fullmatch(text, low.end, high.start)
        if not dash or high.unit not in _UNITS or low.unit not in ("", high.unit):
            continue
        lead = before(text, low.start)
        if dash[0] == " and " and not lead.endswith("between "):
            continue
        if dash[0] == " to " and re.search(r"(?<!ranges )(?<!ranging )(?<!range )from $", lead):
            continue  # a change, not a range
        if not after(text, high.end).startswith(" of "):
            yield low, high


def _subject(text: str, line: int, start: int, end: int, previous: Subject | None) -> Subject:
    lead, tail = before(text, start), after(text, end)
    opening = text[max(0, start - 200) : start]
    metric = f"{lead} {re.split(r' (?:in|on|for|across|at|with) ', f'{tail} ')[0]}"
    trend = words.trend(metric)
    if not words.terms(_HEDGE.sub("", _LIMIT.sub("", lead))) and not words.quantity(metric):
        # "... and by 5% on H100" goes on about the same thing.
        metric = f"{previous.metric if previous else opening} {metric}"
        trend = trend or words.trend(metric)
    place = re.match(r"(?:On|For|With|At|In) [^,]{1,40},", text)
    return Subject(
        text=excerpt(text, start, end),
        line=line,
        metric=metric,
        setting=f"{place[0] if place else ''} {lead} {tail}",
        trend=trend,
        hedged=bool(_HEDGE.search(f"{lead.replace('at most', '')} {text[end : end + 80]}")),
    )


def _count(subject: Subject, match: re.Match[str]) -> Count:
    some, total = (
        int(word) if word.isdecimal() else NUMBER_WORDS.index(word.casefold())
        for word in (match["all"] or match["some"], match["all"] or match["of"])
    )
    return Count(subject, match["count"], some, total)
