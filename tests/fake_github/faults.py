"""Failures on demand: scripted, random, and rate limits."""

import math
import random
import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from tests.fake_github.routing import Refused, Response

USUAL_REPLY = object()
_PRIMARY = "API rate limit exceeded."
_SECONDARY = "You have exceeded a secondary rate limit."


@dataclass
class Fault:
    pattern: str = ""
    response: object = None  # a Response, USUAL_REPLY, or None to hang up
    times: float = 1
    after: bool = False
    then: Callable = lambda: None


@dataclass
class RandomFaults:
    """The share of matching requests that meets each fault. `injected` counts them by kind.

    A seed fixes the sequence of faults. Which request meets one depends on the order of arrival.
    """

    seed: int
    server_error: float = 0.02  # not carried out
    rate_limit: float = 0.02  # on the API only
    lost_reply: float = 0.02  # a write that is carried out, then gets a 5xx or no answer
    wait: int = 1  # seconds that a rate limit asks for
    pattern: str = ""
    injected: Counter = field(default_factory=Counter)

    def __post_init__(self):
        self._random = random.Random(self.seed)

    def __call__(self, request):
        if not re.search(self.pattern, request.line):
            return None
        shares = {
            "server_error": self.server_error,
            "rate_limit": self.rate_limit * request.is_api,
            "lost_reply": self.lost_reply * (request.is_api and request.verb != "GET"),
        }
        [kind] = self._random.choices([*shares, None], [*shares.values(), 1 - sum(shares.values())])
        if kind is None:
            return None
        self.injected[kind] += 1
        choose = self._random.choice
        if kind == "rate_limit":
            spent = _primary_headers(5000, 5000, math.ceil(time.time() + self.wait))
            message, headers = choose([(_PRIMARY, spent), (_SECONDARY, {"Retry-After": self.wait})])
            return Fault(response=Response(choose([403, 429]), {"message": message}, headers))
        error = Response(choose([500, 502, 503, 504]), b"<html>Server error</html>")
        if kind == "server_error":
            return Fault(response=error)
        return Fault(response=choose([error, None]), after=True)


@dataclass
class Limit:
    """Each account may make `count` requests in a window of `seconds`."""

    count: int
    seconds: int = 60
    status: int = 403  # or 429
    retry_after: bool = True  # a secondary limit does not always say
    refused: int = 0
    _windows: dict = field(default_factory=dict)

    def as_primary(self, account):
        """The headers for the reply."""
        used, reset = self._spend(account)
        headers = _primary_headers(self.count, min(used, self.count), reset)
        if used > self.count:
            raise Refused(self.status, _PRIMARY, headers)
        return headers

    def as_secondary(self, account):
        used, reset = self._spend(account)
        if used > self.count:
            wait = {"Retry-After": math.ceil(reset - time.time())}
            raise Refused(self.status, _SECONDARY, wait if self.retry_after else {})

    def _spend(self, account):
        used, reset = self._windows.get(account, (0, 0))
        if time.time() >= reset:
            used, reset = 0, math.ceil(time.time() + self.seconds)
        self._windows[account] = used + 1, reset
        self.refused += used >= self.count
        return used + 1, reset


def _primary_headers(limit, used, reset):
    values = {"Limit": limit, "Used": used, "Remaining": limit - used, "Reset": reset}
    return {f"X-RateLimit-{name}": value for name, value in values.items()}
