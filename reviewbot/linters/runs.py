"""One way in which the repository runs a linter."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Command = Literal["ruff check", "ruff format", "isort", "black"]
PYTHON_SUFFIXES = (".py", ".pyi")

_PROGRAM = re.compile(r"(?:.*/)?(ruff|isort|black)(?:(?:@|==)v?([\d.]+|latest))?")
# Words that start a program. After any other, `ruff` is an argument, as in `pip install ruff`.
_LAUNCHER = re.compile(
    r"(?:.*/)?(?:python[\d.]*|uvx?|poetry|pdm|hatch|pixi|pipx|pipenv|tool|run|exec|time|xargs|env)"
    r"|-.*|\w+=.*|\$[({]?\w+[)}]?"
)
_LAUNCHER_OPTIONS = ("--group", "--only-group", "--extra", "--with", "--from", "--python", "-e")
_NOT_LINTING = re.compile(r"version|--version|-V|rule|config|clean|analyze|help|[:?]?[=<>~].*")


@dataclass(frozen=True, kw_only=True)
class Run:
    command: Command
    args: tuple[str, ...] = ()  # as the repository wrote them, so never to be passed on unread
    source: str  # the file that says so
    line: int | None = None
    implied: bool = False  # there are settings, but nothing was seen to run the tool
    folder: str = ""  # where it is started
    version: str | None = None
    # A file is covered if it passes all of these.
    suffixes: tuple[str, ...] = PYTHON_SUFFIXES
    include: tuple[str, ...] = ()  # regular expressions, all of which must match
    exclude: tuple[str, ...] = ()  # regular expressions
    globs: tuple[str, ...] = ()
    names_paths: bool = False  # the paths among `args` limit it

    @property
    def tool(self) -> str:
        return self.command.partition(" ")[0]


def invocation(words: Sequence[str]) -> tuple[Command, tuple[str, ...], str | None] | None:
    """The linter that a command line starts, its arguments, and its version if it names one."""
    for index, word in enumerate(words):
        if index and words[index - 1] in _LAUNCHER_OPTIONS:
            continue
        if program := _PROGRAM.fullmatch(word):
            args = tuple(words[index + 1 :])
            version = None if program[2] == "latest" else program[2]
            if args and _NOT_LINTING.fullmatch(args[0]):
                return None
            if program[1] != "ruff":
                return "isort" if program[1] == "isort" else "black", args, version
            if args[:1] == ("format",):
                return "ruff format", args[1:], version
            return "ruff check", args[args[:1] == ("check",) :], version
        if not _LAUNCHER.fullmatch(word):
            return None
    return None


def inside(folder: str, path: str) -> str | None:
    """A path from a setting, relative to the root. None if a tool could take it out of the tree."""
    # Ruff expands `~` and variables, and a pattern such as `.*` matches `..`.
    if re.search(r"^[/~]|[$\\:\0]|(^|/)\.[^/]*[*?\[]", path):
        return None
    joined = posixpath.normpath(posixpath.join(folder, path))
    if joined.partition("/")[0] == "..":
        return None
    return "" if joined == "." else joined
