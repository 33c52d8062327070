"""Every request of one review goes through here, to be capped, cached and counted."""

import copy
import json
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ValidationError

from reviewbot.ai import AiAccess
from reviewbot.ai.failures import Dropped, NoAnswer, Unavailable
from reviewbot.ai.replies import Replies, Reply, cost_of
from reviewbot.errors import missing_extra
from reviewbot.model import Drop, ModelUsage
from reviewbot.rule import Review
from reviewbot.runs.results import stop_signal

if TYPE_CHECKING:
    from reviewbot.ai.api import Api


def most_tokens(request: dict[str, Any]) -> int:
    """With the longest reply. No text takes more than a token a byte, and digits come close."""
    return len(json.dumps(request)) + int(request["max_tokens"])


@dataclass
class Tally:
    """What the parts of a review have in common."""

    deadline: float
    paid: list[Reply] = field(default_factory=list)
    asked: int = 0
    replayed: int = 0
    proposed: int = 0
    drops: list[Drop] = field(default_factory=list)
    ended_early: Counter[str] = field(default_factory=Counter)  # conversations, by their cap
    has_thought: bool = False
    connections: "list[Api]" = field(default_factory=list)

    def drop(
        self, why: Dropped, summary: str, path: str | None = None, line: int | None = None
    ) -> None:
        reason = " ".join(why.reason.split())[:1000]
        self.drops.append(
            Drop(cause=why.cause, reason=reason, summary=summary, path=path, line=line)
        )


class Session:
    def __init__(self, review: Review, access: AiAccess) -> None:
        self.settings = review.settings.ai
        # A replayed reply counts too, so that a second review stops where the first did.
        self.tokens_left = self.settings.max_tokens
        self.overstated: dict[str, int] = {}  # by how many bytes a text outnumbers its tokens
        self.tally = Tally(time.monotonic() + min(self.settings.max_seconds, access.seconds))
        self._review, self._access = review, access
        self._replies = Replies(review.cache_dir / "ai")
        self._api: Api | None = None
        self._trouble: Unavailable | None = None  # after which it sends nothing more
        self._turn, self._has_turn = threading.Lock(), False
        self._stopped = review.once(stop_signal)

    def shares(self, number: int) -> Iterator[Self]:
        """Each has its own tokens, connection and outages, so it depends on no other's pace."""
        for _ in range(number):
            share = copy.copy(self)
            share.tokens_left, share.overstated, share._api = self.tokens_left // number, {}, None
            yield share

    @contextmanager
    def in_turn(self) -> Iterator[None]:
        """The repository is for one thread at a time, so only the waits for replies overlap."""
        with self._turn:
            self._has_turn = True
            try:
                yield
            finally:
                self._has_turn = False

    def stop(self) -> None:
        self._stopped.set()
        for api in self.tally.connections:
            api.abort()

    def ask(self, request: dict[str, Any], shape: type[BaseModel], cost: int) -> Reply:
        """Raises `NoAnswer`. `cost` is the most tokens that it could take."""
        self._require(cost)
        text = json.dumps(request, indent=1)
        self._record(text)
        if reply := self._replies.get(text):
            self.tally.replayed += 1
        else:
            self.tally.paid.append(reply := self._send(request, cost))
            self._replies.put(text, reply, shape)
        self.tokens_left -= reply.usage.total
        self.tally.has_thought |= bool(reply.blocks("thinking"))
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
            self.tally.deadline += time.monotonic() - start

    def _record(self, text: str) -> None:
        self.tally.asked += 1
        if folder := self._access.record:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"request-{self.tally.asked:03}.json").write_text(text + "\n")

    def _send(self, request: dict[str, Any], cost: int) -> Reply:
        def write_off() -> None:
            self.tokens_left -= cost
            self._require(cost)  # for another try

        tally = self.tally
        if self._stopped.is_set():
            raise Unavailable("the review was stopped")
        if self._trouble:
            raise self._trouble
        try:
            if time.monotonic() >= tally.deadline:
                raise Unavailable("`ai.max-seconds` had passed")
            api = self._connected()
            with self._out_of_turn():
                return Reply.model_validate(api.send(request, tally.deadline, write_off))
        except ValidationError:
            self._trouble = Unavailable("the API's answer is not a message")
        except Unavailable as error:
            self._trouble = error
        raise self._trouble

    @contextmanager
    def _out_of_turn(self) -> Iterator[None]:
        if self._has_turn:
            self._turn.release()
        try:
            yield
        finally:
            if self._has_turn:
                self._turn.acquire()

    def _connected(self) -> "Api":
        if self._access.is_offline:
            raise Unavailable("Anthropic's API cannot be reached offline")
        if self._api is None:
            try:
                from reviewbot.ai.api import Api
            except ImportError as error:
                raise Unavailable(str(missing_extra("ai", error))) from None
            self._api = Api(self._access.key)
            self.tally.connections.append(self._api)
            self._review.cleanup.callback(self._api.close)
        return self._api

    def usage(self) -> ModelUsage:
        tally = self.tally
        tokens = [reply.usage for reply in tally.paid]
        drops = sorted(tally.drops, key=lambda each: (each.path or "", each.line or 0))
        return ModelUsage(
            model=self.settings.model,
            requests=len(tally.paid),
            replayed=tally.replayed,
            input_tokens=sum(each.input_tokens for each in tokens),
            cache_read_tokens=sum(each.cache_read_input_tokens or 0 for each in tokens),
            cache_write_tokens=sum(each.cache_creation_input_tokens or 0 for each in tokens),
            output_tokens=sum(each.output_tokens for each in tokens),
            cost_usd=cost_of(tokens, self.settings),
            proposed=tally.proposed,
            dropped=Counter(each.cause for each in drops),
            drops=tuple(drops),
        )
