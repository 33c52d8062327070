"""A run that is stopped says nothing, and leaves nothing."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tests.support import ROOT

CHECK = ["check", "--base", "HEAD~1"]
REPLAY = ["replay", "--last", "6", "--jobs", "2"]


def ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def survivors(group):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getpgid(process.pid) == group and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


@pytest.fixture
def start(repo, tmp_path):
    """Starts a command in a group of its own, and returns once something has marked `stalled`."""
    started = []

    def start(args, **env):
        (tmp_path / "scratch").mkdir()
        process = subprocess.Popen(
            [sys.executable, "-m", "reviewbot", *args, "--offline", "--select", "dead-helper"],
            cwd=repo.path,
            env=os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": str(tmp_path / "scratch")} | env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        started.append(process)
        wait_until((tmp_path / "stalled").exists)
        return process

    yield start
    for process in started:
        for each in survivors(process.pid):
            each.kill()


@pytest.mark.parametrize(
    ("args", "stop", "status"),
    [(CHECK, ctrl_c, 130), (REPLAY, ctrl_c, 130), (REPLAY, subprocess.Popen.terminate, 143)],
    ids=["check", "replay", "replay-terminated"],
)
def test_stopping_while_git_runs(repo, tmp_path, start, args, stop, status):
    for _ in range(7):
        repo.git("commit", "--quiet", "--allow-empty", "--message", "Change")
    slow = tmp_path / "git"
    slow.write_text(
        f'#!/bin/sh\ncase "$*" in *diff-tree*) : > "{tmp_path}/stalled"; exec sleep 600;; esac\n'
        f'exec "{shutil.which("git")}" "$@"\n'
    )
    slow.chmod(0o755)
    process = start(args, PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    stop(process)
    output = process.communicate(timeout=30)[0]
    assert process.returncode == status
    assert [line for line in output.splitlines() if not line.startswith(b"reviewbot: ")] == []
    wait_until(lambda: not survivors(process.pid))
    assert list((tmp_path / "scratch").iterdir()) == []


def test_ctrl_c_during_the_first_imports(tmp_path, start):
    (tmp_path / "click.py").write_text(
        f"import time\nopen({str(tmp_path / 'stalled')!r}, 'w').close()\ntime.sleep(600)\n"
    )
    process = start(CHECK, PYTHONPATH=f"{ROOT}{os.pathsep}{tmp_path}")
    ctrl_c(process)
    assert process.communicate(timeout=30)[0] == b""
    assert process.returncode == -signal.SIGINT
