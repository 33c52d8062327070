"""The commands in GitLab CI files, test configs, job specs and other YAML."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from reviewbot.lang.commands.loose import (
    command_lines,
    flag_of,
    flags_alone,
    is_command,
    without_fields,
)
from reviewbot.lang.data.documents import (
    yaml_child,
    yaml_documents,
    yaml_elements,
    yaml_items,
    yaml_line,
)
from reviewbot.lang.shell.embedded import Snippet, scalar_text
from reviewbot.lang.shell.state import ROOT, State
from reviewbot.lang.shell.text import UNKNOWN, Text, join, quoted, replaced, split
from reviewbot.repo.snapshot import Snapshot

if TYPE_CHECKING:
    from yaml import Node

_GITLAB = re.compile(r"(.*/)?(\.gitlab-ci\.ya?ml|\.gitlab/.*)")
_COMMAND_KEY = re.compile(r"(?i)script|command|cmd|run|entry|setup|args|flags|options")
_MAX_EXTENDS = 11  # GitLab's own limit


def is_gitlab(path: str) -> bool:
    return bool(_GITLAB.fullmatch(path))


def gitlab_snippets(snapshot: Snapshot, path: str) -> Iterator[Snippet]:
    """Each job's own scripts. Only the file's own templates are followed."""
    for root in yaml_documents(snapshot, path)[-1:]:
        jobs = {key.value: job for key, job in yaml_items(root)}
        for job in [root, *jobs.values()]:
            for keys in (("before_script", "script"), ("after_script",)):
                nodes = [node for key in keys for node in _scalars(yaml_child(job, key))]
                if not nodes:
                    continue
                state = State(ROOT)
                for scope in (root, *reversed(_lineage(jobs, job))):
                    for name, value in yaml_items(yaml_child(scope, "variables")):
                        text = scalar_text(snapshot, path, yaml_child(value, "value") or value)
                        state.variables[name.value] = (UNKNOWN if "$" in text else text,)
                state.variables["CI_PROJECT_DIR"] = (ROOT,)
                state.exported = frozenset(state.variables)
                script = join((scalar_text(snapshot, path, node) for node in nodes), "\n")
                yield Snippet(script, yaml_line(nodes[0]), state)


def _scalars(node: "Node | None") -> "Iterator[Node]":
    if node is not None and isinstance(node.value, str):
        yield node
    elif node is not None and node.tag != "!reference":
        for item in yaml_elements(node):
            yield from _scalars(item)


def _lineage(jobs: "dict[str, Node]", job: "Node") -> "list[Node]":
    found = [job]
    for each in found:  # which grows
        names = [node.value for node in _scalars(yaml_child(each, "extends"))]
        found += [jobs[name] for name in reversed(names) if name in jobs][
            : _MAX_EXTENDS - len(found)
        ]
    return found


def yaml_texts(snapshot: Snapshot, path: str) -> Iterator[Text]:
    """Under keys such as `command`, and in any mapping whose keys are flags."""
    pending = list(reversed(yaml_documents(snapshot, path)))
    seen: set[Node] = set()  # an alias repeats its node
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            yield from _of_mapping(snapshot, path, node)
            pending += reversed([*yaml_elements(node), *(value for _, value in yaml_items(node))])


def _of_mapping(snapshot: Snapshot, path: str, node: "Node") -> Iterator[Text]:
    def texts(value: "Node | None") -> list[Text]:
        return [_filled(scalar_text(snapshot, path, each)) for each in _scalars(value)]

    flags: list[Text] = []
    for key, value in yaml_items(node):
        if flag_of(key.value):
            flags.append(scalar_text(snapshot, path, key))
            flags += (word for word in texts(value) if word.lower() not in ("true", "false"))
        elif _COMMAND_KEY.search(key.value) and (parts := texts(value)):
            if key.value in ("command", "entrypoint") and yaml_elements(value):
                parts += texts(yaml_child(node, "args"))  # as for a container
            script = join(parts, "\n")
            if len(parts) > 1 and is_command(parts):
                yield quoted(parts)
            elif flag_of(script.partition(" ")[0].partition("\n")[0]):
                if not (key.value == "args" and yaml_child(node, "command")):
                    yield flags_alone(split(script))
            elif any(command_lines(script)):
                yield script
    if flags:
        yield flags_alone(flags)


def _filled(text: Text) -> Text:
    """A script that goes through `str.format` doubles its own braces."""
    return without_fields(replaced(r"\$\{\{(\w[^{} ]*)\}\}", lambda name: f"${{{name[1]}}}", text))
