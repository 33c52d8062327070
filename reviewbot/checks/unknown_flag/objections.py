"""What a parser has against some arguments."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Literal, NamedTuple

from reviewbot.lang.commands.loose import flag_of
from reviewbot.lang.commands.parsers.model import Flag, Parser
from reviewbot.lang.shell.text import UNKNOWN, Text, cut

_PLAIN_VALUE = re.compile(r"[\w.+][\w.+-]*")
_PLACEHOLDER = re.compile(r"[A-Z_]+|(your|my|some)[-_].*|.*[-_](name|here)")


class Objection(NamedTuple):
    kind: Literal["unknown", "ambiguous", "choice", "missing"]
    name: str  # of the flag
    value: str  # that is no choice
    word: Text | None  # None for what is missing
    flags: Sequence[Flag]  # that the name stands for

    @property
    def key(self) -> tuple[str, str, str]:
        return self.kind, self.name, self.value


def flag_names(arguments: Sequence[Text]) -> list[str]:
    return [name for word in arguments if (name := flag_of(word))]


def objections(parser: Parser, every: Sequence[Text]) -> list[Objection]:
    """A flag that it lacks counts, whether or not the parser would stop at it."""
    arguments = list(takewhile(lambda word: word != "--", every))
    found = list(_to_words(parser, arguments))
    return found or list(_missing(parser, arguments))


def stops(parser: Parser, objection: Objection) -> bool:
    """Whether the program surely ends with a usage error."""
    if objection.kind == "unknown":
        return parser.refuses(objection.name)
    return not (parser.is_open or parser.is_altered)


def _to_words(parser: Parser, arguments: Sequence[Text]) -> Iterator[Objection]:
    for at, word in enumerate(arguments):
        name = flag_of(word)
        if not name or "--help".startswith(name) or name.startswith("--your-"):
            continue
        flags = parser.matches(name)
        if not flags:
            yield Objection("unknown", name, "", word, flags)
        elif not parser.named(name) and len({f.dest for f in flags if f.is_sure}) > 1:
            yield Objection("ambiguous", name, "", word, flags)
        elif choices := parser.choices(name):
            values = [cut(word, len(name) + 1)] if "=" in word else arguments[at + 1 : at + 2]
            for value in (each for each in values if _is_value(each) and word.is_sure):
                if value not in choices and value.lstrip("0") not in choices:  # `08` may be 8
                    yield Objection("choice", name, str(value), value, flags)


def _is_value(word: str) -> bool:
    return bool(_PLAIN_VALUE.fullmatch(word)) and not _PLACEHOLDER.fullmatch(word)


def _missing(parser: Parser, arguments: Sequence[Text]) -> Iterator[Objection]:
    required = [flag for flag in parser.flags if flag.is_required and flag.is_sure and flag.names]
    if not required or not _are_all(parser, arguments):
        return
    given = {flag for name in flag_names(arguments) for flag in parser.matches(name)}
    for flag in required:
        short = tuple(name for name in flag.names if not name.startswith("--"))
        if flag not in given and not any(word.startswith(short) for word in arguments):
            yield Objection("missing", max(flag.names, key=len), "", None, [flag])


def _are_all(parser: Parser, arguments: Sequence[Text]) -> bool:
    """Whether no unknown word could be a further flag, and none makes the program stop early."""
    takes_value = False
    for word in arguments:
        name = flag_of(word)
        is_many = any(re.search(r"(?i)@|args|flags|opt", each) for each in word.unknowns)
        if word.startswith(UNKNOWN) and (is_many or not takes_value):
            return False
        if word in ("-h", "--help", "--version") or word.startswith("["):  # as a page marks options
            return False
        if word.startswith("-") and UNKNOWN in word and not name:
            return False
        takes_value = bool(
            name and "=" not in word and any(f.takes_value for f in parser.matches(name))
        )
    return True
