"""The changes that a paragraph states beside their operands."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from reviewbot.claims.derived import words
from reviewbot.claims.derived.clauses import CHANGE, HEDGE, Clause, before, excerpt, free_relation
from reviewbot.claims.derived.pairs import Link
from reviewbot.claims.relations import Relation
from reviewbot.claims.units import dimensions

_REACH = 140  # characters between a figure and its operands
_MARK = re.compile(r"[(\[,=:\u2014\u2192]|\. | [-\u2013] ")
_NEW_CLAUSE = re.compile(r"[;)]|\b(?:and|but|while|whereas|plus|though|despite)\b")
_GOES_ON = re.compile(r"[^().]{0,25}(?:[,;]| and) ?\D{0,30}\d")
_SAMPLE = re.compile(r"\be\.g\.|example|such as|\betc\b|\.\.\.|\u2026|among")
_PLACED = re.compile(r"\b(?:on|at|in|for|per|with|when)\b")  # maybe not where its pairs are
_ASIDE = re.compile(r"^\)|\([^()]{0,80}\)|\u00b1 ?[\d.]{1,12} ?\w{0,2}|\bi\.e\.")


class _Reading(NamedTuple):
    """A figure against one pair of operands. Of two readings, the likelier sorts first."""

    order: tuple[int, ...]
    relation: Relation
    is_tied: bool  # by the words between them
    is_sure: bool  # which name nothing else
    fits: bool


def beside_operands(clause: Clause, links: Sequence[Link]) -> Relation | None:
    """By the operands that it fits, or else by those that the words tie it to."""
    measuring = (each for each in links if words.may_measure(clause.words, each.pair))
    found = (_read(clause, each) for each in measuring)
    readings = sorted(filter(None, found), key=lambda each: each.order)
    earlier = [e for e in readings if e.fits or e.relation.pair.new.start < clause.figure.start]
    if any(each.is_tied for each in earlier):  # what ends one result does not open the next
        readings = earlier
    sure = next((each.relation for each in readings if each.is_sure and not each.fits), None)
    is_of_several = sure and _may_sum_up(clause, links, sure)
    listed = {e.pair for e in links if e.is_joined and e.first.start > clause.figure.start}
    for each in readings:
        is_listed = is_of_several and each.relation.pair in listed
        if each.fits and (each.is_tied or is_listed or not sure):
            return each.relation
    best = sure or next((each.relation for each in readings if each.is_tied), None)
    is_rivalled = any(each.fits or each.relation.is_telling for each in readings)
    if sure and not is_rivalled and not is_of_several:
        return sure
    return best and replace(best, doubt="The figure may be about something else.")


def _read(clause: Clause, link: Link) -> _Reading | None:
    text, stated, said = clause.text, clause.figure, clause.words
    start, end = min(link.first.start, stated.start), max(link.second.end, stated.end)
    remarks, follows = _remarks(clause, link), start < stated.start
    lead, is_apart = before(text, link.first.start), ". " in text[start:end]
    known = words.terms(f"{lead} {text[link.first.start : link.end]}")
    is_named = not is_apart or words.may_name(said, known, link.pair)
    if not ((is_tied := remarks is not None) or clause.is_change) or not is_named:
        return None
    relation = free_relation(excerpt(text, start, end), clause.line, stated, link.pair, said)
    if not relation.estimates:
        return None
    known |= words.terms(said * (not follows))
    is_wider = follows and words.WHOLE.search(said) and not words.WHOLE.search(lead)
    is_plain = is_tied and words.terms(remarks or "") <= known and not is_wider
    is_plain = is_plain and not _NEW_CLAUSE.search(remarks or "")
    is_alike = {*dimensions(said)} <= {link.pair.dimension}
    trends = words.trends(said)
    is_excess = "down" in trends and ("worse" in trends or "gap" in said)  # over a third figure
    is_sure = is_plain and link.is_firm and is_alike and not is_excess
    is_sure = is_sure and (link.is_joined or (follows and not words.AGAINST.search(said)))
    # The further off the operands, the closer a figure must fit to be about them.
    if (is_plain and link.is_joined and relation.holds) or _is_close(
        clause, relation, link, is_tied
    ):
        is_cut = is_tied and is_alike and stated.unit == "%" and trends == ("down",)
        relation = replace(relation, flaw=words.flaw(relation, said) if is_sure or is_cut else None)
        closeness = 0, not relation.fits, not is_tied, end - start
        return _Reading(closeness, relation, is_tied and link.is_joined, is_sure, True)
    is_near = is_plain or (link.is_firm and clause.is_change and not is_apart)
    is_likely = is_sure or (is_near and link.is_joined and link.pair.dimension and not is_wider)
    is_likely = is_likely or (is_plain and stated.unit == "x" and "\u2192" in text[link.end : end])
    is_tied = bool(is_tied and is_likely and _is_measured(clause, link))
    order = 1, not follows, not link.is_joined, abs(stated.start - link.end), end - start
    return _Reading(order, relation, is_tied, is_sure and is_tied, False)


def _may_sum_up(clause: Clause, links: Sequence[Link], miss: Relation) -> bool:
    """As in "A to B, C to D, a 2x gain". No whole or mean gains more than its best part does."""
    text, stated = clause.text, clause.figure
    follows = miss.pair.old.start < stated.start
    alike = (e for e in links if e.is_joined and e.pair.dimension == miss.pair.dimension)
    side = [each for each in alike if (each.end <= stated.start) == follows]
    group = [each for each in side if each.pair is miss.pair]
    for one, other in [*pairwise(side)][:: -1 if follows else 1]:
        if re.search(r"^$|\d ?[%x\u00d7](?![A-Z])|\. ", text[one.end : other.first.start]):
            break
        group = sorted({*group, one, other}, key=lambda each: each.end)
    goes_on = not follows and bool(_GOES_ON.match(text, group[-1].end))
    if len(group) < 2:
        return goes_on
    start, end = min(stated.start, group[0].end), max(stated.end, group[-1].end)
    each_pair = (free_relation("", 0, stated, each.pair, clause.words) for each in group)
    results = (result for each in each_pair for result in each.estimates.values())
    doubts = (
        goes_on or len(group) > 3 or _SAMPLE.search(text, max(0, start - 60), end + 20),
        _PLACED.search(clause.sides[1]) or (not follows and text.startswith(",", end)),
        stated.unit not in ("%", "x") or HEDGE.search(clause.words),
        any(each.holds or abs(each.value) > abs(stated.number) for each in results),
    )
    return any(doubts)


def _is_close(clause: Clause, relation: Relation, link: Link, is_tied: bool) -> bool:
    """Whether it fits so well that chance is unlikely, by a formula that the words allow."""
    stated, pair = relation.stated, link.pair
    is_precise = stated.digits + is_tied > 1 or stated.value > 10
    if not (link.is_joined or (clause.is_change and is_precise)):
        return False
    near = stated.unit_step / (1 if stated.digits > 1 else 2)
    near += abs(stated.number) / 10 * relation.stated.approximate
    close = [f for f, e in relation.estimates.items() if abs(e.value - e.stated.number) <= near]
    if is_tied and link.is_joined:
        close += relation.fits * relation.is_telling
    elif not clause.is_change:
        return False
    is_fit = relation.holds if link.is_joined else relation.fits
    return bool(close and is_fit) and pair.new.value not in (0, pair.old.value)


def _is_measured(clause: Clause, link: Link) -> bool:
    """Whether a figure beside these operands can be taken to compare them."""
    stated, pair, trends = clause.figure, link.pair, words.trends(clause.words)
    if not (stated.unit or stated.sign or stated.noun in (pair.old.noun, pair.new.noun)):
        return False
    if not clause.is_change:  # a bare "(20%)" may be of the capacity, or like one before it
        is_bare = clause.words.strip() in ("", "or") and pair.dimension in ("time", "rate")
        return is_bare and "%" not in clause.text[link.first.end : link.second.start]
    if pair.dimension or (stated.unit, pair.unit) == ("pp", "%"):
        return True
    is_of_speed = dimensions(clause.words) or {"better", "worse"} & {*trends}
    return not is_of_speed and bool(trends or not (pair.old.is_round and pair.new.is_round))


def _remarks(clause: Clause, link: Link) -> str | None:
    """The words that may make it the change of something else. None if nothing ties the two."""
    text, stated = clause.text, clause.figure
    follows = stated.start > link.first.start
    gap = text[link.end : stated.start] if follows else text[stated.end : link.first.start]
    if not 0 < len(gap) <= _REACH:
        return None
    gap = _ASIDE.sub("", gap)
    gap = re.sub(r"(?<=[%x\u00d7])(?: \w{1,12}){1,2} and $", ", ", gap)  # "2x faster and 50% less"
    *changes, rest = CHANGE.split(gap)  # another change may come first: "(-2.5 ms, -20%)"
    *aside, last = _MARK.split(rest)
    is_next_sentence = ". " in gap and (changes or not follows)
    if len(changes) > follows or is_next_sentence:
        return None
    if _NEW_CLAUSE.search(gap):  # "2x faster and flat across lengths (4 ms vs 8 ms)"
        return gap if not follows and len(aside) == 1 and "(" in gap and ";" not in gap else None
    if follows:
        if len(aside) > 3 or re.search(r"\d", last):
            return None
        # Lines run together, so a colon may end the name of the next result: "8 s Memory: -5%".
        is_aside = len(aside) == 1 and not (changes or ":" in rest or dimensions(aside[0]))
        return f"{last if is_aside else rest} {clause.sides[1]}"
    if not (aside or last.endswith("from ")):
        return None
    tail = re.split(r"[(),;.]| (?:and|on|at|in|for|with) ", text[link.end : link.end + 60])[0]
    return f"{last if aside else ''} {tail}"
