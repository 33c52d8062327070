"""Ask again for the deliveries that did not arrive, since GitHub never retries one."""

import time
from datetime import datetime
from itertools import takewhile

from reviewbot.app import metrics
from reviewbot.github.client import Client, unless_refused

_MOST_TRIES = 5


def catch_up(client: Client, seconds: float) -> int:
    """Looks that far back, and returns how many it asked for."""
    since = time.time() - seconds
    recent = takewhile(
        lambda each: datetime.fromisoformat(each["delivered_at"]).timestamp() > since,
        client.items("/app/hook/deliveries"),  # the newest first
    )
    tries: dict[str, list[tuple[int, int]]] = {}
    for each in recent:
        tries.setdefault(each["guid"], []).append((each["id"], each["status_code"]))
    # GitHub's own filter for failures leaves out timeouts and refused connections.
    missed = [
        attempts[0][0]
        for attempts in reversed(tries.values())
        if len(attempts) < _MOST_TRIES and not any(200 <= status < 300 for _, status in attempts)
    ]
    for number in missed:
        with unless_refused(400, 404, 422):  # it has just become too old
            client.write("POST", f"/app/hook/deliveries/{number}/attempts")
            metrics.REDELIVERIES.inc()
    return len(missed)
