"""The relative reads of a file that name something in the repository."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from reviewbot.checks.path_anchoring.file_reads.skim import first_components
from reviewbot.lang.locations import fixed_part, homes, resolve
from reviewbot.repo.snapshot import Snapshot

if TYPE_CHECKING:
    from reviewbot.checks.path_anchoring.file_reads.collect import Entry
    from reviewbot.checks.path_anchoring.file_reads.values import Read


def repository_reads(
    snapshot: Snapshot, path: str
) -> Iterator[tuple["Entry", "Read", str, list[str]]]:
    """The reads whose path names something in the tree, with that path and its homes."""
    if not first_components(snapshot, path):
        return
    from reviewbot.checks.path_anchoring.file_reads.collect import relative_reads

    for entry, reads in relative_reads(snapshot, path).by_entry.items():
        for read in reads:
            relative = resolve("", fixed_part(read.value.relative or ""))
            if found := homes(snapshot, path, relative):
                yield entry, read, relative, found
