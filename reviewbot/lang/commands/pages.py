"""The commands that Markdown and reST pages show."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from reviewbot.errors import Unreadable
from reviewbot.lang.commands.loose import command_lines, flag_of, flags_alone, is_command
from reviewbot.lang.shell.parser import parse
from reviewbot.lang.shell.text import UNKNOWN, Text, cut, from_line, join, replaced, split

# Words by which a page shows something as a thing of the past.
SAYS_OLD = re.compile(
    r"(?im)deprecated|removed|renamed|replaced|no longer|formerly|previously|instead of|superseded"
    r"|^\W*(before|old|legacy|previous|wrong|incorrect|bad)\b[\w ]{0,12}\W*$|❌"
)
_SHELLS = ("bash", "sh", "shell", "zsh", "console", "shell-session", "shellscript")
_PLAIN = ("", "text", "txt", "none", "plaintext")
_FENCE = re.compile(r"[\s>]*(`{3,}|~{3,})\s*(?:\{([\w-]+)\}\s*)?([\w+-]*)[^`]*")
_REST_OPENER = re.compile(
    r"(\s*)(?:\.\. (?:code|code-block|sourcecode|prompt):: *(\S*)|(?!\.\. ).*::)"
)
_SPAN = re.compile(r"(?<!`)(``?)([^`\n]+)\1(?!`)")
_PROMPT = re.compile(r"(?m)^[ \t]*(?:\$ |:[\w-]+:.*)")  # or an option of the directive
_PLACEHOLDER = re.compile(
    r"(?<!<)<[A-Za-z][^<>\n]{0,80}(?<! )>|(?<!\S)\[?(?:\.\.\.|…)\]?(?!\S)|(?<![$\w])\{[\w.|-]+\}"
)
_LABEL = re.compile(r"(?m)^[ \t]*\S+ {2,}(?:--?|[—←→]|<-+|-+>) [A-Za-z].*")  # in a diagram
# Comments within a command would end it, but a page means it to go on.
_AFTER_BACKSLASH = re.compile(r"(?<=\\)[ \t]+(?:#.*)?(?=\n)")
_COMMENT_LINES = re.compile(r"(?<=\\\n)(?:[ \t]*#.*\n)+")


def without_comments(text: str) -> str:
    """Every line keeps its number."""
    comment = r"(?s)<!--.*?(?:-->|\Z)|\{/\*.*?(?:\*/\}|\Z)"
    return re.sub(comment, lambda found: "\n" * found[0].count("\n"), text)


def markdown_parts(lines: Sequence[str]) -> Iterator[tuple[range, str | None]]:
    """Each block of code with its language, and each line of prose with None."""
    fence, language, start = "", "", 0
    directives: list[str] = []  # the fences of those, such as a note, that hold more Markdown
    for at, line in enumerate(lines):
        found = _FENCE.fullmatch(line)
        is_bare = found and not (found[2] or found[3])
        if fence:
            if found and is_bare and found[1].startswith(fence):
                yield range(start, at), language
                fence = ""
        elif not found:
            yield range(at, at + 1), None
        elif is_bare and directives[-1:] == [found[1]]:
            directives.pop()
        elif found[2] in (None, "code", "code-block", "code-cell"):
            fence, language, start = found[1], found[3].lower(), at + 1
        else:
            directives.append(found[1])


def markdown_texts(path: str, lines: Sequence[str]) -> Iterator[Text]:
    for span, language in markdown_parts(lines):
        at, line = span.start, lines[span.start]
        if language is not None:
            yield from _block(path, lines[at : span.stop], at + 1, language)
            continue
        yield from _spans(path, line, at + 1)
        if line.startswith(("    ", "\t")) and line.strip() and not lines[at - 1].strip():
            end = next((i for i in range(at, len(lines)) if not lines[i].strip()), len(lines))
            yield from shown(from_line("\n".join(lines[at:end]), path, at + 1))


def rest_texts(path: str, lines: Sequence[str]) -> Iterator[Text]:
    at = 0
    while at < len(lines):
        line, at = lines[at], at + 1
        yield from _spans(path, line, at)
        if found := _REST_OPENER.fullmatch(line.rstrip()):
            start, inside = at, found[1] + " "
            while at < len(lines) and (lines[at].startswith(inside) or not lines[at].strip()):
                at += 1
            yield from _block(path, lines[start:at], start + 1, (found[2] or "").lower())


def shown(text: Text) -> Iterator[Text]:
    """The commands among lines of prose or output."""
    return command_lines(_as_typed(replaced(_LABEL, lambda _: "", text)))


def _block(path: str, lines: Sequence[str], line: int, language: str) -> Iterator[Text]:
    text = from_line("\n".join(lines), path, line)
    if language in _SHELLS and not any(each.lstrip().startswith("$ ") for each in lines):
        with suppress(Unreadable):
            parse(path, typed := _as_typed(text))
            # A page may list flags, one to a line, to be added to some command.
            yield replaced(r"(?m)(?<!\\\n)^[ \t]*--", lambda _: f"{UNKNOWN} --", typed)
            return
    if language in (*_SHELLS, *_PLAIN):
        yield from shown(text)


def _spans(path: str, line: str, number: int) -> Iterator[Text]:
    for span in _SPAN.finditer(line):
        if span[2].endswith(">") and line.startswith("_", span.end()):
            continue  # reST's link, whose title may be a program's path
        if flag_of(span[2].partition(" ")[0]):
            yield flags_alone(split(from_line(span[2], path, number)))
        elif is_command(span[2].split()):  # prose may quote only the start of one
            yield join([_as_typed(cut(from_line(line, path, number), *span.span(2))), UNKNOWN], " ")


def _as_typed(text: Text) -> Text:
    for pattern in (_PROMPT, _AFTER_BACKSLASH, _COMMENT_LINES):
        text = replaced(pattern, lambda _: "", text)
    return replaced(_PLACEHOLDER, lambda _: UNKNOWN, text)
