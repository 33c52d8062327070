"""Every request of one review goes through here, to be capped, cached and counted."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from reviewbot.ai import AiAccess
from reviewbot.ai.failures import NoAnswer, Unavailable
from reviewbot.ai.replies import Replies, Reply
from reviewbot.errors import missing_extra
from reviewbot.model import ModelUsage
from reviewbot.rule import Review

if TYPE_CHECKING:
    from reviewbot.ai.api import Api


def most_tokens(request: dict[str, Any]) -> int:
    """With the longest reply. No text takes more than a token a byte, and digits come close."""
    return len(json.dumps(request)) + int(request["max_tokens"])


class Session:
    def __init__(self, review: Review, access: AiAccess) -> None:
        self.settings = review.settings.ai
        # A replayed reply counts too, so that a second review stops where the first did.
        self.tokens_left = self.settings.max_tokens
        self.proposed = 0
        self.has_thought = False
        self.dropped: Counter[str] = Counter()
        self.ended_early: Counter[str] = Counter()  # conversations, by the cap that ended them
        self._review, self._access = review, access
        self._replies = Replies(review.cache_dir / "ai")
        self._deadline = time.monotonic() + min(self.settings.max_seconds, access.seconds)
        self._paid: list[Reply] = []
        self._asked = self._replayed = 0
        self._api: Api | None = None
        self._trouble: Unavailable | None = None

    def ask(self, request: dict[str, Any], shape: type[BaseModel], cost: int) -> Reply:
        """Raises `NoAnswer`. `cost` is the most tokens that it could take."""
        self._require(cost)
        text = json.dumps(request, indent=1)
        self._record(text)
        if reply := self._replies.get(text):
            self._replayed += 1
        else:
            self._paid.append(reply := self._send(request, cost))
            self._replies.put(text, reply, shape)
        self.tokens_left -= reply.usage.total
        self.has_thought |= bool(reply.blocks("thinking"))
        return reply

    def _require(self, tokens: int) -> None:
        if tokens > self.tokens_left:
            raise self.out_of_tokens()

    def out_of_tokens(self) -> NoAnswer:
        return NoAnswer(f"`ai.max-tokens` ({self.settings.max_tokens:,}) would be exceeded")

    @contextmanager
    def paused(self) -> Iterator[None]:
        """`ai.max-seconds` is for the model. A job has its own limit, and may run for hours."""
        start = time.monotonic()
        try:
            yield
        finally:
            self._deadline += time.monotonic() - start

    def _record(self, text: str) -> None:
        self._asked += 1
        if folder := self._access.record:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"request-{self._asked:03}.json").write_text(text + "\n")

    def _send(self, request: dict[str, Any], cost: int) -> Reply:
        def write_off() -> None:
            self.tokens_left -= cost
            self._require(cost)  # for another try

        if self._trouble:
            raise self._trouble
        try:
            if time.monotonic() >= self._deadline:
                raise Unavailable("`ai.max-seconds` had passed")
            return Reply.model_validate(self._connected().send(request, self._deadline, write_off))
        except ValidationError:
            self._trouble = Unavailable("the API's answer is not a message")
        except Unavailable as error:
            self._trouble = error
        raise self._trouble

    def _connected(self) -> "Api":
        if self._access.is_offline:
            raise Unavailable("Anthropic's API cannot be reached offline")
        if self._api is None:
            try:
                from reviewbot.ai.api import Api
            except ImportError as error:
                raise Unavailable(str(missing_extra("ai", error))) from None
            self._api = Api()
            self._review.cleanup.callback(self._api.close)
        return self._api

    def usage(self) -> ModelUsage:
        tokens = [reply.usage for reply in self._paid]
        return ModelUsage(
            model=self.settings.model,
            requests=len(self._paid),
            replayed=self._replayed,
            input_tokens=sum(each.input_tokens for each in tokens),
            cache_read_tokens=sum(each.cache_read_input_tokens or 0 for each in tokens),
            cache_write_tokens=sum(each.cache_creation_input_tokens or 0 for each in tokens),
            output_tokens=sum(each.output_tokens for each in tokens),
            proposed=self.proposed,
            dropped=dict(self.dropped),
        )
