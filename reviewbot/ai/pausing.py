"""`ai.max-seconds` is for the model. A job has its own limit, and may run for hours."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from reviewbot.ai.session import Session


class PausingSession(Session):
    @contextmanager
    def paused(self) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            self._deadline += time.monotonic() - start
