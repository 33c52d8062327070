"""A change's diff as GitHub shows it, which decides where a comment may stand."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from reviewbot.repo.change import Change, FileChange, open_change
from reviewbot.repo.patch import PatchHunk, read_patch
from reviewbot.repo.repository import Repository

_AS_ON_GITHUB = (
    *("--no-ext-diff", "--no-textconv", "--no-color", "--indent-heuristic"),
    *("--unified=3", "--inter-hunk-context=0", "--diff-algorithm=myers"),
)


class ShownDiff:
    def __init__(self, change: Change) -> None:
        self.change = change
        self._hunks: dict[FileChange, list[PatchHunk]] = {}

    def hunks(self, file: FileChange | None) -> list[PatchHunk]:
        """Empty for a binary file, a link, a submodule, or a file that cannot be read."""
        if file is None:
            return []
        if file not in self._hunks:
            diffs = read_patch(self._patch(file))
            self._hunks[file] = [hunk for diff in diffs for hunk in diff.hunks]
        return self._hunks[file]

    def _patch(self, file: FileChange) -> str:
        sides = (file.old, file.new)
        if any(entry and not entry.is_file for entry in sides):
            return ""
        git = self.change.repository.git
        blobs = [
            entry.oid if entry else git.text("hash-object", "-w", "--stdin") for entry in sides
        ]
        patch = git.with_config("diff.suppressBlankEmpty=false")
        return patch.text("diff", *_AS_ON_GITHUB, *blobs, "--", ok=(0, 128))


@contextmanager
def shown_diff(repo: Path, base: str, head: str) -> Iterator[ShownDiff]:
    with Repository(repo, offline=True) as repository:
        yield ShownDiff(open_change(repository, base, head))
