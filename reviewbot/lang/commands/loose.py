"""Commands and flags in text that is not marked as a script: values, docstrings and the like."""

import re
from collections.abc import Iterable, Iterator, Sequence

from reviewbot.lang.shell.launchers import starts_program
from reviewbot.lang.shell.text import (
    UNKNOWN,
    Site,
    Text,
    cut,
    items,
    join,
    placed,
    quoted,
    replaced,
    split,
    unknown,
)

_FLAG = re.compile(r"--[A-Za-z][\w.-]*(?![^=\0])")
_BEFORE_PROGRAM = re.compile(r"\w+=.*|\\|[$>]")
_LINE = re.compile(r"(?m)^(?:.*\\\n)*.+")
_FIELD = re.compile(r"(?<![$\\{])\{[\w.]*\}|\$?\{\{[^{}\n]*\}\}")
Value = Text | tuple[Text, ...]  # a string, or a list of words
Spelled = set[tuple[Site, str]]


def flag_of(word: str) -> str | None:
    """`--name` for that, and for `--name=value`."""
    found = _FLAG.match(word.if_passed if isinstance(word, Text) else word)
    return found[0] if found and found.string[found.end() :][:1] != UNKNOWN else None


def without_fields(text: Text) -> Text:
    """With UNKNOWN for the `{name}` and `{{ name }}` of a template."""
    return replaced(_FIELD, lambda field: unknown(text.site_at(field.start()), field[0]), text)


def is_command(words: Sequence[str]) -> bool:
    start = next((i for i, word in enumerate(words) if not _BEFORE_PROGRAM.fullmatch(word)), 0)
    words = words[start:]
    return starts_program(words) or (words[:1] == [UNKNOWN] and starts_program(words[1:]))


def command_lines(text: Text) -> Iterator[Text]:
    """The lines that are plainly commands, each with those that continue it."""
    for line in _LINE.finditer(text):
        if is_command(line[0].split()):
            yield cut(text, *line.span())


def flags_alone(words: Iterable[str]) -> Text:
    """The shell text for flags whose program, and whose other flags, are out of sight."""
    return quoted([UNKNOWN, *words, UNKNOWN])


def spelled(words: Iterable[Text]) -> Spelled:
    """What tells the words of one command from those of another."""
    return {(word.site, flag_of(word) or word.if_passed) for word in words if word.marks}


def leftovers(values: Sequence[Value], seen: Spelled) -> Iterator[tuple[Value, Text]]:
    """The values that hold a command, or flags, that has not been `seen`; each as shell text.

    A value grows as a program runs, so the last of them comes first and stands for its parts.
    """
    distinct = {(str(v), _first_site(v)): v for v in values if _first_site(v)}
    pending = [(value, _words(value)) for value in reversed(distinct.values())]
    for wants_commands in (True, False):
        for value, words in pending:
            flags = [word for word in words if flag_of(word)]
            if spelled(flags or words[:1]) <= seen:
                continue
            if wants_commands and _holds_command(value):
                yield value, value if isinstance(value, str) else quoted(items(value))
            elif not wants_commands and _holds_flags(words, flags):
                yield value, flags_alone(w for w in words[words.index(flags[0]) :] if w != "\\")
            else:
                continue
            seen |= spelled(words)


def as_value(parts: Sequence[str], site: Site) -> Value:
    """Of a shell variable."""
    words = tuple(placed(part, site) for part in parts)
    return words[0] if len(words) == 1 else words


def _first_site(value: Value) -> Site | None:
    text = value if isinstance(value, Text) else join(value[:2])
    return text.site if text.marks else None


def _words(value: Value) -> list[Text]:
    return split(value if isinstance(value, str) else join(value, " "))


def _holds_command(value: Value) -> bool:
    if not isinstance(value, Text):
        # A list that starts with a bare file's name is a `sys.argv`, and starts nothing.
        return is_command(value) and not re.fullmatch(r"[\w-]+\.py", value[0])
    first, *later = re.split(r"&&|(?<!\\)\n", value.strip())
    is_script = re.match(r"(cd|export|source|set|mkdir) |#!", first)
    return any(is_command(each.split()) for each in [first, *later * bool(is_script)])


def _holds_flags(words: Sequence[Text], flags: Sequence[Text]) -> bool:
    """A message may start with a flag too, but goes on in plain words."""
    start = [word for word in words if word != "\\" and not word.startswith(UNKNOWN)][:2]
    leads = any(flag_of(word) for word in start[: 1 + start[0].endswith(".py")]) if start else False
    return leads and not re.search(r"( [a-z]+){3}(?!\S)", " ".join(words)) and bool(flags)
