"""The process in which one review, or one approved run, takes place. `parent` is the other side.

It has neither the App's key nor the database. A hard input can cost its memory or its life, but
not the server's. A run on Actions is handed a token for that one repository, and a review one that
reads its private submodules.

The parent sends a pickled task, and then tokens or `CANCEL`, a line each. The child may have run
a change's code, so it answers only in JSON.
"""

import base64
import gc
import importlib
import json
import os
import pickle
import pkgutil
import secrets
import signal
import socket
import tempfile
import time
import traceback
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Literal, TextIO

from reviewbot.ai import AiAccess
from reviewbot.config import Configuration, RuleOptions
from reviewbot.engine.outcome import admitting
from reviewbot.engine.review import Request, inputs, opened, review_change
from reviewbot.engine.stages import JOBS
from reviewbot.engine.verify import verify, without_variables
from reviewbot.errors import ReviewError, Unreadable
from reviewbot.github.actions import ActionsRunner
from reviewbot.github.client import Client, RenewedToken
from reviewbot.github.clones import DAMAGE
from reviewbot.model import Experiment, Memory, Report
from reviewbot.rule import Context
from reviewbot.runs.experiments import run_experiment
from reviewbot.runs.job import Runner
from reviewbot.runs.loading import read_jobs
from reviewbot.runs.local import LocalRunner
from reviewbot.runs.plan import CannotRun, RunFailed
from reviewbot.runs.rerun import Rerun, is_concerned
from reviewbot.runs.results import RunTest, Trial, recall
from reviewbot.runs.sandbox import Sandbox

# In the child's folder: an "answer", an "error", "damage" to the clone, or a "crash".
RESULT_FILE = "result.json"
TESTING_FILE = "testing"  # there while a test of the model's runs
WANTED_FOLDER = "wanted"  # each file lists blobs, and is deleted once they are in the clone
CANCEL = "cancel"
_PRELOADED = ("engine", "checks", "lang", "linters", "claims", "conventions", "runs.kinds")
_NICENESS = 15  # webhooks come first


@dataclass(frozen=True)
class ModelPass:
    access: AiAccess
    tokens: int


@dataclass(frozen=True)
class Bench:
    """Where an approved run takes place."""

    runner: Literal["actions", "local"]
    seed: str
    github_url: str
    secrets: list[Path]  # that no job may mount


@dataclass(frozen=True)
class ReviewTask:
    """Answered with a report."""

    request: Request
    verified: str | None = None  # the report of an earlier run of the jobs on this head
    model_pass: ModelPass | None = None
    earlier: Memory | None = None  # whose findings are carried over, even with no model pass
    bench: Bench | None = None  # for the model's tests, on an approved head


@dataclass(frozen=True)
class JobsTask:
    """Answered with the report of the jobs alone."""

    request: Request
    bench: Bench


@dataclass(frozen=True)
class IdleJobsTask:
    """Answered with the names of the jobs that the change gives nothing to do, and whether all
    could be judged."""

    request: Request


Task = ReviewTask | JobsTask | IdleJobsTask


def fork_children() -> None:
    """Forks once for each socket that it is sent, until the server is gone."""
    os.nice(_NICENESS)
    gc.set_threshold(500_000)  # as on the command line
    requests = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for package in (importlib.import_module(f"reviewbot.{name}") for name in _PRELOADED):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # nothing waits for them
    while handles := socket.recv_fds(requests, 1, 1)[1]:
        with socket.socket(fileno=handles[0]) as line:
            if os.fork() == 0:
                try:
                    requests.close()
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    os.setpgid(0, 0)
                    line.set_inheritable(False)
                    line.sendall(b"%d" % os.getpid())
                    _main(line.makefile(encoding="utf-8"))
                finally:
                    os._exit(0)


class _Parent:
    def __init__(self, lines: TextIO, variables: Collection[str]) -> None:
        self.variables = variables  # that it gave this child, such as the model's key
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


