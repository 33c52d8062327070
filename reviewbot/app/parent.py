"""Start a child process, watch over it, and read its answer. `child` is the other side.

Children are forked from a process that has the engine imported and has seen nothing else, since
importing is most of the cost of a small review. `multiprocessing`'s fork server would do this too,
but with the server's environment, and so with its secrets.
"""

import base64
import json
import logging
import os
import pickle
import re
import signal
import site
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reviewbot.ai.providers import model_variables
from reviewbot.app.child import (
    CANCEL,
    RESULT_FILE,
    TESTING_FILE,
    WANTED_FOLDER,
    IdleJobsTask,
    JobsTask,
    ModelPass,
    ReviewTask,
    Task,
    ask_for_blobs,
)
from reviewbot.app.context import JobContext
from reviewbot.app.lease import Interrupted
from reviewbot.config import Settings
from reviewbot.config.files import load_settings
from reviewbot.engine.review import Request
from reviewbot.errors import Damaged, Failure, ReviewError
from reviewbot.github.client import GitHubError
from reviewbot.github.clones import Clone
from reviewbot.github.pulls import Pull, Superseded
from reviewbot.linters.installer import index_variables
from reviewbot.model import Report
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot
from reviewbot.runs.loading import read_jobs

# Enough to start, to reach a host through a proxy, and to find GPUs.
_INHERITED = (
    *("PATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "VIRTUAL_ENV"),
    *("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"),
    *("https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"),
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH"),
    *("CUDA_HOME", "CUDA_VISIBLE_DEVICES"),
)
_FORK_CHILDREN = "from reviewbot.app.child import fork_children; fork_children()"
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


class Child:
    """It says its process id, and then nothing more. The line closes when it ends."""

    def __init__(self, line: socket.socket) -> None:
        self._line = line
        self.pid = 0  # if it never started
        with suppress(ConnectionError):
            self.pid = int(line.recv(32) or 0)

    def tell(self, text: str) -> None:
        with suppress(ConnectionError):
            self._line.sendall(text.encode() + b"\n")

    def has_ended(self, seconds: float) -> bool:
        self._line.settimeout(max(seconds, 0.001))
        try:
            return not self._line.recv(1)
        except TimeoutError:
            return False
        except ConnectionError:
            return True
        finally:
            self._line.settimeout(None)


class ForkServer:
    """Its process is started when first needed, and again if it has died."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def _requests(self) -> socket.socket:
        with self._lock:
            if self._running is None or self._running[0].poll() is not None:
                ours, theirs = socket.socketpair()
                with theirs:
                    process = subprocess.Popen(
                        [sys.executable, "-P", "-c", _FORK_CHILDREN],
                        cwd=self._home,
                        env=self._environment(),
                        stdin=theirs.fileno(),
                        process_group=0,  # in a session of its own, its niceness would not count
                    )
                self._running = process, ours
            return self._running[1]

    def _environment(self) -> dict[str, str]:
        return {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            "HOME": str(self._home),  # the operator's logins must not fetch what a PR names
            "GIT_CONFIG_NOSYSTEM": "1",
            "PYTHONUSERBASE": site.getuserbase(),
        }

    @contextmanager
    def child(self) -> Iterator[Child]:
        """It is killed on the way out, with all that it started."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs, suppress(ConnectionError):  # the child then seems to have been killed
                socket.send_fds(self._requests(), [b"+"], [theirs.fileno()])
            child = Child(ours)
            try:
                yield child
            finally:
                if child.pid and not child.has_ended(0):
                    with suppress(ProcessLookupError):
                        os.killpg(child.pid, signal.SIGKILL)


def declared_at(clone: Clone, commit: str) -> tuple[Settings, list[str]]:
    """A commit's settings and the names of their jobs. Raises `NoReport` for a mistake in them."""
    clone.supply.snapshots(clone.git, commit)
    return _declared_at(clone.path, commit)


@lru_cache(maxsize=64)
def _declared_at(clone: Path, commit: str) -> tuple[Settings, list[str]]:
    try:
        with Repository(clone, offline=True) as repository:
            configuration = load_settings(Snapshot.of(repository, commit), None)
        return configuration.settings, [job.name for job in read_jobs(configuration)]
    except (Damaged, Failure):
        raise
    except ReviewError as error:
        raise NoReport(str(error)) from None


def request_for(context: JobContext, clone: Clone, pull: Pull, base: str, head: str) -> Request:
    """Without the pull request's text, which not every task is to judge."""
    return Request(
        repo=clone.path,
        supply=replace(clone.supply, fetch=ask_for_blobs),
        base=base,
        head=head,
        repository_url=pull.repository_url,
        offline=not context.settings.fetch_submodules,
        submodule_sources=context.settings.sources_for(pull.repository),
        may_waive_blockers=False,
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
    environment = model_variables() if _model_pass(task) else {}
    environment |= index_variables() if isinstance(task, ReviewTask) else {}
    environment["REVIEWBOT_CACHE_DIR"] = str(context.cache_dir(clone))
    environment |= context.private_submodules.environment()
    with TemporaryDirectory(dir=services.lease.scratch, ignore_cleanup_errors=True) as folder:
        file = Path(folder, RESULT_FILE)
        with services.fork_server.child() as child:
            child.tell(base64.b64encode(pickle.dumps((task, folder, environment))).decode())
            try:
                _watch(context, clone, child, task, Path(folder), require_wanted)
            except Superseded as reason:
                has_result = isinstance(task, JobsTask) and file.exists()
                result = json.loads(file.read_text()) if has_result else {}
                if "answer" in result:
                    raise Stopped(str(reason), Report.model_validate(result["answer"])) from None
                raise
        return _result(file)


def _watch(
    context: JobContext,
    clone: Clone,
    child: Child,
    task: Task,
    folder: Path,
    require_wanted: Callable[[], object],
) -> None:
    settings, bench = context.settings, None if isinstance(task, IdleJobsTask) else task.bench
    needs_token = bench is not None and bench.runner == "actions"
    child.tell(context.token() if needs_token else "")
    model_pass = _model_pass(task)
    seconds = settings.review_seconds + (model_pass.access.seconds if model_pass else 0)
    # Jobs, and the model's tests, have time limits of their own.
    deadline = float("inf") if isinstance(task, JobsTask) else time.monotonic() + seconds
    known, due = _news(context), time.monotonic() + _LOOK_SECONDS
    now = time.monotonic()
    while not child.has_ended(min(2 * settings.poll_seconds, deadline - time.monotonic())):
        for request in (folder / WANTED_FOLDER).glob("*"):
            clone.fetch_blobs(re.findall("[0-9a-f]{40,64}", request.read_text()))
            request.unlink()
        before, now = now, time.monotonic()
        if bench and (folder / TESTING_FILE).exists():
            deadline += now - before
        elif now >= deadline:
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
            if bench:
                child.tell(CANCEL)
                child.has_ended(_CANCEL_SECONDS)
            raise


def _model_pass(task: Task) -> ModelPass | None:
    return task.model_pass if isinstance(task, ReviewTask) else None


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
