"""`$0` in a sourced file, where it names the caller and not the file."""

import posixpath
import re
from collections.abc import Iterator
from itertools import chain

from reviewbot.checks.broken_script.relatives import sourced, sourcers
from reviewbot.checks.broken_script.script import Script, program, scripts
from reviewbot.impact.flaws import Clue, Flaw
from reviewbot.lang.shell.state import ROOT, State, in_repository
from reviewbot.lang.shell.text import UNKNOWN
from reviewbot.lang.shell.trace import Tracer
from reviewbot.prose import code

_FINDS_A_PLACE = re.compile(r"""(?:dirname|realpath|readlink)[ \w-]*"?(\$0|\$\{0\})|\$\{0%""")
_ZERO = re.compile(r"\$\{?0")
# What a file of settings may run to work out its values.
_HARMLESS = {"", "source", ".", "export", "local", "[", "[[", "((", "echo", "printf", "seq"}
_HARMLESS |= {"dirname", "realpath", "readlink", "cd", "pwd"}


def uses_it(text: str) -> bool:
    return "BASH_SOURCE" not in text and bool(_FINDS_A_PLACE.search(text))


def flaws(script: Script) -> Iterator[Flaw]:
    if not (script.is_file and uses_it(script.text) and (meant := _reached(script, script.path))):
        return
    for caller in sourcers(script.snapshot, script.path):
        if lost := meant - _reached(script, caller):
            lines = script.snapshot.lines(caller)
            name = posixpath.basename(script.path)
            line = next((n for n, text in enumerate(lines, 1) if name in text), None)
            yield _flaw(script, min(lost), Clue(f"{code(caller)} sources it.", caller, line), True)
            return
    if _is_of_no_use_alone(script) and not sourcers(script.snapshot, script.path):
        text = "It runs no program, so it is of use only when it is sourced."
        if lost := meant - _reached(script, UNKNOWN):
            yield _flaw(script, min(lost), Clue(text, script.path, None), False)


def _reached(script: Script, started_as: str) -> set[str]:
    """The files of the tree that it names by absolute paths, with that for `$0`."""
    tracer = Tracer(script.snapshot, follows=lambda _: False)
    state = State(UNKNOWN, script=f"{ROOT}/{started_as}", source=f"{ROOT}/{script.path}")
    tracer.text(script.path, script.text, 1, state)
    words = chain(*tracer.assigned, *(command.words for command in tracer.commands))
    paths = (in_repository(posixpath.normpath(word)) for word in words)
    named = {path for path in paths if path and path in script.snapshot.entries}
    return (tracer.entered | named) - {script.path, started_as}


def _is_of_no_use_alone(script: Script) -> bool:
    inner = (each for path in sourced(script).paths for each in scripts(script.snapshot, path))
    programs = {program(command) for each in (script, *inner) for command in each.commands}
    return not script.text.startswith("#!") and sourced(script).is_whole and programs <= _HARMLESS


def _flaw(script: Script, lost: str, clue: Clue, fails: bool) -> Flaw:
    found = _FINDS_A_PLACE.search(script.text)
    line = script.text.count("\n", 0, found.start() if found else 0) + 1
    return Flaw(
        kind="own path" if fails else "own path, unsourced",  # a first caller makes it new
        name="$0",
        path=script.path,
        line=line,
        summary=f"In a sourced file `$0` names the caller, so {code(lost)} is not found.",
        clue=clue,
        effect="The path is built from the caller's folder, and not from this file's.",
        fix="Use `${BASH_SOURCE[0]}`.",
        fails=fails,
        mended=_ZERO.sub(
            lambda zero: "${BASH_SOURCE[0]" + "}" * (zero[0] == "$0"), script.line(line)
        ),
        group="In a sourced file `$0` names the caller, so the file's neighbours are not found.",
    )
