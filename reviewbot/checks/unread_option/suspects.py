"""Options that may have no reader, judged by text alone, so that the usual change costs little."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.checks.unread_option.options import CONFIG_CLASS, may_declare
from reviewbot.lang.layout import is_test_code
from reviewbot.lang.python.mentions import Spot
from reviewbot.repo.change import FileChange
from reviewbot.repo.search import search
from reviewbot.rule import Context

_FLAG = re.compile(r"(?:add_argument\(.*?|^\s*)[\"']--?(\w[\w-]*)[\"'] *[,)]|\bdest *= *[\"'](\w+)")
_FIELD = re.compile(r"\s+([^\W_]\w*) *: *[\w\"'(].*(?<!,)$")
_CLASS = re.compile(rf"\s*class {CONFIG_CLASS}\b")
_DEFINITION = re.compile(r"(\s*)(class|def|async def) ")
# `x.name`, `x["name"]` or its like in live code, neither called, assigned to nor thrown away.
_PLAIN_READ = re.compile(
    r"(?:\w\.(\w+)\b|(?:[\w\])]\[|\.get\(|getattr\([\w.]+, )[\"'](\w+)[\"'][\]),])"
    r"(?!\(| *[=:][^=])"
)
_NO_READ = re.compile(r"\s*(_ *=|del |[\w.]+,?\s*$)|.*(#|`|\w \w+ \w+ \w)")
_NO_CODE = re.compile(r"\s*(#|from |import )")


class Suspect(NamedTuple):
    name: str
    path: str  # with the line, where the head seems to declare it
    line: int
    lost_reader: Spot | None = None  # at the base


def added_unread(context: Context) -> list[Suspect]:
    """Options that added lines seem to declare, and that no added line plainly reads."""
    declared: list[Suspect] = []
    for file in _sources(context):
        with context.reading():
            if file.new_file and may_declare(context.head.text(file.path)):
                lines = context.head.lines(file.path)
                for number in context.change.added_lines(file):
                    declared += [Suspect(n, file.path, number) for n in _declares(lines, number)]
    read = {name for line in added_code(context) for name in _reads(line)} if declared else ()
    return [each for each in declared if each.name not in read]


def left_unread(context: Context) -> list[Suspect]:
    """Options that a removed line read, and that no line of the head plainly reads."""
    head, lost = context.head, _lost_reads(context)
    spellings = {each: name for name in lost for each in (name, name.replace("_", "-"))}
    declared, read = [], set()
    for spelling, paths in search(head, spellings, ["*.py"]).by_term.items():
        name = spellings[spelling]
        for path in paths:
            if name in read or is_test_code(path):
                continue
            with context.reading():
                lines = head.lines(path)
                for number in paths[path]:
                    if name in _reads(lines[number - 1]):
                        read.add(name)
                    elif name in _declares(lines, number):
                        declared.append(Suspect(name, path, number, lost[name]))
    return [each for each in declared if each.name not in read]


def added_code(context: Context) -> Iterator[str]:
    """The lines of Python that the change writes outside tests."""
    for file in _sources(context):
        with context.reading():
            lines = context.head.lines(file.path) if file.new_file else []
            yield from (lines[number - 1] for number in context.change.added_lines(file))


def _lost_reads(context: Context) -> dict[str, Spot]:
    lost: dict[str, Spot] = {}
    for file in _sources(context):
        with context.reading():
            if path := file.old_file:
                lines = context.base.lines(path)
                for number in sorted(context.change.removed_lines(file), reverse=True):
                    lost |= dict.fromkeys(_possible_reads(lines[number - 1]), (path, number))
    # Most of these lines were only edited or moved, which spares the search.
    for file in _sources(context):
        with context.reading():
            for line in context.head.lines(file.path) if file.new_file and lost else ():
                for name in _reads(line):
                    lost.pop(name, None)
    return lost


def _sources(context: Context) -> list[FileChange]:
    changed = context.change.changed(".py")
    return [f for f in changed if f.path.endswith(".py") and not is_test_code(f.path)]


def _possible_reads(line: str) -> list[str]:
    found = _PLAIN_READ.findall(line)
    return [each or key for each, key in found] if found and not _NO_CODE.match(line) else []


def _reads(line: str) -> list[str]:
    found = _possible_reads(line)
    return found if found and not _NO_READ.match(line) else []


def _declares(lines: list[str], number: int) -> list[str]:
    line = lines[number - 1]
    if flags := _FLAG.findall(line):
        return [(flag or dest).replace("-", "_") for flag, dest in flags]
    if field := _FIELD.match(line.partition("  #")[0]):
        depth = len(line) - len(line.lstrip())
        for above in range(number - 2, -1, -1):
            if (owner := _DEFINITION.match(lines[above])) and len(owner[1]) < depth:
                return [field[1]] if _CLASS.match(lines[above]) else []
    return []
