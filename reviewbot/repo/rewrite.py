"""Make edits to a file of the working tree."""

import os
import signal
from collections.abc import Sequence

from reviewbot.model import Edit
from reviewbot.repo.edits import apply_edits
from reviewbot.repo.snapshot import Snapshot
from reviewbot.repo.text import decode, encoding_of

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def rewrite(reviewed: Snapshot, path: str, rounds: Sequence[Sequence[Edit]]) -> None:
    """In place, since a new file would lose the old one's owner, hard links and attributes."""
    assert reviewed.repository.work_tree
    file = reviewed.repository.work_tree.resolve() / path
    if file.resolve() != file:
        raise ValueError("it is reached through a symbolic link")
    with file.open("r+b", buffering=0) as stream:
        before = stream.readall()
        if decode(path, before) != reviewed.text(path):
            raise ValueError("it has changed since it was reviewed")
        encoding = encoding_of(path, before)
        text = before.decode(encoding)
        for edits in rounds:
            text = apply_edits(text, edits)
        after = text.encode(encoding)
        # Neither Ctrl-C nor a full disk may leave half a file.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
        try:
            _overwrite(stream.fileno(), after)
        except OSError:
            _overwrite(stream.fileno(), before)  # into the room that it already has
            raise
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _overwrite(descriptor: int, data: bytes) -> None:
    written = 0
    while written < len(data):
        written += os.pwrite(descriptor, data[written:], written)
    os.ftruncate(descriptor, len(data))
