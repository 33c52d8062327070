"""Text that remembers where each stretch of it is written, through variables and `eval`."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from operator import itemgetter
from typing import NamedTuple

# Stands in a string for text that only a real run would know. No file that we read holds it.
UNKNOWN = "\0"
_CONDITION = "?"  # the source of the UNKNOWN that ends a word which may not be passed
_MAX_ALTERNATIVES = 400
_MAX_SKIPPED = 500  # characters of a file between two words of one value
_WORD = re.compile(r"\S+")
_STANDS_ALONE = re.compile(r"[-\0]|[+~]*[\w.@/]+=")
_start = itemgetter(0)


class Site(NamedTuple):
    path: str
    line: int


Mark = tuple[int, Site, str]  # where a stretch starts, its site, and the source of an UNKNOWN


class Text(str):
    """The methods of `str` give plain strings. The functions of this module keep the places."""

    marks: Sequence[Mark] = ()
    is_assumed = False  # it holds a default, which whoever starts the script may replace

    @property
    def site(self) -> Site:
        """Where its first character is written."""
        return self.marks[0][1]

    def site_at(self, index: int) -> Site:
        """With -1, where a value or the name of a file is written, perhaps in a variable."""
        index += len(self) * (index < 0)
        return self.marks[max(bisect_right(self.marks, index, key=_start) - 1, 0)][1]

    @property
    def unknowns(self) -> list[str]:
        """The variables and expressions that its UNKNOWN parts stand for, where they have names."""
        return [source for _, _, source in self.marks if source not in ("", _CONDITION)]

    @property
    def is_sure(self) -> bool:
        """False where a condition decides whether it is passed. It then ends in UNKNOWN."""
        return UNKNOWN not in self or all(mark[2] != _CONDITION for mark in self.marks)

    @property
    def if_passed(self) -> "Text":
        """Without that last UNKNOWN."""
        is_marked = self[1:].endswith(UNKNOWN) and self.marks and self.marks[-1][2] == _CONDITION
        return cut(self, 0, len(self) - 1) if is_marked else self


def _text(value: str, marks: Sequence[Mark], is_assumed: bool = False) -> Text:
    text = Text(value)
    text.marks, text.is_assumed = marks, is_assumed
    return text


def marks_of(text: str) -> Sequence[Mark]:
    return text.marks if isinstance(text, Text) else ()


def is_assumed(text: str) -> bool:
    return isinstance(text, Text) and text.is_assumed


def assumed(text: str) -> Text:
    return _text(text, marks_of(text), True)


def placed(text: str, site: Site) -> Text:
    """At that site, unless it has places already."""
    if isinstance(text, Text) and text.marks:
        return text
    return _text(text, ((0, site, ""),), is_assumed(text))


def unknown(site: Site, source: str = "") -> Text:
    return _text(UNKNOWN, ((0, site, source),))


def from_line(text: str, path: str, line: int) -> Text:
    """Text that a file holds as it is, from that line on."""
    starts = (0, *(found.end() for found in re.finditer("\n", text)))
    return _text(text, [(at, Site(path, number), "") for number, at in enumerate(starts, line)])


def aligned(text: str, source: Text, start: int = 0) -> tuple[Text, int]:
    """Place a value that its source spells with folds, quotes or escapes, by finding each word.

    Also returns how far the source was read.
    """
    marks: list[Mark] = []
    for word in _WORD.finditer(text):
        found = source.find(word[0], start, start + _MAX_SKIPPED + len(word[0]))
        site = source.site_at(max(found, start))
        start = start if found < 0 else found + len(word[0])
        if not marks or marks[-1][1] != site:
            marks.append((word.start() if marks else 0, site, ""))
    return _text(text, marks or [(0, source.site_at(start), "")]), start


def cut(text: str, start: int, end: int | None = None) -> Text:
    marks, end = marks_of(text), len(text) if end is None else end
    if len(marks) > 1:
        first = max(bisect_right(marks, start, key=_start) - 1, 0)
        inside = marks[first : max(bisect_left(marks, end, key=_start), first + 1)]
        marks = [(max(at - start, 0), site, source) for at, site, source in inside]
    return _text(text[start:end], marks, is_assumed(text))


def join(parts: Iterable[str], separator: str = "") -> Text:
    parts = list(parts)
    if len(parts) == 1 and isinstance(parts[0], Text):
        return parts[0]
    marks: list[Mark] = []
    offset = 0
    for part in parts:
        for at, site, source in marks_of(part) if part else ():
            if not marks or marks[-1][1] != site or marks[-1][2] != source:
                marks.append((offset + at, site, source))
        offset += len(part) + len(separator)
    marks = marks or [mark for part in parts for mark in marks_of(part)][:1]  # of empty text
    return _text(separator.join(parts), marks, any(map(is_assumed, parts)))


def split(text: str) -> list[Text]:
    return [cut(text, *word.span()) for word in _WORD.finditer(text)]


def replaced(
    pattern: str | re.Pattern[str], new: Callable[[re.Match[str]], str], text: str
) -> Text:
    """As `re.sub`. What comes without places takes that of the text which it replaces."""
    parts: list[str] = []
    end = 0
    for found in re.finditer(pattern, text):
        value, old = new(found), cut(text, *found.span())
        parts += cut(text, end, found.start()), placed(value, old.site) if old.marks else value
        end = found.end()
    return join([*parts, cut(text, end)])


def quoted(words: Iterable[str]) -> Text:
    """The shell text that gives exactly these words."""
    return join((join(["'", replaced("'", lambda _: "'\\''", w), "'"]) for w in words), " ")


def either(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    """What both lists start with, and then every word of both as unsure, in one item.

    So a flag that may be passed stays in view. A string is a list of one.
    """
    is_string = len(first) <= 1 and len(second) <= 1
    ours, theirs = (split("".join(s) and s[0]) if is_string else s for s in (first, second))
    count = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False))))
    rests = [[word for item in side[count:] for word in split(item)] for side in (ours, theirs)]
    seen = {_identity(word) for word in rests[0]}
    words = [*rests[0], *(word for word in rests[1] if _identity(word) not in seen)]
    unsure: list[str] = list(map(_unsure, words[:_MAX_ALTERNATIVES]))
    if not words or any(rest and not _STANDS_ALONE.match(rest[0]) for rest in rests):
        unsure.insert(0, cut(_unsure(words[0]), len(words[0].if_passed)) if words else UNKNOWN)
    if not is_string:
        return (*first[:count], join(unsure, " "))
    before = " " * any(value[:1].isspace() for value in (*first, *second))
    if count:
        ends = [word.end() for word in _WORD.finditer(first[0])]
        before = join([cut(first[0], 0, ends[count - 1]), " "])
    after = " " * any(value[-1:].isspace() for value in (*first, *second))
    return (join([before, join(unsure, " "), after]),)


def items(values: Iterable[str]) -> list[str]:
    """The items of a list, with the alternatives of `either` as words of their own."""
    return [
        word
        for value in values
        for word in (split(value) if isinstance(value, Text) and not value.is_sure else [value])
    ]


def _identity(word: Text) -> tuple[str, Site | None]:
    return word.if_passed, word.site if word.marks else None


def _unsure(word: Text) -> Text:
    word = word.if_passed
    return join([word, unknown(word.site_at(-1), _CONDITION) if word.marks else UNKNOWN])
