"""Start the child process, watch over it, and read its report."""

import json
import logging
import os
import signal
import site
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from reviewbot.app.lease import Interrupted
from reviewbot.app.task import CANCEL, RESULT_FILE, Task
from reviewbot.app.visit import Visit
from reviewbot.errors import ReviewError
from reviewbot.github.client import GitHubError
from reviewbot.github.clones import Clone
from reviewbot.github.pulls import Pull
from reviewbot.model import Report

# Enough to start, to reach a host through a proxy, and to find GPUs.
_INHERITED = (
    *("PATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "VIRTUAL_ENV"),
    *("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"),
    *("https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"),
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"),
    *("CUDA_HOME", "CUDA_VISIBLE_DEVICES"),
)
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
    with TemporaryDirectory(dir=visit.services.lease.scratch, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        with (folder / "log").open("wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "reviewbot.app.child"],
                cwd=folder,
                env=_environment(folder, clone, task),
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                process_group=0,  # in a session of its own, Linux would ignore its niceness
            )
        try:
            _tell(process, json.dumps(task.model_dump(), default=str))
            _watch(visit, process, task, require_wanted)
        finally:
            _end(process)
        return _result(folder, process.returncode)


def _environment(folder: Path, clone: Clone, task: Task) -> dict[str, str]:
    names = (*_INHERITED, *(_FOR_THE_MODEL if task.ai_seconds else ()))
    return {
        **{name: os.environ[name] for name in names if name in os.environ},
        "HOME": str(folder),  # the operator's logins must not fetch what a PR names
        "GIT_CONFIG_NOSYSTEM": "1",
        "PYTHONUSERBASE": site.getuserbase(),
        "TMPDIR": str(folder),
        "REVIEWBOT_CACHE_DIR": str(clone.cache_dir),
    }


def _watch(
    visit: Visit, process: subprocess.Popen[bytes], task: Task, require_wanted: Callable[[], object]
) -> None:
    settings = visit.settings
    needs_token = task.jobs is not None and task.jobs.runner == "actions"
    _tell(process, visit.token() if needs_token else "")
    # Jobs have time limits of their own.
    seconds = settings.review_seconds + (task.ai_seconds or 0)
    deadline = float("inf") if task.jobs else time.monotonic() + seconds
    known, due = _news(visit), time.monotonic() + _LOOK_SECONDS
    while not _has_ended(process, min(2 * settings.poll_seconds, deadline - time.monotonic())):
        if (now := time.monotonic()) >= deadline:
            raise NoReport(f"the review took more than {seconds:g} s")
        if (news := _news(visit)) == known and now < due:
            continue
        known, due = news, now + _LOOK_SECONDS
        try:
            with suppress(GitHubError):  # not knowing is no reason to throw the work away
                require_wanted()
                if needs_token:
                    _tell(process, visit.token())
        except Interrupted:
            raise  # whoever resumes the job takes over its run
        except ReviewError:
            if task.jobs:
                _tell(process, CANCEL)
                _has_ended(process, _CANCEL_SECONDS)
            raise


def _news(visit: Visit) -> object:
    """Changes when a push is delivered, or an approval is withdrawn."""
    states = [approval.state for approval in visit.store.approvals(visit.key)]
    return visit.store.heads(visit.key).keys(), states


def _has_ended(process: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def _tell(process: subprocess.Popen[bytes], line: str) -> None:
    assert process.stdin
    with suppress(BrokenPipeError):
        process.stdin.write(line.encode() + b"\n")
        process.stdin.flush()


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    with suppress(BrokenPipeError), process:
        pass  # closes the pipe, and waits
    process.wait()


def _result(folder: Path, status: int) -> Report:
    if status < 0:
        raise Interrupted(f"its process was ended by {signal.Signals(-status).name}")
    if status:
        _log.error("crashed: %s", (folder / "log").read_text(errors="replace")[-4000:])
        raise NoReport("reviewbot crashed. The server's log has the traceback.")
    result = json.loads((folder / RESULT_FILE).read_text())
    if "error" in result:
        raise NoReport(result["error"])
    return Report.model_validate(result["report"])
