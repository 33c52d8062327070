"""Deliver webhooks badly: late, twice or not at all."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

_SENDERS = 32  # so that a slow answer holds up no other delivery
_LOST, _TWICE, _LATE = 0.04, 0.2, 0.3  # shares


class Courier:
    def __init__(
        self, github: Any, held: list[Any], senders: ThreadPoolExecutor, seed: int, delay: float
    ) -> None:
        self._github, self._held, self._senders = github, held, senders
        self._dice, self._delay = random.Random(seed), delay
        self._made: list[Any] = []
        self._due: list[tuple[float, Callable[[], object]]] = []
        self._sending: list[Future[object]] = []

    def carry(self) -> None:
        """Call this often."""
        now, dice = time.monotonic(), self._dice
        while self._held:
            self._made.append(webhook := self._held.pop(0))
            if dice.random() < _LOST:
                self._due.append((now, webhook.lose))
                continue
            for _ in range(1 + (dice.random() < _TWICE)):
                delay = dice.uniform(0, self._delay) * (dice.random() < _LATE)
                self._due.append((now + delay, webhook.send))
        self._sending += [self._senders.submit(send) for at, send in self._due if at <= now]
        self._due = [(at, send) for at, send in self._due if at > now]
        for sent in [each for each in self._sending if each.done()]:
            self._sending.remove(sent)
            sent.result()

    def _answered(self) -> list[Any]:
        return [each for each in self._github.deliveries if 200 <= each.status_code < 300]

    def missing(self) -> int:
        """Webhooks that the App has yet to accept. Nothing here ever sends one of them again."""
        accepted = {each.webhook for each in self._answered()}
        return sum(each not in accepted for each in (*self._made, *self._held))

    def is_idle(self) -> bool:
        return not (self._due or self._sending or self.missing())

    def faults(self) -> Counter[str]:
        """As they reached the App."""
        found, newest = Counter[str](), dict[int, int]()
        places = {webhook: place for place, webhook in enumerate(self._made)}
        seen = set()
        for webhook in (each.webhook for each in self._answered()):
            subject = webhook.payload.get("pull_request") or webhook.payload.get("issue")
            if webhook in seen:
                found["duplicate delivery"] += 1
            elif subject:
                number = subject["number"]
                found["delivery out of order"] += places[webhook] < newest.get(number, 0)
                newest[number] = max(places[webhook], newest.get(number, 0))
            seen.add(webhook)
        found["lost delivery"] = sum(each.url is None for each in self._github.deliveries)
        return found


@contextmanager
def courier(github: Any, seed: int, delay: float) -> Iterator[Courier]:
    with github.hooks.holding() as held, ThreadPoolExecutor(_SENDERS) as senders:
        yield Courier(github, held, senders, seed, delay)
