"""The flags of a command line that is only partly known."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from reviewbot.lang.data.recipes.setting import UNKNOWN, Setting, scalar

GAP = "\0"  # in a word, text that only a real run would know; the shell's UNKNOWN is the same


class Word(NamedTuple):
    text: str
    path: str
    line: int
    is_sure: bool = True  # False where a condition decides whether it is passed
    may_be_flags: bool = False  # a gap that, after a flag, need not be that flag's value


@dataclass(frozen=True)
class Invocation:
    """One command or call, with its flags or keywords."""

    name: str  # tells it from the others in its file
    line: int
    settings: dict[str, Setting]
    is_complete: bool  # nothing unknown could hold further settings


def read_flags(name: str, line: int, words: Sequence[Word]) -> Invocation:
    """Read `--flag value`, `--flag=value` and `--switch`. The last of a name wins."""
    settings: dict[str, Setting] = {}
    is_complete, at = True, 0
    while at < len(words):
        word, at = words[at], at + 1
        flag, has_value, text = word.text.partition("=")
        if not flag.startswith("--") or GAP in flag:
            is_complete &= not (GAP in flag and flag.startswith(("-", GAP)))
            continue
        place = word
        if not has_value and at < len(words) and not words[at].text.startswith("--"):
            place, text, at = words[at], words[at].text, at + 1
            is_complete &= not place.may_be_flags
        elif not has_value:
            text = "true"
        is_known = word.is_sure and place.is_sure and GAP not in text
        settings[flag] = Setting(scalar(text) if is_known else UNKNOWN, place.path, place.line)
    return Invocation(name, line, settings, is_complete)
