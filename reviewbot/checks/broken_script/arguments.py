"""Lists of arguments that do not reach their program as they are written."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise

from reviewbot.checks.broken_script.relatives import mentioning, sourced
from reviewbot.checks.broken_script.script import Script, line_of, program, shown, spelled
from reviewbot.impact.flaws import Clue, Flaw
from reviewbot.lang.shell.syntax import Assignment, Literal, Parameter, Simple, Word
from reviewbot.lang.shell.text import UNKNOWN
from reviewbot.prose import code

_FLAG = re.compile(r"\s*(--[A-Za-z]|\+*\w+\.[\w.]+=)")
_INDIRECT = re.compile(r"\$\{!|\b(declare|local) -\w*[nx]|\beval\b.*\\\$|set -\w*a|allexport")
_NOT_LAUNCHES = ("", "echo", "printf", "[", "[[", "test", "export", "local", "declare", "unset")
# No path, yet a pattern: `[0]*3+[1]*5`, or a bare `*` or `.*`.
_NO_PATH = re.compile(r"[^/]*\]\*[^/]*|\.?\*")
_MAX_LISTS = 200

_Writes = list[tuple[Simple, Assignment]]


def flaws(script: Script) -> Iterator[Flaw]:
    passed: dict[str, tuple[Parameter, int]] = {}  # variables that are whole words of a command
    for command in script.commands:
        for word in command.words[1:] if program(command) not in _NOT_LAUNCHES else ():
            if len(word) == 1 and isinstance(read := word[0], Parameter) and not read.operator:
                passed.setdefault(read.name, (read, read.site.line if read.site else command.line))
    lists = {name: each for name, each in script.assignments.items() if _holds_flags(each)}
    other = next((each for each in lists if each in passed), None)
    for name, writes in islice(lists.items(), _MAX_LISTS):
        forms = {_array if each.is_array else _string for _, each in writes}
        if name in passed and len(forms) == 1:
            yield from forms.pop()(script, name, writes, *passed[name])
        elif name not in passed and other:
            yield from _never_passed(script, name, writes, other, passed[other][1])
        for _, each in writes:
            yield from _patterns(script, each.words)


def _holds_flags(writes: _Writes) -> bool:
    texts = (spelled(each.words[0]) for _, each in writes if each.words)
    return any(_FLAG.match(text.lstrip(UNKNOWN)) for text in texts)


def _never_passed(
    script: Script, name: str, writes: _Writes, other: str, line: int
) -> Iterator[Flaw]:
    """`other` is a list that the script does pass, so it is no library of settings."""
    word, snapshot = re.compile(rf"\b{name}\b"), script.snapshot
    parts = (part for _, each in writes for item in each.words for part in item)
    own = len(writes) + sum(isinstance(part, Parameter) and part.name == name for part in parts)
    if len(word.findall(script.text)) > own or _INDIRECT.search(script.text):
        return
    if any(program(command) not in ("", "local", "readonly", "declare") for command, _ in writes):
        return  # it is exported
    if not (found := sourced(script)).is_whole or name in script.given:
        return
    relatives = [*found.paths, *(mentioning(snapshot, script.path) if script.is_file else ())]
    if not any(word.search(snapshot.text(path)) for path in relatives):
        yield Flaw(
            kind="never passed",
            name=name,
            path=script.path,
            line=writes[0][0].line,
            summary=f"{code(name)} is filled with arguments, and never passed.",
            clue=Clue(f"The command takes {code(other)}, but not {code(name)}.", script.path, line),
            effect="Nothing reads it, so the program runs with its defaults for these.",
            fix="Add it to the command, or delete it.",
            group=f"{code(name)} is filled with arguments, and never passed.",
        )


def _array(
    script: Script, name: str, writes: _Writes, read: Parameter, line: int
) -> Iterator[Flaw]:
    if read.index is None and any(len(each.words) > 1 for _, each in writes):
        yield Flaw(
            kind="first item",
            name=name,
            path=script.path,
            line=line,
            summary=f"{code(f'${name}')} passes only the first item of the array.",
            effect="The rest of its arguments are dropped.",
            fix=f'Write `"${{{name}[@]}}"`.',
        )


def _string(
    script: Script, name: str, writes: _Writes, read: Parameter, line: int
) -> Iterator[Flaw]:
    flaw = partial(Flaw, name=name, path=script.path)
    texts = [spelled(each.words[0]) for _, each in writes]
    has_bare_ends = all(text[-1:].strip() not in ("", UNKNOWN) for text in texts)
    for (command, each), text in zip(writes, texts, strict=True):
        comment = re.search(r"(?<=\s)#", text)
        number = line_of(text, command.line, comment.start()) if comment else 0
        if not read.quoted and script.line(number).lstrip().startswith("#"):
            yield flaw(
                kind="comment in flags",
                line=number,
                summary=f"A `#` inside the string {code(name)} starts no comment.",
                clue=Clue("Its words are passed here, and `#` with them.", script.path, line),
                effect="The line is still part of the string.",
                fix="Delete the line, or make the string an array.",
            )
        if has_bare_ends and each.appends and text.startswith("--") and not writes[0][1].appends:
            yield flaw(
                kind="flags run together",
                line=command.line,
                summary=f"A flag is appended to {code(name)} with no space before it.",
                effect="It becomes part of the word before it.",
                fix="Start the text with a space.",
            )


def _patterns(script: Script, words: tuple[Word, ...]) -> Iterator[Flaw]:
    for flag, value in pairwise(words):
        bare = (p.text if isinstance(p, Literal) and not p.quoted else UNKNOWN for p in value)
        if not (_FLAG.match(name := spelled(flag)) and _NO_PATH.fullmatch("".join(bare))):
            continue
        line = line_of(spelled(value), 1)
        found = re.fullmatch(rf"(\s*{re.escape(name)} +)([^\s\"'#]+)", script.line(line))
        yield Flaw(
            kind="pattern",
            name=shown(name),
            path=script.path,
            line=line,
            summary=f"The value of {code(shown(name))} is an unquoted file pattern.",
            effect="The shell replaces it with any files that match, or under `nullglob` drops it.",
            fix='Quote it, and expand the array as `"${NAME[@]}"`.',
            mended=f'{found[1]}"{found[2]}"' if found else None,
            group=f"The value of {code(shown(name))} is an unquoted file pattern.",
        )
