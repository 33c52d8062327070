"""A whole beside a list of its parts: a total, a mean, or shares."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, takewhile

from reviewbot.claims.derived import words
from reviewbot.claims.derived.clauses import after, before
from reviewbot.claims.derived.pairs import Paragraph
from reviewbot.claims.document import Table
from reviewbot.claims.estimates import MEAN, SUM, UNSETTLED, Estimate, estimate
from reviewbot.claims.figures import Figure
from reviewbot.claims.units import conversion, whole_words

Reading = tuple[Paragraph, Estimate, str | None]  # and why a figure that misses may be true
_MAX_PARTS = 16
_NAME = r"[^,;:()]{0,60}"
_OPENS = re.compile(rf"(?:[^,;:().]|\.\w){{0,70}}(?:[:(\u2014]|(?<=total)[;,]| - ){_NAME}:? ?")
_GOES_ON = re.compile(rf"{_NAME}(?:[,;+]| and){_NAME}:? ?| ?/ ?")
_IN_A_ROW = re.compile(r"(?: [a-z]{1,9})?(?:,? (?:and )?| ?/ ?)")
_TESTS = whole_words(r"tests?|passed")
_SPLIT = re.compile(r"(?=.*\b(?:existing|original)\b).*\b(?:new|added)\b")
_SHARE = re.compile(r"([^\s:,;(][^:,;()]{0,40}): (\d[\d,.]{0,15} ?[A-Za-z]{0,9} \([\d.]{1,7}%\))")


def share_lists(texts: Sequence[Paragraph]) -> Iterator[Table]:
    """Items such as "attention: 112 ms (47%)", as a table."""
    for _, group in groupby(texts, key=lambda each: bool(_SHARE.search(each.text))):
        items = list(group)
        if len(rows := tuple(row for each in items for row in _SHARE.findall(each.text))) > 1:
            yield Table(("", ""), rows, items[0].line, items[0].doubt)


def read_parts(texts: Sequence[Paragraph]) -> Iterator[Reading]:
    for at, text in enumerate(texts):
        for index in range(len(text.figures)):
            yield from _mean(texts[max(0, at - 6) : at + 1], index)
            yield from _total(text, index)


def _total(text: Paragraph, index: int) -> Iterator[Reading]:
    """As in "189 tests pass: 41 agent, 129 server, 19 benchmark"."""
    whole, parts, names = text.figures[index], list[Figure](), ""
    for last, part in pairwise(text.figures[index : index + _MAX_PARTS]):
        gap = text.text[last.end : part.start]
        if ". " in gap or not (_GOES_ON if parts else _OPENS).fullmatch(gap):
            break
        parts.append(part)
        names = text.text[parts[0].start : part.end] + after(text.text, part.end)
    result = estimate(whole, SUM, parts) if len(parts) > 1 else None
    if not result or whole.compares or not all(_is_part(each, whole) for each in parts):
        return
    around = f"{before(text.text, whole.start)[-18:]}@{after(text.text, whole.end)[:30]}"
    said = re.split(r"(?<=\w)[:(]| \(", around.replace(": @", " "))[0]
    is_tests = _TESTS.search(said) and words.are_parts(names, said)
    # An "80/20 split" is in percent, and a "9/1 split" in tenths.
    is_split = names.rstrip(") ").endswith(" split") and round(result.value) not in (10, 99, 100)
    if result.fits or ((is_tests or is_split) and result.is_near and not result.holds):
        is_many = (is_split and "total" in said) or (names and len(parts) > 2)
        is_over = is_many and whole.number < result.value < 1.7 * whole.number
        is_sure = is_over or _SPLIT.match(names)
        yield text, result, None if is_sure else "The parts may overlap, or not be all."


def _is_part(part: Figure, whole: Figure) -> bool:
    is_alike = bool(part.unit) == bool(whole.unit) and conversion(part.unit, whole.unit)
    is_less = part.unit != whole.unit or part.value < whole.value
    return bool(is_alike and is_less and not part.sign and (part.unit or part.step == whole.step))


def _mean(texts: Sequence[Paragraph], index: int) -> Iterator[Reading]:
    """A figure that is called a mean, or has a spread, after three or more in a row."""
    text, stated = texts[-1], texts[-1].figures[index]
    has_spread = "\u00b1" in text.text[stated.end : stated.end + 2]
    for each in texts if has_spread or words.MEAN.search(before(text.text, stated.start)) else ():
        end = index if each is text else len(each.figures)
        found = each.figures[max(0, end - _MAX_PARTS) : end]
        gaps = (each.text[a.end : b.start] for a, b in [*pairwise(found)][::-1])
        run = found[-1 - len([*takewhile(_IN_A_ROW.fullmatch, gaps)]) :]
        if len(run) > 2 and (mean := estimate(stated, MEAN, run)):
            is_next = each is text and stated.start - run[-1].end < 20 and mean.is_near
            if is_next or (mean.fits and mean.width < abs(mean.value) / 10):
                yield text, mean, UNSETTLED
