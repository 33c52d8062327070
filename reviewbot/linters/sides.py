"""What both rules do around a linter: choose files and a version, and say what was run."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from reviewbot.errors import Unreadable
from reviewbot.lang.locations import is_within
from reviewbot.linters import isort, isort_settings, ruff, ruff_settings
from reviewbot.linters.options import LinterOptions
from reviewbot.linters.others import may_name_linters, other_linters
from reviewbot.linters.pins import Pin, pin_for, pinned_alike
from reviewbot.linters.runs import PYTHON_SUFFIXES, Command, Run
from reviewbot.linters.scope import coverage, stated_runs
from reviewbot.linters.versions import Tool, choose
from reviewbot.model import Step
from reviewbot.prose import code, listing
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, step

T = TypeVar("T")
Linter = Callable[[Snapshot, Run, Tool, Sequence[str]], dict[str, T]]
_LOOSENS = re.compile(r"ignore|exclude|skip(?![-_]magic)")


@dataclass(frozen=True)
class Job:
    """One run of the head, on the changed files that it covers."""

    context: Context
    run: Run
    paths: Sequence[str]

    @cached_property
    def tool(self) -> Tool:
        """It may have to be fetched, so it is chosen only when there is work for it."""
        return choose(self.context.review, self.run.tool, self.pin, self._pin_at_base)

    @property
    def pin(self) -> Pin | None:
        return pin_for(self.context.head, self.run)

    def _pin_at_base(self) -> Pin | None:
        base, declared = self.context.base, self.context.options(LinterOptions).runs
        if pinned_alike(self.context.head, base, self.run):
            return self.pin
        pins = []
        with suppress(Unreadable):  # the change may be mending that
            # A run that is new, or covers new files, still gets the base's version.
            runs = stated_runs(base, declared, self.run.command) or [
                replace(self.run, version=None)
            ]
            pins = [pin_for(base, run) for run in runs]
        return self.pin if self.pin in pins else next(filter(None, pins), None)

    def at_head(self, linter: Linter[T]) -> dict[str, T]:
        head = self.context.head
        paths = self._copied(head, self.paths)
        results = linter(head, self.run, self.tool, paths) if paths else {}
        if results:
            self.context.details.append(self._sentence())
        return results

    def at_base(self, linter: Linter[T], paths: Sequence[str]) -> dict[str, list[T]]:
        """By head path, the result of each run that covered the file at base.

        It is the same version of the tool, so that a difference is the change's doing. A file
        whose base cannot be read is left out, since nothing can be called new in it.
        """
        base, change = self.context.base, self.context.change
        results: dict[str, list[T]] = {path: [] for path in paths}
        olds = {old: path for path in paths if (old := change.by_new_path[path].old_file)}
        for run, covered in covering(self.context, base, self.run.command, list(olds)).items():
            copied = self._copied(base, covered)
            for old in set(covered) - set(copied):
                results.pop(olds[old], None)
            for old, result in (linter(base, run, self.tool, copied) if copied else {}).items():
                results[olds[old]].append(result)
        return results

    def configured(self) -> Step:
        """The step of evidence that says where the repository asks for this."""
        run = self.run
        if run.implied:
            text = f"The repository has settings for {run.tool} that cover this file."
        else:
            line = code(shlex.join([*run.command.split(), *run.args]))
            text = f"The repository runs {line} on this file."
        return step(text, self.context.head, run.source, run.line)

    @property
    def doubt(self) -> str:
        return f" The pinned {self.tool.name} {self.pin} did not run, and may accept this."

    def _copied(self, snapshot: Snapshot, paths: Sequence[str]) -> list[str]:
        is_ruff = self.run.tool == "ruff"
        skeleton = (
            ruff.skeleton_for(snapshot, self.tool) if is_ruff else isort.skeleton_for(snapshot)
        )
        copied = []
        for path in paths:
            with self.context.reading():
                skeleton.add_source(path)
                copied.append(path)
        return copied

    def _sentence(self) -> str:
        """It is the same for every run of a tool, so that the report says it once."""
        tool = self.tool
        if tool.is_pinned:
            return f"Ran {tool}, the pinned version"
        if tool.pin is None:
            return f"Ran {tool}; no pinned version was found"
        return f"Ran {tool} in place of the pinned {tool.pin}, {tool.lack}"


def changed_sources(context: Context) -> list[str]:
    files = (file.new_file for file in context.change.changed(*PYTHON_SUFFIXES))
    return [p for p in files if p and p.endswith(PYTHON_SUFFIXES) and not context.is_excluded(p)]


def covering(
    context: Context, snapshot: Snapshot, command: Command, paths: Sequence[str]
) -> dict[Run, list[str]]:
    if not paths:
        return {}
    covered = coverage(snapshot, context.options(LinterOptions).runs, command, paths)
    if command == "isort":
        for run, files in covered.items():
            files[:] = [
                f for f in files if not isort_settings.settings_for(snapshot, run, f).skips(f)
            ]
    return {run: files for run, files in covered.items() if files}


def jobs(context: Context, command: Command, paths: Sequence[str]) -> list[Job]:
    found: list[Job] = []
    taken: set[tuple[tuple[str, ...], str]] = set()
    with context.reading():
        for run, files in covering(context, context.head, command, paths).items():
            # A hook and a script often do the same to a file.
            if fresh := [file for file in files if (run.args, file) not in taken]:
                taken.update((run.args, file) for file in fresh)
                found.append(Job(context, run, fresh))
    return found


def stricter_settings(context: Context, tool: str) -> list[str]:
    """The changed settings files of a tool that may now reject what they accepted."""
    reader = ruff_settings if tool == "ruff" else isort_settings
    stricter = []
    for file in context.change.changed(*reader.CONFIG_NAMES):
        if not file.new_file or posixpath.basename(file.new_file) not in reader.CONFIG_NAMES:
            continue
        # Whoever runs the tool admits settings that it cannot read.
        try:
            if file.new_file.endswith("pyproject.toml") and not any(
                re.search(rf"^\[?tool\.{tool}\b", line)
                for line in context.head.lines(file.new_file)
            ):
                continue
            new = set(_flat(reader.read_config(context.head, file.new_file)))
            old = set(
                _flat(reader.read_config(context.base, file.old_file) if file.old_file else {})
            )
        except Unreadable:
            continue
        if any(not _LOOSENS.search(key) for key, _ in new - old) or any(
            not key.endswith("select") for key, _ in old - new
        ):
            stricter.append(file.new_file)
    return stricter


def admit_untouched_files(context: Context, tool: str, settings: Sequence[str]) -> None:
    for path in settings:
        folder, changed = posixpath.dirname(path), context.change.by_new_path
        sources = context.head.files(*PYTHON_SUFFIXES)
        if all(source in changed for source in sources if is_within(source, folder)):
            continue
        reason = f"it changes {tool}'s settings, and only changed files were checked against them"
        context.skip(path, reason, f"Run {tool} on the whole repository.")


def admit_what_did_not_run(context: Context, others: Sequence[str], noun: str) -> None:
    """Called once the jobs have run. Silence from a tool that never started is no verdict."""
    if not changed_sources(context):
        return
    used = other_linters(context.head, others)
    if not used and any(map(may_name_linters, context.change.by_old_path)):
        used = other_linters(context.base, others)
    theirs = listing(used)
    if context.details:
        context.details += [f"The repository also uses {theirs}, which did not run"] * bool(theirs)
    elif theirs:
        reason = f"the repository uses {theirs}, which reviewbot does not run"
        context.skip(None, reason, f"Leave that to its CI, and `ignore` {context.rule_id}.")
    elif context.not_checked:
        context.has_run = False
    else:
        context.stand_down(f"the repository runs no {noun} on the changed files")


def _flat(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flat(inner, f"{key}.{name}")
    else:
        for item in value if isinstance(value, list) else [value]:
            yield key, str(item)
