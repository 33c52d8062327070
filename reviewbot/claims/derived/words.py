"""The vocabulary of benchmark results."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

Quantity = Literal["rate", "time", "memory", "score", "error"]
Trend = Literal["up", "down", "better", "worse"]


def _any(words: str) -> re.Pattern[str]:
    """Whole words, where an underscore also parts them."""
    return re.compile(rf"(?<![^\W_])(?:{words})(?![^\W_])", re.IGNORECASE)


# A heading that says its figures compare two others.
_DERIVED = _any(
    r"\u0394\w{0,9}|\u2206|deltas?|diff(?:erence)?|changes?|speed[- ]?ups?|gains?|improve(?:ment|d)"
    r"|reduction|sav(?:ings?|ed)|faster|slower|slowdown|regression|increase|decrease|uplift|boost"
)
# One that may say so, or may be a measurement of its own.
MAYBE_DERIVED = _any(
    r"ratio|overhead|vs|versus|rel(?:ative)?|gap|drop|retained|recover(?:y|ed)|of base(?:line)?"
)
SUBTRACTION = re.compile(r"\w [-\u2212\u2013/] \w")
IMPROVEMENT = _any(r"speed[- ]?ups?|gains?|improve\w{0,5}|faster|better|uplift|boost|benefit")
RATIO = _any(r"speed[- ]?ups?|ratio|slowdown|factor|[x\u00d7]")
SHARE = _any(r"of|ratio|rel(?:ative)?|vs|retained|recover(?:y|ed)|speed[- ]?ups?")
OLD = _any(r"before|old|base(?:line)?|main|master|orig(?:inal)?|prev(?:ious)?|ref(?:erence)?|w/o")
NEW = _any(r"after|new|pr|ours|patched|optimi[sz]ed|fixed")
AGGREGATE = _any(r"total|overall|average|avg|mean|geo-?mean|median|sum|all")
# A gain of the whole run, quoted beside the timings of one part of it.
WHOLE = _any(r"overall|net|total|e2e|end[- ]to[- ]end")
POSITIVE_IS_BETTER = re.compile(
    r"(?:positive|\B\+\B)[^.;\d]{0,40}?\b(?:better|improve|faster|gain|speed-?up)", re.IGNORECASE
)
# What one sets rather than measures. A gain quoted beside it is the gain of something else.
SETTING = _any(
    r"size|batch|timeout|limit|threshold|interval|budget|cap|factor|length|lr|buffer|chunk|bucket"
    r"|default|fraction|ratio|utili[sz]ation|concurrency|workers|threads|gpus|nodes|version"
)

_QUANTITIES: dict[Quantity, re.Pattern[str]] = {
    "rate": _any(
        r"throughput|tput|[tqrfs]ps|tgs|[tgp]?flops?(?:/s(?:ec)?)?|bandwidth|speed(?![- ]?up)"
        r"|[a-z]{1,9} ?(?:/|per ) ?s(?:ec(?:ond)?)?"
    ),
    "time": _any(r"time|timing|latency|duration|ttft|tpot|itl|wall|runtime|[mu\u00b5\u03bc]?s|sec"),
    "memory": _any(r"mem(?:ory)?|vram|[kmgt]i?b"),
    "error": _any(r"loss|err(?:or)?|perplexity|ppl|kl|wer|cer"),
    "score": _any(r"mfu|acc(?:uracy)?|reward|score|pass@\w{1,3}|f1|coverage"),
}
_TRENDS: dict[Trend, re.Pattern[str]] = {
    "better": _any(r"faster|better|improv\w{1,6}|speed(?:s|ed)?[- ]?ups?|gains?|boosts?|wins?"),
    "worse": _any(r"slower|worse|regress\w{0,4}|slow-?downs?|degrad\w{1,6}|overhead"),
    "up": _any(r"up(?! to)|higher|more|larger|increas\w{1,3}|rises?|rose|grows?|raises?|\u2191"),
    "down": _any(
        r"down|lower\w{0,2}|less|fewer|smaller|(?:reduc|decreas)\w{1,5}|drop\w{0,3}|cuts?|falls?"
        r"|fell|sav(?:es?|ed|ings?)|\u2193"
    ),
}
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a an the this that it its is are was be we our by in on of to for from and or with at as
        per all both each every over than vs versus about around roughly up out within now also so
        go goes get gets give gives show shows see stay stays remain remains leave leaves keep keeps
        delta change pr result results impact performance perf case cases run runs overall net
        least most no
        unchanged same largely between across compared baseline main while table above below""",
    )
)
_SYNONYMS = {"training": "train", "mem": "memory", "gen": "generation", "logprobs": "logprob"}


@lru_cache(maxsize=1024)
def quantity(text: str) -> Quantity | None:
    """What the text measures, where it names just one thing."""
    found = quantities(text)
    return found[0] if len(found) == 1 else None


def names_derived(heading: str) -> bool:
    """A longer heading is a remark, in which "change" or "diff" is just a word."""
    return len(heading) <= 60 and bool(_DERIVED.search(heading))


def divides_others(heading: str, headings: Sequence[str]) -> bool:
    """Whether it is "fp8 / bf16", beside the headings "fp8" and "bf16"."""
    parts = [part.strip().lower() for part in heading.split("/")]
    if len(parts) != 2 or len(headings) > 64:
        return False
    return {*parts} <= {each.partition("(")[0].strip().lower() for each in headings}


def quantities(text: str) -> list[Quantity]:
    found = []
    for name, pattern in _QUANTITIES.items():
        text, hits = pattern.subn(" ", text)  # so that the "s" of "tok/s" is not also a time
        if hits:
            found.append(name)
    return found


def higher_is_better(measured: Quantity | None) -> bool | None:
    return None if measured is None else measured in ("rate", "score")


def trend(text: str) -> Trend | None:
    """The way that the text says things went, where it says just one."""
    found = [name for name, pattern in _TRENDS.items() if pattern.search(text)]
    if found == ["better", "up"]:  # "speeds up"
        return "better"
    return found[0] if len(found) == 1 else None


def has_trend(text: str) -> bool:
    return any(pattern.search(text) for pattern in _TRENDS.values())


def terms(text: str) -> frozenset[str]:
    """The words that say what was measured, and where."""
    text = re.sub(r"end[- ]to[- ]end", "e2e", text.lower())
    for pattern in _TRENDS.values():
        text = pattern.sub(" ", text)
    found = re.findall(r"[a-z][a-z0-9]{0,40}|\d{1,9}[a-z][a-z0-9]{0,40}", text)
    return frozenset(_SYNONYMS.get(word, word) for word in found) - _FILLER


def subjects(text: str) -> frozenset[str]:
    """The terms without the words for a quantity, which has many names."""
    for pattern in _QUANTITIES.values():
        text = pattern.sub(" ", text)
    return terms(text)
