"""The words around a figure in prose, and the change that they state."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from reviewbot.claims.derived import words
from reviewbot.claims.figures import Figure
from reviewbot.claims.relations import Pair, Relation
from reviewbot.claims.units import dimension

CHANGE = re.compile(
    r"(?<![\w.])[~+\u2212-]?\d[\d.,]{0,12} ?(?:%|[x\u00d7](?!\w| [A-Z]+\d)|pp|[mu]?s\b|[GM]i?B)"
    r"|(?<=\()[+\u2212-]\d[\d.]{0,12}"
)
_REACH = 80  # characters that are looked at around a figure
_BREAK = re.compile(r"[;,]|\.(?!\d)|\band\b|\bbut\b|\bwhile\b")
_BOUND = re.compile(r"(?:over|than|least|most|up to|under|within|[<>\u2264\u2265]=?) ?$", re.I)
HEDGE = re.compile(
    r"\b(generally|mostly|typically|usually|(?<!at )most|often|except|apart|excluding|other"
    r"|on average|expect\w*|[sc]h?ould|would|previously|earlier|not|theoretical\w*|if)\b",
    re.I,
)
_SAVES = re.compile(r"\b(?:by|sav(?:es?|ed|ings?(?: of)?)|frees|shaves) $", re.I)


def before(text: str, at: int) -> str:
    """The start of the clause, as far as it is within reach."""
    return _BREAK.split(text[max(0, at - _REACH) : at])[-1]


def after(text: str, at: int) -> str:
    return _BREAK.split(text[at : at + _REACH])[0]


def excerpt(text: str, start: int, end: int) -> str:
    """The span with a few words of its clause on each side. Fingerprints are made of it."""
    lead = " ".join(before(text, start).split(" ")[-7:])
    tail = " ".join(re.split(r"(?<=\))| \(", after(text, end))[0].split(" ")[:7])
    return (lead + text[start:end] + tail).strip()


def wording(text: str, start: int, end: int) -> tuple[str, str]:
    """The words of a span's clause on each side, as far as a bracket or another change."""
    lead, tail = CHANGE.split(before(text, start))[-1], CHANGE.split(after(text, end))[0]
    return re.split(r"[][()]", lead)[-1], re.split(r"[][():\u2014]|\bfrom\b| [-\u2013] ", tail)[0]


@dataclass(frozen=True)
class Clause:
    text: str  # the whole paragraph
    line: int
    figure: Figure

    @cached_property
    def sides(self) -> tuple[str, str]:
        return wording(self.text, self.figure.start, self.figure.end)

    @property
    def words(self) -> str:
        return " ".join(self.sides)

    @property
    def is_loose(self) -> bool:
        """Whether the figure is a bound, a spread or one end of a range."""
        lead, figure = before(self.text, self.figure.start), self.figure
        dash = re.search(r"\d[%x]?[-\u2013]$", lead) or re.match(
            r"[-\u2013]\d", self.text[figure.end :][:2]
        )
        return bool(dash or figure.sign == "\u00b1" or _BOUND.search(lead))

    @property
    def may_compare(self) -> bool:
        return (self.figure.unit in ("%", "x") or self.is_change) and not self.is_loose

    @cached_property
    def is_change(self) -> bool:
        """Whether it is said as a change, and not as a level, a share or a limit."""
        figure, (lead, tail) = self.figure, self.sides
        if figure.compares:
            return bool(figure.unit or figure.noun or figure.sign == "+" or not lead)
        if figure.unit == "%" and not re.search(r"\b(?:to|from|at) $", lead):
            if lead.endswith("by "):  # the verb may be an earlier clause's: "and memory by 5%"
                return bool(words.trends(lead) or dimension(lead)) and not tail.startswith(" of ")
            near = " ".join(lead.split()[-3:] + tail.split()[:3])
            return bool(words.trends(near) or "\u0394" in near) and not tail.startswith(" of ")
        is_said = _SAVES.search(lead) or (figure.unit and words.trends("".join(tail.split()[:1])))
        return bool(is_said and (figure.unit or figure.noun))


def free_relation(quote: str, line: int, stated: Figure, pair: Pair, said: str) -> Relation:
    """With no column to learn from, every usual formula is open. `said` are the words around."""
    if stated.step == 1 and stated.value % 10 == 0:
        stated = replace(stated, approximate=True)  # "30% faster" is a round figure
    trends, signed = words.trends(said), bool(stated.sign) and stated.unit != "x"
    share = not trends or stated.value > 100 or "to" in said.split()  # "cut to 40%"
    possible = pair.formulas(stated, ratio=False, share=share)
    possible = tuple(f for f in possible if stated.unit or f.family != "percent")  # not "+14"
    free = Relation(quote, line, stated, pair, possible, signed)
    # A sign is that of the change, or for a cost that of the gain.
    gains = {f.family for f in possible if pair.is_cost and (f.family == "percent" or trends)}
    allowed = [
        f for f in possible if f.forward or f.family in gains or not (signed and pair.ordered)
    ]
    allowed.sort(key=lambda f: (words.has_odd_base(free, f, trends), free.goes_against(f)))
    doubt, gain = None, replace(stated, value=stated.value + 1)
    if not pair.dimension and free.holds:
        doubt = "It is not clear whether more is better here."
    elif stated.unit == "x" and stated.value < 1 and replace(free, stated=gain).fits:
        doubt = "It fits as the gain over 1x."
    elif pair.ordered and words.opposes(trends, words.trends_of(pair)):
        doubt = "The operands went the other way, so the figure may be about something else."
    return replace(free, formulas=tuple(allowed), doubt=doubt)
