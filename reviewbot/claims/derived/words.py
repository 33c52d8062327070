"""The vocabulary of benchmark results."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from reviewbot.claims.figures import NUMBER_WORDS
from reviewbot.claims.relations import Formula, Pair, Relation
from reviewbot.claims.units import dimensions, whole_words

Trend = Literal["up", "down", "better", "worse"]
WAYS: tuple[tuple[Trend, Trend], ...] = ("up", "down"), ("better", "worse")

# A heading that says its figures compare two others.
DERIVED = whole_words(
    r"\u0394\w{0,9}|\u2206|deltas?|diff(?:erence)?|changes?|speed[- _]?ups?|gains?|ratio"
    r"|improve(?:ment|d)|reduction|sav(?:ings?|ed)|faster|slower|slowdown|regression|increase"
    r"|decrease|uplift|boost"
)
# One that may say so, or may be a measurement of its own.
MAYBE_DERIVED = re.compile(
    r"\b(?:overhead|vs|versus|rel(?:ative)?|gap|drop|retained|recover(?:y|ed)|of|factor)\b"
    r"|\w [-\u2212\u2013/] \w|^[x\u00d7%]$",
    re.I,
)
RATIO = whole_words(r"speed[- _]?ups?|ratio|slowdown|factor|rel(?:ative)?|[x\u00d7]")
SHARE = whole_words(r"of|ratio|rel(?:ative)?|vs|retained|recover(?:y|ed)|speed[- ]?ups?")
OLD = whole_words(
    r"before|old|base(?:line)?|main|master|orig(?:inal)?|prev(?:ious(?:ly)?)?|ref(?:erence)?|w/o"
    r"|without|off|disabled|unfused|unpatched|naive|legacy|vanilla|stock|upstream|control"
)
NEW = whole_words(
    r"after|new|now|pr|ours|patched|optimi[sz]ed|fixed|enabled|this (?:change|branch|patch|fix)"
)
MEAN = whole_words(r"average|avg|mean|geo[- ]?mean|geometric|median")
STATISTIC = whole_words(r"peak|max|min|mean|avg|median|p\d\d|percentile|target|warm-?up")
# A gain of the whole run, quoted beside the timings of one part of it.
WHOLE = whole_words(r"overall|net|total|sum|combined|cumulative|e2e|end[- ]to[- ]end")
POSITIVE_IS_BETTER = re.compile(
    r"(?:positive|\B\+\B(?= ?[=:]| is| means))[^.;\d]{0,40}?"
    r"\b(?:better|improve|faster|gain|speed-?up)",
    re.IGNORECASE,
)
# What one sets rather than measures. A gain quoted beside it is the gain of something else.
_SETTING = whole_words(
    r"size|batch|[mg]?bs|max\w{0,20}|num|factor|len(?:gth)?|lr"
    r"|default|fraction|ratio|utili[sz]ation|concurrency|workers|threads|gpus|nodes"
    r"|version|seq\w{0,5}|context|layers|[tpced]p|ranks?|dim"
)
_LIMIT = whole_words(r"timeout|deadline|limit|threshold|interval|budget|cap|buffer|chunks?|bucket")
# What heads a column of separate cases, none of which is the baseline of another.
CASE = whole_words(r"models?|task|dataset|benchmark|op|kernel|shape|test|stage|phase|metric")
AGAINST = whole_words(r"than|vs|versus|over|compared|against")
PAIRED = re.compile(r"\b(?:paired|pairwise|per-(?:run|pair|seed|trial)) (?:speed-?up|ratio)s", re.I)
WORKLOAD = re.compile(
    r"\b(?:twice|double|half|\d[x\u00d7]) (?:the |as many )?(?:batch|tokens|GPUs|nodes)"
    r"|\((?:[gm]?bs|batch)[ =]?\d"
)
# A footnote, or words that give a row another baseline or workload.
APART = re.compile(rf"[\u2020\u2021]|\b(?:vs|on top of|per (?:token|sample))\b|{WORKLOAD.pattern}")
# Names that tell two measurements of one run apart, where other names tell two runs apart.
_PART = whole_words(
    r"f(?:or)?w(?:ar)?d|b(?:ack)?w(?:ar)?d|prefill|decode|p\d\d|mean|avg|median|min|max|std|total"
    r"|e2e|ttft|tpot|itl|gen(?:eration)?|train(?:ing)?|load|save|read|write|init|compile|warm|cold"
    r"|alloc(?:ated)?|reserved|input|output|tps|tflops?|mfu"
)
# Parts that are beside their whole, or that overlap.
_NO_PART = whole_words(
    r"skip\w{0,4}|x?fail\w{0,4}|xpass\w{0,3}|deselected|param\w{0,9}|on|with|under|which|each|per"
    r"|incl\w{0,6}|both|shared|before|was|previously|main|py\w{0,6}|of th\w{2,3}|also|only"
)
_TRENDS: dict[Trend, re.Pattern[str]] = {
    "better": whole_words(
        r"faster|quicker|better|improv\w{1,6}|(?:speeds?|sped)[- _]?ups?|gains?|boosts?|wins?"
        r"|(?:up)?lift|accelerat\w{1,3}"
    ),
    "worse": whole_words(r"slower|worse|regress\w{0,4}|slow-?downs?|degrad\w{1,6}|overhead"),
    "up": whole_words(
        r"up(?! to)|higher|more|larger|longer|increas\w{1,3}|rises?|rose|gr[eo]ws?|raises?"
        r"|extra|adds(?= an?\b)"
        r"|[\u2191\u25b2\u2b06]"
    ),
    "down": whole_words(
        r"down|lower\w{0,2}|less|fewer|smaller|shorter|(?:reduc|decreas)\w{1,5}|drop\w{0,4}|cuts?"
        r"|falls?|fell|shr[ia]nks?|sav(?:es|ed|ings?)|frees|[\u2193\u25bc\u2b07]"
    ),
}
# Words that do not say what was measured, or where.
_FILLER = frozenset(NUMBER_WORDS) | frozenset(
    re.findall(
        r"\w+",
        """a an the this that these those it its is are was were be been we our i e by in on of to
        for from and or with at as per all both each every over than vs versu about around roughly
        approximately approx nearly almost up out within now also so go goe went get got give gave
        giving show shown see saw stay remain leave keep make made making take took use using yield
        yielding deliver achieve achieving achieved bring reach reache meaning represent has
        have had which where when while here there just only still least most no between across
        compared relative table above below delta change diff difference pr result resulting impact
        performance perf unchanged same largely measure measured measurement observed benchmark
        baseline main before after old new previous original range ranging ratio factor x time fold
        point pp pt percent percentage absolute abs rel ab fast speed latency timing duration wall
        clock runtime throughput tput memory mem peak usage footprint s ms sec second gb gib mb mib
        path implementation version code consistently summary headline note
        comment verdict effect tl dr tldr gap save""",
    )
)
_SYNONYMS = {
    "gen": "generation",
    "fwd": "forward",
    "bwd": "backward",
    "avg": "mean",
    "average": "mean",
    "iter": "step",
    "iteration": "step",
}


def sums_up(heading: str) -> bool:
    return bool(MEAN.search(heading) or WHOLE.match(heading) or heading.lower() == "all")


def names_derived(heading: str) -> bool:
    """A longer heading is a remark, in which "change" or "diff" is just a word."""
    return len(heading) <= 60 and bool(DERIVED.search(heading))


def divides_others(heading: str, headings: Sequence[str]) -> bool:
    """Whether it is "fp8 / bf16", beside the headings "fp8" and "bf16"."""
    parts = [part.strip().lower() for part in heading.split("/")]
    if len(parts) != 2 or len(headings) > 64:
        return False
    return {*parts} <= {each.partition("(")[0].strip().lower() for each in headings}


@lru_cache(maxsize=1024)
def side(name: str) -> bool | None:
    """True for the new side of a comparison, False for the old."""
    name = re.sub(r"(?i)\b(before|without|w/o) (?:th\w\w?|my) \w+", r"\1", name)
    old, new = bool(OLD.search(name)), bool(NEW.search(name))
    return None if old == new else new


def is_setting(name: str, unit: str = "") -> bool:
    """Of what has a unit, only a limit is set: a "batch" of 35 ms is measured."""
    return bool(_LIMIT.search(name) or (not unit and _SETTING.search(name)))


def are_parts(names: str, whole: str) -> bool:
    """Whether figures so named count what the whole does. "Files" are no part of "tests"."""
    plurals = {*re.findall(r"\b[a-z]{2,}[^s\W]s\b", names.lower())}
    return plurals <= {"tests", *whole.lower().split()} and not _NO_PART.search(names)


def are_rivals(one: str, other: str) -> bool:
    """Whether two names can be of the same measurement in two runs."""
    first, second = ({*_PART.findall(name.lower())} for name in (one, other))
    return first == second and (side(one) is None or side(one) != side(other))


@lru_cache(maxsize=1024)
def trends(text: str) -> tuple[Trend, ...]:
    found = tuple(name for name, pattern in _TRENDS.items() if pattern.search(text))
    return ("better",) if found == ("better", "up") else found  # "speeds up"


def trends_of(pair: Pair) -> frozenset[Trend]:
    """The words for the way that it went."""
    if not pair.change:
        return frozenset()
    fell = pair.change < 0
    return frozenset([WAYS[0][fell], WAYS[1][fell != pair.is_cost]][: 1 + bool(pair.dimension)])


def opposes(said: tuple[Trend, ...], went: frozenset[Trend]) -> bool:
    return any(said == (one,) and other in went for way in WAYS for one, other in (way, way[::-1]))


def has_odd_base(relation: Relation, formula: Formula, said: tuple[Trend, ...]) -> bool:
    """A reduction is a share of the larger operand. "Faster" is said of either."""
    sign, pair = relation.stated.sign, relation.pair
    if pair.ordered and ((sign == "-" and not said) or (sign == "+" and pair.dimension == "rate")):
        return not formula.of_old
    is_of_larger = ("down" in trends_of(relation.pair)) == formula.of_old
    return formula.family == "percent" and said == (WAYS[0][not is_of_larger],)


def flaw(relation: Relation, wording: str) -> str | None:
    """Why a figure that fits is still not what the words say."""
    if relation.pair.ordered and opposes(trends(wording), trends_of(relation.pair)):
        return "The operands went the other way than the words say."
    is_odd = all(has_odd_base(relation, each, trends(wording)) for each in relation.holds)
    return "That is a percentage of the other operand." if is_odd else None


def may_measure(wording: str, pair: Pair) -> bool:
    """A "speed-up" or a "throughput change" may come from two times, but not from two sizes."""
    named = {*dimensions(wording)}
    if re.search(r"fast|slow|speed|quick", wording, re.I) or named & {"time", "rate"}:
        named |= {"time", "rate"}
    return not named or pair.dimension in {None, *named}


def may_name(wording: str, names: frozenset[str], pair: Pair) -> bool:
    """Whether a figure's words can mean operands that stand elsewhere, under these names."""
    said, is_merit = terms(wording), {"better", "worse"} & {*trends(wording)}
    is_timed = is_merit and pair.dimension in ("time", "rate")
    return bool(not said or said & names or is_timed or pair.dimension in dimensions(wording))


def _in_full(thousands: int) -> int:
    """People write 262,144 as both 256k and 262k."""
    return next((2**n for n in range(15, 22) if 2**n // 1000 == thousands), thousands * 1024)


@lru_cache(maxsize=1024)
def terms(text: str) -> frozenset[str]:
    """The words and numbers that say what was measured, and where."""
    text = re.sub(r"end[- ]to[- ]end", "e2e", text.lower())
    text = re.sub(r"\b(\d{1,4})k\b", lambda match: str(_in_full(int(match[1]))), text)
    text = re.sub(r"\btok(?:en)?s?(?: ?/ ?| per )s\w{0,5}\b|(?<=\d),(?=\d)|\btps\b", "", text)
    for pattern in _TRENDS.values():
        text = pattern.sub(" ", text)
    found = {*re.findall(r"[a-z\d]{1,40}(?:\.\d{1,9}[a-z]{0,9})?", text)} - _FILLER
    stems = (re.sub(r"(?<=\w{4})(?:ing|ed)$|s$", "", word) for word in found)
    stems = (_SYNONYMS.get(word, word) for word in stems if word not in _FILLER)
    return frozenset(word[:6] if word.isalpha() else word for word in stems)
