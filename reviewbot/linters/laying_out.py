"""Which part of a formatter's work on a patched file belongs to each patch."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

from reviewbot.errors import Unreadable
from reviewbot.lang.python.module import Module, read_module
from reviewbot.lang.python.syntax import parse
from reviewbot.linters.rewrites import Rewrite, cover, meeting, rewrites
from reviewbot.linters.statements import is_same_code, statement_spans
from reviewbot.model import Edit
from reviewbot.prose import split_lines
from reviewbot.repo.change import Change
from reviewbot.repo.edits import apply_edits

Patch = tuple[Edit, ...]  # an action's edits of one file


@dataclass(frozen=True)
class Source:
    """A file of the head."""

    change: Change
    path: str
    text: str
    module: Module | None  # if it parses

    @classmethod
    def at_head(cls, change: Change, path: str) -> "Source":
        text, module = change.head.text(path) if change.head.exists(path) else "", None
        with suppress(Unreadable):
            module = read_module(change.head, path)
        return cls(change, path, text, module)

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @cached_property
    def added(self) -> set[int]:
        file = self.change.by_new_path.get(self.path)
        return self.change.added_lines(file) if file else set()

    @cached_property
    def _spans(self) -> dict[int, range]:
        spans = statement_spans(self.module) if self.module else [range(1, len(self.lines) + 1)]
        return {line: span for span in spans for line in span}

    def reach(self, edit: Edit) -> range:
        """Its statements, the gaps around them, and the line after."""
        own = _old_lines(edit)
        ends = (own.start, max(own.start, own.stop - 1))
        whole = cover([own, *(self._spans.get(line, own) for line in ends)])
        start, stop = whole.start, whole.stop
        while start > 1 and start - 1 not in self._spans:
            start -= 1
        while stop <= len(self.lines) and stop not in self._spans:
            stop += 1
        return range(start, stop + 1)


class Patched:
    """A copy of a file with patches that do not reach each other."""

    def __init__(self, source: Source, patches: list[Patch]) -> None:
        self.source, self.patches = source, patches
        self._edits = sorted((edit for patch in patches for edit in patch), key=lambda e: e.line)
        self._places: dict[Edit, range] = {}  # of each one's new lines
        shift = 0
        for edit in self._edits:
            size = len(split_lines(edit.new))
            self._places[edit] = range(edit.line + shift, edit.line + shift + size)
            shift += size - len(_old_lines(edit))
        self.module: Module | None = None  # if the edits fit, and it parses
        with suppress(ValueError, Unreadable):
            text = apply_edits(source.text, self._edits)
            self.module = Module(text, parse(source.path, text))

    def laid_out(
        self, formatted: str, of_head: Callable[[], str], *, stands_in: bool
    ) -> list[tuple[Patch, Patch]]:
        """Each patch that must change, and what it becomes.

        Raises `Unreadable` or `ValueError` unless all of them stay the same code.
        """
        path, module = self.source.path, self.module
        if module is None:
            raise ValueError("it is not Python")
        if not (parts := list(_by_statement(path, module, formatted))):
            return []

        @cache
        def at_head() -> list[Rewrite]:
            head = self.source.module
            parts = _by_statement(path, head, of_head()) if head else ()
            return [piece for part in parts for piece in _pieces(part)]

        lines, found = split_lines(module.source), []
        for patch in self.patches:
            pieces = {p for edit in patch for p in self._due(edit, parts, at_head, stands_in)}
            if pieces and (edits := tuple(self._merged(patch, pieces, lines))):
                found.append((patch, edits))
        new = dict(found)
        after = apply_edits(self.source.text, [e for p in self.patches for e in new.get(p, p)])
        if found and not is_same_code(path, module.source, after):
            raise ValueError("part of the formatter's work is wrong without the rest")
        return found

    def _due(
        self,
        edit: Edit,
        parts: Sequence[Rewrite],
        at_head: Callable[[], list[Rewrite]],
        stands_in: bool,
    ) -> Iterator[Rewrite]:
        """What the formatter does to the edit's lines, and beside them because of it."""
        place = self._places[edit]
        for part in meeting(parts, range(place.start - 1, place.stop + 1), gaps=True):
            is_inside = part.lines.start < place.stop and place.start < part.lines.stop
            is_beside = part.lines.start <= place.stop and place.start <= part.lines.stop
            if not (is_inside or (is_beside and _is_gap(part))):
                continue
            if stands_in and any(
                each.lines and self.source.added.isdisjoint(each.lines)
                for each in meeting(at_head(), _old_lines(edit))
            ):
                return  # it rejects there what the real one accepted, so it is no guide
            for piece in _pieces(part):
                is_own = piece.lines.start < place.stop and place.start < piece.lines.stop
                if is_own or not any(
                    (each.old, each.new) == (piece.old, piece.new)
                    for each in meeting(at_head(), _around(self.source.reach(edit)), gaps=True)
                ):
                    yield piece

    def _merged(self, patch: Patch, pieces: set[Rewrite], lines: Sequence[str]) -> Iterator[Edit]:
        """Whatever one statement needs is one edit, which can be a suggestion."""
        groups: list[tuple[range, list[Edit], list[Rewrite]]] = []
        ordered = sorted(pieces, key=lambda each: (each.lines.start, each.lines.stop))
        owners = sorted(patch, key=lambda edit: edit.line)
        owned: dict[Edit, list[Rewrite]] = {edit: [] for edit in owners}
        for piece in ordered:
            at = bisect_left(owners, piece.lines.start, key=lambda e: self._places[e].stop)
            near = owners[max(at - 1, 0) : at + 1]
            owned[min(near, key=lambda e: _distance(self._places[e], piece.lines))].append(piece)
        for edit, own in owned.items():
            span, edits = cover([self._places[edit], *(each.lines for each in own)]), [edit]
            while groups and span.start <= groups[-1][0].stop:
                earlier = groups.pop()
                span, edits, own = cover([span, earlier[0]]), earlier[1] + edits, earlier[2] + own
            groups.append((span, edits, own))
        for span, edits, own in groups:
            first, last = edits[0], edits[-1]
            start = first.line - (self._places[first].start - span.start)
            stop = _old_lines(last).stop + (span.stop - self._places[last].stop)
            new = list(lines[span.start - 1 : span.stop - 1])
            for piece in reversed(own):
                new[piece.lines.start - span.start : piece.lines.stop - span.start] = [piece.new]
            old = "".join(self.source.lines[start - 1 : stop - 1])
            if old != "".join(new):
                yield Edit(path=first.path, line=start, old=old, new="".join(new))


