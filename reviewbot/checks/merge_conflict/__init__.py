"""The change has left-over conflict markers, or does not merge with the base's tip.

### What it reports

- **Markers** that the change adds to a file, as a whole conflict or as one forgotten line.
- **Conflicts**: the files on which a trial merge with the tip of `--base` stops. A working tree is
  merged as it stands, uncommitted edits included.
- **Rebase heads-ups** (warnings): if the base has moved and the merge is clean, `undefined-name`,
  `duplicate-definition`, `broken-import` and `syntax-error` run on the merged tree, and what breaks
  only there is reported. Each line is cited on the side that it comes from.

The merge is `git merge-tree`, in a scratch repository that has none of your settings, so no merge
driver or filter runs. Git's built-in `merge=union` and `binary` attributes are read from the base.
A custom driver is a command in one clone's settings, and GitHub runs none. So a conflict in a file
that has one stops the pull request too; the finding names the driver and the attributes' file.

Where both sides move a submodule's pin, its history decides, as it does in `git merge`: there is
no conflict if both moved forward and one pin contains the other. Without that history, the pin is
listed as not checked.

### When it stays quiet

Underlines of headings; markers in a Python string, in a Markdown code block whose lines are all
new, or in a document or test that talks about conflicts just there; test data with "conflict" in
its path; `SEARCH` and `REPLACE` blocks in prompts; and files given another `conflict-marker-size`
in `.gitattributes`.

### The fix

Resolve the conflict by hand. A heads-up needs nothing at this head, and its fix once you rebase.

### Limits

The trial merge needs git 2.38; with an older one it is listed as not checked. A rebase replays
commits one at a time, and can stop where a merge does not. A rule under `ignore` in the settings
gives no heads-ups.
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
