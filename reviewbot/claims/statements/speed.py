"""Find "20% faster" and "a 1.3x speed-up", and the ratio of speeds that each stands for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from reviewbot.claims.figures import Figure, figures
from reviewbot.claims.intervals import Interval
from reviewbot.claims.statements.wording import is_asserted, lead, quote, tail

Sense = Literal["faster", "slower", "more throughput", "less time"]

_GAP = r"(?: [\w`/-]{1,40}){0,4}?"
_RATE = r"(?:throughput|tokens/s\w{0,5}|speed|performance)"
_TIME = r"(?:time|latency|runtime)"
_HEDGE = r"(?: (?:up to|over|at least|more than|as much as))? ?$"
# For each sense, the words that may follow the figure, and those that may precede it.
_SENSES: dict[Sense, tuple[str, str]] = {
    "faster": (
        r"(?: (?:e2e|end-to-end|overall|training))? (?:faster|quicker|speed[- ]?up|as fast)\b",
        rf"\b(?:speed[- ]?up(?: of| is)?"
        rf"|(?:(?:speeds?|sped){_GAP} up|faster|accelerates?){_GAP} by)",
    ),
    "slower": (r" (?:slower|slow-?down)\b", rf"\b(?:slow-?down of|slow(?:s|er){_GAP} by)"),
    "more throughput": (
        rf" (?:(?:higher|more|better|(?:gain|increase|improvement) in){_GAP} {_RATE}"
        rf"|{_RATE} (?:gain|increase|improvement|boost))\b",
        rf"\b(?:(?:improv|increas|rais|boost)\w{{1,3}}{_GAP} {_RATE}"
        rf"|{_RATE} (?:improves|increases|rises|(?:is |goes )?up)){_GAP} by",
    ),
    "less time": (
        rf" (?:less|lower|shorter|reduction in){_GAP} {_TIME}\b",
        rf"\b(?:(?:reduc|cut|lower|shorten)\w{{0,4}}{_GAP} {_TIME}"
        rf"|{_TIME} (?:drops|falls|(?:is )?(?:down|reduced))){_GAP} by",
    ),
}
_PATTERNS = [
    (sense, re.compile(after, re.I), re.compile(before + _HEDGE, re.I))
    for sense, (after, before) in _SENSES.items()
]
_RANGE = re.compile(r" ?[-\u2013] ?| to ")
OTHER_BASELINE = re.compile(
    r"\bthan (?!(?:the |on |in )?(?:main|master|base|before|previous|old|current|exist|orig))", re.I
)
CEILING = re.compile(r"\b(?:up to|as much as|at most|less than|under) $", re.I)
_FLOOR = re.compile(r"\b(?:over|at least|more than) $", re.I)


@dataclass(frozen=True)
class Speed:
    text: str
    stated: str
    ratio: Interval | None  # None where the words set no lower limit on head against base


def find_speeds(text: str) -> Iterator[Speed]:
    if not re.search(r"[%x\u00d7]| times ", text):
        return
    found = figures(text)
    for index, last in enumerate(found):
        times = text.startswith(" times ", last.end)
        if (last.unit not in ("%", "x") and not times) or last.sign not in ("", "+"):
            continue
        first = found[index - 1] if index else last
        if first.unit not in ("", last.unit) or not _RANGE.fullmatch(text, first.end, last.start):
            first = last
        if index + 1 < len(found) and _RANGE.fullmatch(text, last.end, found[index + 1].start):
            continue
        end = last.end + len(" times") * times
        before, after = lead(text, first.start), tail(text, end)
        sense = next((s for s, follows, _ in _PATTERNS if follows.match(after)), None) or next(
            (s for s, _, precedes in _PATTERNS if precedes.search(before)), None
        )
        if sense and is_asserted(text, first.start):
            is_open = CEILING.search(before) or OTHER_BASELINE.search(after)
            is_open = is_open or (_FLOOR.search(before) if sense == "slower" else None)
            ratio = None if is_open else _ratio(first, last, sense)
            yield Speed(quote(text, first.start, end), text[first.start : end], ratio)


def _ratio(first: Figure, last: Figure, sense: Sense) -> Interval | None:
    ends = [each.loose_interval if each.approximate else each.interval for each in (first, last)]
    stated = Interval.spanning([ends[0].low, ends[1].high])
    if stated.low <= 0:
        return None
    one = Interval.of(1)
    if last.unit != "%":
        return one / stated if sense == "slower" else stated
    # "20% faster" is said both of 1.2 times the rate and of 0.8 times the time.
    share = stated / 100
    readings = [one + share] if sense != "less time" else []
    if sense != "more throughput" and share.high < 1:
        readings.append(one / (one - share))
    if not readings:
        return None
    ratio = Interval.spanning(end for each in readings for end in (each.low, each.high))
    return one / ratio if sense == "slower" else ratio
