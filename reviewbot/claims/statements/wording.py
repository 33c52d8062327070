"""Which sentences speak of the change itself."""

import re
from collections.abc import Iterator, Sequence

from reviewbot.claims.document import Block, Heading, Sentence
from reviewbot.claims.figures import NUMBER_WORDS

REACH = 120  # characters that are looked at around a match
MAX_STATEMENTS = 200  # of each kind
_INSTRUCTIONS = re.compile(
    r"\b(usage|how to|to (use|test|run|try)|examples?|repro\w*|steps|migrat\w+|workarounds?"
    r"|follow[- ]?ups?|todo|future|set-?up|(test|benchmark)\w*( plan)?:?$)",
    re.I,
)
_CLAUSE_END = re.compile(r"[;:!?]\s|\.\s|\s(?:but|while|whereas|although)\s")
_NOT_ASSERTED = re.compile(
    r"\b(not|never|no|nor|without|cannot|if|unless|until|whether|once|should|would|could|might|may"
    r"|must|ensure|make sure|please|todo|previously|used to)\b|n['\u2019]t\b",
    re.I,
)
COUNT = rf"(?<![\w.,#/-])(?:\d{{1,3}}(?:,\d{{3}}){{1,2}}|\d{{1,7}}|{'|'.join(NUMBER_WORDS)})"


def sentences(document: Sequence[Block]) -> Iterator[Sentence]:
    """Headings too, since a title often is the statement."""
    for block in document:
        if isinstance(block, Heading | Sentence):
            yield Sentence(block.text, block.line)


def outside_instructions(document: Sequence[Block]) -> Iterator[Sentence]:
    """Leaves out what stands under "Usage", or in the list after "To reproduce:"."""
    section: Heading | None = None
    introduced = False
    for block in document:
        if isinstance(block, Heading):
            introduced = False
            if section is None or block.level <= section.level:
                is_label = block.text.count(" ") < 4 and _INSTRUCTIONS.search(block.text[:REACH])
                section = block if is_label else None
        elif isinstance(block, Sentence) and block.text.endswith(":"):
            introduced = bool(_INSTRUCTIONS.search(block.text[-REACH:]))
        if isinstance(block, Heading | Sentence) and not (section or introduced):
            yield Sentence(block.text, block.line)


def lead(text: str, at: int) -> str:
    """The clause up to there."""
    return _CLAUSE_END.split(text[max(0, at - REACH) : at])[-1]


def tail(text: str, at: int) -> str:
    return _CLAUSE_END.split(text[at : at + REACH])[0]


def quote(text: str, start: int, end: int) -> str:
    whole = lead(text, start) + text[start:end] + tail(text, end)
    return whole.replace("`", "").strip(" .")


def is_asserted(text: str, at: int) -> bool:
    """Not denied, wished for or asked."""
    clause = re.split(r", | and ", lead(text, at))[-1]
    return not (text.endswith("?") or _NOT_ASSERTED.search(clause))


def counted(written: str) -> int:
    """The value of a match of COUNT."""
    if written[0].isdecimal():
        return int(written.replace(",", ""))
    return next(n for n, word in enumerate(NUMBER_WORDS) if re.fullmatch(word, written, re.I))
