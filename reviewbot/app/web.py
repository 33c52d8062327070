"""The HTTP routes."""

import hashlib
import hmac
import json
import logging
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import sqlalchemy as sa
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import ClientDisconnect

from reviewbot.app import logs, metrics
from reviewbot.app.context import Services
from reviewbot.app.events import take_in
from reviewbot.app.queue import Queue

LARGEST_BODY = 25 * 2**20  # GitHub sends nothing larger
_log = logging.getLogger(__name__)


def is_signed(secret: str, body: bytes, header: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return hmac.compare_digest(expected.encode(), header.encode(errors="replace"))


@asynccontextmanager
async def _warmed_up(_: FastAPI) -> AsyncIterator[None]:
    await run_in_threadpool(lambda: None)  # the first use imports much, and blocks every request
    yield


def web_app(services: Services, queue: Queue, *, takes_webhooks: bool) -> FastAPI:
    app = FastAPI(openapi_url=None, lifespan=_warmed_up)
    secret = services.settings.webhook_secret.get_secret_value()

    @app.get("/healthz")
    async def health() -> Response:  # needs no thread, as all may be waiting for the database
        if services.lease.is_held:  # which it is only while the database answers
            return JSONResponse({"status": "ok"})
        return JSONResponse({"status": "the database does not answer"}, 503)

    @app.get("/metrics")
    def measurements() -> Response:
        if services.lease.is_held:
            for name, number in queue.unfinished().items():
                metrics.UNFINISHED.labels(name).set(number)
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    def receive(body: bytes, signature: str, name: str, delivery: str) -> Response:
        if not is_signed(secret, body, signature):
            return _answer(401, "unsigned", "the signature is missing or wrong")
        if not re.fullmatch(r"[\w-]{1,100}", delivery, re.ASCII):
            return _answer(400, "malformed", "X-GitHub-Delivery is missing or malformed")
        if not services.lease.is_held:
            return _answer(503, "unavailable", "the database does not answer")
        with logs.about(delivery=delivery):
            try:
                events = list(take_in(name, json.loads(body), services.store, services.settings))
            except json.JSONDecodeError:
                return _answer(400, "malformed", "the body is not JSON; choose application/json")
            except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
                _log.warning("malformed payload: %r", error)
                return _answer(400, "malformed", "the payload is not as GitHub sends it")
            for number, event in enumerate(events):
                queue.take(f"{delivery}/{number}", event)
        return _answer(202, "queued") if events else _answer(200, "ignored")

    async def webhook(request: Request) -> Response:
        with metrics.WEBHOOK_SECONDS.time():
            body = bytearray()
            try:
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > LARGEST_BODY:
                        return _answer(413, "malformed", "the body is larger than 25 MB")
                names = ("x-hub-signature-256", "x-github-event", "x-github-delivery")
                headers = (request.headers.get(name, "") for name in names)
                return await run_in_threadpool(receive, bytes(body), *headers)
            except ClientDisconnect:
                return _answer(400, "malformed", "the body broke off")
            except sa.exc.SQLAlchemyError:
                _log.exception("could not queue a delivery")
                return _answer(503, "unavailable", "the database does not answer")

    if takes_webhooks:
        app.post("/webhook")(webhook)
    return app


def _answer(status: int, outcome: str, detail: str | None = None) -> Response:
    metrics.DELIVERIES.labels(outcome).inc()
    return JSONResponse({"status": detail or outcome}, status)
