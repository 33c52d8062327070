"""Path patterns in settings and packs. They follow the syntax of .gitignore."""

import re
from collections.abc import Callable, Sequence
from functools import cache


def matches(path: str, patterns: Sequence[str]) -> bool:
    key = tuple(patterns)
    # Most paths lack a word of each pattern, and then nothing is imported or compiled.
    has_words = (all(word in path for word in words) for words in _literal_words(key))
    return any(has_words) and _matcher(key)(path)


def validate(patterns: tuple[str, ...]) -> tuple[str, ...]:
    """Raise ValueError for a malformed pattern."""
    # Only escapes, ranges and negation can be malformed; the rest need not pay for the import.
    if any(mark in pattern for pattern in patterns for mark in "\\[!"):
        _matcher(patterns)
    return patterns


@cache
def _literal_words(patterns: tuple[str, ...]) -> list[list[str]]:
    """For each pattern, words that every path that it matches must hold."""
    return [[] if re.search(r"[\\\[]", each) else re.findall(r"\w+", each) for each in patterns]


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns).match_file
    except re.error as error:
        raise ValueError(f"malformed pattern: {error}") from None
