"""Hold a reader that is not trusted to the description's own words."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby

from reviewbot.claims.cleaning import plain
from reviewbot.claims.document import Block, Heading, Sentence, Table
from reviewbot.claims.figures import Figure, figures
from reviewbot.claims.statements.wording import is_asserted
from reviewbot.model import Claim

_LONGEST_QUOTE = 600
_SHORTEST_QUOTE = 8


class Misquoted(Exception):
    """The description does not have those words."""


@dataclass(frozen=True)
class Quote:
    """A span of `around`, the sentences that it touches. All offsets are into those."""

    blocks: Sequence[Heading | Sentence]
    start: int
    end: int

    @cached_property
    def around(self) -> str:
        return " ".join(_bare(block.text) for block in self.blocks)

    @property
    def text(self) -> str:
        return self.around[self.start : self.end].rstrip(".")

    @property
    def line(self) -> int:
        return self.blocks[0].line

    def figure(self, written: str, *taken: Figure) -> Figure:
        """Whole, with the sign, unit and "~" that it has here: "20%" is not in "120%"."""
        written = _bare(plain(written))
        values = [abs(each.value) for each in figures(written)]
        for each in figures(self.around):
            is_inside = self.start < each.end <= self.end and written in self.text
            is_whole = written in f"{each.text} times" and values == [abs(each.value)]
            if is_inside and is_whole and each not in taken:
                return each
        raise Misquoted

    def find(self, written: str) -> re.Match[str]:
        """Whole words: neither "batch" in "micro_batch" or "val.batch", nor "2" in "2.5"."""
        words = re.escape(_bare(plain(f"`{written}`")))
        pattern = rf"(?<![\w.-])(?<!\d,){words}(?![\w-]|\.\w|,\d{{3}})"
        for match in re.finditer(pattern, self.around) if words else ():
            if self.start <= match.start() and match.end() <= self.end:
                return match
        raise Misquoted

    def asserts(self, at: int) -> bool:
        for sentence in (_bare(block.text) for block in self.blocks):
            if at <= len(sentence):
                break
            at -= len(sentence) + 1
        return is_asserted(sentence, at)

    def is_near(self, claim: Claim) -> bool:
        return self.line <= (claim.line or 0) <= self.blocks[-1].line or self.text in claim.text


def locate(document: Sequence[Block], quote: str) -> Quote:
    """Markup and spacing aside. It may span paragraphs, but no table. Raises `Misquoted`."""
    for wanted in (_bare(quote), _bare(plain(quote))):
        if not _SHORTEST_QUOTE <= len(wanted) <= _LONGEST_QUOTE:
            continue
        for _, run in groupby(document, key=lambda block: isinstance(block, Table)):
            blocks = [block for block in run if not isinstance(block, Table)]
            texts = [_bare(block.text) for block in blocks]
            if (at := " ".join(texts).find(wanted)) >= 0:
                starts = [0, *accumulate(len(text) + 1 for text in texts)]
                first, last = (bisect_right(starts, n) - 1 for n in (at, at + len(wanted) - 1))
                at -= starts[first]
                return Quote(blocks[first : last + 1], at, at + len(wanted))
    raise Misquoted


def has_unread_prose(document: Sequence[Block], claims: Sequence[Claim]) -> bool:
    """Whether words are left once the claims are taken out. Headings count only with a figure."""
    for block in (each for each in document if not isinstance(each, Table)):
        rest = _bare(block.text)
        own = (_bare(claim.text) for claim in claims if claim.line == block.line)
        for text in sorted(own, key=len, reverse=True):
            rest = rest.replace(text, " ")
        if figures(rest) or (isinstance(block, Sentence) and len(re.findall(r"\w+", rest)) > 1):
            return True
    return False


def prose_of(document: Sequence[Block]) -> str:
    """A paragraph to a line."""
    paragraphs = groupby(document, key=lambda block: block.line)
    return "\n".join(" ".join(map(_shown, blocks)) for _, blocks in paragraphs)


def _shown(block: Block) -> str:
    if isinstance(block, Table):
        return "[a table]"
    return "# " * isinstance(block, Heading) + block.text


def _bare(text: str) -> str:
    return " ".join(text.replace("`", "").split())
