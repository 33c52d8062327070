"""A reply of the model, and the cache that keeps each under the request that it answers."""

import hashlib
import json
import os
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, NonNegativeInt, ValidationError

from reviewbot.ai.providers import endpoint
from reviewbot.config import AiSettings

_KEPT_SECONDS = 14 * 86_400
_MISHAP_SECONDS = 3600  # a reply that was cut off, say, may well come out whole next time
_Answer = TypeVar("_Answer", bound=BaseModel)


class Tokens(BaseModel):
    input_tokens: NonNegativeInt
    output_tokens: NonNegativeInt
    cache_read_input_tokens: NonNegativeInt | None = None
    cache_creation_input_tokens: NonNegativeInt | None = None

    @property
    def total(self) -> int:
        return sum(number or 0 for number in self.model_dump().values())


def cost_of(paid: Sequence[Tokens], settings: AiSettings) -> float | None:
    """In US dollars. None unless the settings price this very model."""
    if (prices := settings.prices.get(settings.model)) is None:
        return None
    millionths = sum(
        each.input_tokens * prices.input
        + (each.cache_creation_input_tokens or 0) * prices.cache_write
        + (each.cache_read_input_tokens or 0) * prices.cache_read
        + each.output_tokens * prices.output
        for each in paid
    )
    return round(millionths / 1e6, 6)


class Reply(BaseModel):
    content: list[dict[str, Any]]  # as it came, since thinking must go back unchanged
    stop_reason: str | None
    stop_details: dict[str, Any] | None = None
    usage: Tokens

    def blocks(self, kind: str) -> list[dict[str, Any]]:
        return [block for block in self.content if block.get("type") == kind]

    def answer(self, shape: type[_Answer]) -> _Answer | None:
        """None unless it ends with one that keeps to the schema."""
        if self.stop_reason == "end_turn" and (texts := self.blocks("text")):
            with suppress(ValidationError):
                return shape.model_validate_json(str(texts[-1].get("text")))
        return None


class _Entry(BaseModel):
    reply: Reply
    is_mishap: bool


class Replies:
    """A conversation is replayed for as long as all that the model was shown is the same.

    A cache that cannot be read or written only costs tokens. An entry begins with its digest, so
    that a damaged one is asked for again, and replaced, even if it still parses.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._server = endpoint()
        with suppress(OSError):
            for file in folder.iterdir():
                if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    file.unlink()

    def get(self, request: str) -> Reply | None:
        with suppress(OSError, ValueError):
            file = self._file(request)
            digest, _, text = file.read_text().partition("\n")
            if digest == _digest(text):
                entry = _Entry.model_validate(json.loads(text))
                is_stale = entry.is_mishap and file.stat().st_mtime < time.time() - _MISHAP_SECONDS
                return None if is_stale else entry.reply
        return None

    def put(self, request: str, reply: Reply, shape: type[BaseModel]) -> None:
        """`shape` is that of the answer that was asked for."""
        is_lasting = reply.stop_reason in ("tool_use", "pause_turn", "refusal")
        entry = _Entry(reply=reply, is_mishap=not is_lasting and reply.answer(shape) is None)
        text = json.dumps(entry.model_dump())
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            handle, name = tempfile.mkstemp(dir=self._folder)
            with os.fdopen(handle, "w") as file:
                file.write(f"{_digest(text)}\n{text}")
            Path(name).replace(self._file(request))

    def _file(self, request: str) -> Path:
        return self._folder / _digest(self._server + request)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
