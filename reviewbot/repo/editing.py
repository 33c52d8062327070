"""Snapshots that differ from another in a few files. They live in the scratch folder."""

import os
from collections.abc import Mapping

from reviewbot.repo.snapshot import Entry, Snapshot
from reviewbot.repo.text import encoding_of


def with_entries(snapshot: Snapshot, entries: Mapping[str, Entry | None]) -> Snapshot:
    """None removes a path. Evidence still cites the snapshot's commit."""
    if not entries:
        return snapshot
    repository = snapshot.repository
    git = repository.git.with_environment(GIT_INDEX_FILE=str(repository.scratch / "edited-index"))
    git.run("read-tree", snapshot.tree)
    absent = Entry("0", "0" * len(snapshot.tree))
    rows = (f"{' '.join(entry or absent)}\t{path}\0" for path, entry in entries.items())
    git.run("update-index", "-z", "--index-info", stdin=os.fsencode("".join(rows)))
    return Snapshot(repository, git.text("write-tree", "--missing-ok"), snapshot.commit)


def with_texts(snapshot: Snapshot, texts: Mapping[str, str]) -> Snapshot:
    """Each file keeps its mode and its encoding."""
    entries = {}
    for path, text in texts.items():
        data = text.encode(encoding_of(path, snapshot.read(path)))
        oid = snapshot.repository.git.text("hash-object", "-w", "--stdin", stdin=data)
        entries[path] = Entry(snapshot.entries[path].mode, oid)
    return with_entries(snapshot, entries)
