"""Find "update the submodule from A to B" and "replaces 3 commits"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reviewbot.claims.document import Block
from reviewbot.claims.statements.wording import (
    COUNT,
    REACH,
    counted,
    is_asserted,
    lead,
    quote,
    sentences,
    tail,
)

HASH = r"(?<![\w/#-])[0-9a-f]{7,40}(?![\w-])"
_ASIDE = r"(?: \([^()]{0,80}\))?"
_MOVE = re.compile(
    rf"(?:(?:\bfrom (?:commit )?)?(?P<old>{HASH}){_ASIDE}(?: to | ?(?:\u2192|->) ?|\.{{2,3}})"
    rf"|\b(?:to|at) )(?:commit )?(?P<new>{HASH})"
)
_COMMITS = re.compile(
    r"\b(?:(?P<loses>replac|drop|remov|discard|los)|(?P<some>includ|pick|contain)"
    r"|bring|pull|add|advanc|forward)\w{0,4}(?: in| up| by)? (?:the |all )?"
    rf"(?P<count>{COUNT})(?P<which>(?: [a-z-]{{1,15}}){{0,2}}) commits?\b",
    re.I,
)
ELSEWHEN = re.compile(
    r"\b(will|later|earlier|had|was|next|follow-?up|revert\w*|rebas\w+|tested|plus|on top)\b"
    r"|#\d{1,9} \w",
    re.I,
)


@dataclass(frozen=True)
class PinStatement:
    text: str
    line: int
    subject: str  # the words before it, which may name the submodule
    old: str | None
    new: str
    is_definite: bool = True  # nothing in the wording forbids refuting it


@dataclass(frozen=True)
class CommitCount:
    text: str
    line: int
    subject: str  # the words around it, which may name the submodule
    stated: str
    number: int
    are_lost: bool  # else they are gained
    is_total: bool = True  # else it may count only those that matter


def find_pins(document: Sequence[Block]) -> Iterator[PinStatement]:
    for sentence in sentences(document):
        text, previous = sentence.text.replace("`", ""), 0
        for move in _MOVE.finditer(text):
            start, end = move.span()
            subject = text[max(previous, start - REACH) : start]
            previous = end
            if is_asserted(text, start):
                is_definite = not ELSEWHEN.search(f"{subject} {tail(text, end)}")
                said = quote(text, start, end)
                yield PinStatement(
                    said, sentence.line, subject, move["old"], move["new"], is_definite
                )


def find_commit_counts(document: Sequence[Block]) -> Iterator[CommitCount]:
    for sentence in sentences(document):
        text = sentence.text.replace("`", "")
        for match in _COMMITS.finditer(text):
            start, end = match.span()
            if not is_asserted(text, start) or ELSEWHEN.search(lead(text, start)):
                continue
            is_narrowed = match["which"].strip() not in ("", "new", "upstream") or re.match(
                r" (that|which|for|to|needed|related|fixing|we)\b", tail(text, end)
            )
            yield CommitCount(
                quote(text, start, end),
                sentence.line,
                subject=text[max(0, start - REACH) : end + REACH],
                stated=text[match.start("count") : end],
                number=counted(match["count"]),
                are_lost=bool(match["loses"]),
                is_total=not (match["some"] or is_narrowed),
            )
