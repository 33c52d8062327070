"""The durable queue. No other module knows of DBOS.

A step runs at least once, and its arguments and result are stored, so they hold no token.
"""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from threading import Timer
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID

from reviewbot.app.approved import run_jobs
from reviewbot.app.attempts import Retry, attempt
from reviewbot.app.base_moves import AT_A_TIME, survey
from reviewbot.app.ci import show_ci
from reviewbot.app.commands import Effect, obey
from reviewbot.app.context import JobContext, Services
from reviewbot.app.database import DATABASE_AWAY
from reviewbot.app.events import Event
from reviewbot.app.merge_queue import check_group
from reviewbot.app.refresh import refresh
from reviewbot.app.results import heirs
from reviewbot.app.store import Watch

PULLS, GPU = "pulls", "gpu"
# Jobs are recovered only under the version that began them. Change it only if the order of the
# steps in a workflow changes, and then only with a way to finish the old jobs.
_VERSION = "1"
_RECOVERIES = 20
_RECORDING_SECONDS = 0.05  # after which a job that has ended mostly holds its lane no longer
_UNFINISHED = ["ENQUEUED", "DELAYED", "PENDING"]
_ABANDONED = "MAX_RECOVERY_ATTEMPTS_EXCEEDED"
_Json = dict[str, Any]


