"""Forbid or require text."""

import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from reviewbot.config import Pattern
from reviewbot.conventions.schema import Convention, fill
from reviewbot.errors import BinaryFile
from reviewbot.lang.comments import comments
from reviewbot.prose import code
from reviewbot.repo.change import FileChange
from reviewbot.repo.novelty import unmatched
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, Review, step


class _Line(NamedTuple):
    file: FileChange
    number: int
    text: str  # stripped, so that indenting a line does not make it new


class TextConvention(Convention):
    forbid: Pattern | None = None
    forbid_removing: Pattern | None = None
    require: Pattern | None = None
    only_comments: bool = False

    needs_one_of = "forbid", "forbid_removing", "require"

    def check(self, context: Context) -> Iterator[Fault]:
        if self.forbid:
            yield from self._added(context, self.forbid)
        if self.forbid_removing:
            yield from self._removed(context, self.forbid_removing)
        for file in self.files(context) if self.require else ():
            with context.reading():
                yield from self._missing(context, file)

    def _added(self, context: Context, pattern: str) -> Iterator[Fault]:
        added, removed = self._matching_lines(context, pattern)
        for file, number, text in unmatched(added, removed, lambda line: line.text):
            if not self.is_exempt(context.head, file.path, number):
                seen = step(f"This change adds {code(text)}.", context.head, file.path, number)
                yield self.fault(context, seen, path=file.path, line=number, symbol=text)

    def _removed(self, context: Context, pattern: str) -> Iterator[Fault]:
        added, removed = self._matching_lines(context, pattern)
        for file, number, text in unmatched(removed, added, lambda line: line.text):
            hunk = next(each for each in context.change.hunks(file) if number in each.removed)
            if any(line.file == file and line.number in hunk.added for line in added):
                continue  # edited into something that still matches
            line = None
            if file.new_file:
                line = min(hunk.added.start, len(context.head.lines(file.path)))
                if self.is_exempt(context.head, file.path, line, hunk.added.stop - 1):
                    continue
            seen = step(
                f"This change removes {code(text)}.", context.base, file.old_path or "", number
            )
            yield self.fault(context, seen, path=file.path, line=line, symbol=text)

    def _missing(self, context: Context, file: FileChange) -> Iterator[Fault]:
        assert self.require
        was_covered = self.covers(file.old_file)
        # Only a new file must have this year; an old one keeps the year that it has.
        year = r"\d{4}" if file.old_file else context.review.once(_year)
        template = self.require.replace("{year}", year)

        def has_it(snapshot: Snapshot, path: str) -> bool:
            pattern = fill(template, self.placeholders(path), as_pattern=True)
            text = "\n".join(self._lines(snapshot, path).values())
            return not _text(snapshot, path).strip() or bool(re.search(pattern, text, re.MULTILINE))

        if has_it(context.head, file.path) or self.is_exempt(context.head, file.path, None):
            return
        if was_covered and not has_it(context.base, file.old_path or ""):
            return
        verb = "no longer has" if was_covered else "has no"
        noun = "comment" if self.only_comments else "text"
        text = f"{code(file.path)} {verb} {noun} that matches {code(template)}."
        seen = step(text, context.head, file.path)
        yield self.fault(context, seen, path=file.path, symbol="missing")

    def _matching_lines(self, context: Context, template: str) -> tuple[list[_Line], list[_Line]]:
        """The added and the removed lines that match, each side judged in its own scope."""
        change = context.change
        added: list[_Line] = []
        removed: list[_Line] = []
        for file in change.files:
            sides = [(added, change.head, file.new_file), (removed, change.base, file.old_file)]
            whole = self.covers(file.new_file) != self.covers(file.old_file)
            for found, snapshot, path in sides:
                if path is None or not self.covers(path) or context.is_excluded(path):
                    continue
                with context.reading():
                    filled = fill(template, self.placeholders(path), as_pattern=True)
                    matches = re.compile(filled.replace(r"\{year\}", r"\d{4}")).search
                    lines = self._lines(snapshot, path).items()
                    hits = [
                        _Line(file, number, text.strip()) for number, text in lines if matches(text)
                    ]
                    if hits and not whole:
                        edited_in = change.added_lines if found is added else change.removed_lines
                        edited = edited_in(file)
                        hits = [hit for hit in hits if hit.number in edited]
                    # Leaving the scope by a rename removes no line.
                    if not (whole and found is removed and file.new_file):
                        found += hits
        return added, removed

    def _lines(self, snapshot: Snapshot, path: str) -> dict[int, str]:
        text = _text(snapshot, path)
        if self.only_comments and text:
            return comments(snapshot, path)
        return dict(enumerate(text.split("\n"), 1))


def _text(snapshot: Snapshot, path: str) -> str:
    try:
        return snapshot.text(path)
    except BinaryFile:
        return ""


def _year(review: Review) -> str:
    """The head's own year, so that an old change is judged as it was then."""
    if (commit := review.change.head.commit) is None:
        return str(date.today().year)
    return review.change.repository.git.text("log", "-1", "--format=%cs", commit, "--")[:4]
