"""Commands that end before their arguments do."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from reviewbot.checks.broken_script.script import Script, line_of, program, shown, spelled, walk
from reviewbot.impact.flaws import Flaw
from reviewbot.lang.shell.syntax import Literal, Parameter, Simple
from reviewbot.prose import code

# A flag, or an override such as `trainer.lr=1`, which no shell takes for an assignment.
_ARGUMENT = re.compile(r"--?[A-Za-z][\w.-]*(?==|$)|(\+*\w+\.[\w.]+|\++\w+)(?==)")
_LOOSE_BACKSLASH = re.compile(r"(?<=\s)\\[ \t]+(#.*)?$")


class _Break(NamedTuple):
    line: int
    cause: str
    fix: str
    mended: str | None = None


def flaws(script: Script) -> Iterator[Flaw]:
    explained = set()
    for command in _reachable(script):
        if (name := _stray(script, command)) and (found := _break_above(script, command.line)):
            explained.add(found.line)
            is_flag = not name.startswith("$")
            yield Flaw(
                kind="continuation",
                name=name,
                path=script.path,
                line=found.line,
                summary=f"{code(name)} is run as a command, and not passed: {found.cause}.",
                effect="The command above runs without the rest of its arguments."
                + " Then the shell fails with `command not found`." * is_flag,
                fix=found.fix,
                fails=is_flag,
                mended=found.mended,
            )
    for command in script.commands:
        yield from (each for each in _escaped_spaces(script, command) if each.line not in explained)


def _reachable(script: Script) -> Iterator[Simple]:
    """Spare flags are sometimes parked below the script's end."""
    for node in script.block:
        yield from (each for each in walk((node,)) if isinstance(each, Simple))
        if isinstance(node, Simple) and program(node) == "exit":
            return


def _stray(script: Script, command: Simple) -> str | None:
    """Its first word, if that was meant as an argument."""
    text = script.line(command.line).strip()
    if found := _ARGUMENT.match(program(command)):
        own_line = script.line(line_of(spelled(command.words[0]), command.line))
        return found[0] if own_line.lstrip(" \t\"'").startswith(found[0]) else None
    match command.words[:1]:
        case [[Parameter(name, index=index)]] if not command.assignments:
            is_list = name == "@" or index == "@" or re.search("(?i)args|opt|flags", name)
            if is_list and re.match(r'"?\$', text) and _lines_up(script, command.line):
                return text.split()[0].strip('"')
    return None


def _lines_up(script: Script, line: int) -> bool:
    """Whether it is indented like the arguments of a continued command just above."""
    last = first = _code_above(script, line)
    while script.line(first - 1).endswith("\\"):
        first -= 1
    is_continued = first < last or script.line(last).rstrip().endswith("\\")
    if not is_continued or re.search(r"(\b(then|do)|[{(&|;])\s*$", script.line(last)):
        return False
    return _indent(script.line(first)) < _indent(script.line(line)) == _indent(script.line(last))


def _break_above(script: Script, line: int) -> _Break | None:
    above = _code_above(script, line)
    text = script.line(above)
    if _LOOSE_BACKSLASH.search(text):
        return _loose(above, text)
    if text.endswith("\\"):
        if above + 1 == line:
            return None
        kind = "comment" if script.line(above + 1).strip() else "blank line"
        return _Break(
            above + 1, f"a {kind} ends the command", f"Take the {kind} out of the command."
        )
    if _is_folded(script, line):
        fix = "Use `|` and backslashes, or indent all the lines alike."
        return _Break(line, "YAML's `>` does not join a line that is indented further", fix)
    if not text.strip() or re.search(r"(^\s*(fi|done|esac|[)}])|[&|;])\s*$", text):
        return _Break(line, "it belongs to no command", "Move it into the command, or delete it.")
    cause = "the line before it does not end in a backslash"
    if " #" in text:
        return _Break(above, cause, "Move the comment out, and end the line with a backslash.")
    mended = f"{text.rstrip()} \\" if above + 1 == line else None
    return _Break(above, cause, "Join the lines with a backslash.", mended)


def _is_folded(script: Script, line: int) -> bool:
    headers = (re.search(r"[:-] ([|>])[-+]?$", script.line(n)) for n in range(line, 0, -1))
    return not script.is_file and next((each[1] for each in headers if each), "") == ">"


def _loose(line: int, text: str) -> _Break:
    mended = _LOOSE_BACKSLASH.sub(r"\\", text)
    what = "a comment" if "#" in text[len(mended) :] else "a space"
    return _Break(line, f"{what} follows a backslash", "End the line at the backslash.", mended)


def _escaped_spaces(script: Script, command: Simple) -> Iterator[Flaw]:
    """A backslash that was meant to continue a line makes the space after it part of a word."""
    if program(command) in ("echo", "printf"):
        return
    for word in command.words:
        text = spelled(word)
        if not (word[0] == Literal(" ", True) and re.match(r" ($|#|--\w)", text)):
            continue
        line = line_of(text, command.line)
        if _LOOSE_BACKSLASH.search(script.line(line)):
            found = _loose(line, script.line(line))
        elif script.line(line).endswith("\\") and not script.is_file and "--" in text:
            found = _Break(line, "YAML has joined the lines, and left the backslash", "Use `|`.")
        else:
            continue
        yield Flaw(
            kind="escaped space",
            name=shown(program(command)),
            path=script.path,
            line=line,
            summary=f"{code(shown(program(command)))} gets an argument that starts with a space: "
            f"{found.cause}.",
            effect="The backslash escapes that space, and continues no line.",
            fix=found.fix,
            mended=found.mended,
        )


def _code_above(script: Script, line: int) -> int:
    """The nearest line that is no comment, and not blank."""
    above = (n for n in range(line - 1, 0, -1) if script.line(n).strip()[:1] not in ("", "#"))
    return next(above, 0)


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
