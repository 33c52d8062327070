"""JSON as editors and bundlers take it."""

import re

STRING = r'"(?:[^"\\]|\\.)*"'
# What is never closed runs to the end, or each opening would be read to there again.
_JSON_EXTRAS = re.compile(rf"({STRING}?)|//[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*[}}\]])", re.DOTALL)


def without_json_extras(text: str) -> str:
    """Without comments and trailing commas, and with every line where it was."""
    for _ in ("comments", "commas that they hid"):
        text = _JSON_EXTRAS.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    return text
