"""The numbers in a piece of text, with the precision at which they were printed."""

import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property

from reviewbot.claims.intervals import Interval

NUMBER_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six"),
    *("seven", "eight", "nine", "ten", "eleven", "twelve"),
)
_MINUS = "-\u2212\u2013\u2012\u2010\u2011"
_UNITS = (
    r"%[ ]?(?:points?|pts?)\b|%|pp\b|(?:percentage[ ])?points?\b|pts?\b"
    # Not a count or a product: 8x H100, 2 x 4. A fraction is never a count: 1.3x FP8.
    r"|(?:(?<=\.\d)|(?<=\.\d\d))[x\u00d7](?![^\W\u00b9\u00b2\u00b3])"
    r"|[x\u00d7](?![ ]?(?!E2E)\d{0,9}[A-Z]{1,9}\d|[^\W\u00b9\u00b2\u00b3])(?!(?<=[ ].)[ ]\d)"
    r"|(?:[KMGT]i?B|[mu\u00b5\u03bcn]?s|secs?|seconds?|min(?:ute)?s?|h(?:ours?|rs?)?)(?![A-Za-z0-9_])"
)
# Every repeat is bounded, so a search is linear in the text.
_FIGURE = re.compile(
    rf"""
    (?P<about>[~\u2248\u223c][ ]?
      |\b(?:about|around|roughly|approx(?:\.|imately)?|nearly|almost)[ ])?
    (?:(?<![\w%).\]\u00d7{re.escape(_MINUS)}])(?P<sign>[+\u00b1{re.escape(_MINUS)}])
      # Not part of a name, version, reference or path: Qwen3-32B, v1.2.3, #12, a/8.
      |(?<![\w.\#@])(?<![A-Za-z][-/])(?<![A-Za-z]\d-)(?<!\d,)
      # The far end of a range whose near end has a unit: 1.2x-1.5x, 10ms-20ms.
      |(?<=\d[xs]-)|(?<=\d[mun]s-)|(?<=\d[KMG]B-))
    (?:(?P<clock>\d{{1,3}}[ ]?h[ ]?\d{{1,2}}[ ]?m(?:in)?(?:[ ]?\d{{1,2}}[ ]?s)?
      |\d{{1,4}}[ ]?m(?:in)?[ ]?\d{{1,2}}(?:\.\d{{1,3}})?[ ]?s)\b|
    (?P<digits>(?:[1-9]\d{{0,2}}(?:[,\u202f\u2009_]\d{{3}}){{1,8}}|\d{{1,27}})(?:\.\d{{1,20}})?|\.\d{{1,20}})
    (?:[eE](?P<exponent>[+-]?\d{{1,2}}))?
    (?:(?P<scale>[kKMB])\b)?
    (?:[ ]?(?P<unit>{_UNITS})|(?![^\W\u00b9\u00b2\u00b3\u2070-\u2079]|[.,]\d)))
    """,
    re.VERBOSE,
)
_SCALES = {"k": 3, "m": 6, "b": 9}


@dataclass(frozen=True)
class Figure:
    text: str  # as written, with its sign and unit
    start: int
    end: int
    value: Fraction
    step: Fraction  # one unit in the last printed digit
    sign: str  # "+", "-", the plus-minus sign, or "" where none is written
    unit: str  # "%", "pp", "x", a unit of time or memory as written, or ""
    approximate: bool

    @cached_property
    def interval(self) -> Interval:
        half = self.step / 2
        return Interval(self.value - half, self.value + half)

    @property
    def loose_interval(self) -> Interval:
        """Also allows for a whole number's last zeros being padding, as in "2,700"."""
        step = self.step
        while step >= 1 and self.value and self.value % (step * 10) == 0:
            step *= 10
        return Interval.of(self.value).widened(by=step / 2)

    def like(self, value: Fraction) -> str:
        """Another value, printed the way that this one is."""
        decimals = max(0, len(str(self.step.denominator)) - 1)
        number = Decimal(f"{round(value * 10**decimals)}e-{decimals}")
        sign = "+" if self.sign in ("+", "-") else ""
        commas = "," if "," in self.text else ""
        gap = "" if self.unit in ("", "%", "x") else " "
        unit = "\u00d7" if self.text.endswith("\u00d7") else self.unit
        return f"{number:{sign}{commas}f}{gap}{unit}"


def figures(text: str) -> list[Figure]:
    """A dash between two numbers is a range, not a minus sign."""
    return [_figure(match) for match in _FIGURE.finditer(text)]


def _in_last_unit(clock: str) -> tuple[str, str]:
    """The digits and unit of "2m 10s": 130 s."""
    total = Decimal(0)
    for part in re.findall(r"[\d.]+", clock):
        total = total * 60 + Decimal(part)
    return f"{total:f}", "s" if clock.endswith("s") else "min"


def _figure(match: re.Match[str]) -> Figure:
    if match["clock"]:
        digits, unit = _in_last_unit(match["clock"])
    else:
        digits = re.sub(r"[^\d.]", "", match["digits"])
        unit = (match["unit"] or "").replace("\u00d7", "x")
    power = Fraction(10) ** (
        int(match["exponent"] or 0) + _SCALES.get((match["scale"] or "").lower(), 0)
    )
    sign = "-" if match["sign"] and match["sign"] in _MINUS else match["sign"] or ""
    return Figure(
        text=match[0],
        start=match.start(),
        end=match.end(),
        value=Fraction(Decimal(digits)) * power * (-1 if sign == "-" else 1),
        step=power / 10 ** len(digits.partition(".")[2]),
        sign=sign,
        unit="pp" if "p" in unit else unit,
        approximate=bool(match["about"]),
    )
