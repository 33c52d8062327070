"""Path patterns in settings and packs. They follow the syntax of .gitignore."""

from collections.abc import Callable, Sequence
from functools import cache


def matches(path: str, patterns: Sequence[str]) -> bool:
    return bool(patterns) and _matcher(tuple(patterns))(path)


def validate(patterns: tuple[str, ...]) -> tuple[str, ...]:
    """Raise ValueError for a malformed pattern."""
    # Only escapes, ranges and negation can be malformed; the rest need not pay for the import.
    if any(mark in pattern for pattern in patterns for mark in "\\[!"):
        _matcher(patterns)
    return patterns


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    import re

    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines(patterns).match_file
    except re.error as error:
        raise ValueError(f"malformed pattern: {error}") from None
