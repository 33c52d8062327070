"""One JSON object for each line of the log, with no secret in it."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from reviewbot.lang.credentials import MASK, masked

_subject: ContextVar[Mapping[str, object] | None] = ContextVar("subject", default=None)


@contextmanager
def about(**fields: object) -> Iterator[None]:
    """Add the fields to every line that is logged in the block."""
    earlier = _subject.set(fields)
    try:
        yield
    finally:
        _subject.reset(earlier)


class JsonLines(logging.Formatter):
    def __init__(self, secrets: Iterable[str]) -> None:
        super().__init__()
        self._secrets = list(filter(None, secrets))

    def format(self, record: logging.LogRecord) -> str:
        texts = {"message": record.getMessage()}
        if record.exc_info:
            texts["traceback"] = self.formatException(record.exc_info)
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "logger": record.name}
        line |= {name: self._masked(text) for name, text in texts.items()}
        return json.dumps({**line, **(_subject.get() or {})})

    def _masked(self, text: str) -> str:
        """Nothing logs a secret on purpose, but a library's error might quote one."""
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return masked(text)


def configure(secrets: Iterable[str]) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(secrets))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("reviewbot").setLevel(logging.INFO)
    logging.captureWarnings(True)
