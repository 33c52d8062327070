"""Constrain a value in YAML or JSON."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from reviewbot.config import Pattern
from reviewbot.conventions.schema import Convention, breach
from reviewbot.errors import Unreadable
from reviewbot.lang.data.documents import yaml_documents, yaml_items, yaml_line
from reviewbot.prose import code
from reviewbot.repo.novelty import unmatched
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault, step

if TYPE_CHECKING:
    import yaml

Problem = tuple[str, int | None, str]  # key, line, sentence


class DataConvention(Convention):
    key: str | tuple[str, ...]  # dotted, or a list where a key has a dot in it
    required: bool = False
    forbid: Pattern | None = None
    require: Pattern | None = None

    needs_one_of = "required", "forbid", "require"

    def check(self, context: Context) -> Iterator[Fault]:
        for file in self.files(context):
            if not file.path.lower().endswith((".yaml", ".yml", ".json")):
                continue
            with context.reading():
                problems = self._problems(context.head, file.path)
                before: list[Problem] = []
                if problems and file.old_file and self.covers(file.old_file):
                    with suppress(Unreadable):  # then all that the head says is new
                        before = self._problems(context.base, file.old_file)
                for key, line, text in unmatched(problems, before, lambda problem: problem[2]):
                    if not self.is_exempt(context.head, file.path, line):
                        seen = step(text, context.head, file.path, line)
                        yield self.fault(context, seen, path=file.path, line=line, symbol=key)

    def _problems(self, snapshot: Snapshot, path: str) -> list[Problem]:
        parts = self.key.split(".") if isinstance(self.key, str) else self.key
        documents = yaml_documents(snapshot, path)
        found = [pair for document in documents for pair in _find(document, parts, ())]
        if self.required and not found:
            key = ".".join(parts)
            return [(key, None, f"This file does not set {code(key)}.")]
        problems: list[Problem] = []
        for key, node in found:
            for scalar in node.value if isinstance(node.value, list) else [node]:
                value = getattr(scalar, "value", None)
                if isinstance(value, str) and (problem := breach(value, self.forbid, self.require)):
                    why = "" if problem == f"has {code(value)}" else f", which {problem}"
                    problems.append((key, yaml_line(scalar), f"{code(key)} is {code(value)}{why}."))
        return problems


def _find(
    node: "yaml.Node", parts: Sequence[str], trail: tuple[str, ...]
) -> "Iterator[tuple[str, yaml.Node]]":
    """`*` is one key, `**` any number of them. Lists are stepped through."""
    if not parts:
        yield ".".join(trail), node
        return
    if node.id == "sequence":  # type: ignore[attr-defined]
        for item in node.value:
            yield from _find(item, parts, trail)
        return
    if parts[0] == "**":
        yield from _find(node, parts[1:], trail)
    for key, value in {key.value: value for key, value in yaml_items(node)}.items():
        if fnmatchcase(key, parts[0]):
            yield from _find(value, parts if parts[0] == "**" else parts[1:], (*trail, key))
