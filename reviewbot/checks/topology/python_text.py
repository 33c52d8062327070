"""What is known of a Python value that may end up on a command line."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from reviewbot.checks.topology.flags import GAP, Word

_MAX_PIECES = 2_000  # a program can double a string on every line


class Piece(NamedTuple):
    text: str  # GAP where it is not known
    line: int = 0
    is_sure: bool = True
    source: str = ""  # the expression that a gap stands for


class Constant(NamedTuple):
    value: int | float | None
    line: int


class Text(NamedTuple):
    """A string, a list of words with spaces between them, or something unknown: one gap."""

    pieces: tuple[Piece, ...]
    is_list: bool = False


Value = Constant | Text
SPACE = Piece(" ")


def gap(source: str = "") -> Text:
    return Text((Piece(GAP, source=source),))


def pieces_of(value: Value) -> tuple[Piece, ...]:
    return value.pieces if isinstance(value, Text) else (Piece(str(value.value), value.line),)


def joined(*values: Value, is_list: bool = False) -> Text:
    between = (SPACE,) * is_list
    pieces = tuple(piece for value in values for piece in (*between, *pieces_of(value), *between))
    return Text(pieces, is_list) if len(pieces) <= _MAX_PIECES else gap()


def plain(value: Value) -> tuple[object] | None:
    """The Python value, in a tuple, if it is wholly known."""
    if isinstance(value, Constant):
        return (value.value,)
    if value.is_list or any(piece.text == GAP or not piece.is_sure for piece in value.pieces):
        return None
    return ("".join(piece.text for piece in value.pieces),)


def either(first: Value, second: Value) -> Value:
    """What both start with, and then the rest of each, as unsure."""
    if first == second or (plain(first) and plain(first) == plain(second)):
        return first
    ours, theirs = pieces_of(first), pieces_of(second)
    shared = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(ours, theirs, strict=False))))
    rest = (*ours[shared:], SPACE, *theirs[shared:])
    pieces = (*ours[:shared], *(piece._replace(is_sure=False) for piece in rest))
    is_list = isinstance(first, Text) and first.is_list
    return Text(pieces, is_list) if len(pieces) <= _MAX_PIECES else gap()


def words_of(pieces: tuple[Piece, ...], path: str) -> Iterator[Word]:
    word: Word | None = None
    for piece in (*pieces, SPACE):
        for text in re.findall(r"\s+|\S+", piece.text):
            if text.isspace():
                if word:
                    yield word
                word = None
            elif word:
                is_sure = word.is_sure and piece.is_sure
                word = Word(word.text + text, path, piece.line or word.line, is_sure)
            else:
                may_be_flags = text == GAP and bool(re.search(r"(?i)(args|flags)\b", piece.source))
                word = Word(text, path, piece.line, piece.is_sure, may_be_flags)
