"""Hydra's grammar for a word of a command line: `a.b=1`, `+a={b: 1}`, `~a`, `group@package=x`."""

import re
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from reviewbot.lang.data.recipes.setting import UNKNOWN, scalar

GAP = "\0"  # in a word, text that only a real run would know
_OVERRIDE = re.compile(r"(\+\+|\+|~|)([A-Za-z_$][\w$./-]*)(?:@([\w$.-]*))?(?:=(.*))?", re.DOTALL)
_TOKEN = re.compile(
    r"""\s*("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\[\]{},:]|(?:\$\{[^}]*\}|\\.|[^\[\]{},:"'()=\\])+)"""
)
_MAX_VALUE = 10_000


class Word(NamedTuple):
    """An argument as its program gets it, after the shell has removed its quotes."""

    text: str
    path: str
    line: int


class Override(NamedTuple):
    word: Word
    sign: str  # "", "+", "++" or "~"
    key: str  # dotted, or a config group
    package: str | None
    value: Any  # plain data, or UNKNOWN. None also stands for the bare `~key`.


class Refusal(NamedTuple):
    """Why Hydra would stop at an override."""

    override: Override
    # `absent`: no such key, or no such group in the defaults list. `present`: `+` of what is
    # there. `option`: the group has no such file.
    kind: Literal["absent", "present", "option"]
    key: str  # what is absent or present: the shortest part of the key, or a key in a dict value
    error: str  # in Hydra's words
    choices: tuple[str, ...] = ()  # the keys or options that stand beside an absent one


def parse_override(word: Word) -> Override | None:
    """None for a word that is no override, or whose key is not known.

    The value is UNKNOWN if it holds a `GAP`, is a sweep or a function, or cannot be parsed. Within
    a list or a dict, only the items that hold a `GAP` are.
    """
    found = _OVERRIDE.fullmatch(word.text)
    if not found or (found[4] is None and found[1] != "~"):
        return None
    value = None if found[4] is None else _value(found[4])
    return Override(word, found[1], found[2], found[3], value)


def _value(text: str) -> Any:
    tokens, at = [], 0
    while len(text) < _MAX_VALUE and (token := _TOKEN.match(text, at)):
        tokens.append(token[1])
        at = token.end()
    if not text[at:].strip():
        tokens.reverse()
        with suppress(IndexError, ValueError, RecursionError):
            value = _element(tokens) if tokens else ""
            return UNKNOWN if tokens else value
    return UNKNOWN


def _element(tokens: list[str]) -> Any:
    """It takes its tokens from the end of the list."""
    if tokens[-1] not in ("[", "{"):
        text = ""
        while tokens and tokens[-1] not in (",", "]", "}", "[", "{"):
            text += tokens.pop()
        if not text:
            raise ValueError
        if text[0] not in "'\"":
            text = re.sub(r"\\(\W)", r"\1", text)
        return UNKNOWN if GAP in text else scalar(text.strip())
    is_dict = tokens.pop() == "{"
    items: dict[str, Any] = {}
    while tokens[-1] != ("}" if is_dict else "]"):
        if items and tokens.pop() != ",":
            raise ValueError
        key = tokens.pop().strip() if is_dict else str(len(items))
        if is_dict and (tokens.pop() != ":" or not re.fullmatch(r"[\w./-]+", key)):
            raise ValueError
        items[key] = _element(tokens)
    tokens.pop()
    return items if is_dict else list(items.values())
