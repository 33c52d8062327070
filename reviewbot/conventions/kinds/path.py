"""Forbid or require a pattern in the paths of new files."""

from collections.abc import Iterator

from reviewbot.config import Pattern
from reviewbot.conventions.schema import Convention, Example, breach
from reviewbot.prose import code
from reviewbot.rule import Context, Fault, step


class PathConvention(Convention):
    forbid: Pattern | None = None
    require: Pattern | None = None

    needs_one_of = "forbid", "require"

    def example(self, text: str) -> Example:
        return Example(head={text: "\n"})

    def check(self, context: Context) -> Iterator[Fault]:
        for file in self.files(context):
            problem = self._problem(file.path)
            if not problem or self._problem(file.old_path):
                continue
            with context.reading():
                if not self.is_exempt(context.head, file.path, None):
                    seen = step(f"The path {code(file.path)} {problem}.", context.head, file.path)
                    yield self.fault(context, seen, path=file.path, symbol="path")

    def _problem(self, path: str | None) -> str | None:
        return breach(path, self.forbid, self.require) if path and self.covers(path) else None
