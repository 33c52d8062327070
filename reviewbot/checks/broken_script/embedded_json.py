"""JSON in a shell word that its reader will refuse.

Much that looks like JSON is a Python dict, YAML or a filter. So unless a name says that it is JSON,
only a missing comma counts, which all of those refuse too.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.checks.broken_script.script import Script, line_of, program, shown, spelled
from reviewbot.impact.flaws import Flaw
from reviewbot.lang.shell.parser import here_word
from reviewbot.lang.shell.syntax import Assignment, Simple, Substitution
from reviewbot.lang.shell.text import UNKNOWN, Text, cut
from reviewbot.prose import code

_MAX_LENGTH = 10_000
_NAMES_JSON = re.compile(r"(?i).*json|--json-[\w-]+")
_WRITES_JSON = re.compile(r"""\s*cat [^>]*> *["']?(?:[^\s>]*/)?([^\s>/]+\.json)\b.*""")
_IS_FOR_DEEPSPEED = re.compile(r"(?i)deepspeed|(?<![a-z])(ds_|zero)")  # which reads Hjson
_TAKES_PATTERNS = re.compile(r"[jy]q|[ef]?grep|awk|sed|printf|echo|test|\[\[?")
_OBJECT = re.compile(r"\s*\{\s*[\w\"'][^:{}]*:")
_NEXT_KEY = re.compile(r'"[\w.-]+"\s*:')
# An expansion, which may bring any number of members, an escape for a second shell, or a blank.
_FILLED_IN_LATER = re.compile(rf"[\w.-]*{UNKNOWN}|[\\$%<@_]|\{{\{{|[A-Z]{{2}}")
_STRING_OR_GAPS = re.compile(rf'"(?:[^"\\]|\\.)*"|(?<=:)\s*[\d.]*{UNKNOWN}[\d.{UNKNOWN}]*', re.S)


class _Value(NamedTuple):
    name: str  # of its variable or flag
    text: Text
    is_whole: bool  # nothing is added to it later


def flaws(script: Script) -> Iterator[Flaw]:
    for command in script.commands:
        for value in _values(script, command):
            is_object = len(value.text) <= _MAX_LENGTH and _OBJECT.match(value.text)
            if is_object and (error := _error(value)):
                message, at = error
                name, near = shown(value.name), shown(value.text[max(at - 25, 0) : at + 25])
                yield Flaw(
                    kind="json",
                    name=name,
                    path=script.path,
                    line=line_of(value.text, command.line, at),
                    summary=f"The JSON in {code(name)} does not parse: {message}.",
                    effect=f"Its reader stops at {code(near)}.",
                    fix="Correct the JSON.",
                    fails=True,
                    group=f"The JSON in {code(name)} does not parse: {message}.",
                )


def _values(script: Script, command: Simple) -> Iterator[_Value]:
    for each in command.assignments:
        if each.is_array:
            yield from _arguments(list(map(spelled, each.words)))
        elif not each.appends:
            is_only = all(
                not other.appends and not spelled(other.words[0]).startswith(UNKNOWN)
                for _, other in script.assignments[each.name]
                if other.words
            )
            yield _Value(each.name, _assigned(each), is_only)
    words = list(map(spelled, command.words))
    if command.here and program(command) == "read":
        yield _Value(words[-1], spelled(here_word(command.here)), True)
    elif command.here and (file := _WRITES_JSON.fullmatch(script.line(command.line))):
        if not _IS_FOR_DEEPSPEED.search(script.text):
            yield _Value(file[1], spelled(here_word(command.here)), False)
    elif not _TAKES_PATTERNS.fullmatch(program(command)):
        yield from _arguments(words)


def _assigned(assignment: Assignment) -> Text:
    match assignment.words[0]:
        case [Substitution([Simple(here=here) as inner])] if here and program(inner) == "cat":
            return spelled(here_word(here))
    return spelled(assignment.words[0])


def _arguments(words: list[Text]) -> Iterator[_Value]:
    for before, word in zip(["", *words], words, strict=False):
        if named := re.match(r"([+\w.-]+)=", word):
            yield _Value(named[1], cut(word, named.end()), True)
        elif before.startswith("-"):
            yield _Value(before, word, True)


def _error(value: _Value) -> tuple[str, int] | None:
    """What is wrong, and where."""
    try:
        json.loads(_STRING_OR_GAPS.sub(_filled, value.text), strict=False, parse_int=len)
    except RecursionError:
        return None
    except json.JSONDecodeError as error:
        before, after = value.text[: error.pos].rstrip(), value.text[error.pos :]
        if before.endswith(UNKNOWN) or _FILLED_IN_LATER.match(after):
            return None
        if after.startswith("//") or (before.endswith("}") and after.startswith("{")):
            return None  # some readers take comments, or an object on each line
        if "','" in error.msg and _NEXT_KEY.match(after):
            return "a comma is missing", len(before) - 1
        if not _NAMES_JSON.fullmatch(value.name) or not (after or value.is_whole):
            return None
        if before.endswith(",") and after.startswith(("}", "]")):
            return "a comma follows the last item", len(before) - 1
        return (
            (code(error.msg), error.pos) if after else ("a bracket is left open", len(before) - 1)
        )
    return None


def _filled(found: re.Match[str]) -> str:
    """A value that is an expansion becomes a number. The length stays, for the places."""
    return found[0] if found[0].startswith('"') else "1".rjust(len(found[0]))
