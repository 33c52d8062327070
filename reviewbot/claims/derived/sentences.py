"""Find the deltas in prose: beside their operands, or about a table nearby."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from reviewbot.claims.derived import words
from reviewbot.claims.derived.delta import Delta, any_close, holds, tolerance, value
from reviewbot.claims.derived.formulas import Formula, Pair, families, formulas
from reviewbot.claims.derived.grid import Grid
from reviewbot.claims.derived.sources import in_order
from reviewbot.claims.document import Block, Sentence
from reviewbot.claims.figures import Figure

_REACH = 80  # characters that are looked at around a figure
_UNIT = r"(?P<unit>(?:/| ?[A-Za-z])[\w/@-]{0,24}(?: [A-Za-z][\w/-]{0,20}){0,2}?)?"
OLD_LABEL = r"(?i:\b(?:before|baseline|main|old)(?: this (?:pr|change))?: )"
NEW_LABEL = r"(?i:\b(?:after(?: this (?:pr|change))?|(?:with )?this pr|new): )"
_LINK = re.compile(
    rf"{_UNIT}(?: \([\w ]{{1,20}}\))? ?(?P<link>\u2192|(?:down |up )?to |vs\.? |versus "
    rf"|\(was |[,;] was |[,;]? ?(?P<label>{NEW_LABEL}))"
    r" ?(?P<name>[A-Za-z][\w-]{0,20} )?"
)
_THEN = re.compile(
    rf"{_UNIT}\)? ?(?P<mark>[(\[,=:\u2014\u2192]|- |\u2013 ) ?(?:which is |saving )?"
    r"(?:an? |i\.e\.,? |or |\u0394 ?)?"
)
_FIRST = re.compile(r"(?P<words>(?: [A-Za-z-]{1,20}){0,3})(?: ?\(|,? (?=from)|: )(?:from )?")
_CLOSE = re.compile(r"(?P<words>(?: [A-Za-z-]{1,20}){0,2}) ?(?:[)\],;]|\.?$)")
HEDGE = re.compile(r"(?:over|than|least|most|up to|under|within|[<>\u2264\u2265]=?) ?$", re.I)
_BREAK = re.compile(r"[;,]|\.(?!\d)|\band\b|\bbut\b|\bwhile\b")


@dataclass(frozen=True)
class _Change:
    """Two figures that the text joins: "A to B", "A vs B"."""

    index: int  # of the first
    pair: Pair
    plain: bool  # measurements of one thing, with no third figure joined on


def before(text: str, at: int) -> str:
    """The start of the clause, as far as it is within reach."""
    return _BREAK.split(text[max(0, at - _REACH) : at])[-1]


def after(text: str, at: int) -> str:
    return _BREAK.split(text[at : at + _REACH])[0]


def excerpt(text: str, start: int, end: int) -> str:
    """The span with a few words of its clause on each side."""
    lead = " ".join(before(text, start).split(" ")[-7:])
    tail = " ".join(re.split(r"(?<=\))| \(", after(text, end))[0].split(" ")[:7])
    return (lead + text[start:end] + tail).strip()


def with_sides_joined(document: Sequence[Block]) -> Iterator[Block]:
    """List items "Before: 10 s", "After: 8 s" and "Speed-up: 1.25x" make one sentence."""
    held: Sentence | None = None
    for block in document:
        if held and isinstance(block, Sentence) and _continues(held.text, block.text):
            held = Sentence(f"{held.text} {block.text}", held.line)
            continue
        if held:
            yield held
        held = block if isinstance(block, Sentence) and re.match(OLD_LABEL, block.text) else None
        if held is None:
            yield block
    if held:
        yield held


def _continues(held: str, text: str) -> bool:
    if len(held) > _REACH:
        return False
    if re.search(NEW_LABEL, held):
        return bool(re.match(r"(?i:speed-?up|improvement|reduction|gain): ", text))
    return bool(re.match(NEW_LABEL, text))


def deltas_with_operands(
    text: str, line: int, found: Sequence[Figure]
) -> tuple[list[Delta], set[int]]:
    """Also returns where the operands start, since they are no claims themselves."""
    changes = list(_changes(text, found))
    operands = {found[c.index + side].start for c in changes for side in (0, 1)}
    deltas: dict[int, Delta] = {}
    for change in changes:
        for index in (change.index + 2, change.index + 3, change.index - 1):
            if not 0 <= index < len(found) or found[index].start in operands:
                continue
            if index == change.index + 3 and index - 1 not in deltas:
                continue
            delta = _beside(text, line, found, index, change)
            # Between two changes, a figure belongs to the one that it fits.
            if delta and (index not in deltas or (holds(delta) and not holds(deltas[index]))):
                deltas[index] = delta
    return list(deltas.values()), operands


def _changes(text: str, found: Sequence[Figure]) -> Iterator[_Change]:
    links = [_LINK.fullmatch(text, a.end, b.start) for a, b in pairwise(found)]
    for index, link in enumerate(links):
        old, new = found[index], found[index + 1]
        if link is None or (index and links[index - 1] and new.unit != old.unit):
            continue
        lead, tail = before(text, old.start), re.split(r"[(\[=\d]", after(text, new.end))[0]
        if link["label"] and not re.search(f"{OLD_LABEL}$", lead):
            continue
        compared = link["link"].startswith("v") or (link["unit"] or "").endswith("compared")
        ordered = not compared
        if ordered and (link["name"] or (old.sign and link["link"] == "to ")):
            continue
        measured = words.quantity(f"{new.unit or old.unit}{tail}") or words.quantity(lead)
        backwards = "was " in link["link"] or (compared and words.OLD.search(tail))
        pair = Pair(*((new, old) if backwards else (old, new)), measured, ordered)
        chained = (index and links[index - 1]) or (
            links[index + 1 : index + 2] != [] and links[index + 1] and found[index + 2].unit != "x"
        )
        listed = re.search(
            r"\d(?: ?min| ?h|[a-z]{0,3}) ?[/:x\u00d7 \u00b1\u2013-] ?$",
            text[max(0, old.start - 8) : old.start],
        )
        units = (link["unit"] or "").split()[:1], tail.replace(")", " ").split()[:1]
        same_unit = not units[0] or units[0] == units[1] or (old.unit and new.unit)
        plain = measured and same_unit and not (chained or listed or words.SETTING.search(lead))
        if pair.exact:
            yield _Change(index, pair, bool(plain))


def _beside(
    text: str, line: int, found: Sequence[Figure], index: int, change: _Change
) -> Delta | None:
    stated, pair = found[index], change.pair
    lead, tail = before(text, stated.start), after(text, stated.end)
    first, second = found[change.index], found[change.index + 1]
    label = ""
    if index > change.index:
        start, end = first.start, stated.end
        gap = text[found[index - 1].end : stated.start]
        then = _THEN.fullmatch(gap)
        # Lines run together, so a colon may end the name of the next result: "8 s Memory: -5%".
        if then and then["mark"] == ":":
            label = gap
        joint = then and _CLOSE.match(text[end : end + _REACH])
        wording = f"{gap} {joint['words']}" if joint else tail
    else:
        start, end = stated.start, second.end
        gap = text[stated.end : first.start]
        joint = _FIRST.fullmatch(gap)
        wording = f"{lead} {joint['words'] if joint else ''}"
        if re.match(r"[^\d()]{0,25}[,;] ?\D{0,20}\d", text[end : end + _REACH]):
            joint = None  # one of several changes that the figure may sum up
    worded = words.has_trend(wording)
    if len(gap) > _REACH or stated.sign == "\u00b1" or re.match(r" of\b| ?[-\u2013] ?\d", tail):
        return None
    if not (stated.unit in ("%", "x", "pp") or stated.sign or (stated.unit and worded)):
        return None
    doubt = None
    own = before(text, first.start)
    if not (joint and change.plain and _same_subject(pair, joint, own)) or HEDGE.search(lead):
        doubt = "The figure may be about something else."
    elif "saving" in gap and stated.unit not in ("%", pair.unit):
        doubt = "The saving may be that of a whole run."
    elif not _is_about(pair, label):
        joint = None
    delta = free_delta(excerpt(text, start, end), line, stated, pair, wording, doubt)
    claims_change = bool(stated.sign) or stated.unit != "%" or worded
    if joint and claims_change and not words.subjects(joint["words"]) and not HEDGE.search(lead):
        precise = all(abs(each.value) >= 100 * each.step for each in (pair.old, pair.new))
        return delta if pair.measured or precise or holds(delta) else None
    # Further off, only a close fit shows that the figure is about this change.
    results = (value(stated, pair.printed, each, signed=delta.signed) for each in delta.formulas)
    close = any(each and each.overlaps(tolerance(stated, signed=delta.signed)) for each in results)
    changed = pair.new.value and pair.new.value != pair.old.value
    return delta if close and changed and holds(delta) and (joint or claims_change) else None


def _is_about(pair: Pair, label: str) -> bool:
    """Whether the words before a colon are only a unit, or a name for the change."""
    named = {word for word in words.subjects(label) if not re.search(f"/{word}", label.lower())}
    return not (named or words.WHOLE.search(label) or {*words.quantities(label)} - {pair.measured})


def _same_subject(pair: Pair, joint: re.Match[str], lead: str) -> bool:
    wording = joint["words"]
    if re.search(r"\b(?:runs|cases)\b", wording):
        return False
    if words.WHOLE.search(wording) and not words.WHOLE.search(lead):
        return False
    about_speed = re.search(r"faster|slower|speed", wording)
    if about_speed and pair.measured not in ("time", "rate"):
        return False
    return not words.subjects(wording) and words.quantity(wording) in (None, pair.measured)


def free_delta(
    text: str, line: int, stated: Figure, pair: Pair, wording: str, doubt: str | None
) -> Delta:
    """With no column to learn from, every usual formula is open."""
    if stated.step == 1 and stated.value % 10 == 0:
        stated = replace(stated, approximate=True)  # "30% faster" is a round figure
    possible = [
        formula
        for family in families(stated, pair, ratio=False, share=False)
        for formula in formulas(family)
    ]
    signed = bool(stated.sign) and stated.unit != "x"
    allowed = [each for each in possible if not signed or _is_usual(each, pair, wording)]
    if stated.unit == "x" and (abs(pair.new.value) < abs(pair.old.value)) == (stated.value > 1):
        allowed.reverse()
    if len(allowed) < len(possible) and pair.measured is None:
        doubt = doubt or "It is not clear whether more is better here."
    gain = replace(stated, value=stated.value + 1)
    if stated.unit == "x" and stated.value < 1 and any_close(gain, pair, allowed, signed=False):
        doubt = doubt or "It fits as the gain over 1x."
    return Delta(text, line, stated, pair, tuple(allowed), signed, doubt)


def _is_usual(formula: Formula, pair: Pair, wording: str) -> bool:
    """A sign is that of the change, or for a cost that of the gain."""
    if formula.forward or not pair.ordered:
        return True
    gain = formula.family == "percent" or words.has_trend(wording)
    return gain and pair.higher_is_better is False


@dataclass(frozen=True)
class Comparison:
    """A table of two runs, by the name of each thing measured."""

    pairs: Sequence[tuple[str, Pair]]
    vocabulary: frozenset[str]

    @classmethod
    def of(cls, table: Grid) -> "Comparison | None":
        for grid in (table.turned, table):
            runs = [each for each in grid.measurements if not grid.heading_quantities[each]]
            if len(runs) == len(grid.measurements) == 2 and len(grid.rows) <= 64:
                pairs = [
                    (label, in_order(grid, runs[0], runs[1], row))
                    for row, label in enumerate(grid.labels)
                ]
                vocabulary = words.terms(" ".join([*grid.headings[:64], *grid.labels]))
                return cls([(label, pair) for label, pair in pairs if pair], vocabulary)
        return None


def delta_about(comparison: Comparison, text: str, line: int, stated: Figure) -> Delta | None:
    """A figure such as "+0.9% tps", whose operands are in the table."""
    lead, tail = before(text, stated.start), after(text, stated.end)
    clause = f"{lead} {tail}"
    if not is_change(text, stated):
        return None
    named, measured = words.terms(clause), words.quantity(clause)
    pairs = [pair for label, pair in comparison.pairs if _names(named, label)] or [
        pair for _, pair in comparison.pairs if measured and pair.measured == measured
    ]
    whole = len(text) <= 4 * _REACH
    foreign = not whole or words.subjects(re.sub(r"\d\S{0,9}", "", text)) - comparison.vocabulary
    doubt = None
    if len(pairs) > 1 or foreign:
        doubt = "The figure may be about something other than the table."
    quote = excerpt(text, stated.start, stated.end)
    deltas = [free_delta(quote, line, stated, pair, clause, doubt) for pair in pairs if pair.exact]
    return next(filter(holds, deltas), deltas[0] if len(deltas) == 1 else None)


def is_change(text: str, stated: Figure) -> bool:
    tail = after(text, stated.end)
    if stated.sign == "\u00b1" or not stated.unit or tail.startswith(" of "):
        return False
    if HEDGE.search(lead := before(text, stated.start)):
        return False
    if stated.sign or stated.unit == "pp":
        return True
    introduced = re.search(r"\bby $", lead) and words.has_trend(lead)
    return bool(introduced or words.has_trend(" ".join(tail.split()[:2])))


def _names(named: frozenset[str], label: str) -> bool:
    name = words.terms(re.sub(r"\([^()]{0,20}\)", "", label))
    return bool(name) and name <= named
