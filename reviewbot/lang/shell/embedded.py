"""The shell commands that workflows, Makefiles and tox hold, and where each one starts."""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from reviewbot.lang.budget import Budget
from reviewbot.lang.data.documents import yaml_child, yaml_documents, yaml_items, yaml_line
from reviewbot.lang.data.workflows.expressions import split_template
from reviewbot.lang.layout import is_workflow_or_action
from reviewbot.lang.shell.state import ROOT, State, above_root
from reviewbot.lang.shell.text import (
    UNKNOWN,
    Site,
    Text,
    aligned,
    cut,
    from_line,
    join,
    replaced,
    unknown,
)
from reviewbot.repo.snapshot import Snapshot

if TYPE_CHECKING:
    from yaml import Node

_MAKE_VARIABLE = re.compile(r"(?:export +|override +)?([\w.-]+) *(\?|\+|:{0,2})= *(.*)")
_MAKE_REFERENCE = re.compile(r"\$(?:\$|[({]((?:[^(){}]|\([^()]*\))*)[)}]|.)")
_MAX_EXPANSION = 20_000  # each variable can double the one before it
_MAX_MAKE_WORK = 2_000_000


class Snippet(NamedTuple):
    text: str
    line: int
    state: State


def snippets(snapshot: Snapshot, path: str) -> Iterator[Snippet]:
    """Each of them runs in a shell of its own. Raises `Unreadable`."""
    if is_workflow_or_action(path):
        for workflow in yaml_documents(snapshot, path)[:1]:
            jobs = [job for _, job in yaml_items(yaml_child(workflow, "jobs"))]
            for job in filter(None, [*jobs, yaml_child(workflow, "runs")]):
                yield from _job(snapshot, path, workflow, job)
    elif path.endswith("tox.ini"):
        yield from _tox(path, snapshot.lines(path))
    else:
        yield from _makefile(path, snapshot.lines(path))


def scalar_text(snapshot: Snapshot, path: str, node: "Node | None") -> Text:
    """A YAML scalar, with the line of each word. Anything else is empty."""
    if node is None or not isinstance(node.value, str):
        return Text()
    line = yaml_line(node)
    if getattr(node, "style", None) == "|":
        return from_line(node.value, path, line + 1)
    first, *rest = snapshot.lines(path)[line - 1 : node.end_mark.line + 1] or [""]
    end = None if rest else node.end_mark.column
    source = "\n".join([first[node.start_mark.column : end], *rest])
    return aligned(node.value, from_line(source, path, line))[0]


def _job(snapshot: Snapshot, path: str, workflow: "Node", job: "Node") -> Iterator[Snippet]:
    listed = yaml_child(job, "steps")
    steps = listed.value if listed is not None and listed.tag.endswith(":seq") else []
    workspace = _workspace(job, steps)
    for step in steps:
        run = yaml_child(step, "run")
        if run is None or any(_scalar(n, "if") in ("false", "${{ false }}") for n in (job, step)):
            continue
        settings = [step, *(yaml_child(each, "defaults", "run") for each in (job, workflow))]
        shell = next(filter(None, (_scalar(each, "shell") for each in settings)), "bash")
        if not re.match(r"(\S*/)?(ba)?sh\b", shell):
            continue
        known = {"github.workspace": workspace}
        state = State(workspace, variables={"GITHUB_WORKSPACE": (workspace,)})
        for scope in (workflow, job, step):
            for name, value in yaml_items(yaml_child(scope, "env")):
                known[f"env.{name.value}"] = _fill(scalar_text(snapshot, path, value), known)
                state.variables[name.value] = (known[f"env.{name.value}"],)
        state.exported = frozenset(state.variables)
        folders = (yaml_child(each, "working-directory") for each in settings)
        if folder := next(filter(None, folders), None):
            state.directory = state.absolute(_fill(scalar_text(snapshot, path, folder), known))
            state.moved_by = Site(path, yaml_line(folder))
        is_block = getattr(run, "style", None) in ("|", ">")
        yield Snippet(
            _fill(scalar_text(snapshot, path, run), known), yaml_line(run) + is_block, state
        )


def _workspace(job: "Node", steps: "list[Node]") -> str:
    """Where steps start, which is above the root if the checkout goes into a folder."""
    checkouts = [step for step in steps if _scalar(step, "uses").startswith("actions/checkout")]
    for step in checkouts:
        repository = _scalar(step, "with", "repository")
        if not repository or re.search(r"github\.repository\b|\.repo\.full_name", repository):
            folder = posixpath.normpath(_scalar(step, "with", "path"))
            if folder == ".":
                return ROOT
            return UNKNOWN if re.search(r"[/$]", folder) else above_root(folder)
    return UNKNOWN if checkouts or yaml_child(job, "container") else ROOT


def _scalar(node: "Node | None", *keys: str) -> str:
    found = yaml_child(node, *keys)
    return found.value if found is not None and isinstance(found.value, str) else ""


