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

from reviewbot.app.lease import Interrupted
from reviewbot.app.nursery import Child
from reviewbot.app.task import CANCEL, RESULT_FILE, Task
from reviewbot.app.visit import Visit
from reviewbot.errors import ReviewError
from reviewbot.github.client import GitHubError
from reviewbot.github.clones import Clone
from reviewbot.github.pulls import Pull
from reviewbot.model import Report

_FOR_THE_MODEL = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL")
_LOOK_SECONDS = 30  # between looks at GitHub, while no delivery gives cause for one
_CANCEL_SECONDS = 120
_log = logging.getLogger(__name__)


class NoReport(ReviewError):
    """Another try would end the same way."""


def task_for(visit: Visit, clone: Clone, pull: Pull, base: str, head: str, **rest: Any) -> Task:
    sources = visit.settings.submodule_sources.split(os.pathsep)
    return Task(
        repo=clone.path,
        base=base,
        head=head,
        repository_url=pull.repository_url,
        offline=not visit.settings.fetch_submodules,
        submodule_sources=[Path(each).absolute() for each in sources if each],
        **rest,
    )


def report_of(
    visit: Visit, clone: Clone, task: Task, require_wanted: Callable[[], object]
) -> Report:
    """`require_wanted` is called now and then, and raises to stop the work."""
    services = visit.services
    names = _FOR_THE_MODEL if task.ai_seconds else ()
    environment = {name: os.environ[name] for name in names if name in os.environ}
    environment["REVIEWBOT_CACHE_DIR"] = str(clone.cache_dir)
    with TemporaryDirectory(dir=services.lease.scratch, ignore_cleanup_errors=True) as folder:
        with services.nursery.child() as child:
            fields = task.model_dump() | {"folder": folder, "environment": environment}
            child.tell(json.dumps(fields, default=str))
            _watch(visit, child, task, require_wanted)
        return _result(Path(folder, RESULT_FILE))


def _watch(visit: Visit, child: Child, task: Task, require_wanted: Callable[[], object]) -> None:
    settings = visit.settings
    needs_token = task.jobs is not None and task.jobs.runner == "actions"
    child.tell(visit.token() if needs_token else "")
    # Jobs have time limits of their own.
    seconds = settings.review_seconds + (task.ai_seconds or 0)
    deadline = float("inf") if task.jobs else time.monotonic() + seconds
    known, due = _news(visit), time.monotonic() + _LOOK_SECONDS
    while not child.has_ended(min(2 * settings.poll_seconds, deadline - time.monotonic())):
        if (now := time.monotonic()) >= deadline:
            raise NoReport(f"the review took more than {seconds:g} s")
        if (news := _news(visit)) == known and now < due:
            continue
        known, due = news, now + _LOOK_SECONDS
        try:
            with suppress(GitHubError):  # not knowing is no reason to throw the work away
                require_wanted()
                if needs_token:
                    child.tell(visit.token())
        except Interrupted:
            raise  # whoever resumes the job takes over its run
        except ReviewError:
            if task.jobs:
                child.tell(CANCEL)
                child.has_ended(_CANCEL_SECONDS)
            raise


def _news(visit: Visit) -> object:
    """Changes when a push is delivered, or an approval is withdrawn."""
    states = [approval.state for approval in visit.store.approvals(visit.key)]
    return visit.store.heads(visit.key).keys(), states


def _result(file: Path) -> Report:
    if not file.exists():
        raise Interrupted("its process was killed, perhaps for want of memory")
    result = json.loads(file.read_text())
    if "crash" in result:
        _log.error("crashed: %s", result["crash"])
        raise NoReport("reviewbot crashed. The server's log has the traceback.")
    if "error" in result:
        raise NoReport(result["error"])
    return Report.model_validate(result["report"])
