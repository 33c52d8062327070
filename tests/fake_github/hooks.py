"""Webhooks, and the log of their deliveries."""

import hmac
import http.client
import itertools
import json
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from tests.fake_github import shapes
from tests.fake_github.routing import Response, api_route, by_id


@dataclass(eq=False)
class Webhook:
    github: object = field(repr=False)
    event: str
    action: str
    payload: dict = field(repr=False)
    guid: str = field(default_factory=lambda: str(uuid.uuid4()))

    def send(self, url=None, *, redelivery=False):
        """Returns the delivery, or None if there is no address to send to."""
        if (url := url or self.github.hooks.next_url()) is None:
            return None
        address = urlsplit(url)
        if address.hostname != "127.0.0.1":
            raise ValueError(f"webhooks go to 127.0.0.1 only, not to {url}")
        body = json.dumps(self.payload, ensure_ascii=False).encode()
        signature = hmac.new(self.github.app.webhook_secret.encode(), body, "sha256").hexdigest()
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/fake",
            "X-GitHub-Delivery": self.guid,
            "X-GitHub-Event": self.event,
            "X-Hub-Signature-256": f"sha256={signature}",
        }
        timeout, started = self.github.hooks.timeout, time.perf_counter()
        try:
            with closing(http.client.HTTPConnection(address.netloc, timeout=timeout)) as connection:
                connection.request("POST", address.path or "/", body, headers)
                reply = connection.getresponse()
                reply.read()
            code = reply.status
            status = "OK" if code < 300 else f"Invalid HTTP Response: {code}"
        except TimeoutError:
            code, status = 0, "timed out"
        except (OSError, http.client.HTTPException):
            code, status = 0, "failed to connect to host"
        return self._log(url, code, status, time.perf_counter() - started, redelivery)

    def lose(self):
        """Log a failed delivery, as if the App had been down."""
        return self._log(None, 0, "failed to connect to host", 0.0, False)

    def _log(self, *outcome):
        with self.github.lock:
            delivery = Delivery(next(self.github.ids), self, self.github.clock.now(), *outcome)
            self.github.deliveries.append(delivery)
        return delivery


@dataclass
class Delivery:
    id: int
    webhook: Webhook
    delivered_at: str
    url: str | None
    status_code: int  # 0 without an answer
    status: str
    seconds: float  # from connecting to the end of the answer
    redelivery: bool

    @property
    def name(self):
        return f"{self.webhook.event}.{self.webhook.action}"

    def described(self):
        return {
            "id": self.id,
            "guid": self.webhook.guid,
            "delivered_at": self.delivered_at,
            "redelivery": self.redelivery,
            "duration": round(self.seconds, 2),
            "status": self.status,
            "status_code": self.status_code,
            "event": self.webhook.event,
            "action": self.webhook.action,
            "installation_id": self.webhook.payload["installation"]["id"],
            "repository_id": self.webhook.payload["repository"]["id"],
        }


class Hooks:
    def __init__(self, github):
        self.url = None  # or several, which are used in turn. Without one, nothing is logged.
        self.timeout = 10
        self._github, self._held, self._turns = github, None, itertools.count()
        self._acting = threading.local()
        self._background, self._unsettled = ThreadPoolExecutor(4), []

    def next_url(self):
        urls = [self.url] if isinstance(self.url, str) else self.url
        return urls[next(self._turns) % len(urls)] if urls else None

    @contextmanager
    def holding(self):
        """Collect the webhooks of every thread in a list, and send none."""
        outer, self._held = self._held, []
        try:
            yield self._held
        finally:
            self._held = outer

    def emit(self, repository, event, action, sender, **parts):
        github = self._github
        if not (repository.installed and github.app.hears(event)):
            return
        payload = {
            **({"action": action} if action else {}),
            **parts,
            "repository": repository.described(),
            "sender": shapes.user(github, sender),
            "installation": shapes.identified("Installation", github.app.installation_id),
        }
        github.validation.webhook(event, payload)
        webhook = Webhook(github, event, action, payload)
        if (held := self._held) is not None:
            held.append(webhook)
        elif (batch := getattr(self._acting, "batch", None)) is not None:
            batch.append(webhook)
        else:
            self.in_background(webhook.send)

    @contextmanager
    def action(self):
        """What a person does: under the lock, in a new second, with its webhooks sent after."""
        if getattr(self._acting, "batch", None) is not None:  # part of a larger action
            yield
            return
        batch = self._acting.batch = []
        try:
            with self._github.lock:
                self._github.clock.advance()
                yield
        finally:
            self._acting.batch = None
        for webhook in batch:
            webhook.send()

    def in_background(self, send):
        self._unsettled.append(self._background.submit(send))

    def settle(self):
        """Wait for the webhooks that requests have caused so far."""
        while self._unsettled:
            self._unsettled.pop().result()

    def close(self):
        self.url = None
        self._background.shutdown()
        self.settle()


@api_route("GET /app/hook/deliveries", needs="jwt")
def list_deliveries(github, request):
    codes = {"success": range(200, 400), "failure": range(400, 600), None: range(600)}
    cursor = request.query.get("cursor", "").removeprefix("v1_")
    matching = (
        each
        for each in reversed(github.deliveries)
        if each.status_code in codes[request.query.get("status")]
        and (not cursor or each.id < int(cursor))
    )
    found = list(itertools.islice(matching, github.page_size(request) + 1))
    shown, headers = found[: github.page_size(request)], {}
    if len(shown) < len(found):
        headers = github.link_to_next(request, cursor=f"v1_{shown[-1].id}")
    return Response(200, [each.described() for each in shown], headers)


@api_route("POST /app/hook/deliveries/{number}/attempts", needs="jwt")
def redeliver(github, request, number):
    webhook = by_id(github.deliveries, number).webhook
    github.hooks.in_background(lambda: webhook.send(redelivery=True))
    return Response(202, {})
