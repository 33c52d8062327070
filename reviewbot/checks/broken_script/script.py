"""The text that one shell runs, and the parts of it that the checks look at."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from reviewbot.lang.commands.kinds import kind_of
from reviewbot.lang.commands.yaml_files import gitlab_snippets, is_gitlab
from reviewbot.lang.layout import is_workflow_or_action
from reviewbot.lang.shebang import interpreter
from reviewbot.lang.shell import syntax
from reviewbot.lang.shell.embedded import snippets
from reviewbot.lang.shell.parser import parse
from reviewbot.lang.shell.syntax import Block, Literal, Parameter, Simple, Substitution, Word
from reviewbot.lang.shell.text import UNKNOWN, Text, join, marks_of
from reviewbot.lang.shell.trace import is_script
from reviewbot.lang.shell.written import children
from reviewbot.repo.snapshot import Snapshot

_TEMPLATE = re.compile(r"\{%[- ]|^[ \t]*\{(\{|\w+\})", re.MULTILINE)
_POWERSHELL = re.compile(r" `\n|\$env:|\$LASTEXITCODE|\b(Get|Set|New|Write|Invoke)-[A-Z]")


@dataclass(frozen=True, eq=False)
class Script:
    snapshot: Snapshot
    path: str
    text: str
    block: Block
    is_file: bool = True  # as opposed to a step of a CI job
    given: frozenset[str] = field(default_factory=frozenset)  # the step's variables

    @cached_property
    def nodes(self) -> list[syntax.Node]:
        return list(walk(self.block))

    @cached_property
    def commands(self) -> list[Simple]:
        return [each for each in self.nodes if isinstance(each, Simple)]

    @cached_property
    def assignments(self) -> dict[str, list[tuple[Simple, syntax.Assignment]]]:
        found: dict[str, list[tuple[Simple, syntax.Assignment]]] = {}
        for command in self.commands:
            for each in command.assignments:
                found.setdefault(each.name, []).append((command, each))
        return found

    @cached_property
    def reads(self) -> list[Parameter]:
        parts = (part for node in self.nodes for word in _words(node) for part in _parts(word))
        return [part for part in parts if isinstance(part, Parameter)]

    def line(self, number: int) -> str:
        """Of the file. Empty past either end."""
        lines = self.snapshot.lines(self.path)
        return lines[number - 1] if 0 < number <= len(lines) else ""


def scripts(snapshot: Snapshot, path: str) -> list[Script]:
    """One for a script, and one for each step of a CI file. Raises `Unreadable`."""
    return snapshot.derive(_scripts, path)


def _scripts(snapshot: Snapshot, path: str) -> list[Script]:
    if kind_of(snapshot, path) == "script":
        if not _is_bash(snapshot, path):
            return []
        text = snapshot.text(path)
        return [Script(snapshot, path, text, parse(path, text))]
    if not (is_workflow_or_action(path) or (is_gitlab(path) and path.endswith((".yml", ".yaml")))):
        return []
    return [
        Script(snapshot, path, text, parse(path, text, line), False, frozenset(state.variables))
        for text, line, state in (gitlab_snippets if is_gitlab(path) else snippets)(snapshot, path)
        if not _POWERSHELL.search(text)
    ]


def _is_bash(snapshot: Snapshot, path: str) -> bool:
    """Most `.env` files are read by something other than a shell."""
    if not (path.endswith(".env") or is_script(snapshot, path)):
        return False
    text, language = snapshot.text(path), interpreter(snapshot.read(path))
    if language is None and path.endswith(".env") and "export " not in text:
        return False
    return language in (None, "shell") and not _TEMPLATE.search(text)


def walk(block: Block, into_functions: bool = True) -> Iterator[syntax.Node]:
    """In order, with the commands inside substitutions."""
    pending = list(reversed(block))
    while pending:
        yield (node := pending.pop())
        parts = (part for word in _words(node) for part in _parts(word))
        inner = [each for part in parts if isinstance(part, Substitution) for each in part.body]
        if into_functions or not isinstance(node, syntax.Function):
            pending += reversed([*inner, *children(node)])


def _words(node: syntax.Node) -> Iterator[Word]:
    match node:
        case Simple(_, assignments, words):
            yield from (word for each in assignments for word in each.words)
            yield from words
        case syntax.For(items=items):
            yield from items
        case syntax.Case(subject):
            yield subject


def _parts(word: Word) -> Iterator[Literal | Parameter | Substitution]:
    for part in word:
        yield part
        if isinstance(part, Parameter):
            yield from _parts(part.operand)


def spelled(word: Word) -> Text:
    """Without its quotes, and with UNKNOWN for each expansion."""
    return join(part.text if isinstance(part, Literal) else UNKNOWN for part in word)


def program(command: Simple) -> str:
    return spelled(command.words[0]) if command.words else ""


def line_of(text: Text, otherwise: int, index: int = 0) -> int:
    return text.site_at(index).line if marks_of(text) else otherwise


def shown(text: str) -> str:
    return text.replace(UNKNOWN, "...")
