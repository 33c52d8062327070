"""`reviewbot replay`: review each recent commit of a branch as if it were a pull request."""

import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from reviewbot.engine.fate import fates_of
from reviewbot.engine.history import Fate, History, Replayed, history_of
from reviewbot.engine.review import Request, no_progress, review
from reviewbot.errors import ReviewError, Unreadable
from reviewbot.repo import refs
from reviewbot.repo.repository import Repository


class Commit(NamedTuple):
    sha: str
    parent: str
    subject: str
    time: int  # at which it was committed, in seconds


def recent_commits(request: Request, last: int) -> list[Commit]:
    """Along first parents, the newest first. A commit with no parent here is no change."""
    with Repository(request.repo, offline=request.offline) as repository:
        tip = refs.resolve(repository, request.head or "HEAD")
        options = ("-z", "--first-parent", "--no-notes", f"--max-count={min(last, 2**31 - 1)}")
        rows = repository.git.fields("log", *options, "--format=%H%n%P%n%ct%n%s", tip, "--")
        is_shallow = bool(repository.shallow_commits)
    fields = (row.split("\n", 3) for row in rows)
    if commits := [
        Commit(sha, ups.split()[0], subject, int(at)) for sha, ups, at, subject in fields if ups
    ]:
        return commits
    remedy = " The clone is shallow: run `git fetch --unshallow`." * is_shallow
    raise ReviewError(f"{tip[:9]} has no parent, so there is no change to replay.{remedy}")


def replayed(
    request: Request, commits: Sequence[Commit], jobs: int
) -> Generator[Replayed, None, None]:
    """In the order in which they end."""
    request = replace(request, progress=no_progress)  # it has to be pickled
    with (
        # A worker that is killed cannot remove its own scratch folders.
        tempfile.TemporaryDirectory(prefix="reviewbot-", ignore_cleanup_errors=True) as scratch,
        ProcessPoolExecutor(
            min(jobs, len(commits)), initializer=_start_worker, initargs=(scratch,)
        ) as pool,
    ):
        try:
            futures = [
                pool.submit(_work, request, commit, commits[:index][::-1])
                for index, commit in enumerate(commits)
            ]
            yield from (future.result() for future in as_completed(futures))
        except BrokenProcessPool:
            raise ReviewError(
                "a worker was killed, perhaps for memory. Try fewer --jobs."
            ) from None
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.terminate()
            pool.shutdown(cancel_futures=True)
            raise


def summed_up(commits: Sequence[Commit], results: Sequence[Replayed]) -> History:
    by_head = {each.head: each for each in results}
    changes = [by_head[commit.sha] for commit in commits]
    if not any(change.report for change in changes):
        raise ReviewError(changes[0].error)
    return history_of(changes)


def _start_worker(scratch: str) -> None:
    """Ctrl-C is left to the parent, which then stops each worker once."""

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_IGN)
        sys.exit(128 + number)

    tempfile.tempdir = scratch
    signal.signal(signal.SIGINT, lambda *_: None)  # unlike SIG_IGN, git does not inherit this
    signal.signal(signal.SIGTERM, stop)


def _work(request: Request, commit: Commit, later: Sequence[Commit]) -> Replayed:
    try:
        return _replay(request, commit, later)
    except SystemExit:  # the pool would take it for a result, and start on the next commit
        import psutil

        for child in psutil.Process().children(recursive=True):  # one may have been just starting
            with suppress(psutil.Error):
                child.kill()
        os._exit(1)


def _replay(request: Request, commit: Commit, later: Sequence[Commit]) -> Replayed:
    request, began = replace(request, base=commit.parent, head=commit.sha), time.perf_counter()
    try:
        report, error = review(request), None
    except (ReviewError, Unreadable) as cause:
        report, error = None, str(cause)
    seconds = round(time.perf_counter() - began, 3)
    fates = fates_of(request, report, [each.sha for each in later]) if report else []
    return Replayed(
        head=commit.sha,
        subject=commit.subject,
        seconds=seconds,
        report=report,
        error=error,
        fates=tuple(_dated(fate, commit, later) for fate in fates),
    )


def _dated(fate: Fate, commit: Commit, later: Sequence[Commit]) -> Fate:
    if not fate.commits:
        return fate
    seconds = max(later[fate.commits - 1].time - commit.time, 0)  # clocks can be wrong
    return fate.model_copy(update={"days": round(seconds / 86_400, 2)})
