"""Find every pytest command in the scripts, workflows, Makefiles and tox files of a tree."""

import posixpath
from collections import defaultdict
from dataclasses import dataclass, field

from reviewbot.errors import Unreadable
from reviewbot.lang.layout import holds_commands
from reviewbot.lang.pytest_runs.run import Run, read_run
from reviewbot.lang.shell.command import Command
from reviewbot.lang.shell.embedded import snippets
from reviewbot.lang.shell.state import ROOT
from reviewbot.lang.shell.text import Site
from reviewbot.lang.shell.trace import Tracer, is_script
from reviewbot.repo.search import search
from reviewbot.repo.snapshot import Snapshot

_PROGRAMS = ("pytest", "py.test")
_MAX_CALL_DEPTH = 3
_PATHSPECS = ("*.sh", "*.bash", ".github/*.yml", ".github/*.yaml", "*[Mm]akefile", "*tox.ini")


@dataclass
class Runs:
    known: list[Run] = field(default_factory=list)
    unsure: set[str] = field(default_factory=set)  # files with a pytest command that is not clear
    vague: list[Command] = field(default_factory=list)  # those commands
    unreadable: list[Unreadable] = field(default_factory=list)


def pytest_runs(snapshot: Snapshot) -> Runs:
    return snapshot.derive(_pytest_runs)


def _pytest_runs(snapshot: Snapshot) -> Runs:
    runs = Runs()
    files = _leading_to_pytest(snapshot, runs)
    entered: set[str] = set()
    by_file: dict[str, list[Run]] = {}
    for path in sorted(files):
        try:
            if holds_commands(path):
                tracer = Tracer(snapshot, files.__contains__)
                _trace_snippets(tracer, path, runs)
                by_file[path] = _runs_of(tracer, runs)
                entered |= tracer.entered
            elif is_script(snapshot, path):
                by_file[path] = _script_runs(snapshot, path, files, entered, runs)
        except Unreadable as error:
            runs.unreadable.append(error)
    called_from = {
        (r.command.site, r.directory) for p in by_file for r in by_file[p] if p not in entered
    }
    for path, found in by_file.items():
        for run in found:
            # Its callers know better where a script starts, and what `pytest "$@"` is given.
            is_confirmed = (run.command.site, run.directory) in called_from
            if path not in entered or (run.names_targets and is_confirmed):
                runs.known.append(run)
    return runs


def _leading_to_pytest(snapshot: Snapshot, runs: Runs) -> set[str]:
    """The files that mention pytest, those that mention one of these, and so on."""
    bare = [
        f":(literal){path}"
        for path, entry in snapshot.entries.items()
        if entry.mode == "100755" and "." not in posixpath.basename(path)
    ]
    files: set[str] = set()
    terms = set(_PROGRAMS)
    for _ in range(_MAX_CALL_DEPTH + 1):
        hits = search(snapshot, terms, (*_PATHSPECS, *bare[:200]))
        runs.unreadable += hits.unreadable
        fresh = set(hits.paths) - files
        files |= fresh
        # A name without a suffix, such as `test`, is too common to search for by itself.
        terms = {
            posixpath.basename(path) if path.endswith((".sh", ".bash")) else path
            for path in fresh
            if not holds_commands(path)
        }
    return files


def _trace_snippets(tracer: Tracer, path: str, runs: Runs) -> None:
    for text, line, state in snippets(tracer.snapshot, path):
        try:
            tracer.text(path, text, line, state)
        except Unreadable as error:
            if error.path != path or any(program in text for program in _PROGRAMS):
                runs.unreadable.append(error)


def _script_runs(
    snapshot: Snapshot, path: str, files: set[str], entered: set[str], runs: Runs
) -> list[Run]:
    """A script may be started from the root or from its own folder: keep what holds either way.

    A start from which the script's `cd` or its tests do not exist gives no run, and no doubt.
    """
    outcomes: dict[tuple[Site, tuple[Site, ...]], list[list[Run]]] = defaultdict(list)
    doubts = []
    for start in dict.fromkeys([ROOT, posixpath.dirname(f"{ROOT}/{path}")]):
        tracer, attempt = Tracer(snapshot, files.__contains__), Runs()
        tracer.script(path, start)
        entered |= tracer.entered
        by_call = defaultdict(list)
        for run in _runs_of(tracer, attempt):
            by_call[run.command.site, run.command.callers].append(run)
        for call, found in by_call.items():
            outcomes[call].append(found)
        doubts.append(attempt.unsure)
        runs.vague += attempt.vague if start == ROOT else ()
    runs.unsure |= set.intersection(*doubts)
    agreed = []
    for (site, _), (first, *others) in outcomes.items():
        if all([r.directory for r in other] == [r.directory for r in first] for other in others):
            agreed += first
        else:
            runs.unsure.add(site.path)
    return agreed


def _runs_of(tracer: Tracer, runs: Runs) -> list[Run]:
    found = []
    earlier: list[Command] = []
    for command in tracer.commands:
        if posixpath.basename(command.argv[0]) in _PROGRAMS:
            if run := read_run(tracer.snapshot, command, earlier):
                found.append(run)
            else:
                runs.unsure.add(command.site.path)
                runs.vague.append(command)
        earlier.append(command)
    return found
