"""Linter command lines in workflows, task runners and lint scripts."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from reviewbot.lang.data.documents import read_yaml, table
from reviewbot.linters.runs import Run, inside, invocation
from reviewbot.repo.snapshot import Snapshot

_MENTION = re.compile(rb"\b(?:ruff|isort)\b")
_TASK_FILE = re.compile(
    r"Makefile|[jJ]ustfile|tox\.ini|\.gitlab-ci\.yml"
    r"|(?:(?:scripts|tools|\.?ci|dev)/)?[\w-]*(?:lint|format|style)[\w-]*\.sh"
)
_ASSIGNMENT = re.compile(r"^(?:export )?(\w+) *[:?]?= *[\"']?([\w./ -]+?)[\"']? *$", re.MULTILINE)
_VARIABLE = re.compile(r"\"?\$[({]?(\w+)[)}]?\"?")
_UNKNOWN = re.compile(r"\$?\{\{.*?\}\}|\$\([^()]*\)|\$\{[^{}]*\}|\{posargs[^{}]*\}")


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
    values = dict(_ASSIGNMENT.findall(script))
    folder, next_number = start, 1
    for line in re.split(r"(?<!\\)\n", script):
        number, next_number = next_number, next_number + line.count("\n") + 1
        if path == "Makefile":  # each line of a recipe has its own shell
            folder = start
        if not re.search(r"\b(?:ruff|isort|cd)\b", line) or re.search(r"\|\| *(?:true|:)", line):
            continue
        line = _VARIABLE.sub(lambda name: values.get(name[1], name[0]), line.replace("\\\n", " "))
        line = re.sub(r"^\s*(?:commands *=|- |@)", "", _UNKNOWN.sub("$UNKNOWN", line))
        for words in _simple_commands(line):
            if words[0] == "cd" and words[1:]:
                # A computed folder is nearly always the root.
                folder = inside(folder, words[1]) or ""
            elif words[1:] and (started := invocation(words)):  # a lone name is a dependency
                command, args, version = started
                yield Run(
                    command=command,
                    args=tuple(arg for arg in args if "$" not in arg),
                    source=path,
                    line=number,
                    folder=folder,
                    version=version,
                    names_paths=True,
                )


def _simple_commands(line: str) -> list[list[str]]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word.strip("();<>|&"):
                commands[-1].append(word)
            else:
                commands.append([])
    except ValueError:  # a quotation that goes on past this line
        return []
    return [words for words in commands if words]
