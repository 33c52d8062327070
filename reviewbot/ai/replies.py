"""A reply of the model, and the cache that keeps each under the request that it answers."""

import hashlib
import json
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, NonNegativeInt

_KEPT_SECONDS = 14 * 86_400
_MISHAP_SECONDS = 3600  # a reply that was cut off, say, may well come out whole next time
_LASTING = ("end_turn", "tool_use", "pause_turn", "refusal")


class Tokens(BaseModel):
    input_tokens: NonNegativeInt
    output_tokens: NonNegativeInt
    cache_read_input_tokens: NonNegativeInt | None = None
    cache_creation_input_tokens: NonNegativeInt | None = None

    @property
    def total(self) -> int:
        return sum(number or 0 for number in self.model_dump().values())


class Reply(BaseModel):
    content: list[dict[str, Any]]  # as it came, since thinking must go back unchanged
    stop_reason: str | None
    stop_details: dict[str, Any] | None = None
    usage: Tokens

    def blocks(self, kind: str) -> list[dict[str, Any]]:
        return [block for block in self.content if block.get("type") == kind]


class Replies:
    """A conversation is replayed for as long as all that the model was shown is the same.

    A cache that cannot be read or written only costs tokens.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with suppress(OSError):
            for file in folder.iterdir():
                if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    file.unlink()

    def get(self, request: str) -> Reply | None:
        with suppress(OSError, ValueError):
            file = self._file(request)
            reply = Reply.model_validate(json.loads(file.read_bytes()))
            age = time.time() - file.stat().st_mtime
            return reply if reply.stop_reason in _LASTING or age < _MISHAP_SECONDS else None
        return None

    def put(self, request: str, reply: Reply) -> None:
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            handle, name = tempfile.mkstemp(dir=self._folder)
            with os.fdopen(handle, "w") as file:
                json.dump(reply.model_dump(), file)
            Path(name).replace(self._file(request))

    def _file(self, request: str) -> Path:
        return self._folder / f"{hashlib.sha256(request.encode()).hexdigest()}.json"
