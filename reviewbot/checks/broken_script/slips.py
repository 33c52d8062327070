"""Lines that bash takes to mean something else."""

import re
from collections.abc import Iterator
from functools import partial

from reviewbot.checks.broken_script.relatives import sourcers
from reviewbot.checks.broken_script.script import Script, program, spelled, walk
from reviewbot.impact.flaws import Flaw
from reviewbot.lang.shell.syntax import Literal, Simple
from reviewbot.prose import code

_OWN_SUBSTRING = re.compile(r'\b(\w+)="?\$\{\1:(?=[\w"/$][^:}]*\})')


def flaws(script: Script) -> Iterator[Flaw]:
    flaw = partial(Flaw, path=script.path)
    for command in script.commands:
        line, name, text = command.line, program(command), script.line(command.line)
        spaced = re.match(r"(\s*(?:export )?)([A-Z][A-Z\d_]+) += *(?=\S)", text)
        if spaced and name in ("export", spaced[2]):
            yield flaw(
                kind="spaced assignment",
                name=spaced[2],
                line=line,
                summary=f"{code(spaced[2])} is not assigned: there is a space before its `=`.",
                effect="The shell takes the `=` for an argument, and the command fails.",
                fix="Take the spaces out.",
                fails=True,
                mended=f"{spaced[1]}{spaced[2]}={text[spaced.end() :]}",
            )
        if name in ("[", "[[") and _is_one_word_comparison(command):
            yield flaw(
                kind="test of one word",
                name=name,
                scope=text.strip(),
                line=line,
                summary="This test is always true: its operator has no spaces around it.",
                effect="It is one word, and a word that is not empty counts as true.",
                fix="Put a space on each side of the operator.",
            )
    for name, writes in script.assignments.items():
        line = writes[0][0].line
        text = script.line(line)
        if (found := _OWN_SUBSTRING.search(text[:500])) and found[1] == name:
            yield flaw(
                kind="substring",
                name=name,
                line=line,
                summary=f"{code(name)} has no default: `:` without `-` takes a substring.",
                effect="It stays empty if it is unset, and may lose its start if it is set.",
                fix="Write `:-`.",
                mended=f"{text[: found.end()]}-{text[found.end() :]}",
            )
    yield from _locals_outside(script)


def _is_one_word_comparison(command: Simple) -> bool:
    operands = [word for word in command.words[1:] if spelled(word) != "]"]
    bare = (p.text for word in operands for p in word if isinstance(p, Literal) and not p.quoted)
    return len(operands) == 1 and any("=" in text for text in bare)


def _locals_outside(script: Script) -> Iterator[Flaw]:
    for node in walk(script.block, into_functions=False):
        if isinstance(node, Simple) and program(node) == "local" and node.assignments:
            if script.is_file and sourcers(script.snapshot, script.path):
                return  # perhaps from inside a function
            name = node.assignments[0].name
            yield Flaw(
                kind="local",
                name=name,
                path=script.path,
                line=node.line,
                summary=f"{code(name)} is declared `local` outside a function.",
                effect="It is not set: `local: can only be used in a function`.",
                fix="Drop `local`.",
                fails=True,
            )