def _main(lines: TextIO) -> None:
    task, folder, environment = pickle.loads(base64.b64decode(lines.readline()))
    os.chdir(folder)
    os.environ.update(environment, HOME=folder, TMPDIR=folder)
    tempfile.tempdir = None
    log = os.open("log", os.O_WRONLY | os.O_CREAT)  # the server's own log holds only JSON
    for stream in (1, 2):
        os.dup2(log, stream)
    result: dict[str, object]
    try:
        result = {"answer": _carry_out(task, _Parent(lines, environment.keys()))}
    except DAMAGE as error:
        result = {"damage": str(error)}
    except (ReviewError, Unreadable) as error:
        result = {"error": str(error)}
    except BaseException:
        result = {"crash": traceback.format_exc()}
    Path("partial").write_text(json.dumps(result))
    Path("partial").rename(RESULT_FILE)


def ask_for_blobs(oids: Sequence[str]) -> None:
    """The parent has the token. Files carry the request, so that any thread or process can ask."""
    (folder := Path.home() / WANTED_FOLDER).mkdir(exist_ok=True)
    draft = Path.home() / secrets.token_hex(8)
    draft.write_text("\n".join(oids))
    request = draft.rename(folder / draft.name)
    while request.exists():
        time.sleep(0.02)


def _carry_out(task: Task, parent: _Parent) -> object:
    match task:
        case ReviewTask():
            return _review(task, parent).model_dump()
        case JobsTask():
            return _run_jobs(task, parent).model_dump()
        case IdleJobsTask():
            return _idle_jobs(task.request)


def _review(task: ReviewTask, parent: _Parent) -> Report:
    request = task.request
    if task.verified:
        earlier = Report.model_validate(json.loads(task.verified))
        request = replace(request, run_jobs=partial(recall, earlier))
    with opened(request) as (change, configuration, rules):
        if model_pass := task.model_pass:
            request = replace(request, ai=replace(model_pass.access, earlier=task.earlier))
            ai = configuration.settings.ai.model_copy(update={"max_tokens": model_pass.tokens})
            settings = configuration.settings.model_copy(update={"ai": ai})
            configuration = replace(configuration, settings=settings)
        elif task.earlier:
            request = replace(request, ai=AiAccess(earlier=task.earlier, only_recalls=True))
        if task.bench:
            request = replace(request, run_test=_tester(task.bench, configuration, parent))
        return review_change(change, request, configuration, rules)


def _tester(bench: Bench, configuration: Configuration, parent: _Parent) -> RunTest:
    jobs = without_variables(read_jobs(configuration), parent.variables)
    rerun, testing = Rerun(jobs, _runner(bench, parent), parent.cancel), Lock()

    def run_test(context: Context, experiment: Experiment) -> Trial:
        with testing:
            Path(TESTING_FILE).touch()
            try:
                return run_experiment(rerun, context, experiment)
            finally:
                Path(TESTING_FILE).unlink()

    def end_when_cancelled() -> None:
        parent.cancel.wait()
        with testing:  # a run on Actions is cancelled first
            os.killpg(0, signal.SIGKILL)

    Thread(target=end_when_cancelled, daemon=True).start()
    return run_test


def _run_jobs(task: JobsTask, parent: _Parent) -> Report:
    request = replace(task.request, select=())
    if task.bench.runner == "actions":
        request = replace(request, offline=False)
    runner = _runner(task.bench, parent)
    return verify(request, runner, cancel=parent.cancel, withheld=parent.variables)


def _runner(bench: Bench, parent: _Parent) -> Runner:
    if bench.runner == "local":
        return LocalRunner(Sandbox(hidden=bench.secrets))
    client = Client.connect(bench.github_url, RenewedToken(lambda: parent.token))
    return ActionsRunner(client, seed=bench.seed, despite_offline=True)


def _idle_jobs(request: Request) -> tuple[list[str], bool]:
    """Those that are shown to have nothing to do. So after any failure, a job is selected."""
    idle: list[str] = []
    judged = 0
    with (
        opened(request) as (change, configuration, _),
        inputs(change, request, configuration) as review,
    ):
        context = Context(review, JOBS.id, RuleOptions())
        with admitting(context):
            for job in read_jobs(configuration):
                with suppress(CannotRun, RunFailed, Unreadable):
                    if not is_concerned(context, job) or not job.plan(context).tasks:
                        idle.append(job.name)
                    judged += 1
    return idle, judged == len(configuration.settings.job) and not context.not_checked
