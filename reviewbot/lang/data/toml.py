"""Text to TOML, within bounds."""

import re
import tomllib
from typing import Any

from reviewbot.repo.text import LONG_NUMBER

_MAX_TOML_DEPTH = 100
# tomllib takes quadratic time and memory for the parts of one key.
_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*(?:[\w-]++|"[^"\n]*"|'[^'\n]*')[ \t]*){{{_MAX_TOML_DEPTH}}}"""
)


def parse_toml(text: str) -> dict[str, Any]:
    """The result is safe to walk recursively and to print. Raises `ValueError`."""
    too_deep = ValueError(f"it nests more than {_MAX_TOML_DEPTH} levels deep")
    if _DEEP_KEY.search(text):
        raise too_deep
    if LONG_NUMBER.search(text):
        raise ValueError("it holds a number too long to read")
    try:
        document = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    level: list[Any] = [document]
    for _ in range(_MAX_TOML_DEPTH):
        members = (each.values() if isinstance(each, dict) else each for each in level)
        level = [each for inner in members for each in inner if isinstance(each, dict | list)]
        if not level:
            return document
    raise too_deep
