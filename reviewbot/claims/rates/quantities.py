"""Which quantity a figure is, from the words beside it or the header above it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from reviewbot.claims.figures import Figure, figures
from reviewbot.claims.rates.measurement import Quantity, Stated
from reviewbot.claims.units import Scope, scope, size, unit_in

_PER = r"(?:[ ]?/[ ]?|[ _-]per[ _-])"
_SECOND = rf"{_PER}s(?:ec(?:ond)?)?(?![a-z])"
_STEP = r"(?:step|iter(?:ation)?|it)(?![a-z])"
_NAME = rf"""
    (?<![a-z])(?:(?:total|aggregate|global|cluster)[ _])?(?:per[ _-](?:gpu|device|rank)[ _])?
    (?:model[ _-])?
    (?:(?P<mfu>mfu|model[ ]flops?[ ]utili[sz]ation)
      |(?P<prefix>[gtpe])?flop(?P<plural>s)?(?P<rate>{_SECOND})?
       (?:(?:{_PER}|[ ](?:on|in|for)[ ](?:every|each|one)[ ]|[ ]an?[ ])(?:training[ ])?
          (?P<basis>{_STEP}|token|sample|sequence|image))?
      |(?P<tokens>tok(?:en)?s?{_SECOND}|[tw]ps|tgs|tok(?:en)?s?/gpu/s(?:ec)?)
      |(?P<time>{_STEP}[ _-]time|(?:time|(?P<clock>ms|s|sec|seconds)){_PER}{_STEP}))
    (?:(?:{_PER}|[ ]\(per[ -])(?:gpu|device|rank|chip|(?P<node>node))\)?
      |[ ]\(?(?:(?:in[ ])?total|aggregate|global)\)?)?
    (?![a-z])
"""
_FLAGS = re.IGNORECASE | re.VERBOSE
_HEADER = re.compile(_NAME, _FLAGS)
_SUFFIX = re.compile(rf"[ ]?{_NAME}(?![ ]?[:=][ ]?\d)", _FLAGS)
_PREFIX = re.compile(
    rf"""{_NAME}(?:[ ]\((?P<unit>m?s|%)\))?`?
    (?:[ ]?[:=(][ ]?
      |[ ](?:(?:is|was|of|at|reaches|averages|(?:[a-z]{{2,12}}[ ]){{0,2}}(?:from|to))[ ])?)`?$""",
    _FLAGS,
)
_PER_STEP = re.compile(rf"(?:{_PER}|/global[ ]){_STEP}", re.I)
_REACH = 70  # characters that a name may be from its figure
_SERIES = re.compile(r" ?(?:\u2192|to|vs\.?) ?")
_RANGE = re.compile(r" ?[-\u2013\u2014] ?")
_NOT_A_RESULT_BEFORE = re.compile(
    r"(?:\b(?:by|within|over|under|above|below|least|most|than|saves?|saving|adds?|gains?|loses?"
    r"|extra|another|target|up[ ]to|step|seq\w{0,8}|len|length|gbs|size|peak[ ]of)"
    r"|peak[ _]?\w{0,6}|[<>\u2264\u2265@])[ =:(`]{0,3}$",
    re.I,
)
_NOT_A_RESULT_AFTER = re.compile(
    r"[ ](?:\w{1,6}[ ]){0,2}(?:peak|roofline)\b|[ ](?:more|less|fewer|higher|lower|faster|slower"
    r"|gap|gain|delta|drop|lift|uplift|boost|improvement|increase|regression|difference)\b",
    re.I,
)
_COSTS = re.compile(r"\b(?:costs?|counts?|takes?|needs?|totals?)[ ](?:exactly[ ])?$", re.I)
_PART = re.compile(
    r"\b(?:kernels?|gemms?|matmuls?|attention|attn|mlp|experts?|logits|layer|router|forward|fwd"
    r"|backward|bwd|hardware|hfu|microbatch|micro-batch|previously|old|wrong\w{0,2}|instead"
    r"|\w{0,5}counted|incorrect\w{0,2}|used[ ]to|before[ ]th(?:is|e)|bug\w{0,2})\b",
    re.I,
)
DERIVED = re.compile(
    r"\u0394|\u2206|\b(?:delta|diff\w{0,7}|change|speed-?up|gain|improvement|ratio|reduction"
    r"|saving|peak(?![ ]mem)|theoretical|std\w{0,3}|target)\b",
    re.I,
)
_NEUTRAL = re.compile(
    r"\b(?:mean|avg|average|median|model|achieved|measured|throughput|perf|train(?:ing)?|e2e"
    r"|end-to-end|m?s|sec|seconds|min|total|aggregate|global|cluster|per[ -]gpu)\b"
    r"|[\W_\u00b9\u00b2\u00b3]",
    re.I,
)
_BASES = {
    "token": Quantity.TOKEN_FLOPS,
    "sample": Quantity.SEQUENCE_FLOPS,
    "sequence": Quantity.SEQUENCE_FLOPS,
    "image": Quantity.IMAGE_FLOPS,
}
_NO_BASIS = "The text does not say what the FLOPs are of."
_MAY_BE_A_PART = "The figure may be of a part of the step, or a past count."
_POWERS = {"": 0, "g": 9, "t": 12, "p": 15, "e": 18}
_BARE_TIME = (Fraction(1), Fraction(1, 1000))  # in seconds or milliseconds


@dataclass(frozen=True)
class Name:
    quantity: Quantity
    unit: str = ""  # "%", a unit of time, or the letter before "FLOP"
    scope: Scope | None = None
    doubt: str | None = None


def read_header(header: str) -> tuple[Name, str] | None:
    """The quantity, and the words that tell its run from the row's others, such as "before"."""
    match = _HEADER.search(header[:200])
    if not match or DERIVED.search(header) or len(header) > 200:
        return None
    name, rest = _name(match), f"{header[: match.start()]} {header[match.end() :]}"
    if unit := "%" if "%" in rest else unit_in(rest) or unit_in(f"({rest.strip()})"):
        if name.quantity is (Quantity.MFU if unit == "%" else Quantity.STEP_TIME):
            name = replace(name, unit=unit)
        elif unit == "%":
            return None
    if name.quantity in (Quantity.TOKEN_RATE, Quantity.FLOP_RATE) and not name.scope:
        name = replace(name, scope=scope(rest))  # "Total throughput (tok/s)"
    return name, " ".join(_NEUTRAL.sub(" ", rest).lower().split())


