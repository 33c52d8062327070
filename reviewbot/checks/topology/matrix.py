"""A test matrix in YAML: shared settings, and rows whose lists multiply out into jobs."""

from collections.abc import Iterator
from itertools import islice, product
from typing import TYPE_CHECKING

from reviewbot.errors import PastLimit
from reviewbot.lang.data.documents import (
    yaml_child,
    yaml_documents,
    yaml_items,
    yaml_line,
    yaml_value,
)
from reviewbot.lang.data.recipes.setting import Setting
from reviewbot.repo.snapshot import Snapshot

if TYPE_CHECKING:
    import yaml

MAX_JOBS = 10_000
Job = dict[str, Setting]


def read_jobs(snapshot: Snapshot, path: str, shared: str, rows: str) -> list[Job]:
    """`shared` and `rows` are top-level keys. A row may hold rows of its own, under `rows`."""
    root = next(iter(yaml_documents(snapshot, path)), None)
    common = {
        key.value: Setting(yaml_value(value), path, yaml_line(key))
        for key, value in yaml_items(yaml_child(root, shared))
    }
    jobs = list(islice(_jobs(path, yaml_child(root, rows), rows, common), MAX_JOBS + 1))
    if len(jobs) > MAX_JOBS:
        raise PastLimit(path, f"it multiplies out to over {MAX_JOBS:,} jobs")
    return jobs


def _jobs(path: str, listed: "yaml.Node | None", rows: str, outer: Job) -> Iterator[Job]:
    if not (found := _items(listed)):
        yield outer
    for row in found:
        axes = {
            key.value: [Setting(yaml_value(item), path, yaml_line(item)) for item in items]
            for key, value in yaml_items(row)
            if key.value != rows and (items := _items(value))
        }
        inner = yaml_child(row, rows)
        for choice in product(*axes.values()):
            yield from _jobs(path, inner, rows, outer | dict(zip(axes, choice, strict=True)))


def _items(node: "yaml.Node | None") -> "list[yaml.Node]":
    if node is None:
        return []
    return node.value if node.id == "sequence" else [node]  # type: ignore[attr-defined]
