"""The flags of a command line that is only partly known."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from reviewbot.lang.data.recipes.setting import UNKNOWN, Setting, scalar
from reviewbot.lang.shell.text import UNKNOWN as GAP
from reviewbot.lang.shell.text import Text, split

_MANY_WORDS = re.compile(r"(?i)args|flags|options|\[@\]")


@dataclass(frozen=True)
class Invocation:
    """One command or call, with its flags or keywords."""

    name: str  # tells it from the others in its file
    line: int
    settings: dict[str, Setting]
    is_complete: bool  # nothing unknown could hold further settings


def read_flags(name: str, line: int, texts: Sequence[Text], harmless: Sequence[str]) -> Invocation:
    """Read `--flag value`, `--flag=value` and `--switch`. The last of a name wins.

    Variables and expressions that match a `harmless` pattern hold no flags.
    """
    words = [word for text in texts for word in split(text) if not _is_harmless(word, harmless)]
    settings: dict[str, Setting] = {}
    is_complete, at = True, 0
    while at < len(words):
        word, at = words[at], at + 1
        flag, has_value, text = word.if_passed.partition("=")
        if not flag.startswith("--") or GAP in flag:
            is_complete &= not (GAP in flag and flag.startswith(("-", GAP)))
            continue
        place = word
        if not has_value and at < len(words) and not words[at].startswith("--"):
            place, text, at = words[at], words[at], at + 1
            is_complete &= not (
                text.startswith(GAP) and any(map(_MANY_WORDS.search, place.unknowns))
            )
        elif not has_value:
            text = "true"
        is_known = word.is_sure and GAP not in text
        settings[flag] = Setting(scalar(str(text)) if is_known else UNKNOWN, *place.site_at(-1))
    return Invocation(name, line, settings, is_complete)


def _is_harmless(word: Text, harmless: Sequence[str]) -> bool:
    names = word.unknowns if not word.strip(GAP) else ()
    return bool(names) and all(any(fnmatchcase(n, each) for each in harmless) for n in names)