def read_cell(name: Name, cell: str) -> list[Stated]:
    """One figure, or one for each side of an arrow. A remark in brackets may follow."""
    chains = list(_chains(text := cell.partition("(")[0]))
    if len(chains) != 1 or re.search(r"[\w<>\u2264\u2265]", text[: chains[0][0].start]):
        return []
    if suffix := _SUFFIX.match(text, chains[0][-1].end):
        own = _name(suffix)
        name = (
            replace(own, scope=own.scope or name.scope) if own.quantity is name.quantity else name
        )
    return _series(name, chains[0], text)


def read_prose(text: str) -> list[Stated]:
    found: list[Stated] = []
    read_to = 0
    of_a_step = re.search(r"\b(?:steps?|iter\w{0,7}|batch)\b", text, re.I) is not None
    of_a_part = _PART.search(text) is not None
    for chain in _chains(text):
        start, end = chain[0].start, chain[-1].end
        before = text[max(read_to, start - _REACH) : start]
        read_to = end
        if prefix := _PREFIX.search(before):
            name, before = _name(prefix), before[: prefix.start()]
            name = replace(name, unit=prefix["unit"] or name.unit)
            if _NOT_A_RESULT_BEFORE.search(before):
                continue
            # In "TFLOPs: 378 TFLOP/s/GPU", the second name is not the next figure's.
            if (again := _SUFFIX.match(text, end)) and _name(again).quantity is name.quantity:
                name, read_to = _name(again), again.end()
        elif suffix := _SUFFIX.match(text, end):
            name = _name(suffix, is_amount=_COSTS.search(before) is not None)
            if _NOT_A_RESULT_BEFORE.search(before):
                continue
            read_to = suffix.end()
        elif _is_short(chain[-1].unit) and not _NOT_A_RESULT_BEFORE.search(before):
            sure = _PER_STEP.match(text, end) or (of_a_step and chain[-1].unit == "ms")
            name = Name(Quantity.STEP_TIME, doubt=None if sure else "The time may not be a step's.")
        else:
            continue
        if name.doubt is _NO_BASIS and of_a_step:
            name = replace(name, doubt=None)
        if of_a_part:
            name = replace(name, doubt=_MAY_BE_A_PART)
        if not _NOT_A_RESULT_AFTER.match(text, read_to):
            found += _series(name, chain, text)
    return found


