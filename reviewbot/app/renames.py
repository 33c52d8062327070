"""Keep a finding's fingerprint, and so its thread and its dismissal, through a rename of its file.

A fingerprint holds the file's path at the base. That does for a file which the change renames, but
not for one that the change added, nor for one that the base has renamed.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from reviewbot.app.store import Key, Store, digest
from reviewbot.github.clones import Clone, FetchFailed
from reviewbot.model import Finding, Memory, NotChecked, Report

_Subject = tuple[str, str, str]  # a rule, a path and a symbol


class Lineage(NamedTuple):
    """Every finding that a pull request has had, by where it would be at `head`."""

    head: str | None = None
    names: Mapping[_Subject, str] = {}  # fingerprints

    def name_of(self, each: Finding | NotChecked) -> str | None:
        return each.fingerprint and self.names.get(_subject(each), each.fingerprint)


def lineage_of(store: Store, key: Key) -> Lineage:
    if stored := store.lineage(key):
        head, rows = json.loads(stored)
        return Lineage(head, {(rule, path, symbol): name for rule, path, symbol, name in rows})
    if last := store.last_review(key).report:  # from before there were lineages
        return Lineage(last.head, {_subject(each): name for each, name in _named(last)})
    return Lineage()


def renames_between(clone: Clone, old: str | None, new: str) -> dict[str, str]:
    if old is None or old == new:
        return {}
    if clone.git.attempt("cat-file", "-e", old).returncode:  # pushed over, and then evicted
        try:
            clone.fetch(old)
        except FetchFailed as error:
            if "not our ref" not in str(error):
                raise
            return {}
    if not clone.git.run("diff-tree", "-r", "--diff-filter=D", old, new):
        return {}
    clone.supply.snapshots(clone.git, old)
    options = "-r", "-z", "--name-status", "--find-renames", "-l10000", "--diff-filter=R"
    rows = clone.git.fields("diff-tree", *options, old, new)
    return dict(zip(rows[1::3], rows[2::3], strict=True))


def with_first_names(
    store: Store, key: Key, report: Report, earlier: Lineage, renames: Mapping[str, str]
) -> Report:
    """Each finding gets the fingerprint that it first had. New ones join the lineage."""
    names = {subject: name for subject, name in earlier.names.items() if subject[1] not in renames}
    for (rule, path, symbol), name in earlier.names.items():
        if path in renames:
            names[rule, renames[path], symbol] = name
    found = {_subject(each): name for each, name in _named(report)}
    taken = {names[subject] for subject in found if subject in names}
    for subject, name in found.items():
        # A new file can take the path that a renamed one had, but not that one's thread.
        names.setdefault(subject, digest(name, report.head)[: len(name)] if name in taken else name)
    if rows := [[*subject, name] for subject, name in names.items()]:
        store.keep_lineage(key, json.dumps([report.head, rows]))
    lineage = Lineage(report.head, names)

    def named(each: Any) -> Any:
        return each.model_copy(update={"fingerprint": lineage.name_of(each)})

    update = {
        "findings": tuple(map(named, report.findings)),
        "waived": tuple(e.model_copy(update={"finding": named(e.finding)}) for e in report.waived),
        "not_checked": tuple(map(named, report.not_checked)),
    }
    return report.model_copy(update=update)


def moved_memory(memory: Memory, renames: Mapping[str, str]) -> Memory:
    """Or the model's findings in those files would be withdrawn."""

    def moved(value: Any) -> Any:
        if isinstance(value, dict):
            fields = {name: moved(each) for name, each in value.items()}
            is_moved = value.get("path") in renames and not value.get("submodule")
            return fields | {"path": renames[value["path"]]} if is_moved else fields
        return tuple(map(moved, value)) if isinstance(value, tuple) else value

    return memory.model_copy(
        update={"findings": Memory.model_validate(moved(memory.model_dump())).findings}
    )


def _named(report: Report) -> Iterator[tuple[Finding | NotChecked, str]]:
    waived = (each.finding for each in report.waived)
    every: list[Finding | NotChecked] = [*report.findings, *waived, *report.not_checked]
    return ((each, each.fingerprint) for each in every if each.fingerprint and each.path)


def _subject(each: Finding | NotChecked) -> _Subject:
    """A file past a limit is one thing, however many rules could not read it."""
    path = each.path or ""
    return (each.rule, path, each.symbol) if isinstance(each, Finding) else ("", path, "")
