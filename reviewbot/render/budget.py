"""Keep Markdown within GitHub's limit on a body, and say what was cut."""

from collections.abc import Sequence
from typing import NamedTuple

from reviewbot.prose import count
from reviewbot.render.blocks import folded, joined

# GitHub refuses more than 65,535, counted in characters for comments and in bytes for check runs.
BODY_BYTES = 60_000
_NOTICE_BYTES = 100


def size(text: str) -> int:
    return len(text.encode())


class Section(NamedTuple):
    blocks: Sequence[str]
    fold: str = ""  # the title under which it is folded

    def text(self, limit: int | None = None) -> str:
        """It is cut before it is folded, so that the fold always closes."""
        frame = size(folded(self.fold, ".")) if self.fold else 0
        body = joined(self.blocks) if limit is None else clipped(self.blocks, limit - frame)
        return folded(self.fold, body) if self.fold else body


def share_out(sections: Sequence[Section], limit: int) -> str:
    """Short sections stay whole, and the long ones share what is left."""
    fitted: dict[int, str] = {}
    by_size = sorted(range(len(sections)), key=lambda index: size(sections[index].text()))
    for index in by_size:
        fitted[index] = sections[index].text(limit // (len(sections) - len(fitted)) - 2)
        limit -= size(fitted[index]) + 2
    return joined(fitted[index] for index in sorted(fitted))


def clipped(blocks: Sequence[str], limit: int) -> str:
    """Cuts only between lines, and never inside a fence, so that quoted text stays text."""
    if size(whole := joined(blocks)) <= limit:
        return whole
    kept, cut, room = [], 0, limit - _NOTICE_BYTES
    for block in filter(None, blocks):
        pieces = [block] if block.startswith("```") else block.split("\n")
        shown = []
        for piece in pieces:
            if cut or size(piece) + 2 > room:
                cut += piece.count("\n") + 1
            else:
                shown.append(piece)
                room -= size(piece) + 2
        kept.append("\n".join(shown))
    return joined([*kept, f"_Cut to fit GitHub's size limit: {count(cut, 'more line')}._"])