class Queue:
    """One for each process."""

    def __init__(self, services: Services, url: sa.URL, *, does_work: bool) -> None:
        self._services, self._does_work = services, does_work
        settings = services.settings
        # With a handler there, DBOS adds none of its own, and its lines reach ours.
        logging.getLogger("dbos").addHandler(logging.NullHandler())
        DBOS(
            config={
                "name": "reviewbot",
                "system_database_url": url.render_as_string(hide_password=False),
                "application_version": _VERSION,
                "executor_id": services.lease.id,
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "WARNING",
                # A frozen worker's locks must go before its jobs can.
                "sys_db_idle_transaction_timeout_sec": settings.worker_timeout,
            }
        )
        logging.getLogger("dbos").propagate = True
        self._register()
        DBOS.listen_queues([PULLS, GPU] if does_work else [])
        DBOS.launch()
        shared: _Json = {"polling_interval_sec": settings.poll_seconds}
        # Workers alone set the limits; a web server only sees to it that the queues exist.
        shared["on_conflict"] = "always_update" if does_work else "never_update"
        DBOS.register_queue(
            PULLS, partition_concurrency=1, worker_concurrency=settings.reviews, **shared
        )
        DBOS.register_queue(GPU, global_concurrency=settings.gpu_jobs, **shared)

    def take(self, name: str, event: Event) -> None:
        """CI and busy branches send events in bursts. All those of one round share a job."""
        if event.kind not in ("ci", "base-moved"):
            return self.add(name, event)
        seconds = 12 * self._services.settings.retry_seconds
        number, passed = divmod(time.time(), seconds)
        name = f"{event.kind}/{event.lane}/{event.head}/{number:.0f}"
        # A little after the round's end, since another server's clock may be behind.
        return self.add(name, event, pause=1.1 * seconds - passed)

    def add(self, name: str, event: Event, tries: int = 0, pause: float | None = None) -> None:
        """A name that was used before adds nothing."""
        event = event if tries else event.for_a_new_job()
        lane = SetEnqueueOptions(queue_partition_key=event.lane, delay_seconds=pause)
        with SetWorkflowID(f"{name}#{tries}"), lane:
            work = self._moved if event.kind == "base-moved" else self._handle
            DBOS.enqueue_workflow(PULLS, work, name, event.model_dump(), tries)
        if pause is None:
            self._wake(PULLS)

    def _add_again(self, name: str, event: Event, tries: int, retry: _Json) -> None:
        if retry["pause"] is not None:
            self.add(name, _after(event, retry), tries + 1, retry["pause"])

    def _add_run(
        self, approval: str, event: Event, tries: int = 0, pause: float | None = None
    ) -> None:
        with SetWorkflowID(f"run/{approval}#{tries}"), SetEnqueueOptions(delay_seconds=pause):
            DBOS.enqueue_workflow(GPU, self._run, approval, event.model_dump(), tries)
        self._wake(GPU)

    def _wake(self, queue: str) -> None:
        """Rather than wait for the next poll."""
        if self._does_work:
            DBOS.wake_queue(queue)

    def _register(self) -> None:
        services = self._services

        def context_of(event: _Json, tries: int) -> JobContext:
            return JobContext(services, Event.model_validate(event), tries)

        @DBOS.step(name="command")
        def command(name: str, event: _Json, tries: int) -> _Json:
            effects, context = [Effect()], context_of(event, tries)
            retry = attempt(context, "command", lambda: effects.append(obey(context, name)))
            return {**effects[-1]._asdict(), **_stored(retry)}

        @DBOS.step(name="review")
        def review(event: _Json, tries: int) -> _Json | float | None:
            context = context_of(event, tries)
            work = {"merge-group": check_group, "ci": show_ci}.get(context.event.kind, refresh)
            retry = attempt(context, "ci" if work is show_ci else "review", lambda: work(context))
            return _stored(retry)

        @DBOS.step(name="survey")
        def outdated(event: _Json, tries: int) -> _Json:
            context, due = context_of(event, tries), list[Watch]()
            retry = attempt(context, "survey", lambda: due.extend(survey(context)))
            first = [[each.number, each.due_since] for each in due[: AT_A_TIME + 1]]
            return {"due": first, **_stored(retry)}

        # A step that raises ends its job for good, and would leave its check run open.
        patiently: _Json = {
            "retries_allowed": True,
            "should_retry": lambda error: isinstance(error, DATABASE_AWAY),
            "max_attempts": sys.maxsize,
            "interval_seconds": services.settings.retry_seconds,
            "backoff_rate": 1,
        }

        @DBOS.step(name="start", **patiently)
        def start(approval: str, event: _Json) -> None:
            services.store.advance(context_of(event, 0).key, approval, "running")

        @DBOS.step(name="jobs", **patiently)
        def jobs(approval: str, event: _Json, tries: int) -> _Json | float | None:
            context = context_of(event, tries)
            retry = attempt(context, "jobs", lambda: run_jobs(context, approval))
            if retry and retry.pause is None:
                services.store.advance(context.key, approval, "error", retry.reason)
            return _stored(retry)

        @DBOS.step(name="heirs", **patiently)
        def others(approval: str, event: _Json) -> list[int]:
            return heirs(services.store, context_of(event, 0).key, approval)

        @contextmanager
        def then_the_next(queue: str) -> Iterator[None]:
            yield
            Timer(_RECORDING_SECONDS, self._wake, [queue]).start()

        @DBOS.workflow(name="handle", max_recovery_attempts=_RECOVERIES)
        @then_the_next(PULLS)
        def handle(name: str, fields: _Json, tries: int) -> None:
            event = Event.model_validate(fields)
            if event.kind not in ("refresh", "merge-group", "ci"):
                effect = command(name, fields, tries)
                self._add_again(name, event, tries, effect)
                event = event.as_refresh()
                if effect["approval"]:
                    self._add_run(effect["approval"], event.for_a_new_job())
                if not effect["is_stale"]:
                    return
            self._add_again(name, event, tries, _loaded(review(event.model_dump(), tries)))

        @DBOS.workflow(name="run", max_recovery_attempts=_RECOVERIES)
        @then_the_next(GPU)
        def run(approval: str, fields: _Json, tries: int) -> None:
            event = Event.model_validate(fields)
            start(approval, fields)
            self.add(f"started/{approval}", event)
            retry = _loaded(jobs(approval, fields, tries))
            if retry["pause"] is None:
                self.add(f"ended/{approval}", event)
                for number in others(approval, fields):  # one may have been opened meanwhile
                    other = event.model_copy(update={"number": number, "is_side_effect": True})
                    self.add(f"ended/{approval}/{number}", other)
            else:
                self._add_run(approval, _after(event, retry), tries + 1, retry["pause"])

        @DBOS.workflow(name="moved", max_recovery_attempts=_RECOVERIES)
        def moved(name: str, fields: _Json, tries: int) -> None:
            event, found = Event.model_validate(fields), outdated(fields, tries)
            self._add_again(name, event, tries, found)
            for number, since in found["due"][:AT_A_TIME]:
                again = event.for_base_of(number)
                self.add(f"outdated/{again.lane}/{since}", again)
            if found["due"][AT_A_TIME:]:
                self.take(name, event)

        self._handle, self._run, self._moved = handle, run, moved

    def recover(self, workers: list[str]) -> int:
        return len(DBOS.recover_workflows(workers))

    def end_abandoned_runs(self) -> None:
        """DBOS drops a job that was cut off too often. Its approval must not stay active."""
        for job in DBOS.list_workflows(name="run", status=_ABANDONED, load_output=False):
            assert job.input
            approval, fields, tries = job.input["args"]
            event = Event.model_validate(fields)
            reason = f"the server stopped more than {_RECOVERIES} times during the run"
            self._services.store.advance(event.key, approval, "error", reason)
            self._add_run(approval, event, tries + 1)  # which now only cancels what is left
            DBOS.delete_workflow(job.workflow_id)

    def unfinished(self) -> dict[str, int]:
        """By queue, in one query, so that a job that hands over to another is not missed."""
        every = DBOS.list_workflows(status=_UNFINISHED, load_input=False, load_output=False)
        return {name: sum(job.queue_name == name for job in every) for name in (PULLS, GPU)}

    def prune(self, before: float) -> None:
        query: _Json = {"load_input": False, "load_output": False, "limit": 500}
        end = datetime.fromtimestamp(before, UTC).isoformat()
        ended = ["SUCCESS", "ERROR", "CANCELLED", _ABANDONED]
        while old := DBOS.list_workflows(status=ended, end_time=end, **query):
            DBOS.delete_workflows([job.workflow_id for job in old])


def _stored(retry: Retry | None) -> _Json:
    if retry is None:
        return {"pause": None}
    return {"pause": retry.pause, "is_wait": retry.is_wait, "author": retry.author}


def _loaded(stored: _Json | float | None) -> _Json:
    return stored if isinstance(stored, dict) else {"pause": stored}  # as format 1 has it


def _after(event: Event, retry: _Json) -> Event:
    if not retry.get("is_wait"):
        return event
    waiting = {"waits": event.waits + 1, "author": retry["author"] or event.author}
    return event.model_copy(update=waiting)
