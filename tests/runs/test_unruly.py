"""Tests that hang, fork, fill the disk or end the interpreter."""

import tempfile

import psutil
import pytest

from tests.runs.suite import EDITED, suite_job, table, verify_project
from tests.runs.support import RUNNERS, runner_of
from tests.support import said

LATER = {"tests/test_z.py": "import lib.scale\ndef test_z(): ...\n"}


def doing(statement):
    return {"lib/scale.py": f"import os, time\ndef scale(x):\n    {statement}\n    return 2 * x\n"}


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The folder for temporary files, which must be empty afterwards."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("os._exit(0)", "It ends the interpreter, which exited with status 0"),
        ("os.abort()", "It ends the interpreter, which was ended by SIGABRT"),
        ("time.sleep(99)", "It hangs: it was stopped after 1 s"),
    ],
)
@pytest.mark.long
def test_it_is_named_and_the_later_tests_still_run(repo, scratch, statement, message):
    settings = suite_job(
        test_timeout=1 if "sleep" in statement else None, trace="_exit" in statement
    )
    report = verify_project(repo, settings | LATER, doing(statement))
    assert f"`tests/test_scale.py::test_doubles`: `{message}`" in said(report.findings[0])
    assert table(report) == {"tests/test_scale.py": "1 failed", "tests/test_z.py": "1 passed"}


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_fork_counts_once_and_leaves_no_process(repo, scratch, runner):
    daemon = "os.fork() or (os.setsid(), os.execvp('sleep', ['sleep', '987.125']))"
    head = doing(f"os.fork() and ({daemon})")
    report = verify_project(repo, LATER, head, runner=runner_of(runner))
    assert table(report) == {"tests/test_scale.py": "1 passed", "tests/test_z.py": "1 passed"}
    left = (each.info["cmdline"] for each in psutil.process_iter(["cmdline"]))
    assert ["sleep", "987.125"] not in left


def test_one_that_fills_the_disk_is_stopped(repo, scratch):
    head = doing("with open('fill', 'wb') as file: [file.write(bytes(2**20)) for _ in range(60)]")
    head["lib/scale.py"] = head["lib/scale.py"].replace("return", "time.sleep(99); return")
    [run] = verify_project(repo, suite_job(disk_limit=20), head).runs
    assert (run.status, "disk" in run.summary) == ("error", True), run.summary


@pytest.mark.long
def test_the_workers_of_xdist_are_recorded_and_traced(repo):
    settings = suite_job(env={}) | {"pytest.ini": "[pytest]\naddopts = -n 2\n"}
    report = verify_project(repo, settings | LATER, EDITED)
    assert table(report) == {"tests/test_scale.py": "1 passed", "tests/test_z.py": "1 passed"}
    assert report.not_exercised.startswith("Every changed statement ran.")
