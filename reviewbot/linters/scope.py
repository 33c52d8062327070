"""Which linters a tree runs, and on which files."""

import json
import posixpath
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from reviewbot.errors import Failure, PastLimit, Unreadable
from reviewbot.lang.locations import folders_above, is_within
from reviewbot.linters import black_settings, commands, isort_settings, precommit, ruff_settings
from reviewbot.linters.options import DeclaredRun
from reviewbot.linters.runs import Command, Run, inside, invocation
from reviewbot.linters.tools import execute
from reviewbot.prose import code
from reviewbot.repo import globs
from reviewbot.repo.snapshot import Snapshot

_MATCH_SECONDS = 5.0
_MATCH_PROGRAM = (
    "import json, re, sys; pattern, paths = json.load(sys.stdin);"
    "print(json.dumps([path for path in paths if re.search(pattern, path)]))"
)


def coverage(
    snapshot: Snapshot, declared: Sequence[DeclaredRun], command: Command, paths: Sequence[str]
) -> dict[Run, list[str]]:
    """The runs of one command that cover any of the paths, with the paths that each covers."""
    runs = stated_runs(snapshot, declared, command)
    if not runs and command == "isort" and _leaves_out_isort(snapshot):
        return {}
    if not runs and command != "ruff format":
        formats = command != "isort" and stated_runs(snapshot, declared, "ruff format")
        # Settings kept for ruff's formatter, or from before it, do not mean that these are run.
        runs = [] if formats else _implied_runs(snapshot, command, paths)
    elif not runs and not precommit.has_black_hook(snapshot):
        implied = _implied_runs(snapshot, command, paths)
        runs = [run for run in implied if _chooses_ruff_format(snapshot, run.source)]
    covered = {
        run: _covered(snapshot, run, paths) for run in runs if not ruff_settings.is_advisory(run)
    }
    return {run: files for run, files in covered.items() if files}


def _leaves_out_isort(snapshot: Snapshot) -> bool:
    """Hooks or CI name the linters, and isort is not among them. Its settings are a leftover."""
    runs = [*snapshot.derive(precommit.hook_runs), *snapshot.derive(commands.workflow_runs)]
    return bool(runs) and not any("isort" in snapshot.text(run.source) for run in runs)


def _chooses_ruff_format(snapshot: Snapshot, config: str) -> bool:
    """The settings have a `format` table, and black has none beside them."""
    has_black = black_settings.config_in(snapshot, posixpath.dirname(config))
    return "format" in ruff_settings.read_config(snapshot, config) and not has_black


def stated_runs(snapshot: Snapshot, declared: Sequence[DeclaredRun], command: Command) -> list[Run]:
    """Hooks and settings say it best, then CI; a task runner may hold targets that nobody uses."""

    def of(runs: Sequence[Run]) -> list[Run]:
        return [run for run in runs if run.command == command]

    runs = of([*snapshot.derive(precommit.hook_runs), *_declared_runs(snapshot, declared)])
    if runs and command != "ruff check":
        return runs
    in_ci = of(snapshot.derive(commands.workflow_runs))
    if runs:
        return runs + [run for run in in_ci if any("select" in arg for arg in run.args)]
    if in_ci or (command == "ruff format" and precommit.has_black_hook(snapshot)):
        return in_ci
    return [
        run for run in of(snapshot.derive(commands.task_runs)) if "--statistics" not in run.args
    ]


def _declared_runs(snapshot: Snapshot, declared: Sequence[DeclaredRun]) -> Iterator[Run]:
    for each in declared:
        started = invocation(shlex.split(each.command))
        if started is None or each.script not in snapshot.entries:
            continue
        command, args, version = started
        mention = re.compile(rf"[^#]*\b{command.split()[0]}\b")
        lines = enumerate(snapshot.lines(each.script), 1)
        if line := next((number for number, text in lines if mention.match(text)), None):
            yield Run(
                command=command,
                args=args,
                version=version,
                source=each.script,
                line=line,
                globs=each.paths,
            )


def _implied_runs(snapshot: Snapshot, command: Command, paths: Sequence[str]) -> list[Run]:
    readers = {"isort": isort_settings.config_in, "black": black_settings.config_in}
    config_in = readers.get(command, ruff_settings.config_in)
    runs: dict[Run, None] = {}
    for path in paths:
        # The outermost settings, since the tool itself finds those that are nested in them.
        for folder in reversed(list(folders_above(path))):
            config = snapshot.derive(config_in, folder)
            if config and not config.endswith(".editorconfig"):
                runs[Run(command=command, source=config, implied=True, folder=folder)] = None
                break
    return list(runs)


def _covered(snapshot: Snapshot, run: Run, paths: Sequence[str]) -> list[str]:
    paths = [path for path in paths if path.endswith(run.suffixes)]
    paths = [path for path in paths if not run.globs or globs.matches(path, run.globs)]
    for pattern in run.include:
        paths = _matching(run, pattern, paths)
    for pattern in run.exclude:
        excluded = set(_matching(run, pattern, paths))
        paths = [path for path in paths if path not in excluded]
    for pattern in black_settings.excludes(snapshot, run) if run.tool == "black" else ():
        excluded = set(_matching(run, pattern, [f"/{path}" for path in paths]))
        paths = [path for path in paths if f"/{path}" not in excluded]
    named: list[str] = []
    if paths and run.names_paths and run.tool == "ruff":
        named = ruff_settings.read_arguments(run).paths
    elif paths and run.names_paths:
        reader = isort_settings if run.tool == "isort" else black_settings
        named = reader.read_arguments(run).get("files", [])
    targets = [t for name in named or ["."] if (t := inside(run.folder, name)) is not None]
    return [path for path in paths if any(_is_named(path, target) for target in targets)]


def _is_named(path: str, target: str) -> bool:
    """Whether a path is under a target, in which the shell would expand `*`."""
    start = "/".join(path.split("/")[: target.count("/") + 1])
    return is_within(path, target) or fnmatchcase(start, posixpath.normpath(target))


def _matching(run: Run, pattern: str, paths: Sequence[str]) -> list[str]:
    try:
        compiled = re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise Unreadable(run.source, f"the pattern {code(pattern)} is invalid: {error}") from None
    # `re` cannot be interrupted, so a pattern that could backtrack for ever gets its own process.
    repeats, choices = len(re.findall(r"[*+{]", pattern)), len(re.findall(r"[(?]", pattern))
    if not paths or (repeats <= 2 and choices <= 6 and not re.search(r"\)\s*[*+{]", pattern)):
        return [path for path in paths if compiled.search(path)]
    command = [sys.executable, "-I", "-S", "-c", _MATCH_PROGRAM]
    try:
        done = execute(command, Path("/"), json.dumps([pattern, paths]), _MATCH_SECONDS)
    except Failure:
        raise PastLimit(
            run.source, f"the pattern {code(pattern)} takes too long to match"
        ) from None
    return list(json.loads(done.stdout))
