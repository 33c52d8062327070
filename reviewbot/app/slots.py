"""Keep one author's reviews from taking all of a worker's slots."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager


class Busy(Exception):
    """The job goes back to the queue, where it holds no slot."""

    def __init__(self, author: str) -> None:
        super().__init__(author)
        self.author = author


class AuthorSlots:
    def __init__(self, most: int) -> None:
        self._most = most  # for each author, at one time
        self._held: Counter[str] = Counter()
        self._lock = threading.Lock()

    def require_free(self, author: str) -> None:
        if self._held[author] >= self._most:
            raise Busy(author)

    @contextmanager
    def taken(self, author: str) -> Iterator[None]:
        with self._lock:
            self.require_free(author)
            self._held[author] += 1
        try:
            yield
        finally:
            with self._lock:
                self._held -= Counter([author])
