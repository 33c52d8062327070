"""A workflow's jobs and steps, with the YAML nodes that hold their expressions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from yaml import Node, ScalarNode, SequenceNode

from reviewbot.checks.workflow_context.triggers import Trigger, triggers
from reviewbot.lang.data.documents import (
    yaml_child,
    yaml_documents,
    yaml_elements,
    yaml_items,
    yaml_value,
)
from reviewbot.lang.data.workflows.expressions import split_template
from reviewbot.repo.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Unit:
    """A job, a step, or the workflow itself."""

    id: str  # empty for a step that has none
    node: Node

    @cached_property
    def fields(self) -> dict[str, Node]:
        return {key.value: value for key, value in yaml_items(self.node)}

    @cached_property
    def steps(self) -> "list[Unit]":
        nodes = yaml_elements(self.fields.get("steps"))
        return [Unit(text_of(yaml_child(node, "id")), node) for node in nodes]

    @cached_property
    def needs(self) -> list[str]:
        return [node.value.lower() for node in scalars(self.fields.get("needs"))]

    @cached_property
    def text(self) -> str:
        """All its values, for searching."""
        return "\n".join(node.value for node in scalars(self.node))

    @property
    def label(self) -> str:
        return self.id or self.plain("name") or self.plain("uses") or self.plain("run")

    @property
    def condition(self) -> str:
        """The expression of `if`. Empty where text surrounds `${{ }}`, which makes it a string."""
        parts = split_template(self.plain("if"))
        return parts[0] if len(parts) == 1 else parts[1] if parts[::2] == ["", ""] else ""

    def plain(self, key: str) -> str:
        return text_of(self.fields.get(key))

    def entry(self, table: str, name: str) -> Node | None:
        """A member of `env` or `outputs`, by its lower-case name."""
        members = yaml_items(self.fields.get(table))
        return {key.value.lower(): value for key, value in members}.get(name)


@dataclass(frozen=True)
class Workflow:
    root: Unit
    triggers: list[Trigger]
    jobs: dict[str, Unit]  # by lower-case id


def read_workflow(snapshot: Snapshot, path: str) -> Workflow | None:
    """None for a file with no triggers. Raises `Unreadable`."""
    for node in yaml_documents(snapshot, path)[:1]:
        root = Unit("", node)
        if "on" in root.fields:
            listed = yaml_items(root.fields.get("jobs"))
            jobs = {key.value.lower(): Unit(key.value, job) for key, job in listed}
            on = yaml_value(root.fields["on"])
            return Workflow(root, triggers(on, snapshot.text(path)), jobs)
    return None


def scalars(node: Node | None) -> Iterator[ScalarNode]:
    """The values below a node, without the keys."""
    if isinstance(node, ScalarNode):
        yield node
    elif isinstance(node, SequenceNode):
        for item in node.value:
            yield from scalars(item)
    else:
        for _, value in yaml_items(node):
            yield from scalars(value)


def text_of(node: Node | None) -> str:
    return str(node.value) if isinstance(node, ScalarNode) else ""
