"""Find every pytest command in the files through which CI may start one."""

import posixpath
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from reviewbot.errors import Unreadable
from reviewbot.lang.commands.dockerfile import instructions
from reviewbot.lang.commands.kinds import bare_programs, kind_of
from reviewbot.lang.commands.read import started
from reviewbot.lang.layout import CI_FILES, IMAGE_FILES, is_test_module
from reviewbot.lang.pytest_runs.run import Run, read_run
from reviewbot.lang.shell.command import Command
from reviewbot.lang.shell.state import State
from reviewbot.lang.shell.text import UNKNOWN
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_PROGRAMS = ("pytest", "py.test")
_MAX_CALL_DEPTH = 3
_STARTS_IN_PYTHON = re.compile(r"""pytest["' ]|pytest\.main|\.(ba)?sh["' ]""")
_DEFAULTED = re.compile(r"\$\{([A-Za-z_]\w*):?[-=+]")
_SET = re.compile(r"""(?<![\w{])(\w+)["']?\]? ?[:=]""")


@dataclass
class Runs:
    known: list[Run] = field(default_factory=list)
    vague: list[Command] = field(default_factory=list)  # whose folder or tests are not clear
    unreadable: list[Unreadable] = field(default_factory=list)


def pytest_runs(snapshot: Snapshot) -> Runs:
    return snapshot.derive(_pytest_runs)


def _pytest_runs(snapshot: Snapshot) -> Runs:
    runs = Runs()
    files = _leading_to_pytest(snapshot, runs)
    image = _image(snapshot, files)
    by_file: dict[str, list[Run]] = {}
    entered: set[str] = set()
    for path in sorted(files):
        found = started(snapshot, path, files.__contains__, image)
        runs.unreadable += found.unreadable
        entered |= {command.site.path for command in found.commands} - {path}
        by_file[path] = []
        for at, command in enumerate(found.commands):
            if posixpath.basename(command.argv[0]) in _PROGRAMS and not command.is_example:
                # A script may be started from any folder above it, but finds its tests from few.
                guesses = (replace(command, folders=(folder,)) for folder in command.folders)
                read = [r for c in guesses if (r := read_run(snapshot, c, found.commands[:at]))]
                by_file[path] += read if len(read) == 1 and read[0].selection.targets else ()
                runs.vague += [command] * (len(read) != 1)
    called_from = {
        (r.command.site, r.directory) for p in by_file for r in by_file[p] if p not in entered
    }
    for path, own in by_file.items():
        for run in own:
            # Its callers know better where a script starts, and what `pytest "$@"` is given.
            is_confirmed = (run.command.site, run.directory) in called_from
            if path not in entered or (run.names_targets and is_confirmed):
                runs.known.append(run)
    return runs


def _leading_to_pytest(snapshot: Snapshot, runs: Runs) -> dict[str, str]:
    """The texts of the files that mention pytest, of those that mention one of these, and so on."""
    files: dict[str, str] = {}
    terms = set(_PROGRAMS)
    for _ in range(_MAX_CALL_DEPTH + 1):
        hits = search(snapshot, terms, (*CI_FILES, *bare_programs(snapshot)))
        runs.unreadable += hits.unreadable
        terms = set()
        for path in (path for path in hits.paths if not (path in files or is_test_module(path))):
            try:
                text = snapshot.text(path)
            except Unreadable as error:
                runs.unreadable.append(error)
                continue
            if not path.endswith(".py") or _STARTS_IN_PYTHON.search(text):
                files[path] = text
            if kind_of(snapshot, path) == "script":
                # A name without a suffix, such as `test`, is too common to search for by itself.
                terms.add(posixpath.basename(path) if path.endswith((".sh", ".bash")) else path)
    return files


def _image(snapshot: Snapshot, files: dict[str, str]) -> State:
    """What the Dockerfiles agree on, and the variables whose `${NAME:-default}` may not hold."""
    ends: list[State] = []
    setters = [text for path, text in files.items() if kind_of(snapshot, path) != "script"]
    for path in (path for path in snapshot.entries if "ockerfile" in path):
        if any(fnmatchcase(path, each) for each in IMAGE_FILES):
            with suppress(Unreadable):
                setters.append(snapshot.text(path))
                ends += [each.state for each in instructions(snapshot, path)][-1:]
    names = set(_DEFAULTED.findall("\n".join(files.values())))
    names &= set(_SET.findall("\n".join(setters) if names else ""))
    folders = {folder for end in ends for folder in end.mounts}
    return State(
        _agreed(end.directory for end in ends),
        variables=dict.fromkeys(names, (UNKNOWN,)),
        exported=frozenset(names),
        mounts={f: _agreed(end.mounts.get(f, UNKNOWN) for end in ends) for f in folders},
    )


def _agreed(values: Iterable[str]) -> str:
    known = {value for value in values if UNKNOWN not in value}
    return known.pop() if len(known) == 1 else UNKNOWN
