"""Work that is shared between processes ends as it would in one."""

import json
import os
import signal
import time
from functools import partial

import psutil
import pytest

from reviewbot.engine.forks import shared_out
from tests.support import run_cli

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")


def after(mark, result=None):
    """A task that keeps its process from taking another one first."""
    deadline = time.monotonic() + 30
    while not mark.exists() and time.monotonic() < deadline:
        time.sleep(0.005)
    return result


def test_results_keep_their_order_whoever_works_them_out(tmp_path):
    mark = tmp_path / "mark"
    tasks = [partial(after, mark, 0), lambda: 1, lambda: mark.touch() or os.getpid()]
    first, second, process = shared_out(tasks, 2, tmp_path)
    assert (first, second) == (0, 1) and process != os.getpid()


@pytest.mark.parametrize("end", [lambda: os.kill(os.getpid(), signal.SIGKILL), lambda: 1 / 0])
def test_what_a_fork_did_not_finish_is_done_again(tmp_path, end):
    mark, parent = tmp_path / "mark", os.getpid()

    def task():
        return "again" if os.getpid() == parent else mark.touch() or end()

    assert shared_out([partial(after, mark), task], 2, tmp_path) == [None, "again"]


def test_an_error_ends_the_forks(tmp_path):
    mark, before = tmp_path / "mark", set(psutil.Process().children())
    tasks = [lambda: after(mark, 1) / 0, lambda: mark.touch() or after(tmp_path / "never")]
    with pytest.raises(ZeroDivisionError):
        shared_out(tasks, 2, tmp_path)
    assert set(psutil.Process().children()) <= before


def test_a_review_says_the_same_on_several_cores(repo, tmp_path):
    files = {f"notes/{number}.txt": "" for number in range(100)}
    files["lib.py"] = "def scale(x, by):\n    return x * by\n\n\ndef half(x):\n    return x / 2\n"
    files["use.py"] = "from lib import half, scale\n\nprint(scale(1, 2), half(1))\n"
    repo.commit(files)
    repo.branch("change")
    repo.commit({"lib.py": "def scale(x, *, by):\n    return x * factor\n", "a.json": "{"})
    repo.git("checkout", "-q", "main")
    repo.commit({"later.py": "from lib import half\n\nprint(half(2))\n"})
    (scratch := tmp_path / "scratch").mkdir()
    options = "check", "--base=main", "--head=change", "--offline", "--format=json", "--processes"
    alone, shared = (
        json.loads(run_cli(*options, number, cwd=repo.path, env={"TMPDIR": str(scratch)}).stdout)
        for number in "13"
    )
    assert shared == alone
    found = {each["rule"] for each in shared["findings"]}
    assert found >= {"broken-call", "broken-import", "merge-conflict", "syntax-error"}
    assert not any(scratch.iterdir())
