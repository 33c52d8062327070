"""The commands that people type. The grammar is fixed: a comment can pass no option."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from reviewbot.prose import code
from reviewbot.render.markdown import ID_DIGITS

SHORTEST_SHA = 7
_OWN = re.compile(r"/reviewbot(?:\s+(\S+))?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)
_ID = re.compile(rf"`?([0-9a-f]{{{ID_DIGITS},16}})`?(?:\s+(.*))?", re.IGNORECASE | re.DOTALL)


class Command(NamedTuple):
    verb: str
    rest: str


def own_command(body: str) -> Command | None:
    match = _OWN.fullmatch(body.strip())
    return Command((match[1] or "").lower(), match[2] or "") if match else None


def finding_named(text: str) -> tuple[str | None, str]:
    """The id that `text` begins with, if any, and the rest of it."""
    match = _ID.fullmatch(text)
    return (match[1].lower(), match[2] or "") if match else (None, text)


def approved_sha(body: str, phrase: str) -> str | None:
    """What follows the phrase on the first line. None if the comment is not the phrase."""
    words = (r"/ok(?:ay)?" if word == "/ok" else re.escape(word) for word in phrase.split())
    pattern = r"\s+".join(words) + r"(?:\s+(.*))?"
    match = re.fullmatch(pattern, body.strip().partition("\n")[0].strip(), re.IGNORECASE)
    return (match[1] or "").strip("`").lower() if match else None


def sha_problem(typed: str, head: str, seen: Mapping[str, float], asked_at: float) -> str | None:
    """Why `typed` does not approve `head`. `seen` has every known head with its earliest time.

    Seven digits are 28 bits, so an author can make a second commit that begins with them.
    """
    if typed == head:
        return None
    if not typed:
        return "it names no commit"
    if not re.fullmatch(rf"[0-9a-f]{{{SHORTEST_SHA},}}", typed):
        return f"{code(typed, 50)} is not a commit id of {SHORTEST_SHA} or more digits"
    if not head.startswith(typed):
        return f"{code(typed, 50)} is not the head of this pull request"
    if any(sha != head and sha.startswith(typed) for sha in seen):
        return f"this pull request has had more than one head that begins with {code(typed)}"
    if not seen.get(head, asked_at) < asked_at:
        return f"{code(typed)} is not known to have been the head when the comment was written"
    return None
