"""Split what a tool would do to a file into pieces that can be judged one by one."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from reviewbot.model import Edit
from reviewbot.prose import split_lines
from reviewbot.repo.edits import differences
from reviewbot.repo.hunks import Hunk

_SPACING = re.compile(r"[\s'\"]")


@dataclass(frozen=True)
class Rewrite:
    lines: range  # empty for an insertion before its start
    old: str
    new: str
    _start: int = field(init=False)  # since all empty ranges are equal

    def __post_init__(self) -> None:
        object.__setattr__(self, "_start", self.lines.start)

    def edit(self, path: str) -> Edit:
        return Edit(path=path, line=self.lines.start, old=self.old, new=self.new)

    def changed_lines(self) -> list[str]:
        """The lines that it removes or adds."""
        old, new = split_lines(self.old), split_lines(self.new)
        return [line for i, j, k, m in differences(old, new) for line in (*old[i:j], *new[k:m])]


def rewrites(before: str, after: str, widen: Callable[[range], range]) -> list[Rewrite]:
    """`widen` extends changed lines to the whole of what they are part of."""
    old, new = split_lines(before), split_lines(after)
    pieces: list[tuple[int, int, int]] = []  # a slice of `old`, and the lines that it gains
    for i, j, k, m in _line_by_line(old, new):
        wide = widen(range(i + 1, j + 1))
        start, end, gain = min(i, wide.start - 1), max(j, wide.stop - 1), (m - k) - (j - i)
        while pieces and (start < pieces[-1][1] or start == pieces[-1][0]):
            earlier = pieces.pop()
            start, end, gain = min(start, earlier[0]), max(end, earlier[1]), gain + earlier[2]
        pieces.append((start, end, gain))
    found, shift = [], 0
    for start, end, gain in pieces:
        replacement = "".join(new[start + shift : end + shift + gain])
        found.append(Rewrite(range(start + 1, end + 1), "".join(old[start:end]), replacement))
        shift += gain
    return found


def _line_by_line(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int, int, int]]:
    """The differences, with neighbours taken apart where a line is only respaced or requoted."""
    for i, j, k, m in differences(old, new):
        while j - i > 1 and m - k > 1 and _SPACING.sub("", old[i]) == _SPACING.sub("", new[k]):
            if old[i] != new[k]:
                yield i, i + 1, k, k + 1
            i, k = i + 1, k + 1
        yield i, j, k, m


def lines_at_base(hunks: Sequence[Hunk], lines: range) -> range:
    """Where lines of the head were. Rewritten lines map to all that they replaced."""

    def at_base(line: int) -> range:
        shift = 0
        if after := bisect_right(hunks, line, key=lambda hunk: hunk.added.start):
            hunk = hunks[after - 1]
            if line in hunk.added:
                return hunk.removed
            shift = hunk.removed.stop - hunk.added.stop
        return range(line + shift, line + shift + 1)

    start = at_base(lines.start).start
    return range(start, at_base(lines[-1]).stop if lines else start)


def meet(first: range, second: range) -> bool:
    """Whether they share a line, or are the same gap between lines."""
    shared = range(max(first.start, second.start), min(first.stop, second.stop))
    return bool(shared) or (not first and not second and first.start == second.start)


def meeting(ordered: Sequence[Rewrite], lines: range, *, gaps: bool = False) -> list[Rewrite]:
    """Those that meet the lines. With `gaps`, also those that insert between two of them."""
    first = bisect_left(ordered, lines.start, key=lambda each: each.lines.stop)
    near = ordered[first : bisect_right(ordered, lines.stop, key=lambda each: each.lines.start)]
    return [
        each
        for each in near
        if meet(each.lines, lines) or (gaps and lines.start < each.lines.start < lines.stop)
    ]


def cover(spans: Iterable[range]) -> range:
    spans = list(spans)
    return range(min(span.start for span in spans), max(span.stop for span in spans))


def describe(lines: range) -> str:
    return f"lines {lines.start}-{lines[-1]}" if len(lines) > 1 else f"line {lines.start}"