def read_named(name: Name, figure: Figure, text: str) -> Stated | None:
    """A figure of `text`, whose quantity is known from elsewhere. None if it cannot be that."""
    if _PART.search(text):
        name = replace(name, doubt=_MAY_BE_A_PART)
    before = text[max(0, figure.start - _REACH) : figure.start]
    if _NOT_A_RESULT_BEFORE.search(before) or _NOT_A_RESULT_AFTER.match(text, figure.end):
        name = replace(name, doubt="The figure may be a bound, a target or a difference.")
    return next(iter(_series(name, [figure], text)), None)


def _name(match: re.Match[str], *, is_amount: bool = False) -> Name:
    where = scope(match[0])
    doubt = "The figure is for one node." if match["node"] else None
    if match["mfu"]:
        return Name(Quantity.MFU)
    if match["time"]:
        return Name(Quantity.STEP_TIME, (match["clock"] or "").lower())
    if match["tokens"]:
        return Name(Quantity.TOKEN_RATE, "", where, doubt)
    prefix = (match["prefix"] or "").lower()
    if match["basis"] and not match["rate"]:
        return Name(_BASES.get(match["basis"].lower(), Quantity.STEP_FLOPS), prefix, where, doubt)
    # "TFLOPs" is nearly always a rate, and plain "FLOPs" an amount.
    if match["rate"] or (prefix and not is_amount):
        return Name(Quantity.FLOP_RATE, prefix, where, doubt)
    return Name(Quantity.STEP_FLOPS, prefix, where, doubt or _NO_BASIS)


def _chains(text: str) -> Iterator[list[Figure]]:
    """Figures that share one name: "1 to 2", "1 vs 2" and ranges."""
    chain: list[Figure] = []
    for figure in figures(text):
        gap = text[chain[-1].end : figure.start] if chain else ""
        if chain and not (_SERIES.fullmatch(gap) or _RANGE.fullmatch(gap)):
            yield chain
            chain = []
        chain.append(figure)
    if chain:
        yield chain


def _series(name: Name, chain: Sequence[Figure], text: str) -> list[Stated]:
    found = []
    for figure in chain:
        units = _units(name, figure, figure.unit or chain[-1].unit)
        if figure.sign or figure.value <= 0 or not units:
            return []
        found.append(Stated(name.quantity, figure, units, name.scope, doubt=name.doubt))
    if len(chain) == 2 and _RANGE.fullmatch(text[chain[0].end : chain[1].start]):
        return [replace(found[0], up_to=chain[1], doubt="The figure is a range.")]
    return found


def _seconds(unit: str) -> tuple[Fraction, ...]:
    found = size(unit)
    return (found[1].low,) if found and found[0] == "time" else ()


def _is_short(unit: str) -> bool:
    """Minutes and hours that nothing names are those of a whole run."""
    return any(each <= 1 for each in _seconds(unit))


def _units(name: Name, figure: Figure, written: str) -> tuple[Fraction, ...]:
    """Empty where the figure's own unit shows that it is something else."""
    if name.quantity is Quantity.STEP_TIME:
        return _seconds(written or name.unit) if written or name.unit else _BARE_TIME
    if name.quantity is Quantity.MFU:
        if written not in ("", "%"):
            return ()
        may_be_a_share = not (written or name.unit) and figure.value <= 1
        return (Fraction(1), Fraction(1, 100)) if may_be_a_share else (Fraction(1, 100),)
    scale = Fraction(10 ** _POWERS[name.unit])
    if figure.value >= 10**10:  # "2.8e14" under "TFLOP/s" was never divided
        scale = Fraction(1)
    # "6 FLOPs per weight" is a formula, not a model's count.
    is_formula = name.quantity is not Quantity.TOKEN_RATE and figure.value * scale < 10**6
    return () if written or is_formula else (scale,)
