"""What a change does to a file's text, for a rule's first look. It needs no diff and no parse."""

from collections import Counter
from typing import NamedTuple

from reviewbot.repo.change import Change, FileChange
from reviewbot.repo.snapshot import Snapshot


class Texts(NamedTuple):
    before: str
    after: str
    removed: str  # the lines that are gone; one that only moves is in neither
    added: str

    @property
    def edited(self) -> str:
        return f"{self.removed}\n{self.added}"


def texts_of(change: Change, file: FileChange) -> Texts:
    """Raises `Unreadable`."""
    before = change.base.text(file.old_file) if file.old_file else ""
    after = change.head.text(file.new_file) if file.new_file else ""
    known = change.head.derive(_gone_and_new, change.base)  # several rules look at each file
    if file not in known:
        old, new = Counter(before.split("\n")), Counter(after.split("\n"))
        known[file] = "\n".join(old - new), "\n".join(new - old)
    return Texts(before, after, *known[file])


def _gone_and_new(*_: Snapshot) -> dict[FileChange, tuple[str, str]]:
    return {}
