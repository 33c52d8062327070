"""The change has left-over conflict markers, or does not merge with the base's tip.

It reports:

- **Markers** that the change adds, as a whole conflict or as one forgotten line.
- **Conflicts** in a trial merge with the tip of `--base`. As on GitHub, no custom merge driver
  runs.
- **Heads-ups**, as warnings: the merge is clean, but `undefined-name`, `duplicate-definition`,
  `broken-import` or `syntax-error` finds a fault that only the merged tree has.

### When it stays quiet

The marker is a heading's underline, or is quoted in a string, a document or test data.

### Fix

Resolve the conflict by hand. A heads-up needs its fix only once you rebase.

### Limits

The trial merge needs git 2.38, and is otherwise listed as not checked. A rebase can stop where a
merge does not.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from reviewbot.errors import BinaryFile, Unreadable
from reviewbot.model import Action, Severity
from reviewbot.prose import code, count
from reviewbot.repo.change import Change, FileChange
from reviewbot.rule import Context, Fault, step

SEVERITY: Severity = "blocker"
_MARKERS_SHOWN = 3
# Git writes no markers into these, so one that is too large to read is nothing to admit.
_BINARY = (
    *(".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".mp4", ".wav", ".zip", ".gz", ".whl"),
    *(".so", ".bin", ".pt", ".pth", ".ckpt", ".safetensors", ".npy", ".npz", ".pkl", ".parquet"),
)


def silenced_by_files(change: Change) -> list[FileChange]:
    return change.changed(".gitattributes")


def check(context: Context) -> Iterator[Fault]:
    change = context.change
    for file in change.files:
        path = file.new_file
        if path and file.old != file.new and not path.lower().endswith(_BINARY):
            with context.reading(), suppress(BinaryFile):
                yield from _markers(context, file, path)
    if change.is_behind:
        from reviewbot.checks.merge_conflict.conflicts import conflict_faults

        with context.reading():
            yield from conflict_faults(context)


def _markers(context: Context, file: FileChange, path: str) -> Iterator[Fault]:
    head = context.head
    data = head.read(path)
    if not any(mark in data for mark in (b"<<<<<<<", b">>>>>>>", b"\n=======\n", b"\n=======\r")):
        return
    from reviewbot.checks.merge_conflict.markers import leftover_markers, new_examples

    markers = leftover_markers(head, path)
    surplus = Counter(marker.text for marker in markers)
    if markers and file.old_file:
        with suppress(Unreadable):  # the diff below still tells what is new
            surplus -= Counter(each.text for each in leftover_markers(context.base, file.old_file))
    added = context.change.added_lines(file) if surplus else set()
    if added:
        added = added - new_examples(head, path, added)
    if new := [marker for marker in markers if marker.line in added and surplus[marker.text]]:
        yield Fault(
            path=path,
            line=new[0].line,
            symbol="markers",
            summary=f"{code(path)} has {count(len(new), 'left-over conflict marker')}, "
            f"starting with {code(new[0].text, 60)}.",
            origin="introduced",
            evidence=[
                step(f"The change adds {code(marker.text, 60)}.", head, path, marker.line)
                for marker in new[:_MARKERS_SHOWN]
            ],
            actions=[Action(text="Keep what is right of each side, and delete the marker lines.")],
        )
