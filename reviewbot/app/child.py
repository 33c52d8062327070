"""The process in which one review, or one approved run, takes place.

It has neither the App's key nor the database. A hard input can cost its memory or its life, but
not the server's. Only a run on Actions is handed a token, for that one repository.
"""

import json
import os
import signal
import tempfile
import traceback
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING, TextIO

from reviewbot.ai import AiAccess
from reviewbot.app.task import CANCEL, RESULT_FILE, Jobs, Task
from reviewbot.engine.review import Request, opened, review_change
from reviewbot.errors import ReviewError, Unreadable
from reviewbot.github.clones import DAMAGE
from reviewbot.model import Report
from reviewbot.rule import PullRequest

if TYPE_CHECKING:
    from reviewbot.runs.runner import Runner


class _Parent:
    def __init__(self, lines: TextIO) -> None:
        self.token = lines.readline().strip()
        self.cancel = Event()
        Thread(target=self._listen, args=[lines], daemon=True).start()

    def _listen(self, lines: TextIO) -> None:
        with suppress(ConnectionError):
            for line in map(str.strip, lines):
                if line == CANCEL:
                    self.cancel.set()
                else:
                    self.token = line
        # The server is gone. A run on Actions is left going, for whoever resumes the job.
        os.killpg(0, signal.SIGKILL)


def main(lines: TextIO) -> None:
    task = Task.model_validate(json.loads(lines.readline()))
    os.chdir(task.folder)
    os.environ.update(task.environment, HOME=str(task.folder), TMPDIR=str(task.folder))
    tempfile.tempdir = None
    log = os.open("log", os.O_WRONLY | os.O_CREAT)  # the server's own log holds only JSON
    for stream in (1, 2):
        os.dup2(log, stream)
    result: dict[str, object]
    try:
        result = {"answer": _carry_out(task, _Parent(lines))}
    except DAMAGE as error:
        result = {"damage": str(error)}
    except (ReviewError, Unreadable) as error:
        result = {"error": str(error)}
    except BaseException:
        result = {"crash": traceback.format_exc()}
    Path("partial").write_text(json.dumps(result))
    Path("partial").rename(RESULT_FILE)


def _carry_out(task: Task, parent: _Parent) -> object:
    request = Request(
        repo=task.repo,
        base=task.base,
        head=task.head,
        offline=task.offline,
        submodule_sources=task.submodule_sources,
        pull_request=PullRequest(task.title, task.body, task.labels),
        repository_url=task.repository_url,
        may_waive_blockers=False,
        ai=AiAccess(seconds=task.ai.seconds, record=task.ai.record) if task.ai else None,
    )
    if task.only_selects:
        from reviewbot.app.selection import idle_jobs

        return idle_jobs(request)
    if task.jobs:
        from reviewbot.engine.verify import verify

        is_offline = task.offline and task.jobs.runner == "local"
        request = replace(request, select=(), offline=is_offline)
        return verify(request, _runner(task.jobs, parent), cancel=parent.cancel).model_dump()
    if task.verified:
        from reviewbot.runs.recall import recall

        earlier = Report.model_validate(json.loads(task.verified))
        request = replace(request, run_jobs=partial(recall, earlier))
    with opened(request) as (change, configuration, rules):
        if task.ai:
            ai = configuration.settings.ai.model_copy(update={"max_tokens": task.ai.tokens})
            settings = configuration.settings.model_copy(update={"ai": ai})
            configuration = replace(configuration, settings=settings)
        return review_change(change, request, configuration, rules).model_dump()


def _runner(jobs: Jobs, parent: _Parent) -> "Runner":
    if jobs.runner == "local":
        from reviewbot.runs.local import LocalRunner
        from reviewbot.runs.sandbox import Sandbox

        return LocalRunner(Sandbox(hidden=jobs.secrets))
    from reviewbot.github.actions import ActionsRunner
    from reviewbot.github.client import Client, RenewedToken

    client = Client.connect(jobs.github_url, RenewedToken(lambda: parent.token))
    return ActionsRunner(client, seed=jobs.seed)
