"""A whole beside a list of its parts: a total, a mean, shares, or so many of each."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, product, takewhile

from reviewbot.claims.derived import words
from reviewbot.claims.derived.clauses import after, before
from reviewbot.claims.derived.pairs import Paragraph
from reviewbot.claims.document import Table
from reviewbot.claims.estimates import MEAN, PRODUCT, SUM, UNSETTLED, Estimate, Form, estimate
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
_GOOD = r"(?:pass(?:ed)?|hits?|accepted)"
_BAD = r"(?:fail(?:ed)?|miss(?:es)?|rejected)"
_OUTCOMES = re.compile(
    rf"(?:\b{_GOOD}:? @(?:,| /| and) {_BAD}:? @|@ {_GOOD}(?:,| /| and) @ {_BAD})(?:[.;)]|$)", re.I
)
_REST = Form("share", "100% - {}", lambda values: 100 - values[0])
_CASE = r"(?:prompt|task|question|problem|language)"
_CASES = re.compile(rf"[ -](?:\w+ )?{_CASE}s?\b")
_EACH = re.compile(rf"@ (?:\w+ ){{0,2}}(?:repeats|per {_CASE})|(?:repeats|per_prompt)[=: ]{{1,2}}@")
_RESULTS = whole_words(r"total|rollouts?|rows|samples|examples|trajectories|responses|n")


def share_lists(texts: Sequence[Paragraph]) -> Iterator[Table]:
    """Items such as "attention: 112 ms (47%)", as a table."""
    for _, group in groupby(texts, key=lambda each: bool(_SHARE.search(each.text))):
        items = list(group)
        if len(rows := tuple(row for each in items for row in _SHARE.findall(each.text))) > 1:
            yield Table(("", ""), rows, items[0].line, items[0].doubt)


def read_parts(texts: Sequence[Paragraph]) -> Iterator[Reading]:
    yield from _products(texts)
    for at, text in enumerate(texts):
        for index in range(len(text.figures)):
            yield from _mean(texts[max(0, at - 6) : at + 1], index)
            yield from _rest(text, index)
            yield from _total(text, index, texts[at + 1 : at + _MAX_PARTS])


def _total(text: Paragraph, index: int, below: Sequence[Paragraph]) -> Iterator[Reading]:
    """As in "189 tests pass: 41 agent, 129 server, 19 benchmark", or with a list below."""
    whole, parts, names = text.figures[index], list[Figure](), ""
    for last, part in pairwise(text.figures[index : index + _MAX_PARTS]):
        gap = text.text[last.end : part.start]
        if ". " in gap or not (_GOES_ON if parts else _OPENS).fullmatch(gap):
            break
        parts.append(part)
        names = text.text[parts[0].start : part.end] + after(text.text, part.end)
    if not parts and re.fullmatch(r"(?:[^.]|\.\w){0,120}:", text.text[whole.end : whole.end + 130]):
        items = [each.figures[0] for each in takewhile(lambda each: each.figures, below)]
        parts = [*takewhile(lambda each: bool(each.start) == bool(items[0].start), items)]
    result = estimate(whole, SUM, parts) if len(parts) > 1 else None
    if not result or whole.compares or not all(_is_part(each, whole) for each in parts):
        return
    said = re.split(r"(?<=\w)[:(]| \(", _around(text.text, whole, 30).replace(": @", " "))[0]
    is_tests = _TESTS.search(said) and words.are_parts(names, said)
    # An "80/20 split" is in percent, and a "9/1 split" in tenths.
    is_split = names.rstrip(") ").endswith(" split") and round(result.value) not in (10, 99, 100)
    if result.fits or ((is_tests or is_split) and result.is_near and not result.holds):
        is_many = (is_split and "total" in said) or (names and len(parts) > 2)
        is_over = is_many and whole.number < result.value < 1.7 * whole.number
        is_sure = is_over or _SPLIT.match(names)
        yield text, result, None if is_sure else "The parts may overlap, or not be all."


def _rest(text: Paragraph, index: int) -> Iterator[Reading]:
    """As in "pass 4.7%, fail 95.3%". There may be a third outcome, but never more than all."""
    for one, other in pairwise(text.figures[index : index + 2]):
        said = f"{text.text[max(0, one.start - 16) : one.start]}@{text.text[one.end : other.start]}"
        said += f"@{text.text[other.end : other.end + 16]}"
        is_plain = one.unit == other.unit == "%" and not (one.sign or other.sign)
        if is_plain and _OUTCOMES.search(said) and (rest := estimate(other, _REST, [one])):
            # "Pass: 95%, fail: 90%" may be a score for each label.
            is_over = other.number > rest.value and re.search("@ (?:pass|hit)", said)
            yield text, rest, None if is_over else "There may be other outcomes."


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


def _products(texts: Sequence[Paragraph]) -> Iterator[Reading]:
    """So many tasks and so many rollouts for each give the rollouts. Only a fit is listed."""
    counts = [(t, f) for t in texts for f in t.figures if f.is_count and f.value > 1]
    cases = {f.value: f for t, f in counts if _CASES.match(t.text, f.end)}
    repeats = {f.value: f for t, f in counts if _EACH.search(_around(t.text, f, 40))}
    pairs = product([*cases.values()][:3], [*repeats.values()][:2])
    totals = {a.value * b.value: (a, b) for a, b in pairs if a is not b}
    for text, stated in (each for each in counts if each[1].value in totals):
        result = estimate(stated, PRODUCT, totals[stated.value])
        if result and _RESULTS.search(_around(text.text, stated, 18)):
            yield text, result, None


def _around(text: str, figure: Figure, reach: int) -> str:
    return f"{before(text, figure.start)[-18:]}@{after(text, figure.end)[:reach]}"
