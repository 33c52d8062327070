"""The files that may share a script's variables and functions."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from reviewbot.checks.broken_script.script import Script, program, scripts, spelled
from reviewbot.errors import Unreadable
from reviewbot.lang.commands.kinds import kind_of, pathspecs
from reviewbot.lang.locations import resolve
from reviewbot.lang.shell.syntax import Function
from reviewbot.lang.shell.text import UNKNOWN
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_MAX_FILES = 50
_SETS_UP_A_TOOL = re.compile(r"(^|/)(activate|conda\.sh|bin/env|cargo/env|set_env\.sh)$")
# A word that is not simply read, or one that is read as if it may be unset.
_PROVIDED = re.compile(
    r"(?<![\w$])(?<!\$\{)(?<!\$\{[#!])(?<!--)([A-Za-z_]\w*)"
    r"""|\$\{(\w+):?[-=+?]|-[zn] +"?\$\{?(\w+)"""
)


class Sourced(NamedTuple):
    paths: list[str]
    is_whole: bool  # nothing else can define a name


def provided(snapshot: Snapshot, path: str) -> set[str]:
    return snapshot.derive(_provided, path)


def _provided(snapshot: Snapshot, path: str) -> set[str]:
    return provided_by(snapshot.text(path))


def provided_by(text: str) -> set[str]:
    """The names that it may set, expects from outside, or documents. It errs towards too many."""
    return {"".join(groups) for groups in _PROVIDED.findall(text)}


def defined(script: Script) -> set[str]:
    """Its variables and functions."""
    return script.snapshot.derive(_defined, script)


def _defined(_: Snapshot, script: Script) -> set[str]:
    functions = (each.name for each in script.nodes if isinstance(each, Function))
    return {*script.given, *functions, *script.assignments}


def sourced(script: Script) -> Sourced:
    """However indirectly. A name that fits several files stands for them all."""
    return script.snapshot.derive(_sourced, script)


def _sourced(snapshot: Snapshot, script: Script) -> Sourced:
    paths, is_whole, pending = list[str](), True, [script]
    while pending:
        for found in directly_sourced(pending.pop()):
            is_whole = is_whole and 0 < len(found) <= _MAX_FILES - len(paths)
            for path in [each for each in found if each not in paths][: _MAX_FILES - len(paths)]:
                try:
                    pending += scripts(snapshot, path)
                    paths.append(path)
                except Unreadable:
                    is_whole = False
    return Sourced(paths, is_whole)


def directly_sourced(script: Script) -> Iterator[list[str]]:
    """For each `source`, the files that it may mean. None may be known, as for `eval "$(...)"`."""
    for command in script.commands:
        if program(command) == "eval" and "$(" in script.line(command.line):
            yield []
        elif program(command) in ("source", ".") and command.words[1:]:
            name = spelled(command.words[1])
            if not _SETS_UP_A_TOOL.search(name):
                yield _files_named(script, name)


def _files_named(script: Script, name: str) -> list[str]:
    """By what follows the last expansion."""
    _, gap, tail = name.rpartition(UNKNOWN)
    if gap and not tail.startswith("/"):
        return []
    beside = resolve(posixpath.dirname(script.path), tail.lstrip("/"))
    if beside in script.snapshot.entries:
        return [beside]
    ending = re.sub(r"^[./]*/|^", "/", tail, count=1)
    namesakes = script.snapshot.derive(_by_name).get(posixpath.basename(tail), [])
    return [path for path in namesakes if f"/{path}".endswith(ending)]


def _by_name(snapshot: Snapshot) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in snapshot.entries:
        found.setdefault(path.rpartition("/")[2], []).append(path)
    return found


def mentioning(snapshot: Snapshot, path: str) -> list[str]:
    """The other files that hold commands, and spell this file's name."""
    return snapshot.derive(_mentioning, path)


def _mentioning(snapshot: Snapshot, path: str) -> list[str]:
    hits = search(snapshot, [posixpath.basename(path)], pathspecs(snapshot))
    return [each for each in hits.paths if each != path]


def sourcers(snapshot: Snapshot, path: str) -> list[str]:
    """The scripts that source it themselves, and can mean no other file."""
    found = []
    for each in mentioning(snapshot, path):
        with suppress(Unreadable):
            is_script = kind_of(snapshot, each) == "script"
            if is_script and any([path] in directly_sourced(s) for s in scripts(snapshot, each)):
                found.append(each)
    return found
