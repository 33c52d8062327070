"""The flags and `key=value` overrides that a shell script passes to its programs."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from reviewbot.checks.topology.flags import Invocation, read_flags
from reviewbot.lang.commands.runs import options, overrides_in
from reviewbot.lang.data.recipes.setting import UNKNOWN, Setting
from reviewbot.lang.shell import state
from reviewbot.lang.shell.command import Command
from reviewbot.lang.shell.text import UNKNOWN as GAP
from reviewbot.lang.shell.text import Text
from reviewbot.lang.shell.trace import Tracer
from reviewbot.repo.snapshot import Snapshot

_FROM_ENVIRONMENT = re.compile(r"\$\{([A-Za-z_]\w*):?[-=+]")
_POSITIONAL = re.compile(r"\$\{?[1-9#]")
_ARRAY = re.compile(r'("?)\$\{(\w+)\[[@*]\]\}\1')


@dataclass(frozen=True)
class Launch:
    """A command that takes a config file, and overrides of its keys."""

    program: str  # the name of the Python file
    path: str
    line: int
    config: str | None  # from the root, and may hold GAP; None without the flag
    overrides: tuple[tuple[str, Setting], ...]
    is_complete: bool  # no unknown word could be a further override

    def unknown(self, key: str) -> Setting:
        return Setting(UNKNOWN, self.path, self.line)


def invocations(
    snapshot: Snapshot, path: str, programs: Sequence[str], harmless: Sequence[str]
) -> Iterator[Invocation]:
    """The commands that name one of the programs. Both lists hold patterns for names.

    The caller's environment and arguments are unknown, so `${NODES:-1}` is too. Arrays that are
    `harmless` are left out.
    """
    text = _ARRAY.sub(
        lambda array: "" if any(fnmatchcase(array[2], each) for each in harmless) else array[0],
        snapshot.text(path),
    )
    # It is the sourced files that say which further variables the caller may set.
    files = [path, *sorted(_trace(snapshot, path, text, [path]).entered)]
    for command in _trace(snapshot, path, text, files).commands:
        names = (posixpath.basename(word) for word in command.words)
        program = next((n for n in names if any(fnmatchcase(n, each) for each in programs)), None)
        if program and _starts_program(command):
            yield read_flags(program, _own_line(command, path), command.words, ())


def launches(snapshot: Snapshot, path: str, config_flag: str) -> list[Launch]:
    """The Python programs that the script starts, when it is run as CI runs it: plainly."""
    tracer = Tracer(snapshot)
    tracer.script(path, state.ROOT)
    found = []
    for command in filter(_starts_program, tracer.commands):
        at = next((i for i, word in enumerate(command.argv) if word.endswith(".py")), None)
        if at is None:
            continue
        given = list(options(command.argv[at + 1 :]))
        config: str | None = dict(given).get(config_flag)
        overrides = [each for flag, word in given if not flag for each in _override(word)]
        is_complete = not any(word.startswith(GAP) for flag, word in given if not flag)
        program, line = posixpath.basename(command.argv[at]), _own_line(command, path)
        if config and GAP not in config:
            start = state.State(posixpath.join(state.ROOT, command.directory or ""))
            config = state.in_repository(start.absolute(config)) or config
        found.append(Launch(program, path, line, config, tuple(overrides), is_complete))
    return found


def _override(word: Text) -> Iterator[tuple[str, Setting]]:
    for each in overrides_in([word]):
        is_known = each.sign != "~" and not isinstance(each.value, list | dict)
        yield each.key, Setting(each.value if is_known else UNKNOWN, *word.site_at(-1))


def _trace(snapshot: Snapshot, path: str, text: str, files: Sequence[str]) -> Tracer:
    own = f"{state.ROOT}/{path}"
    start = state.State(state.ROOT, script=own, source=own)
    for file in files:
        start.variables |= dict.fromkeys(_FROM_ENVIRONMENT.findall(snapshot.text(file)), (GAP,))
    if _POSITIONAL.search(text):
        start.arguments = (GAP,)
    tracer = Tracer(snapshot, follows=lambda _: False)
    tracer.text(path, text, 1, start)
    return tracer


def _starts_program(command: Command) -> bool:
    return command.argv[0] not in ("echo", "printf", "pkill", "pgrep", "grep", "cp", "cat")


def _own_line(command: Command, path: str) -> int:
    return next((site.line for site in (*command.callers, command.site) if site.path == path), 1)
