"""The commands of a Dockerfile. The build's context is taken to be the repository's root."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from reviewbot.lang.budget import Budget
from reviewbot.lang.shell.embedded import Snippet
from reviewbot.lang.shell.state import ROOT, State
from reviewbot.lang.shell.text import (
    UNKNOWN,
    Site,
    Text,
    aligned,
    cut,
    from_line,
    join,
    quoted,
    replaced,
)
from reviewbot.repo.snapshot import Snapshot

_INSTRUCTION = re.compile(r"(?m)^[ \t]*([A-Za-z]+)[ \t]+((?:--\S+[ \t\\\n]+)*)((?:.*\\\n)*.*)")
_IGNORED = re.compile(r"(?m)^[ \t]*(?:#.*)?\n|(?<=\\)[ \t]+$")
_HERE_DOCUMENT = re.compile(r"""<<-?["']?(\w+)["']?""")
_SETTING = re.compile(r"""\b(\w+)=("[^"]*"|'[^']*'|\S*)""")
_VARIABLE = re.compile(r"\$(?:\{(\w+)[^\s}]{0,200}\}|(\w+))")
_MAX_WORK = 2_000_000


class Instruction(NamedTuple):
    name: str
    options: Text
    rest: Text
    state: State  # after it; the next one may change it


def dockerfile_snippets(snapshot: Snapshot, path: str) -> Iterator[Snippet]:
    entrypoint = Text()
    for name, _, rest, state in instructions(snapshot, path):
        if name == "FROM":
            entrypoint = Text()
        elif name in ("RUN", "CMD", "ENTRYPOINT"):
            text = _exec_form(rest)
            if name == "ENTRYPOINT":  # `docker run` adds to it
                entrypoint, text = text, join([text, UNKNOWN], " ")
            elif name == "CMD":
                text = join([entrypoint, text], " ")
            start = state.copy()
            start.directory = state.absolute(".")
            yield Snippet(text, rest.site.line, start)


def instructions(snapshot: Snapshot, path: str) -> Iterator[Instruction]:
    budget = Budget(_MAX_WORK, "its variables expand too far to follow")
    stages: dict[str, State] = {}
    state = State(UNKNOWN)

    def expand(text: str) -> str:
        def value_of(name: re.Match[str]) -> str:
            budget.spend(path, len(value := join(state.variables.get(name[1] or name[2], UNKNOWN))))
            return value

        return replaced(_VARIABLE, value_of, text)

    for name, options, rest in _written(from_line(snapshot.text(path), path, 1)):
        budget.spend(path, state.size + len(state.mounts))
        if name == "FROM":
            image, *others = rest.lower().split() or [""]
            state = stages.get(image, State(UNKNOWN)).copy()
            stages |= dict.fromkeys(others[1:], state)
        elif name in ("ENV", "ARG"):
            state.variables |= {
                each[1]: (expand(replaced("[\"']", lambda _: "", cut(rest, *each.span(2)))),)
                for each in _SETTING.finditer(rest)
            }
            state.exported = frozenset(state.variables)
        elif name == "WORKDIR":
            state.directory = posixpath.normpath(posixpath.join(state.directory, expand(rest)))
            state.moved_by = Site(path, rest.site.line)
        elif name in ("COPY", "ADD") and "--from" not in options:
            *sources, target = expand(rest).split() or [""]
            folder = posixpath.normpath(posixpath.join(state.directory, target))
            source = posixpath.normpath(posixpath.join(ROOT, *sources[:1]))
            if len(sources) == 1 and source.removeprefix(ROOT).lstrip("/") in snapshot.folders:
                state.mounts = {**state.mounts, folder: source}
        yield Instruction(name, options, rest, state)


def _written(file: Text) -> Iterator[tuple[str, Text, Text]]:
    text, at = replaced(_IGNORED, lambda _: "", file), 0
    while found := _INSTRUCTION.search(text, at):
        rest, at = cut(text, *found.span(3)), found.end()
        if here := _HERE_DOCUMENT.search(rest):
            end = re.compile(rf"(?m)^\s*{here[1]}$|\Z").search(text, at)
            assert end
            is_script = rest.replace(here[0], "").split()[:1] in ([], ["bash"], ["sh"])
            rest = cut(text, at, end.start()) if is_script else cut(text, found.start(3), end.end())
            at = end.end()
        yield found[1].upper(), cut(text, *found.span(2)), rest


def _exec_form(text: Text) -> Text:
    with suppress(ValueError, RecursionError):
        words = json.loads(text.replace("\\\n", " ")) if text.startswith("[") else None
        if isinstance(words, list):
            placed, at = [], 0
            for word in words:
                own, at = aligned(str(word), text, at)
                placed.append(own)
            return quoted(placed)
    return text
