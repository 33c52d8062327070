"""Start the child process, watch over it, and read its report."""

import json
import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reviewbot.app.context import JobContext
from reviewbot.app.fork_server import Child
from reviewbot.app.lease import Interrupted
from reviewbot.app.task import CANCEL, RESULT_FILE, Task
from reviewbot.config import Settings
from reviewbot.config.files import load_settings
from reviewbot.errors import Damaged, Failure, ReviewError
from reviewbot.github.client import GitHubError
from reviewbot.github.clones import Clone
from reviewbot.github.pulls import Pull, Superseded
from reviewbot.model import Report
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot
from reviewbot.runs.loading import read_jobs

_FOR_THE_MODEL = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL")
_LOOK_SECONDS = 30  # between looks at GitHub, while no delivery gives cause for one
_CANCEL_SECONDS = 120
_log = logging.getLogger(__name__)


class NoReport(ReviewError):
    """Another try would end the same way."""


class Stopped(Superseded):
    """Jobs were cancelled, though some may have ended by then."""

    def __init__(self, reason: str, report: Report) -> None:
        super().__init__(reason)
        self.report = report


def declared_at(clone: Clone, commit: str) -> tuple[Settings, list[str]]:
    """A commit's settings and the names of their jobs. Raises `NoReport` for a mistake in them."""
    try:
        with Repository(clone.path, offline=True) as repository:
            configuration = load_settings(Snapshot.of(repository, commit), None)
        return configuration.settings, [job.name for job in read_jobs(configuration)]
    except (Damaged, Failure):
        raise
    except ReviewError as error:
        raise NoReport(str(error)) from None


def task_for(
    context: JobContext, clone: Clone, pull: Pull, base: str, head: str, **rest: Any
) -> Task:
    return Task(
        repo=clone.path,
        base=base,
        head=head,
        repository_url=pull.repository_url,
        offline=not context.settings.fetch_submodules,
        submodule_sources=context.settings.sources_for(pull.repository),
        **rest,
    )


def report_of(
    context: JobContext, clone: Clone, task: Task, require_wanted: Callable[[], object]
) -> Report:
    """`require_wanted` is called now and then, and raises to stop the work."""
    return Report.model_validate(answer_to(context, clone, task, require_wanted))


def answer_to(
    context: JobContext, clone: Clone, task: Task, require_wanted: Callable[[], object]
) -> Any:
    services = context.services
    names = _FOR_THE_MODEL if task.ai else ()
    environment = {name: os.environ[name] for name in names if name in os.environ}
    environment["REVIEWBOT_CACHE_DIR"] = str(clone.cache_dir)
    with TemporaryDirectory(dir=services.lease.scratch, ignore_cleanup_errors=True) as folder:
        file = Path(folder, RESULT_FILE)
        with services.fork_server.child() as child:
            fields = task.model_dump() | {"folder": folder, "environment": environment}
            child.tell(json.dumps(fields, default=str))
            try:
                _watch(context, child, task, require_wanted)
            except Superseded as reason:
                result = json.loads(file.read_text()) if task.jobs and file.exists() else {}
                if "answer" in result:
                    raise Stopped(str(reason), Report.model_validate(result["answer"])) from None
                raise
        return _result(file)


def _watch(
    context: JobContext, child: Child, task: Task, require_wanted: Callable[[], object]
) -> None:
    settings = context.settings
    needs_token = task.jobs is not None and task.jobs.runner == "actions"
    child.tell(context.token() if needs_token else "")
    # Jobs have time limits of their own.
    seconds = settings.review_seconds + (task.ai.seconds if task.ai else 0)
    deadline = float("inf") if task.jobs else time.monotonic() + seconds
    known, due = _news(context), time.monotonic() + _LOOK_SECONDS
    while not child.has_ended(min(2 * settings.poll_seconds, deadline - time.monotonic())):
        if (now := time.monotonic()) >= deadline:
            raise NoReport(f"the review took more than {seconds:g} s")
        if (news := _news(context)) == known and now < due:
            continue
        known, due = news, now + _LOOK_SECONDS
        try:
            with suppress(GitHubError):  # not knowing is no reason to throw the work away
                require_wanted()
                if needs_token:
                    child.tell(context.token())
        except Interrupted:
            raise  # whoever resumes the job takes over its run
        except ReviewError:
            if task.jobs:
                child.tell(CANCEL)
                child.has_ended(_CANCEL_SECONDS)
            raise


def _news(context: JobContext) -> object:
    """Changes when a push is delivered, or an approval is withdrawn."""
    states = [approval.state for approval in context.store.approvals(context.key)]
    return context.store.heads(context.key).keys(), states


def _result(file: Path) -> Any:
    if not file.exists():
        raise Interrupted("its process was killed, perhaps for want of memory or disk")
    result = json.loads(file.read_text())
    if "crash" in result:
        _log.error("crashed: %s", result["crash"])
        raise NoReport("reviewbot crashed. The server's log has the traceback.")
    if "damage" in result:
        _log.warning("%s", result["damage"])
        raise Damaged("the review could not read all that was fetched")
    if "error" in result:
        raise NoReport(result["error"])
    return result["answer"]
