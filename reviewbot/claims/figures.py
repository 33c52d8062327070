"""The quantities in a piece of text: each a value, its precision, its unit and what it measures."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property

from reviewbot.claims import units
from reviewbot.claims.intervals import Interval

NUMBER_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six"),
    *("seven", "eight", "nine", "ten", "eleven", "twelve"),
)
_MINUS = "-\u2212\u2013\u2012\u2010\u2011"
_UNITS = (
    r"%[ ]?(?:points?|pts?)\b|%|percent\b|pp\b|p\.p\.|(?:percentage[ -])?points?\b|pts?\b"
    # Not a count or a product: 8x H100, 2 x 4. A fraction is never a count: 1.3x FP8.
    r"|(?:(?<=\.\d)|(?<=\.\d\d))[xX\u00d7](?![^\W\u00b9\u00b2\u00b3])"
    r"|[xX\u00d7](?![ ]?(?!E2E)\d{0,9}[A-Z]{1,9}\d|[^\W\u00b9\u00b2\u00b3])(?!(?<=[ ].)[ ]\d)"
    rf"|(?:{units.UNIT})(?![A-Za-z0-9_])"
)
_HOURS, _MINUTES = r"[ ]?h(?:ours?|rs?)?[ ]?", r"[ ]?m(?:in(?:ute)?s?)?"
_SECONDS = r"[ ]?\d{1,2}(?:\.\d{1,3})?[ ]?s(?:ec(?:ond)?s?)?"
# Every repeat is bounded, so a search is linear in the text.
_FIGURE = re.compile(
    rf"""
    (?P<about>[~\u2248\u223c][ ]?
      |\b(?:about|around|roughly|approx(?:\.|imately)?|nearly|almost)[ ])?
    (?:(?<![\w%).\]\u00d7{re.escape(_MINUS)}])(?P<sign>[+\u00b1{re.escape(_MINUS)}])
      # Not part of a name, version, reference or path: Qwen3-32B, v1.2.3, #12, a/8.
      |(?<![\w.\#@])(?<![A-Za-z][-/])(?<![A-Za-z]\d-)(?<!\d,)
      # The far end of a range or share with a unit at each: 1.2x-1.5x, 10ms-20ms, 60GB/80GB.
      |(?<=\d[xs]-)|(?<=\d[mun]s-)|(?<=\d[KMGT]B[-/])|(?<=\d[KMGT]iB[-/]))
    (?:(?P<clock>\d{{1,3}}{_HOURS}\d{{1,2}}{_MINUTES}(?:{_SECONDS})?|\d{{1,4}}{_MINUTES}{_SECONDS}
      |\d\d?m|(?<![:\[])\d{{1,3}}(?::[0-5]\d){{1,2}}(?:\.\d{{1,3}})?(?![:\]]))\b|
    (?P<digits>(?:[1-9]\d{{0,2}}(?:[,\u202f_]\d{{3}}){{1,8}}|\d{{1,27}})(?:\.\d{{1,20}})?|\.\d{{1,20}})
    (?:[eE](?P<exponent>[+-]?\d{{1,2}}))?
    (?:(?P<scale>[ ]?[kKM]|B|[ ](?:thousand|[mb]illion))\b(?<![ ][kKM](?=[ ]?=)))?
    (?:[ ]?(?P<unit>{_UNITS})|(?![^\W\u00b9\u00b2\u00b3\u2070-\u2079]|[.,]\d)))
    """,
    re.VERBOSE,
)
_SCALES = {"k": 3, "t": 3, "m": 6, "b": 9}
_SPACED = re.compile(r"(?<![\w.,=#])[1-9]\d{0,2}(?: \d{3}){1,8}(?!\d|,\d|-[A-Za-z]|[xB]\b)")
# After any other word the first digits may be its own: "step 12 450 ms".
_BEFORE_SPACED = re.compile(
    r"(?:^|[^\w\s]|\b(?:to|from|of|by|vs|versus|is|was|and|about|\w{1,9}(?:es|ed|ks|ts)|now)) ?$"
)
_TIMES = re.compile(r"-?fold\b| times (?:\w{2,9}er|as|more|less|speed)\b")
_NOUN = re.compile(
    r"(?: (?!(?:to|vs|versus|and|or|on|in|at|for|with(?:out)?|of|from|before|after|per|out|down"
    r"|up|against|compared|instead|now|when|using|baseline|\w{2,9}er)\b)[A-Za-z][\w@-]{0,24})?"
    r"(?P<per>(?:(?: ?/ ?| per )[A-Za-z]\w{0,15}){0,3})(?![\w:])"
)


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
    noun: str = ""  # the rest of its unit, which follows `text`: " tok/s", "/step"
    dimension: units.Dimension | None = None
    scope: units.Scope | None = None

    def named_by(self, *texts: str) -> "Figure":
        """With what it measures, by its own unit or else by the first of the texts that tells."""
        is_count = self.noun and self.step == 1 and not self.unit  # "30 steps"
        texts = (self.unit + self.noun, *(() if is_count else texts))
        size, measured = (
            units.size(self.unit),
            next(filter(None, map(units.dimension, texts)), None),
        )
        if size and (size[0], units.dimension(texts[0])) != ("memory", "rate"):  # GB/s
            measured = size[0]
        measured = "time" if ":" in self.text else measured
        return replace(
            self, dimension=measured, scope=next(filter(None, map(units.scope, texts)), None)
        )

    @property
    def compares(self) -> bool:
        """Whether its looks alone say that it is a change or a factor."""
        return self.sign in ("+", "-") or self.unit in ("x", "pp")

    @cached_property
    def digits(self) -> int:
        """How many are significant, if the last zeros of a whole number are not."""
        shown = str(abs(self.value) // self.step)
        return len(shown.rstrip("0") if self.step >= 1 else shown)

    @property
    def is_round(self) -> bool:
        """As settings are, and measurements seldom."""
        return self.step >= 1 and (self.digits < 3 or self.value % 32 == 0)

    @cached_property
    def is_count(self) -> bool:
        return self.step == 1 and not (self.unit or self.approximate)

    @cached_property
    def number(self) -> float:
        """This and the next are for searches, in which exact arithmetic is too slow."""
        return float(self.value)

    @cached_property
    def unit_step(self) -> float:
        return float(self.step)

    def error(self, *, is_counted: bool = True, is_rough: bool = False) -> float:
        """A count has none, nor has a setting such as 4 or 1e-5. "128k" may be 131,072."""
        half, size = self.unit_step / 2, abs(self.number)
        is_counted = is_counted and self.is_count and self.dimension != "rate"
        if is_rough:  # 2,700 may be 2,712, but 100 is not 140
            padding = float(self.loose_interval.high - self.interval.high) if half >= 0.5 else 0
            more = max(padding / 2, size / 20) if self.approximate else min(padding, size / 100)
            return more + half * (not is_counted)
        if is_counted or self.text[1:3] == "e-" or (self.is_count and size < 10):
            return 0
        return max(half, size * 0.03 * (self.unit_step == 1000 and size % 4000 == 0))

    def admits(self, low: float, high: float, *, nearly: bool = False) -> bool:
        """Whether a value in the range rounds to it, or `nearly`: too closely to be a fault."""
        below = above = self.unit_step / 2 + abs(self.number) * 1e-12
        if self.unit == "x" and self.unit_step == 1 and self.number < 10:
            # 4.0 is not "5x", and a half is not "1x".
            below = (0.75 if self.number > 2 else 0.9) if nearly else min(below, self.number / 4)
            above = 1 if nearly else above
        elif nearly:  # one unit in the last digit, or a tenth after "~"
            below = above = above + max(self.unit_step, abs(self.number) / 10 * self.approximate)
        return low <= self.number + above and self.number - below <= high

    @cached_property
    def interval(self) -> Interval:
        half = self.step / 2
        return Interval(self.value - half, self.value + half)

    @cached_property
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
    return [_figure(match, text) for match in _FIGURE.finditer(_SPACED.sub(_grouped, text))]


def _grouped(match: re.Match[str]) -> str:
    lead = match.string[max(0, match.start() - 20) : match.start()]
    is_one = " 0" in match[0] or _BEFORE_SPACED.search(lead) or units.dimension(lead[-12:])
    return match[0].replace(" ", "\u202f") if is_one else match[0]


def _in_last_unit(clock: str) -> tuple[str, str]:
    """The digits and unit of "2m 10s": 130 s. "2:10" may be of hours, so it has no unit."""
    total = Decimal(0)
    for part in re.findall(r"[\d.]+", clock):
        total = total * 60 + Decimal(part)
    if ":" in clock:
        return f"{total:f}", "s" * (clock.count(":") == 2)
    return f"{total:f}", "s" if re.search(r"\d ?s", clock) else "min"


def _figure(match: re.Match[str], text: str) -> Figure:
    if match["clock"]:
        digits, unit = _in_last_unit(match["clock"])
    else:
        digits = re.sub(r"[^\d.]", "", match["digits"])
        unit = match["unit"] or "x" * bool(_TIMES.match(text, match.end()))
        unit = {"\u00d7": "x", "X": "x", "percent": "%"}.get(unit, unit)
    scale = _SCALES.get((match["scale"] or "").strip()[:1].lower(), 0)
    power = Fraction(10) ** (int(match["exponent"] or 0) + scale)
    sign = "-" if match["sign"] and match["sign"] in _MINUS else match["sign"] or ""
    noun = _NOUN.match(text, match.end())
    return Figure(
        text=text[match.start() : match.end()],
        start=match.start(),
        end=match.end(),
        value=Fraction(Decimal(digits)) * power * (-1 if sign == "-" else 1),
        step=power / 10 ** len(digits.partition(".")[2]),
        sign=sign,
        unit="pp" if "p" in unit else unit,
        approximate=bool(match["about"]),
        noun=noun[0] if noun and (not unit or noun[0] == noun["per"]) else "",
    )
