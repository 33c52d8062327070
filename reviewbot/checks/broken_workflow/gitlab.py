"""Jobs and templates that a GitLab pipeline names, and none of its files defines."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from yaml import Node

from reviewbot.impact.flaws import Flaw, new_faults
from reviewbot.lang.data.documents import (
    yaml_child,
    yaml_documents,
    yaml_elements,
    yaml_items,
    yaml_line,
)
from reviewbot.lang.data.workflows.workflow import scalars, text_of
from reviewbot.prose import code, nearest
from reviewbot.repo.snapshot import Snapshot
from reviewbot.rule import Context, Fault

ROOT_FILE = ".gitlab-ci.yml"
_PARALLEL_SUFFIX = re.compile(r": \[.*\]$| \d+/\d+$")


class _Pipeline(NamedTuple):
    files: dict[str, Node]
    is_whole: bool  # nothing is included from elsewhere


def gitlab_faults(context: Context) -> Iterator[Fault]:
    if any("gitlab" in f.path or "ci/" in f.path for f in context.change.changed(".yml", ".yaml")):
        yield from new_faults(context, flaws, [ROOT_FILE])


def flaws(snapshot: Snapshot, path: str) -> Iterator[Flaw]:
    if path != ROOT_FILE:
        return
    files, is_whole = _pipeline(snapshot)
    jobs = [(p, key.value, job) for p, root in files.items() for key, job in yaml_items(root)]
    defined = {name for _, name, _ in jobs}
    extended = {node.value for _, _, job in jobs for node in scalars(yaml_child(job, "extends"))}
    for path, scope, job in jobs:
        is_used = not scope.startswith(".") or scope in extended
        for key, node in _named(job) if is_used and scope != "variables" else ():
            name = _PARALLEL_SUFFIX.sub("", text_of(node))
            if name and "$" not in name and defined.isdisjoint({name, node.value}):
                meant, is_plain = nearest(name, defined), not any("$[[" in n for n in defined)
                yield Flaw(
                    kind="undefined",
                    name=name,
                    scope=scope,
                    path=path,
                    line=yaml_line(node),
                    summary=f"{code(scope)} has {code(name)} in `{key}`, and nothing defines it.",
                    effect="GitLab refuses to create a pipeline that has this job.",
                    fix=f"Did you mean {code(meant)}?" if meant else "Define it, or drop this.",
                    fails=True,
                    group=f"{code(name)} is not defined, and is still named.",
                    unless_kept=None if is_whole and is_plain else name,
                )


def _pipeline(snapshot: Snapshot) -> _Pipeline:
    files, is_whole, pending = dict[str, Node](), True, [ROOT_FILE]
    while pending:
        if (path := pending.pop()) in files:
            continue
        for root in yaml_documents(snapshot, path)[-1:]:
            files[path], included = root, yaml_child(root, "include")
            for each in yaml_elements(included) or filter(None, [included]):
                local = text_of(yaml_child(each, "local") or each).lstrip("/")
                found = [p for p in snapshot.files(".yml", ".yaml") if fnmatchcase(p, local)]
                pending, is_whole = pending + found, is_whole and bool(found)
    return _Pipeline(files, is_whole)


def _named(job: Node) -> Iterator[tuple[str, Node]]:
    for key in ("extends", "dependencies", "needs"):
        value = yaml_child(job, key)
        if value is None or value.tag == "!reference":
            continue
        for each in yaml_elements(value) or [value]:
            if not {"optional", "pipeline", "project"} & {k.value for k, _ in yaml_items(each)}:
                yield key, yaml_child(each, "job") or each
    pending = [job]
    while pending:
        node = pending.pop()
        if node.tag == "!reference":
            yield from (("!reference", first) for first in yaml_elements(node)[:1])
        pending += [*yaml_elements(node), *(value for _, value in yaml_items(node))]
