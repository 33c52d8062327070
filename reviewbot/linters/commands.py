"""Linter command lines in workflows, task runners and lint scripts."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from reviewbot.errors import Unreadable
from reviewbot.lang.data.documents import read_yaml, table
from reviewbot.linters.runs import Run, inside, invocation
from reviewbot.repo.snapshot import Snapshot

if TYPE_CHECKING:
    from reviewbot.lang.shell.written import Written

_MENTION = re.compile(rb"(?:ruff(?<!\wruff)|isort(?<!\wisort)|black(?<!\wblack))\b")
_TASK_FILE = re.compile(
    r"Makefile|[jJ]ustfile|tox\.ini|\.gitlab-ci\.yml"
    r"|(?:(?:scripts|tools|\.?ci|dev)/)?[\w-]*(?:lint|format|style)[\w-]*\.sh"
)
_ASSIGNMENT = re.compile(r"^(?:export )?(\w+) *[:?]?= *[\"']?([\w./ -]+?)[\"']? *$", re.MULTILINE)
_PLACEHOLDER = re.compile(r"\$?\{\{.*?\}\}|\{posargs[^{}]*\}")  # of Actions, just and tox
_WORTH_READING = re.compile(r"\b(?:ruff|isort|black|cd)\b")
_BEFORE_COMMAND = re.compile(r"^\s*(?:commands *=|- |@)")  # in tox, GitLab and make
_CONDITION = re.compile(r"^\s*if (.*); *then\s*$")


def may_run_linters(path: str) -> bool:
    return path.startswith(".github/workflows/") or bool(_TASK_FILE.fullmatch(path))


def workflow_runs(snapshot: Snapshot) -> list[Run]:
    runs: list[Run] = []
    for path in snapshot.files(".yml", ".yaml"):
        if path.startswith(".github/workflows/") and _MENTION.search(snapshot.read(path)):
            workflow = table(read_yaml(snapshot, path))
            for job in map(table, table(workflow, "jobs").values()):
                defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
                steps = job["steps"] if isinstance(job.get("steps"), list) else []
                for step in map(table, steps):
                    if True not in (job.get("continue-on-error"), step.get("continue-on-error")):
                        runs += _step_runs(path, defaults | step)
    return runs


def task_runs(snapshot: Snapshot) -> list[Run]:
    return [
        run
        for path in snapshot.files("file", ".sh", "tox.ini", "-ci.yml")
        if _TASK_FILE.fullmatch(path) and _MENTION.search(snapshot.read(path))
        for run in _script_runs(path, snapshot.text(path), "")
    ]


def _step_runs(path: str, step: dict[str, Any]) -> Iterator[Run]:
    if "/ruff-action@" in str(step.get("uses")):
        given = table(step, "with")
        version = re.fullmatch(r"v?(\d+\.\d+\.\d+)", str(given.get("version")))
        script = f"ruff {given.get('args', 'check')} {given.get('src', '.')}".replace("\n", " ")
        for run in _script_runs(path, script, ""):
            yield replace(run, line=None, version=version[1] if version else None)
    elif (folder := inside("", str(step.get("working-directory", "")))) is not None:
        for run in _script_runs(path, str(step.get("run", "")), folder):
            yield replace(run, line=None)


def _script_runs(path: str, script: str, start: str) -> Iterator[Run]:
    folder = start
    for commands in _pieces(path, script):
        if path == "Makefile":  # each line of a recipe has its own shell
            folder = start
        for line, words, may_fail in commands:
            if may_fail or not words[1:]:  # a lone name is a dependency
                continue
            if words[0] == "cd":
                # A computed folder is nearly always the root.
                folder = inside(folder, words[-1]) or ""
            elif started := invocation(words):
                command, args, version = started
                yield Run(
                    command=command,
                    args=tuple(arg for arg in args if "$" not in arg),
                    source=path,
                    line=line,
                    folder=folder,
                    version=version,
                    names_paths=True,
                )


def _pieces(path: str, script: str) -> "Iterator[list[Written]]":
    """The commands of a whole shell script, or of each line of a file that only holds some."""
    # Late, since most reviews read no script.
    from reviewbot.lang.shell.written import COMPUTED, written_commands

    values = dict(_ASSIGNMENT.findall(script))
    script = _PLACEHOLDER.sub(COMPUTED, script)
    if path.endswith(".sh") or path.startswith(".github/workflows/"):
        with suppress(Unreadable):  # a step may be for another shell
            yield written_commands(path, script, values)
            return
    number = 1
    for line in re.split(r"(?<!\\)\n", script):
        if _WORTH_READING.search(line):
            text = _CONDITION.sub(r"\1", _BEFORE_COMMAND.sub("", line))
            with suppress(Unreadable):
                yield written_commands(path, text, values, number)
        number += line.count("\n") + 1
