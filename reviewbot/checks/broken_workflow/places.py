"""Every expression of a workflow, with where it stands."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from yaml import Node

from reviewbot.lang.data.workflows.expressions import Expression, parsed, split_template
from reviewbot.lang.data.workflows.workflow import Unit, Workflow, line_within, scalars, text_of
from reviewbot.repo.snapshot import Snapshot


class Place(NamedTuple):
    job: Unit | None
    step: Unit | None
    field: str  # of the step, or else of the job, or else of the workflow
    node: Node
    source: str

    @property
    def expression(self) -> Expression | None:
        return parsed(self.source)

    @property
    def scope(self) -> str:
        return self.job.id if self.job else ""

    def spelling(self, keys: tuple[str, ...]) -> str:
        """Names as they are written here."""
        found = re.search(re.escape(".".join(keys)), self.source, re.IGNORECASE)
        return found[0] if found else ".".join(keys)

    def line(self, snapshot: Snapshot, workflow: Workflow, text: str = "") -> int:
        return line_within(snapshot.lines(workflow.path), self.node, self.source, text)


def places(snapshot: Snapshot, workflow: Workflow) -> list[Place]:
    return snapshot.derive(_places, workflow)


def _places(_: Snapshot, workflow: Workflow) -> list[Place]:
    found: list[Place] = []
    for field in () if workflow.is_action else ("run-name", "env", "concurrency"):
        found += _within(None, None, field, workflow.root.fields.get(field))
    # An action's outputs see its steps, as a job's do.
    owner = workflow.jobs["runs"] if workflow.is_action else None
    for output in workflow.interface.table("outputs").values() if workflow.interface else ():
        found += _within(owner, None, "outputs", output.fields.get("value"))
    for job in workflow.jobs.values():
        for step in (None, *job.steps):
            for field, node in (step or job).fields.items():
                if field != "steps":
                    found += _within(job, step, field, node)
    return found


def _within(job: Unit | None, step: Unit | None, field: str, node: Node | None) -> Iterator[Place]:
    for scalar in scalars(node):
        text = text_of(scalar)
        is_bare = (
            field == "if" and scalar.tag.endswith(":str") and text.strip() and "${{" not in text
        )
        for source in [text] if is_bare else split_template(text)[1::2]:
            yield Place(job, step, field, scalar, source)