def _by_statement(path: str, module: Module, formatted: str) -> Iterator[Rewrite]:
    """Each statement or gap that differs. The two trees say which is which, as no diff could."""
    if formatted == module.source:
        return
    other = Module(formatted, parse(path, formatted))
    old, new = split_lines(module.source), split_lines(formatted)
    pairs = zip(statement_spans(module), statement_spans(other), strict=True)
    cuts = [(1, 1)]
    for here, there in sorted(pairs, key=lambda pair: (pair[1].start, pair[0].start)):
        end = max(here.stop, here.start + 1), max(there.stop, there.start + 1)
        if here.start < cuts[-1][0] or there.start < cuts[-1][1]:  # it shares the last one's line
            cuts[-1] = max(cuts[-1], end)
        else:
            cuts += [(here.start, there.start), end]
    for (start, first), (stop, last) in pairwise([*cuts, (len(old) + 1, len(new) + 1)]):
        before, after = "".join(old[start - 1 : stop - 1]), "".join(new[first - 1 : last - 1])
        if before != after:
            yield Rewrite(range(start, stop), before, after)


def _pieces(part: Rewrite) -> Iterator[Rewrite]:
    for each in rewrites(part.old, part.new, lambda lines: lines):
        start = part.lines.start + each.lines.start - 1
        yield Rewrite(range(start, start + len(each.lines)), each.old, each.new)


def _is_gap(part: Rewrite) -> bool:
    return all(line.strip()[:1] in ("", "#") for line in split_lines(part.old + part.new))


def _old_lines(edit: Edit) -> range:
    return range(edit.line, edit.line + len(split_lines(edit.old)))


def _around(lines: range) -> range:
    return range(lines.start - 1, lines.stop)


def _distance(first: range, second: range) -> int:
    return max(first.start - second.stop, second.start - first.stop)