def _fill(text: Text, known: dict[str, str]) -> str:
    parts = split_template(text)
    if sum(len(known.get(source.strip(), "")) for source in parts[1::2]) > _MAX_EXPANSION:
        known = {}
    filled, end = [], 0
    for at, part in enumerate(parts):
        start, end = end, end + len(part) + len("${{}}") * (at % 2)
        if at % 2:
            filled.append(known.get(part.strip(), unknown(text.site_at(start), part.strip())))
        else:
            filled.append(cut(text, start, end))
    return join(filled)


def logical_lines(path: str, lines: list[str]) -> Iterator[tuple[int, Text]]:
    """Numbered lines, each with those that a backslash continues it on."""
    held: list[str] = []
    for number, line in enumerate([*lines, ""], 1):
        held.append(line)
        if not line.endswith("\\"):
            first = number - len(held) + 1
            yield first, from_line("\n".join(held), path, first)
            held = []


def _makefile(path: str, lines: list[str]) -> Iterator[Snippet]:
    folder = posixpath.dirname(f"{ROOT}/{path}")
    variables = {"CURDIR": folder, "shell pwd": folder, "MAKE": "make"}
    recipes: list[tuple[int, str]] = []
    conditionals, is_one_shell = 0, any(line.startswith(".ONESHELL") for line in lines)
    for number, line in logical_lines(path, lines):
        if line.startswith("\t"):
            command: str = cut(line, len(line) - len(line.lstrip("\t @+-")))
            end = recipes[-1][0] + recipes[-1][1].count("\n") if recipes else None
            if is_one_shell and end == number - 1:
                number, earlier = recipes.pop()
                command = join([earlier, command], "\n")
            recipes.append((number, command))
        elif assignment := _MAKE_VARIABLE.match(
            line.replace("\\\n", " ").partition("#")[0].strip()
        ):
            name, kind, value = assignment.groups()
            value = aligned(value, line)[0]
            if kind == "+":
                value = join([variables.get(name, ""), value], " ")
            if kind != "?" or name not in variables:
                variables[name] = UNKNOWN if conditionals else value
        else:
            conditionals += bool(re.match(r" *ifn?(eq|def)\b", line)) - (line.strip() == "endif")

    budget = Budget(_MAX_MAKE_WORK, "its variables expand too far to follow")

    def expand(text: str, inside: tuple[str, ...] = ()) -> str:
        def value_of(reference: re.Match[str]) -> str:
            name = reference[1] or ""
            budget.spend(path, 50)
            if reference[0] == "$$":
                return "$"
            if name.startswith("shell ") and name not in variables:
                return f"$({expand(name.removeprefix('shell '), inside)})"
            if name not in variables or name in inside or len(inside) > 4:
                return UNKNOWN
            return expand(variables[name], (*inside, name))

        expanded = replaced(_MAKE_REFERENCE, value_of, text)
        budget.spend(path, 20 + len(text) + len(expanded))
        return expanded if len(expanded) <= _MAX_EXPANSION else UNKNOWN

    for number, command in recipes:
        yield Snippet(expand(command), number, State(folder))


def _tox(path: str, lines: list[str]) -> Iterator[Snippet]:
    # configparser would lose the line numbers.
    sections: dict[str, dict[str, list[tuple[int, str]]]] = {}
    section: dict[str, list[tuple[int, str]]] = {}
    values: list[tuple[int, str]] = []
    for number, line in logical_lines(path, lines):
        if header := re.match(r"\[(.*)\]", line):
            section = sections.setdefault(header[1], {})
        elif setting := re.match(r"(?s)(\w+) *[=:] *(.*)", line):
            values = section[setting[1].replace("_", "")] = [(number, setting[2])]
        elif line[:1].isspace():
            values.append((number, line.strip()))
    folder = posixpath.dirname(f"{ROOT}/{path}")
    known = {"toxinidir": folder, "tox_root": folder, "envpython": "python", "env_python": "python"}

    def fill(text: str) -> str:
        text = re.sub(r"\{(\w+)\}", lambda m: known.get(m[1], m[0]), text.replace("{/}", "/"))
        return re.sub(r"\{[^{}]*\}", UNKNOWN, re.sub(r"\{posargs(?::([^{}]*))?\}", r"\1", text))

    for name, own in sections.items():
        if name.partition(":")[0] != "testenv":
            continue
        settings = sections.get("testenv", {}) | own
        start = State(folder)
        for number, value in settings.get("changedir", []):
            if value and not value.startswith("#"):
                is_conditional = start.moved_by or re.match(r"[\w,!{}-]+: ", value)
                start.directory = UNKNOWN if is_conditional else start.absolute(fill(value))
                start.moved_by = Site(path, number)
        for number, command in settings.get("commands", []):
            yield Snippet(fill(re.sub(r"^([\w,!{}-]+: +)?-? *", "", command)), number, start.copy())
