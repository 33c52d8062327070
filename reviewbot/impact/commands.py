"""What a change has to do with a command, for the rules that judge commands."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from reviewbot.lang.commands.entry import for_unknown_program, program_of
from reviewbot.lang.commands.kinds import is_dated, kind_of
from reviewbot.lang.commands.pages import SAYS_OLD
from reviewbot.lang.commands.read import commands
from reviewbot.lang.commands.yaml_files import is_gitlab
from reviewbot.lang.layout import is_test_code, is_vendored
from reviewbot.lang.python.module import read_module
from reviewbot.lang.shell.command import Command
from reviewbot.lang.shell.text import Site
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context

_EXPECTS_FAILURE = re.compile(
    r"(?i)raises|returncode (!= 0|== [12])|unrecognized|not in |SystemExit"
)
_MUST_FAIL = re.compile(
    r"\s*(! |if [^!\n][^\n]*\s+then\s+(echo [^\n;]*[\n;]\s*)?exit [1-9]|[^\n]*unrecognized arg)"
)
_SETTING = re.compile(r"--[a-z]|[+~]*[a-z_][\w.]*=")
_REVISION = re.compile(r"v?\d+(\.\w+)+|[0-9a-f]{7,40}")


def worth_judging(context: Context, paths: Iterable[str]) -> Iterator[str]:
    """Those that are neither dated nor another project's. What cannot be followed is admitted."""
    for path in paths:
        with context.reading():
            if context.is_excluded(path) or is_vendored(path) or is_dated(context.head, path):
                continue
            found = commands(context.head, path)
            context.skip_unreadable(*found.unreadable)
            if any(_is_written_blind(context, path, each) for each in found.commands):
                context.skip(path, "a changed command's Python program is known only at run time")
        yield path


def _is_written_blind(context: Context, path: str, command: Command) -> bool:
    """Whether the change writes a flag or an override for a program that cannot be told."""
    if command.is_example or command.site.path != path or path not in context.change.by_new_path:
        return False
    settings = (word for word in for_unknown_program(command) if _SETTING.match(word))
    return any(is_written(context, word.site) for word in settings)


def is_written(context: Context, site: Site) -> bool:
    file = context.change.by_new_path.get(site.path)
    return file is not None and site.line in context.change.added_lines(file)


def is_touched(context: Context, path: str, command: Command) -> bool:
    """Whether the change edits the lines of it that are in this file."""
    file = context.change.by_new_path.get(path)
    hunks = context.change.hunks(file) if file else []
    lines = {word.site.line for word in command.words if word.site.path == path}
    # With the lines around, since a word may have been removed.
    return any(hunk.added.start - 1 <= line <= hunk.added.stop for hunk in hunks for line in lines)


def is_only_shown(snapshot: Snapshot, command: Command, site: Site) -> bool:
    """Whether it is an example, or is in a file that may only record a command."""
    is_data = kind_of(snapshot, site.path) == "yaml" and not is_gitlab(site.path)
    return command.is_example or is_data


def is_meant(head: Snapshot, command: Command, site: Site, *, is_whole: bool = True) -> bool:
    """Whether the text around a wrong word shows that its author knows.

    The lines above count only for a whole command, and not for words in a sentence.
    """
    path, line = site
    lines = head.lines(path)
    if command.is_example:
        start = min(line, command.site.line if command.site.path == path else line)
        above = lines[max(start - 4, 0) : start] if is_whole else []
        words = re.sub(r"--[\w-]+", "", "\n".join([*above, *lines[line - 1 : line]]))
        return bool(SAYS_OLD.search(words))
    if path.endswith(".py") and is_test_code(path):
        spans = ((f.lineno, f.end_lineno or 0) for f in read_module(head, path).functions())
        around = (lines[first - 1 : last] for first, last in spans if first <= line <= last)
        return any(_EXPECTS_FAILURE.search("\n".join(each)) for each in around)
    if command.site.path != path:
        return False
    text = "\n".join(lines[command.site.line - 1 :][:200]).replace("\\\n", " ")
    return bool(_MUST_FAIL.match(text)) or _is_for_other_code(head, command)


def _is_for_other_code(head: Snapshot, command: Command) -> bool:
    """Whether its script first checks out another revision, or edits the program."""
    path = command.site.path
    every = commands(head, path).commands if kind_of(head, path) == "script" else []
    program = posixpath.basename(program_of(command).name)
    for each in takewhile(lambda each: each.site != command.site, every):
        match each.argv:
            case ["git", "checkout" | "switch", *_, revision] if _REVISION.fullmatch(revision):
                if each.folders:
                    return True
            case ["sed", "-i", *_, file] if posixpath.basename(file) == program:
                return True
    return False
