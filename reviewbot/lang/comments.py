"""The comments of a text file, in the syntax that its suffix implies."""

import posixpath
import re

from reviewbot.repo.snapshot import Snapshot

# Each pattern passes over strings and captures a comment's text. Whatever is left open runs to
# the end of its line or of the file, so that no text is scanned twice.
_DOUBLE = r'"(?:[^"\\\n]|\\[\s\S])*+"?'
_SINGLE = r"'(?:[^'\\\n]|\\[\s\S])*+'?"
_TRIPLE = "|".join(rf"{q * 3}(?:[^{q}\\]|\\[\s\S]|{q}(?!{q * 2}))*+(?:{q * 3})?" for q in "\"'")
_PYTHON = rf"{_TRIPLE}|{_DOUBLE}|{_SINGLE}|#+(.*)"
_C = rf"{_DOUBLE}|(?<!\d){_SINGLE}|//+(.*)|/\*([\s\S]*?)(?:\*/|\Z)"
_MARKUP = r"<!--([\s\S]*?)(?:-->|\Z)|\{/\*([\s\S]*?)(?:\*/\}|\Z)"
# In YAML and shell, a quote inside a word opens no string, and a `#` inside one no comment.
_HASH = rf"(?<!\w)(?:{_DOUBLE}|'[^'\n]*+'?)|(?<!\S)#+(.*)"
_SYNTAX = {
    suffix: pattern
    for pattern, suffixes in (
        (_PYTHON, ".py .pyi .pyx .toml"),
        (_C, ".c .cc .cpp .cu .cuh .h .hpp .go .rs .java .js .jsx .ts .tsx .proto .json .jsonc"),
        (_MARKUP, ".md .mdx .html .xml"),
    )
    for suffix in suffixes.split()
}


def comments(snapshot: Snapshot, path: str) -> dict[int, str]:
    """By line, without their marks. A docstring is not a comment. Raises `Unreadable`."""
    return snapshot.derive(_comments, path)


def _comments(snapshot: Snapshot, path: str) -> dict[int, str]:
    text = snapshot.text(path)
    found: dict[int, list[str]] = {}
    line, counted = 1, 0
    for match in re.finditer(_SYNTAX.get(posixpath.splitext(path)[1].lower(), _HASH), text):
        if match.lastindex:
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            for number, part in enumerate(match[match.lastindex].split("\n"), line):
                found.setdefault(number, []).append(part.strip())
    return {number: " ".join(parts) for number, parts in found.items()}
