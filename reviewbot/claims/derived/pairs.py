"""The figures that a sentence joins: "from A to B", "A vs B", "before: A, after: B"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from reviewbot.claims.derived import words
from reviewbot.claims.derived.clauses import Clause, after, before
from reviewbot.claims.document import Block, Printed, Table
from reviewbot.claims.figures import Figure, figures
from reviewbot.claims.relations import Pair

_LOOK_BACK = 6  # figures
_WORD = r"(?!(?:and|but|while|from|to|vs)\b)[\w/@'+-]{1,40}(?:\.\w{1,9})?"
_ASIDE = re.compile(r" ?\([^()]{0,60}\)| ?\u00b1 ?[\d.]{1,12}(?: ?(?:%|[mu]?s\b))?")
_JOINTS = {
    "back": rf"(?: {_WORD}){{0,5}}?[,; (]{{1,2}}(?:was|previously|(?:down |up )?from|instead of"
    r"|rather than) ",
    "vs": rf"\)?(?: {_WORD}){{0,5}}?[, (]{{1,2}}(?:vs\.?|versus|against|compared (?:to|with))"
    rf" (?:{_WORD}(?:=\w{{1,9}})?[ :=]{{1,2}}){{0,5}}\(?",
    "to": rf"(?: {_WORD}){{0,5}}?(?: ?\u2192 ?(?:{_WORD} ){{0,2}}|,? to (?:just |only )?)\$?",
}
_JOINT = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _JOINTS.items()), re.I)
_ITEM = re.compile(r"([^:]{1,40}): (?=\W?\d)")
_TRAILING = re.compile(r"(?: \w{1,12}){0,2}? (?:before|after|on main|with(?:out)? \w+ ?\w*)\b(?!:)")
# The end of a time, range, product or list, and its start.
_ATTACHED = re.compile(r"\d[a-z]{0,3}([/:x\u00d7\u2013-]| [/x\u2013-] )$|(?<![=\w])\d{1,3} $")
_ATTACHING = re.compile(r" ?[-\u2013/:] ?\d")
_CHANGED = re.compile(r"[\w/ ]{0,20}[(,]? ?(?:[+\u2212-]\d|[\d.]+[%x\u00d7])")
_GOES_ON = re.compile(r"/\d|(?: ?[\w/]{1,12}){0,2} ?(?:to|\u2192) ~?\d")
_NOT = re.compile(r"\b(?:non?|un)[_-]?")
_AT = re.compile(r"(?:\b(?:at|step|iter\w*) |=)$", re.I)


@dataclass(frozen=True)
class Link:
    first: Figure  # in the order of the text
    second: Figure
    pair: Pair
    is_joined: bool  # by words, and not only by their unit
    is_firm: bool  # plainly two measurements of one thing, with no third beside them

    @property
    def end(self) -> int:
        return self.second.end + len(self.second.noun)


@dataclass(frozen=True, eq=False)
class Paragraph:
    text: str
    line: int
    block: int  # its place in the document
    quote: str = ""  # of a table's cell, with its headings
    column: object = None  # that the cell is in
    is_code: bool = False
    doubt: str | None = None  # why nothing in it is refuted

    @property
    def is_prose(self) -> bool:
        """Not a cell, a log, or the remains of a broken table."""
        return not (self.quote or self.is_code) and self.text.count("|") < 3

    @cached_property
    def figures(self) -> list[Figure]:
        return figures(self.text)

    @cached_property
    def named(self) -> list[Figure]:
        return [_named(self.text, each) for each in self.figures]

    @cached_property
    def links(self) -> list[Link]:
        """In the order of their second figures."""
        named, links = self.named, list[Link]()
        for index, second in enumerate(named):
            ends = {link.second.start for link in links[-3 * _LOOK_BACK :] if link.is_joined}
            is_next = True
            for first in named[max(0, index - _LOOK_BACK) : index][::-1]:
                kind = _joint(self.text, first, second, is_chained=first.start in ends)
                is_alike = _are_alike(first, second)
                if (kind or is_alike) and Pair(first, second).is_comparable:
                    link = _link(self.text, first, second, kind, is_next=is_next)
                    links += [link] * (link.is_joined or first.unit != "%")
                is_next = is_next and not is_alike
        return links

    @cached_property
    def operands(self) -> set[int]:
        """Where they start."""
        return {f.start for link in self.links if link.is_joined for f in (link.first, link.second)}


def paragraphs(document: Sequence[Block]) -> Iterator[Paragraph]:
    """List items "Before: 10 s", "After: 8 s" and "Speed-up: 1.25x" make one."""
    items: list[Paragraph] = []
    for line, group in groupby(enumerate(document), key=lambda each: each[1].line):
        blocks = [(at, each.text) for at, each in group if not isinstance(each, Table)]
        text = " ".join(text for _, text in blocks).replace("`", "")
        if items and not _continues(items, text):
            yield replace(items[0], text=" ".join(each.text for each in items))
            items = []
        for at, _ in blocks[:1]:
            is_code, doubt = isinstance(document[at], Printed), getattr(document[at], "doubt", None)
            items.append(Paragraph(text, line, at, is_code=is_code, doubt=doubt))
    if items:
        yield replace(items[0], text=" ".join(each.text for each in items))


def _continues(items: Sequence[Paragraph], text: str) -> bool:
    opening = items[0].text
    first, item = _ITEM.match(opening), _ITEM.match(text)
    if len(items) > 1 and not _ITEM.match(items[-1].text):
        return False
    has_sides = len(items) > 1 or (first and words.side(first[1]) is False and len(opening) <= 80)
    if has_sides and re.match(r"That|This (?:is|gives)|So |\u2192", text):
        return True
    if not (item and first) or len(items) > 4 or len(opening) > 80 or len(text) > 120:
        return False
    if re.search(r"\u2192| to | vs|\([+\u2212-]\d", opening) or "\u2192" in text:
        return False
    if words.names_derived(item[1]) and not words.terms(item[1]):
        return len(items) > 1
    one, other = (
        [f.unit or f.noun for f in figures(m.string[m.end() :])[:1]] for m in (first, item)
    )
    is_sided = {words.side(first[1]), words.side(item[1])} == {True, False}
    return is_sided or (one == other and words.are_rivals(first[1], item[1]))


def _named(text: str, figure: Figure) -> Figure:
    """With what it measures, from the words on either side."""
    tail = re.split(r"[(\[=\d:\u2192]", after(text, figure.end))[0]
    return figure.named_by(tail, *re.split(r"[()]", before(text, figure.start))[::-1])


def _are_alike(one: Figure, other: Figure) -> bool:
    is_level = all((each.unit or each.dimension) and not each.compares for each in (one, other))
    return is_level and bool(one.unit) == bool(other.unit) and Pair(one, other).is_comparable


def _joint(text: str, first: Figure, second: Figure, *, is_chained: bool) -> str | None:
    """The kind of words that stand between them."""
    gap = text[first.end + len(first.noun) : second.start]
    joint = _JOINT.fullmatch(gap := _ASIDE.sub("", gap)) if len(gap) < 120 else None
    goes_on = _GOES_ON.match(text, second.end)
    if joint is None or (joint["back"] and goes_on):
        return None  # "by 2 s (from 10 s to 8 s)"
    # A bare number takes the other's unit, unless it may be a setting, or that a result.
    name = before(text, (second if first.unit else first).start)
    is_setting = _AT.search(name) or words.is_setting(name[-8:]) or (first.unit and goes_on)
    obstacles = (
        is_setting and bool(first.unit) != bool(second.unit) and not first.step == second.step < 1,
        second.compares > first.compares and (first.unit or second.sign == "+"),
        (is_chained or first.compares) and second.unit != first.unit,
        joint["to"]
        and "\u2192" not in gap
        and gap != " to "
        and "from" not in before(text, first.start),
        figures(gap) or (gap.startswith(")") and not first.noun),
    )
    return None if any(obstacles) and not _are_alike(first, second) else joint.lastgroup


def _link(text: str, first: Figure, second: Figure, kind: str | None, *, is_next: bool) -> Link:
    one, other = side_of(text, first), side_of(text, second)
    is_new_first = kind != "to" and one != other and (one or other is False)
    old, new = (second, first) if kind == "back" or is_new_first else (first, second)
    pair = Pair(old, new, kind != "vs" and (bool(kind) or one != other))
    lead, gap = before(text, first.start), text[first.end : second.start]
    # The first item of a list is the baseline of the others, unless it has a change of its own.
    is_listed = not kind and text.find(": ", 0, 44) == first.start - 2 and gap.endswith(": ")
    is_listed = is_listed and not _CHANGED.match(gap)
    is_joined = bool(kind) or {one, other} == {True, False} or is_listed
    name, unit = before(text, second.start)[-len(gap) :], pair.unit + first.noun + second.noun
    is_shared = words.terms(_NOT.sub("", lead)) & words.terms(_NOT.sub("", name))  # "unfused"
    is_parallel = False in (one, other) or " now " in name or is_shared
    doubts = (
        not (is_joined or (is_parallel and unit and words.are_rivals(lead, name))),
        not (is_listed or is_next) or first.unit == "x",
        old.is_round and new.is_round and words.is_setting(" ".join(lead.split()[-5:]), unit),
        gap == " to " and "from" not in lead and not first.unit and first.value < second.value,
        _ATTACHED.search(text[max(0, first.start - 8) : first.start]),
        _ATTACHING.match(text, second.end),
        words.WORKLOAD.search(lead + gap),
    )
    return Link(first, second, pair, is_joined, not any(doubts))


def side_of(text: str, figure: Figure) -> bool | None:
    """Whether the words beside it make it the new figure. A label holds until the next one."""
    if not figure.compares and Clause(text, 0, figure).is_change:  # "After: 8 s, which saves 2 s"
        return None
    if trailing := _TRAILING.match(text, figure.end + len(figure.noun)):
        return words.side(trailing[0]) is not False
    lead = text[max(0, figure.start - 80) : figure.start]
    near = re.split(r"[,;(]|\. |\d\S* ?\S*|\bvs\b", lead)[-1]
    sides = map(words.side, [near, *re.findall(r"([A-Za-z/ ]{2,30}):", lead)[::-1]])
    return next((each for each in sides if each is not None), None)
