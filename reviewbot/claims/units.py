"""Units, and the words that say what a figure measures and for how many GPUs."""

import re
from fractions import Fraction
from functools import lru_cache
from typing import Literal

from reviewbot.claims.intervals import Interval

Dimension = Literal["rate", "time", "memory", "score", "error"]
Scope = Literal["gpu", "total"]


def whole_words(words: str) -> re.Pattern[str]:
    """An underscore also parts words."""
    return re.compile(rf"(?<![^\W_])(?:{words})(?![^\W_])", re.IGNORECASE)


_SECONDS = {
    "ns|nsecs?|nanoseconds?": Fraction(1, 10**9),
    "[u\u00b5\u03bc]s|[u\u00b5\u03bc]secs?|microseconds?": Fraction(1, 10**6),
    "ms|msecs?|milliseconds?": Fraction(1, 1000),
    "s|secs?|seconds?": Fraction(1),
    "mins?|minutes?": Fraction(60),
    "h|hrs?|hours?": Fraction(3600),
    "days?": Fraction(86400),
}
_BYTES = r"[kKMGTP]i?B|[kmgt]i?b|[KMGT]i|(?:kilo|mega|giga|tera|kibi|mebi|gibi)?bytes?"
UNIT = "|".join([*_SECONDS, _BYTES])
_IN_HEADING = re.compile(
    rf"(?:[(\[,_]|\bin) ?(%|pp|pts|{UNIT}) ?(?:[)\]/,]| per |$)|(?<![\w/])(?<!per )(?<!/ )"
    r"([mun]s|[KMGT]i?B|sec(?:ond)?s|minutes|hours)(?!\w)"
)
_DIMENSIONS: dict[Dimension, re.Pattern[str]] = {
    "rate": whole_words(
        r"throughput|tput|[tqrfs]ps|tgs|[tgp]?flops?(?:/s(?:ec)?)?|bandwidth|bw|speed(?![- ]?up)"
        r"|[a-z]{1,9}(?:/gpu)?(?: ?/ ?|[ _]per[ _])(?:s(?:ec(?:ond)?)?|min(?:ute)?|h(?:ou)?r)"
    ),
    "time": whole_words(
        r"time|timing|latency|duration|ttft|tpot|itl|wall|runtime|elapsed"
        r"|[mnu\u00b5\u03bc]?s|(?:milli|micro)?sec(?:ond)?s?|minutes|hours"
    ),
    "memory": whole_words(r"mem(?:ory)?|vram|rss|[kmgt]i?b|bytes"),
    "error": whole_words(r"loss|err(?:or)?|perplexity|ppl|kl|wer|cer"),
    "score": whole_words(r"mfu|acc(?:uracy)?|reward|score|pass@\w{1,3}|f1|coverage"),
}
_SCOPES: dict[Scope, re.Pattern[str]] = {
    "gpu": re.compile(r"(?:/ ?|per[ _-])(?:gpu|device|rank|chip)(?![a-z])|\btgs\b", re.I),
    "total": whole_words("total|aggregate|global|cluster"),
}


@lru_cache(maxsize=256)
def size(unit: str) -> tuple[Dimension, Interval] | None:
    """In seconds or bytes. People write GB for both 10^9 and 2^30 bytes."""
    for names, seconds in _SECONDS.items():
        if re.fullmatch(names, unit):
            return "time", Interval.of(seconds)
    if not re.fullmatch(_BYTES, unit):
        return None
    power = "bkmgtp".index(unit[0].lower())
    least = 1024 if re.fullmatch(r".i[Bb]?|..bibytes?", unit) else 1000
    return "memory", Interval(Fraction(least**power), Fraction(1024**power))


@lru_cache(maxsize=256)
def conversion(unit: str, to: str) -> tuple[float, float, float] | None:
    """The least, usual and greatest factor. A missing unit is taken to be the other."""
    if unit == to or not unit or not to or {unit, to} == {"%", "pp"}:
        return 1, 1, 1
    one, other = size(unit), size(to)
    if not (one and other and one[0] == other[0]):
        return None
    factor = one[1] / other[1]
    return float(factor.low), float(one[1].low / other[1].low), float(factor.high)


@lru_cache(maxsize=1024)
def unit_in(heading: str) -> str:
    match = _IN_HEADING.search(heading)
    return (match[1] or match[2]).replace("pts", "pp") if match else ""


@lru_cache(maxsize=1024)
def dimensions(text: str) -> tuple[Dimension, ...]:
    found = []
    for name, pattern in _DIMENSIONS.items():
        text, hits = pattern.subn(" ", text)  # so that the "s" of "tok/s" is not also a time
        if hits:
            found.append(name)
    return tuple(found)


def dimension(text: str) -> Dimension | None:
    """What the text measures, where it names just one thing."""
    found = dimensions(text)
    return found[0] if len(found) == 1 else None


@lru_cache(maxsize=1024)
def scope(text: str) -> Scope | None:
    return next((name for name, pattern in _SCOPES.items() if pattern.search(text)), None)
