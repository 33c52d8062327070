"""One JSON object for each line of the log, with no secret in it."""

import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

# Nothing logs these on purpose; a library's error might quote one.
_SECRET_SHAPES = (
    r"\b(?:gh[opsur]|github_pat)_[\w.-]{8,}",
    r"\beyJ[\w-]+\.[\w-]+\.[\w-]+",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*",
    r"(?<=://)[^/\s]*:[^/\s]*(?=@)",
    r"(?<=Basic )[\w+/=]{16,}",
)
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
        self._secret = re.compile(
            "|".join([*map(re.escape, filter(None, secrets)), *_SECRET_SHAPES])
        )

    def format(self, record: logging.LogRecord) -> str:
        texts = {"message": record.getMessage()}
        if record.exc_info:
            texts["traceback"] = self.formatException(record.exc_info)
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "logger": record.name}
        masked = {name: self._secret.sub("***", text) for name, text in texts.items()}
        return json.dumps({**line, **masked, **(_subject.get() or {})})


def configure(secrets: Iterable[str]) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(secrets))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("reviewbot").setLevel(logging.INFO)
    logging.captureWarnings(True)
