"""All the `.py` files of a tree, unpacked once for the many searches of a review.

Nearly all of a `git grep` is unpacking. Looking for a word in the result takes a twentieth of that.
"""

import fcntl
import mmap
import os
import re
import subprocess
import tempfile
import weakref
from bisect import bisect_right
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from functools import cached_property
from typing import NamedTuple

from reviewbot.repo.git import OFFLINE
from reviewbot.repo.snapshot import Snapshot

_MAX_BYTES = 128 * 2**20
_MAX_NEW_WORDS = 16  # each is a pass over the text, and git looks for any number in one


class _Unpacked(NamedTuple):
    text: mmap.mmap
    spans: list[range]  # of each file


class Bulk:
    """Git starts at once, and is waited for only by the first search, even in a forked process."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._paths = snapshot.files(".py")
        self._lines: dict[bytes, list[int]] = {}
        git, scratch = snapshot.repository.git, snapshot.repository.scratch
        # Snapshots are in cycles, so a replay would fill the disk before they are collected.
        self._held = ExitStack()
        snapshot.repository.cleanup.callback(weakref.finalize(self, self._held.close))
        with (
            tempfile.TemporaryFile(dir=scratch) as wanted,
            tempfile.NamedTemporaryFile(dir=scratch) as output,
        ):
            wanted.writelines(f"{snapshot.entries[path].oid}\n".encode() for path in self._paths)
            wanted.seek(0)
            fcntl.flock(output, fcntl.LOCK_EX)  # git inherits the lock, and so holds it to its end
            self._file = os.open(output.name, os.O_RDONLY)
            self._held.callback(os.close, self._file)
            process = git.with_environment(**OFFLINE).start(
                *("cat-file", "--batch", "--buffer"),
                stdin=wanted.fileno(),
                stdout=output.fileno(),
                stderr=subprocess.DEVNULL,
                max_bytes=_MAX_BYTES,
            )
        self._held.callback(self._held.enter_context(process).kill)

    def can_find(self, words: Collection[bytes]) -> bool:
        is_quick = sum(word not in self._lines for word in words) <= _MAX_NEW_WORDS
        return is_quick and self._unpacked is not None

    def find(self, pattern: bytes, words: Collection[bytes]) -> Iterator[tuple[str, int, bytes]]:
        """The path, line and text of each match. Every match must hold one of the words."""
        assert self._unpacked
        (text, spans), matches = self._unpacked, re.compile(pattern).findall
        span, path, line, counted = range(0), "", 0, 0
        for start in sorted({each for word in words for each in self._lines_with(word, text)}):
            if start not in span:
                index = bisect_right(spans, start, key=lambda each: each.start) - 1
                span, path, line, counted = spans[index], self._paths[index], 1, spans[index].start
            if start in span:  # else it is in one of git's headers
                line, counted = line + text[counted:start].count(b"\n"), start
                for found in matches(text[start : text.find(b"\n", start)]):
                    yield path, line, found

    def _lines_with(self, word: bytes, text: mmap.mmap) -> list[int]:
        """Where each of them starts."""
        if word not in self._lines:
            starts, at = [], text.find(word, 0)
            while at >= 0:
                starts.append(text.rfind(b"\n", 0, at) + 1)
                at = text.find(word, text.find(b"\n", at))
            self._lines[word] = starts
        return self._lines[word]

    @cached_property
    def _unpacked(self) -> _Unpacked | None:
        """None if a file is absent or damaged, or if they are too large together."""
        fcntl.flock(self._file, fcntl.LOCK_SH)
        if not os.fstat(self._file).st_size:
            return None
        text = self._held.enter_context(mmap.mmap(self._file, 0, access=mmap.ACCESS_READ))
        spans, at = [], 0
        for _ in self._paths:
            start = text.find(b"\n", at) + 1
            if len(header := text[at:start].split()) != 3:
                return None
            spans.append(range(start, start + int(header[2])))
            at = spans[-1].stop + 1
        return _Unpacked(text, spans) if at == len(text) else None
