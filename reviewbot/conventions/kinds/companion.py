"""A file has a twin that must exist, or must change with it."""

import glob
import posixpath
from collections.abc import Collection, Iterator
from typing import Literal

from reviewbot.conventions.schema import Convention, fill
from reviewbot.model import Origin
from reviewbot.prose import code
from reviewbot.repo import globs
from reviewbot.rule import Context, Fault, step


class CompanionConvention(Convention):
    companion: str  # a path from the root, with placeholders and wildcards
    must: Literal["change", "exist"] = "change"

    def check(self, context: Context) -> Iterator[Fault]:
        yield from self._unchanged(context) if self.must == "change" else self._absent(context)

    def _unchanged(self, context: Context) -> Iterator[Fault]:
        deleted = [f for f in context.change.files if not f.new and self.covers(f.old_file)]
        for file in [*self.files(context), *deleted]:
            if file.old and file.new and file.old.oid == file.new.oid:
                continue
            if self._twins(context.change.by_new_path, file.path):
                continue
            if not (twins := self._twins(context.head.entries, file.path)):
                continue
            with context.reading():
                lines = sorted(context.change.added_lines(file))
                verb = "changes" if file.new else "is deleted"
                if any(self.is_exempt(context.head, file.path, line) for line in lines):
                    continue
                twin = code(self._pattern(file.path))
                text = f"{code(file.path)} {verb}, and {twin} stays as it was."
                is_one_of_many = len(twins) > 1 and file.new
                seen = step(text, context.head, file.path if is_one_of_many else twins[0])
                line = lines[0] if lines else None
                yield self.fault(context, seen, path=file.path, line=line, symbol="unchanged")

    def _absent(self, context: Context) -> Iterator[Fault]:
        change = context.change
        paths = [file.path for file in self.files(context) if file.new_path != file.old_path]
        gone = [f.old_path for f in change.files if f.old_path and f.old_path != f.new_path]
        # The twin's own name is unknown here, so any file of its shape may have been one.
        shape = "/" + fill(
            self.companion,
            dict.fromkeys(("path", "dir", "subdir"), "**") | dict.fromkeys(("name", "stem"), "*"),
        )
        if any(globs.matches(path, [shape]) for path in gone):
            paths = [path for path in context.head.files() if self.covers(path)]
        for path in paths:
            old_path = change.base_path(path)
            if self._twins(context.head.entries, path):
                continue
            if (
                old_path
                and self.covers(old_path)
                and not self._twins(context.base.entries, old_path)
            ):
                continue
            with context.reading():
                if not self.is_exempt(context.head, path, None):
                    text = f"{code(path)} has no {code(self._pattern(path))} to go with it."
                    origin: Origin = "made-stale" if old_path == path else "introduced"
                    seen = step(text, context.head, path)
                    yield self.fault(context, seen, path=path, symbol="absent", origin=origin)

    def _pattern(self, path: str, *, escaped: bool = False) -> str:
        values = self.placeholders(path)
        if escaped:
            values = {key: glob.escape(value) for key, value in values.items()}
        return posixpath.normpath(fill(self.companion, values).lstrip("/"))

    def _twins(self, among: Collection[str], path: str) -> list[str]:
        if not any(mark in self.companion for mark in "*?["):
            twin = self._pattern(path)
            return [twin] if twin in among else []
        pattern = ["/" + self._pattern(path, escaped=True)]
        return [each for each in among if each != path and globs.matches(each, pattern)]
