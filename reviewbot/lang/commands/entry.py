"""From a command to the Python file of the tree that it starts, and the arguments of that."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from reviewbot.errors import Unreadable
from reviewbot.lang.data.manifests import project_files, projects
from reviewbot.lang.shell.command import Command
from reviewbot.lang.shell.launchers import PYTHON, RUNS_PYTHON
from reviewbot.lang.shell.text import UNKNOWN, Text
from reviewbot.repo.snapshot import Snapshot

# As `pyproject.toml`, `setup.py` and `setup.cfg` all write one.
CONSOLE_SCRIPT = re.compile(r"""(?m)(?:^|["'])[ \t]*([\w.-]+)["']? *= *["']?([\w.]+):([\w.]+)""")
_FLAG_ALONE = re.compile(r"-[\w-]+")
_NAMES_A_FILE = re.compile(r"--\S*(config|cfg|path|file|script)")


class Program(NamedTuple):
    name: Text  # a Python file, a module or another program, as it is written
    arguments: tuple[Text, ...]
    is_module: bool = False


class Entry(NamedTuple):
    path: str
    function: str | None  # that a console script calls; otherwise the file runs as `__main__`
    word: Text  # that names it
    arguments: tuple[Text, ...]
    # False where only the end of the word fits, as in `/opt/app/tools/a.py` or after `cd $WORK`.
    is_sure: bool


def program_of(command: Command) -> Program:
    """What is left without `python`, `torchrun` and their like, whether or not the tree has it."""
    argv = command.argv
    first = posixpath.basename(argv[0])
    at = 0
    if PYTHON.fullmatch(first):
        operands = (i for i in range(1, len(argv)) if not _is_python_option(argv, i))
        at = 0 if "-c" in argv[1:3] else next(operands, 0)
    elif RUNS_PYTHON.fullmatch(first) or first.startswith(UNKNOWN):
        files = (i for i in range(1, len(argv)) if re.fullmatch(r"[^=]+\.py", argv[i]))
        at = next((i for i in files if not _NAMES_A_FILE.match(argv[i - 1])), 0)
        if first.startswith(UNKNOWN) and any(not w.startswith(UNKNOWN) for w in argv[1:at]):
            at = 0
    return Program(argv[at], argv[at + 1 :], command.is_module and not at)


def for_unknown_program(command: Command) -> Sequence[Text]:
    """The words after a Python program whose name only a run would know, as in `python $1`."""
    name, arguments, is_module = program_of(command)
    if RUNS_PYTHON.fullmatch(posixpath.basename(name)) and "-c" not in arguments:
        # A launcher's own options end at an operand that is no option's value.
        pairs = enumerate(pairwise((name, *arguments)))
        at = next((i for i, (a, b) in pairs if b == UNKNOWN and not _FLAG_ALONE.fullmatch(a)), None)
        return () if at is None else arguments[at + 1 :]
    is_python = is_module or name is not command.argv[0] or name.endswith(".py")
    return arguments if is_python and UNKNOWN in posixpath.basename(name) else ()


def entry_of(snapshot: Snapshot, command: Command) -> Entry | None:
    """None for another project's program, for a missing file, and where several files fit."""
    name, arguments, is_module = program_of(command)
    if is_module:
        path = _module_file(snapshot, name, "__main__", import_path(snapshot, command))
        return Entry(path, None, name, arguments, True) if path else None
    if name.endswith(".py"):
        if paths := [path for path in command.paths(name) if path in snapshot.entries]:
            # A page or a script that stands beside a file means that one.
            beside = [path for path in paths if command.site.path.startswith(_folder(path))]
            path = max(beside, key=len, default=paths[0])
            return Entry(path, None, name, arguments, len(paths) == 1)
        if path := None if command.paths(name) else _by_its_end(snapshot, name):
            return Entry(path, None, name, arguments, False)
    elif target := console_scripts(snapshot).get(posixpath.basename(name)):
        return Entry(*target, name, arguments, True)
    return None


def console_scripts(snapshot: Snapshot) -> dict[str, tuple[str, str]]:
    """The file and the function behind each program that the tree's projects install."""
    return snapshot.derive(_console_scripts)


def names_of(snapshot: Snapshot, path: str) -> Iterator[str]:
    """The words by which commands may name this Python file, to search for."""
    module = path.removesuffix(".py").removesuffix("/__main__").split("/")
    yield from (posixpath.basename(path), ".".join(module[-2:]), f"-m {module[-1]}")
    yield from (name for name, (home, _) in console_scripts(snapshot).items() if home == path)


def _is_python_option(argv: Sequence[str], at: int) -> bool:
    return argv[at].startswith("-") or argv[at - 1] in ("-W", "-X")


def _folder(path: str) -> str:
    return path[: path.rfind("/") + 1]


def _by_its_end(snapshot: Snapshot, name: str) -> str | None:
    known = name.rpartition(UNKNOWN)[2]
    parts = known.split("/")[UNKNOWN in name :]
    ends = ("/".join(parts[at:]) for at in range(len(parts)))
    found = (posixpath.join(project, end) for end in ends for project in projects(snapshot))
    return next((path for path in found if path in snapshot.entries), None)


def import_path(snapshot: Snapshot, command: Command) -> list[str]:
    added = command.environment.get("PYTHONPATH", "").split(":")
    paths = (command.paths(each) for each in added if each)
    return [*command.folders, *(path for each in paths for path in each), *projects(snapshot)]


def _module_file(snapshot: Snapshot, name: str, package_file: str, roots: list[str]) -> str | None:
    inner = name.replace(".", "/")
    stems = (posixpath.join(root, src, inner) for root in roots for src in ("", "src"))
    files = (file for stem in stems for file in (f"{stem}/{package_file}.py", f"{stem}.py"))
    return next((file for file in files if file in snapshot.entries), None)


def _console_scripts(snapshot: Snapshot) -> dict[str, tuple[str, str]]:
    return dict(reversed(list(_declared_scripts(snapshot))))  # the outermost project's win


def _declared_scripts(snapshot: Snapshot) -> Iterator[tuple[str, tuple[str, str]]]:
    for manifest in snapshot.derive(project_files):
        with suppress(Unreadable):
            tables = re.findall(r"scripts\W[^\[\n]*\[?([^\[\]]*)", snapshot.text(manifest))
            for name, module, function in CONSOLE_SCRIPT.findall("\n".join(tables)):
                if path := _module_file(
                    snapshot, module, "__init__", [posixpath.dirname(manifest)]
                ):
                    yield name, (path, function)
