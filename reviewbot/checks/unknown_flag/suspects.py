"""The changed files that may concern a flag, judged by their text, to spare the usual change."""

import re
from contextlib import suppress
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.impact.texts import texts_of
from reviewbot.lang.commands.kinds import kind_of
from reviewbot.lang.layout import is_test_module
from reviewbot.repo.change import FileChange
from reviewbot.rule import Context

_HAS_PARSER = re.compile(
    r"add_argument|ArgumentParser|parse_(known_)?args|args_provider|click\.option"
)
_ALTERS_PARSER = re.compile(
    r"""["']--[\w{}/-]*["']|Parser|\bparser\b|parse_|add_\w{0,40}arg|args_provider|allow_abbrev"""
    r"""|choices|(?:required|dest|exclude) ?="""
    r"""|(?m:^\s*(?:[A-Z_]+ = [\[({])?["'][\w.-]+["'],?(?: ["']|$))"""
)
_NARROWS = re.compile(r"""(?m)(?:required|dest|exclude) ?=|^\s*(?:choices|["']\w+["'],?$)""")
_FIELD = re.compile(r"(?m)^    (\w+): (.*)(?<!,)$")
_QUOTED_FLAG = re.compile(r"""["'](--[\w-]+)["']""")
# Neither a second name, nor one that is stored under another.
_NAMES_ITS_DEST = re.compile(r"""\(\s*(?:["']-\w["'],\s*)?["'](--[\w-]+)["'](?![^()]*\bdest=)""")
_PASSES_FLAGS = re.compile(r"""(?m)^(?!.*(?:add_argument|option)\(|\s*#)(?:.*["' ])?--[A-Za-z]""")
_ALTERS_COMMAND = re.compile(r"(?<![\w-])--[A-Za-z]|\.py\b| -m |\b[A-Z_]+=")
_STARTS_PROGRAM = re.compile(r"\.py\b| -m |\s--[A-Za-z]")
_NAMES_PROGRAM = re.compile(r"""\.py["' ]|-m["' ]""")
READ = re.compile(r"\b(?:\w*args(?:\(\))?|opts?|options|flags)\.([A-Za-z]\w*)")


class Suspects(NamedTuple):
    parsers: list[FileChange]  # that may declare other flags now
    fields: dict[FileChange, set[str]]  # that a dataclass has lost, and flags that it has
    callers: list[FileChange]  # that may hold other commands now
    readers: dict[FileChange, set[str]]  # with the attributes of `args` that are newly read


def suspects_of(context: Context) -> Suspects:
    found = Suspects([], {}, [], {})
    for file in context.change.files:
        if file.new_file and file.old != file.new and kind_of(context.head, file.path):
            with suppress(Unreadable):  # other rules admit a file that is no text
                _sort(context, file, found)
    return found


def _sort(context: Context, file: FileChange, found: Suspects) -> None:
    before, after, removed, added = texts_of(context.change, file)
    edited = f"{removed}\n{added}"
    if not file.path.endswith(".py"):
        if _ALTERS_COMMAND.search(edited) and _STARTS_PROGRAM.search(after):
            found.callers.append(file)
        return
    if "--" in edited and _PASSES_FLAGS.search(edited) and _NAMES_PROGRAM.search(after):
        found.callers.append(file)
    if is_test_module(file.path) and "__main__" not in after:
        return
    # A further flag can break only an abbreviation.
    widens = "allow_abbrev=False" in before and not _NARROWS.search(added)
    if _HAS_PARSER.search(before) and _ALTERS_PARSER.search(removed if widens else edited):
        found.parsers.append(file)
    if "dataclass" in before and (names := _lost_fields(removed, added)):
        found.fields[file] = names
    reads = {name for name in READ.findall(added) if f"args.{name}" not in before}
    declared = set(_NAMES_ITS_DEST.findall(after.replace("_", "-"))) if reads else set()
    if fresh := {name for name in reads if f"--{name.replace('_', '-')}" not in declared}:
        found.readers[file] = fresh


def _lost_fields(removed: str, added: str) -> set[str]:
    kept = {name for name, rest in _FIELD.findall(added) if "Literal" not in rest}
    return {name for name, _ in _FIELD.findall(removed)} - kept | {*_QUOTED_FLAG.findall(removed)}
