"""A workflow's jobs and steps, with the YAML nodes that hold their expressions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from yaml import Node, ScalarNode, SequenceNode

from reviewbot.lang.data.documents import (
    yaml_child,
    yaml_documents,
    yaml_elements,
    yaml_items,
    yaml_line,
)
from reviewbot.lang.data.workflows.expressions import (
    STATUS_FUNCTIONS,
    Call,
    Expression,
    parsed,
    split_template,
    walk,
)
from reviewbot.lang.layout import is_action
from reviewbot.repo.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Unit:
    """A job, a step, the workflow itself, or a member of a table such as `inputs`."""

    id: str  # empty for a step that has none
    node: Node
    key: Node | None = None  # that it stands under

    @cached_property
    def fields(self) -> dict[str, Node]:
        return {key.value: value for key, value in yaml_items(self.node)}

    @cached_property
    def members(self) -> "dict[str, Unit]":
        """By lower-case name, since Actions ignores the case of names."""
        return {k.value.lower(): Unit(k.value, value, k) for k, value in yaml_items(self.node)}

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
    def line(self) -> int:
        return yaml_line(self.key or self.node)

    @property
    def label(self) -> str:
        return self.id or self.plain("name") or self.plain("uses") or self.plain("run")

    @cached_property
    def condition(self) -> str:
        """The expression of `if`. Empty where text surrounds `${{ }}`, which makes it a string."""
        parts = split_template(self.plain("if"))
        return parts[0] if len(parts) == 1 else parts[1] if parts[::2] == ["", ""] else ""

    @property
    def test(self) -> Expression | None:
        return parsed(self.condition) if self.condition else None

    @cached_property
    def heeds_status(self) -> bool:
        """Whether its `if` calls a status function. Otherwise it starts with `success() &&`."""
        parts = walk(self.test) if self.test else ()
        return any(isinstance(each, Call) and each.name in STATUS_FUNCTIONS for each in parts)

    @property
    def may_fail(self) -> bool:
        return self.plain("continue-on-error") not in ("", "false")

    def plain(self, key: str) -> str:
        return text_of(self.fields.get(key))

    def table(self, key: str) -> "dict[str, Unit]":
        return self.members[key].members if key in self.members else {}

    def line_of(self, key: str) -> int:
        return self.members.get(key, self).line


@dataclass(frozen=True, eq=False)
class Workflow:
    """Or an action, whose `runs` counts as its one job."""

    path: str
    root: Unit
    jobs: dict[str, Unit]  # by lower-case id
    events: dict[str, Unit]

    @property
    def is_action(self) -> bool:
        return is_action(self.path)

    @property
    def interface(self) -> Unit | None:
        """What holds the `inputs`, `outputs` and `secrets` for a caller, if it can have one."""
        return self.root if self.is_action else self.events.get("workflow_call")

    def needed_by(self, job: Unit) -> list[Unit]:
        return [self.jobs[name] for name in job.needs if name in self.jobs]

    def ancestors(self, job: Unit) -> list[Unit]:
        """The jobs that it needs, however indirectly, the nearest first."""
        found, seen = [job], set[Unit]()
        for each in found:  # which grows
            found += (need for need in self.needed_by(each) if need not in seen)
            seen.update(self.needed_by(each))
        return found[1:]


def read_workflow(snapshot: Snapshot, path: str) -> Workflow | None:
    """None for a file with no `on`, or an action with no `runs`. Raises `Unreadable`."""
    return snapshot.derive(_workflow, path)


def _workflow(snapshot: Snapshot, path: str) -> Workflow | None:
    for node in yaml_documents(snapshot, path)[:1]:
        root = Unit("", node)
        if is_action(path):
            runs = root.members.get("runs")
            return Workflow(path, root, {"runs": runs}, {}) if runs else None
        if on := root.members.get("on"):
            events = on.members or {each.value: Unit(each.value, each) for each in scalars(on.node)}
            return Workflow(path, root, root.table("jobs"), events)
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


def line_within(lines: Sequence[str], node: Node, *texts: str) -> int:
    """The line of a scalar, which may be a long script, that holds the first text to be found."""
    start, end = node.start_mark.line, node.end_mark.line
    for text in filter(None, map(str.strip, texts)):
        for number, line in enumerate(lines[start : end + 1], start + 1):
            if text in line:
                return number
    return yaml_line(node)
