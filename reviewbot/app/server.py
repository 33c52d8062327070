"""`reviewbot serve`: put the parts together, and keep house."""

import gc
import logging
import os
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from threading import Thread
from typing import Literal, NoReturn

import sqlalchemy as sa
import uvicorn

from reviewbot.ai import providers
from reviewbot.app import database, logs, metrics
from reviewbot.app.attempts import pause_after
from reviewbot.app.context import Services
from reviewbot.app.credentials import Credentials
from reviewbot.app.lease import Lease
from reviewbot.app.parent import ForkServer
from reviewbot.app.queue import Queue
from reviewbot.app.settings import ServerSettings, data_dir, export_model_variables, load_settings
from reviewbot.app.slots import AuthorSlots
from reviewbot.app.store import Store
from reviewbot.app.web import web_app
from reviewbot.errors import ReviewError
from reviewbot.github.client import Client, RateLimited, unless_refused
from reviewbot.github.clones import Clones
from reviewbot.runs.sandbox import Sandbox

Role = Literal["all", "web", "worker"]
_HOUR, _DAY = 3600, 86_400
_REDELIVERY_DAYS = 7  # on Enterprise Server; three on github.com
_log = logging.getLogger(__name__)
_MOST_REDELIVERIES = 5


def serve(host: str, port: int, role: Role) -> NoReturn:
    settings = load_settings()
    export_model_variables()
    credentials = Credentials(settings)
    setting = settings.database_url.get_secret_value() if settings.database_url else None
    url = database.database_url(setting, data_dir())
    logs.configure(
        [settings.webhook_secret.get_secret_value(), url.password or "", *providers.secrets()]
    )
    if settings.runner == "local" and role != "web":
        Sandbox()  # refuses, where it does not work
        _log.warning(
            "REVIEWBOT_RUNNER=local: approved pull requests will run on this host, which holds "
            "the App's key. The sandbox shares its kernel and GPU driver."
        )
    # Webhooks wait for each collection. So it skips the imports, and is not put off until it is
    # large, as suits the command line.
    gc.freeze()
    gc.set_threshold(2000)
    sys.setswitchinterval(0.0005)  # a webhook waits this long for a job at each call it makes
    listener = _listen(host, port)
    services = _services(settings, credentials, url)
    # In a thread of its own: DBOS can be slow to start, and sleeps on after a database outage.
    _every(settings.worker_timeout / 9, lambda: _keep_watch(services.lease))
    queue = Queue(services, url, does_work=role != "web")

    _every(settings.worker_timeout / 9, lambda: _take_over(services.lease, queue))
    _every(_HOUR / 6, lambda: _tidy(services, queue))
    if role != "worker":
        _keep_catching_up(services)
    app = web_app(services, queue, takes_webhooks=role != "worker")
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=10)
    _log.info("listening on %s port %d", host, listener.getsockname()[1])
    with suppress(SystemExit):  # uvicorn raises the signal again once it has stopped
        uvicorn.Server(config).run([listener])
    _log.info("stopping")
    with suppress(sa.exc.SQLAlchemyError):
        services.lease.give_up()
    os._exit(0)  # jobs in hand are resumed, as after any other end


def _listen(host: str, port: int) -> socket.socket:
    """Early, so that a port in use stops nothing else, and the first deliveries wait."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ReviewError(f"cannot listen on {host} port {port}: {error.strerror}") from None


def _services(settings: ServerSettings, credentials: Credentials, url: sa.URL) -> Services:
    folder = data_dir()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    engine = database.connect(url)
    clones = Clones(folder / "clones", int(settings.clones_gb * 10**9))
    lease = Lease(engine, folder / "workers", settings.worker_timeout)
    fork_server, slots = ForkServer(lease.scratch), AuthorSlots(max(settings.reviews // 2, 1))
    return Services(settings, credentials, Store(engine), clones, lease, fork_server, slots)


def _every(seconds: float, chore: Callable[[], object]) -> None:
    def repeat() -> None:
        while True:
            try:
                chore()
            except Exception as error:
                is_bug = not isinstance(error, (ReviewError, *database.DATABASE_AWAY))
                _log.error("housekeeping failed: %s", error, exc_info=is_bug)
            time.sleep(seconds)

    Thread(target=repeat, daemon=True).start()


def _keep_watch(lease: Lease) -> None:
    if not lease.renew():
        _log.critical("this worker was silent for too long, and its jobs have gone to another")
        os._exit(1)
    lease.give_up_silent_workers()


def _take_over(lease: Lease, queue: Queue) -> None:
    if recovered := queue.recover(lease.lost_workers()):
        _log.info("took over %d jobs of a lost worker", recovered)
        metrics.RECOVERED.inc(recovered)
    queue.end_abandoned_runs()


def _tidy(services: Services, queue: Queue) -> None:
    services.clones.trim()
    services.clones.repack()
    services.lease.forget_old_workers()
    services.store.prune(time.time() - 30 * _DAY)
    # A job's record is what makes a redelivery harmless, so it outlives the last chance of one.
    queue.prune(time.time() - (_REDELIVERY_DAYS + 1) * _DAY)


def _keep_catching_up(services: Services) -> None:
    """At the start as far back as GitHub goes, and then to a little before the last look."""
    looked, due, refusals = time.time() - _REDELIVERY_DAYS * _DAY, 0.0, 0

    def look() -> None:
        nonlocal looked, due, refusals
        if (began := time.time()) < due:
            return
        try:
            missed = _catch_up(services.credentials.as_app(), began - looked + _HOUR)
        except RateLimited as limit:
            pause = pause_after(limit, services.settings, refusals)
            _log.warning("catching up waits %.0f s: %s", pause, limit)
            due, refusals = time.time() + pause, refusals + 1
            return
        if missed:
            _log.info("asked again for %d missed deliveries", missed)
        looked, due, refusals = began, began + 120 * services.settings.retry_seconds, 0

    _every(6 * services.settings.retry_seconds, look)


def _catch_up(client: Client, seconds: float) -> int:
    """Ask again for the deliveries that did not arrive, since GitHub never retries one.

    Looks that far back, and returns how many it asked for.
    """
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
        if len(attempts) < _MOST_REDELIVERIES
        and not any(200 <= status < 300 for _, status in attempts)
    ]
    for number in missed:
        with unless_refused(400, 404, 422):  # it has just become too old
            client.write("POST", f"/app/hook/deliveries/{number}/attempts")
            metrics.REDELIVERIES.inc()
    return len(missed)
