"""What prose says of comparisons made elsewhere: a figure, a range, a bound or a count."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from reviewbot.claims.derived import words
from reviewbot.claims.derived.clauses import HEDGE, Clause, after, before, excerpt, wording
from reviewbot.claims.figures import NUMBER_WORDS, Figure
from reviewbot.claims.units import dimension, size

_NUMBER = rf"(?:{'|'.join(NUMBER_WORDS)}|\d{{1,3}})"
_COUNT = re.compile(
    rf"\b(?:in|on|for|across) (?P<count>all (?P<all>{_NUMBER})"
    rf"|(?P<some>{_NUMBER})(?: (?:out )?of (?:the )?|/)(?P<of>{_NUMBER}))"
    r"(?: [\w.-]{1,30}){0,3}? (?:cases|config\w{0,9}|runs|models|settings|benchmarks|workloads"
    r"|recipes|shapes|setups|scenarios|rows|sizes)\b",
    re.IGNORECASE | re.ASCII,
)
# "From 10% to 20%" is a change, and the 64 of "at 64 to 2x" a setting.
_RANGE = re.compile(
    r".*(?<!at )(?<!=)@ ?[-\u2013\u2014~] ?|.*between @ and "
    r"|(?:.*rang\w+ from |.*(?<!from )(?<!at ))@ to "
)
_LIMIT = re.compile(
    r"\b(?:(?P<within>within|at most|no more than)|(?P<most>up to|as much as)|(?P<least>at least))"
    r" (?:an? |\u00b1 )?$",
    re.IGNORECASE,
)
_PLACE = re.compile(r"(?:On|For|With|Without|At|In|When|Against|Compared) [^,]{1,60},|[^:]{1,40}:")
_UNITS = ("%", "x", "pp")


@dataclass(frozen=True)
class Summary:
    text: str
    line: int
    stated: str
    metric: str  # the words for what was measured
    setting: str  # and for where
    trends: tuple[words.Trend, ...]
    is_hedged: bool  # it allows for exceptions
    kind: str = "figure"  # or "range", "count", or a group of `_LIMIT`
    figures: tuple[Figure, ...] = ()
    count: tuple[int, int] | None = None  # so many cases, of so many


def find_summaries(
    text: str, line: int, found: Sequence[Figure], used: set[int]
) -> Iterator[Summary]:
    """`used` says where the figures start that are spoken for."""
    used, counted = {*used}, set()
    last: Summary | None = None
    for low, high in pairwise(found):
        is_alike = high.unit in _UNITS and low.unit in ("", high.unit) and high.start - low.end < 6
        if is_alike and _RANGE.fullmatch(f"{before(text, low.start)}@{text[low.end : high.start]}"):
            last, tail = _summary(text, line, low.start, high.end, last), after(text, high.end)
            used |= {low.start, high.start}
            if (last.trends or low.sign or high.unit == "x") and not tail.startswith(" of "):
                count = _COUNT.search(text, high.end, high.end + len(tail))
                counted.add(count and count.start())
                ends = replace(low, unit=high.unit), high
                yield replace(
                    last, kind="range", figures=ends, count=count and _count(last, count).count
                )
                yield from [_count(last, count)] if count else []
    for count in _COUNT.finditer(text):
        last = _summary(text, line, *count.span(), None)
        is_plain = last.trends and not re.search(r"\d ?[%x\u00d7]|\bnot?\b", last.text)
        yield from [_count(last, count)] if is_plain and count.start() not in counted else []
    last = None
    for figure in (each for each in found if each.start not in used):
        clause, lead = Clause(text, line, figure), before(text, figure.start)
        limit = _LIMIT.search(lead) if figure.unit in _UNITS else None
        # In "Gain: 30% on A, 40% on B", the second figure goes on from the first.
        goes_on = bool(last and last.figures[0].unit == figure.unit) and not lead.strip()
        if limit or ((goes_on or clause.is_change) and not clause.is_loose):
            last = _summary(text, line, figure.start, figure.end, last)
            metric = f"{last.metric} {figure.unit if size(figure.unit) and not figure.noun else ''}"
            last = replace(last, figures=(figure,), metric=metric)
            if not limit or last.trends or limit[0].lower().startswith("within"):
                yield replace(last, kind=limit.lastgroup or "") if limit else last


def _summary(text: str, line: int, start: int, end: int, previous: Summary | None) -> Summary:
    lead, tail = wording(text, start, end)
    opening = text[max(0, start - 200) : start].rpartition(". ")[2]
    own = re.split(r" (?:in|on|for|across|at|with) (?!the )", f"{tail} ")[0]
    # "A 20% cut in memory" names its metric last.
    last = tail.partition(" with ")[0]
    metric = f"{lead} {own if dimension(f'{lead} {own}') or not dimension(last) else last}"
    # "... and by 5% on H100" goes on about the same thing, "... and memory by 5%" the same way.
    previous = previous if previous and previous.stated in opening else None
    way = previous.trends if previous and lead.endswith("by ") else ()
    inherited = ""
    if not words.terms(HEDGE.sub("", lead)) and not dimension(metric):
        inherited = previous.metric if previous else opening
    place = _PLACE.match(opening)
    return Summary(
        text=excerpt(text, start, end),
        line=line,
        stated=text[start:end],
        metric=f"{inherited} {metric}",
        setting=f"{place[0] if place else ''} {lead} {tail}",
        trends=words.trends(metric) or words.trends(inherited) or way,
        is_hedged=bool(HEDGE.search(f"{lead} {text[end : end + 80].partition('. ')[0]}")),
    )


def _count(subject: Summary, match: re.Match[str]) -> Summary:
    some, total = (
        int(word) if word.isdecimal() else NUMBER_WORDS.index(word.casefold())
        for word in (match["all"] or match["some"], match["all"] or match["of"])
    )
    return replace(subject, kind="count", stated=match["count"], count=(some, total))
