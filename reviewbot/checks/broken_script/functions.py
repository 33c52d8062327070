"""Calls of a function that is gone, or that is defined only further down."""

import re
from collections.abc import Iterator

from reviewbot.checks.broken_script.history import former_definition
from reviewbot.checks.broken_script.relatives import defined, sourced, sourcers
from reviewbot.checks.broken_script.script import Script, program, scripts, walk
from reviewbot.impact.flaws import Flaw
from reviewbot.lang.shell.syntax import Function, Simple
from reviewbot.prose import code
from reviewbot.repo.change import Change


def flaws(change: Change, script: Script) -> Iterator[Flaw]:
    own = {each.name for each in script.nodes if isinstance(each, Function)}
    calls = [each for each in _called_early(script) if program(each) in own] if own else []
    calls += (each for each in script.commands if program(each) not in own)
    for command in calls:
        name = program(command)
        # One with no underscore may have wrapped a program of its name.
        if not ("_" in name and name.isidentifier()):
            continue
        clue = None if name in own else former_definition(change, script, name)
        if (clue or name in own) and not _may_be_defined(script, name):
            state = "its definition is gone" if clue else "it is defined only further down"
            yield Flaw(
                kind="no function",
                name=name,
                path=script.path,
                line=command.line,
                summary=f"The function {code(name)} is called, and {state}.",
                clue=clue,
                effect="The call fails: `command not found`.",
                fix="Restore it, or update the call." if clue else "Move the definition up.",
                fails=True,
                group=f"The function {code(name)} is called, and {state}.",
            )


def _called_early(script: Script) -> Iterator[Simple]:
    """The commands outside functions whose name no function has yet."""
    known = set()
    for node in script.block:
        known |= {each.name for each in walk((node,)) if isinstance(each, Function)}
        commands = (e for e in walk((node,), into_functions=False) if isinstance(e, Simple))
        yield from (each for each in commands if program(each) not in known)


def _may_be_defined(script: Script, name: str) -> bool:
    """A sourced file also has the functions of its caller, and of all that the caller sources."""
    snapshot = script.snapshot
    if re.search(rf"(-[vFf]|type( -t)?|which|alias) {name}\b", script.text):
        return True
    callers = sourcers(snapshot, script.path) if script.is_file else []
    found = [
        sourced(each) for each in (script, *(s for p in callers for s in scripts(snapshot, p)))
    ]
    paths = {*callers, *(path for each in found for path in each.paths)} - {script.path}
    holders = (each for path in paths for each in scripts(snapshot, path))
    return not all(each.is_whole for each in found) or any(name in defined(e) for e in holders)
