"""What a Python file seems to say, judged by its text, to spare a parse. It may say too much."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

_FROM_IMPORT = re.compile(r"from +([\w.]+) +import\s*(\((?:#.*\n|[^)#])*\)|(?:.*\\\n)*.*)")
_CLASS_HEADER = re.compile(r"class (\w+)(?:\[[^\]]*\])?\(((?:[^()]|\([^()]*\))*)\)")
_ALIAS = re.compile(r"\n(\w+) = (?:[\w.]+\.)?(\w+)(?= *[#\n])")
# A string that is never closed matches too, or each quote in it would start a new search.
_COMMENT_OR_STRING = re.compile(
    r"#[^\n]*"
    + "".join(rf"|{q}{q}{q}(?:[^{q}\\]+|\\.?|{q}(?!{q}{q}))*+(?:{q}{{3}})?" for q in "\"'")
    + "".join(rf"|{q}(?:[^{q}\\\n]+|\\.?)*+{q}?" for q in "\"'"),
    re.DOTALL,
)
_QUOTED_NAME = re.compile(r"""["'][\w.]*["']""")


@lru_cache(maxsize=32)
def without_prose(text: str) -> str:
    """With no comment, and with every string emptied that is more than a dotted name."""

    def kept(found: re.Match[str]) -> str:
        if found[0].startswith("#"):
            return ""
        return found[0] if _QUOTED_NAME.fullmatch(found[0]) else '""'

    return _COMMENT_OR_STRING.sub(kept, text)


@lru_cache(maxsize=1)
def from_imports(text: str) -> list[tuple[str, list[str]]]:
    """Each statement's module, and the words that follow `import`."""
    return [
        (module, re.findall(r"\w+|\*", re.sub("#.*", "", names)))
        for module, names in _FROM_IMPORT.findall(text)
    ]


def derived_names(text: str, names: Collection[str]) -> Iterator[tuple[str, str]]:
    """Pairs of one of the names and a subclass or an alias of it."""
    return (pair for pair in derivations(text) if pair[0] in names)


def derivations(text: str) -> Iterator[tuple[str, str]]:
    for name, header in _CLASS_HEADER.findall(text):
        yield from ((base, name) for base in re.findall(r"\w+", header))
    yield from ((old, new) for new, old in _ALIAS.findall(text))
    for _, words in from_imports(text):
        for old, word, new in zip(words, words[1:], words[2:], strict=False):
            if word == "as":
                yield old, new


def definition_line(text: str, name: str) -> int | None:
    """Where the text plainly defines or assigns a top-level name."""
    pattern = rf"\n(?:(?:async def|def|class) {name}\b|{name}(?: =|: .* =) )"
    found = re.search(pattern, f"\n{text}")
    if not found or any(text.count(mark * 3, 0, found.start()) % 2 for mark in "\"'"):
        return None  # the line may be in a docstring
    return text.count("\n", 0, found.start()) + 1
