"""Small helpers for the sentences in a report.

Report text is plain text in which `backticks` mark code. Nothing else is markup: the renderers
escape the rest.
"""

import re
from collections.abc import Iterable, Sequence


def code(text: object, limit: int = 160) -> str:
    """Mark text from the reviewed repository as code, on one line."""
    flat = " ".join(str(text).replace("`", "'").split()) or "''"
    return f"`{flat if len(flat) <= limit else flat[: limit - 3] + '...'}`"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Sequence[str], limit: int = 5) -> str:
    """Join as "a, b and c", or "a, b and 3 more" past the limit."""
    shown = [*items[:limit], f"{len(items) - limit} more"] if len(items) > limit else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    import difflib

    return next(iter(difflib.get_close_matches(word, list(choices), n=1, cutoff=cutoff)), None)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """The sentence that follows "unknown ...": the nearest choice, or else all of them."""
    known = sorted(choices)
    match = nearest(word, known)
    return f"Did you mean {code(match)}?" if match else f"Known: {', '.join(known) or 'none'}."


def split_lines(text: str) -> list[str]:
    """Lines with their endings. Unlike `str.splitlines`, a form feed ends no line."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
