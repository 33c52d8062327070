"""A file must be listed in another."""

import posixpath
import re
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from reviewbot.config import Globs
from reviewbot.conventions.schema import Convention, fill
from reviewbot.model import Origin
from reviewbot.prose import code
from reviewbot.repo import globs
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, step

# What may stand before an entry. A bare name may end a longer path or a dotted name; a path may
# only be joined to `.` or to a variable, such as `$ROOT/`.
_BEFORE_NAME = r"(?<![\w-])"
_BEFORE_PATH = r"(?:(?<![\w./-])(?:\./)?|(?:\$\w+|[)}])\"?/|(?<=\]\()/)"


class ListedInConvention(Convention):
    lists: Annotated[Globs, Field(min_length=1)]
    entry: Annotated[tuple[str, ...], Field(min_length=1)] = ("{path}",)  # any of these will do

    def check(self, context: Context) -> Iterator[Fault]:
        change = context.change
        paths = [file.path for file in self.files(context) if file.new_path != file.old_path]
        if not paths and not any(globs.matches(f.old_file or "", self.lists) for f in change.files):
            return
        now, before = self._contents(context.head), self._contents(context.base)
        # Only a list that loses a line can stop naming a file that stays.
        if any({*before[e].split("\n")} - {*now.get(e, "").split("\n"), ""} for e in before):
            paths = [path for path in context.head.files() if self.covers(path)]
        for path in paths:
            old_path = change.base_path(path)
            was_covered = old_path is not None and self.covers(old_path)
            if self._is_listed(path, now) or list(now) == [path]:
                continue
            if was_covered and not self._is_listed(old_path or "", before):
                continue
            with context.reading():
                if self.is_exempt(context.head, path, None) or not context.head.read(path).strip():
                    continue
                homes = [each for each in now if each != path]
                where = " or ".join(code(each.lstrip("/")) for each in self.lists)
                text = f"{code(path)} is {'no longer' if was_covered else 'not'} listed in {where}."
                seen = step(text, context.head, homes[0] if len(homes) == 1 else path)
                origin: Origin = "made-stale" if old_path == path else "introduced"
                yield self.fault(context, seen, path=path, symbol="unlisted", origin=origin)

    def _contents(self, snapshot: Snapshot) -> dict[str, str]:
        """Each list's text. An entry that is commented out does not count."""
        comment = {True: r"<!--[\s\S]*?-->", False: r"(?m)(?:^\s*#|[ \t]#\s).*"}
        return {
            path: re.sub(comment[path.endswith(".md")], "", snapshot.text(path))
            for path in snapshot.files()
            if globs.matches(path, self.lists)
        }

    def _is_listed(self, path: str, contents: dict[str, str]) -> bool:
        values = self.placeholders(path)
        for home, text in contents.items():
            if home == path:
                continue
            relative = posixpath.relpath(f"/{path}", f"/{posixpath.dirname(home)}")
            values |= {"relative": relative, "relative-stem": posixpath.splitext(relative)[0]}
            for template in self.entry:
                entry = posixpath.normpath(fill(template, values).lstrip("/"))
                start = _BEFORE_NAME if template.startswith(("{name}", "{stem}")) else _BEFORE_PATH
                whole = rf"{start}{re.escape(entry)}(?![\w/-]|\.\w)"
                if entry in text and re.search(whole, text):
                    return True
        return False
