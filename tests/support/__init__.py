"""Real repositories and real processes for the tests."""

import os
import signal
import subprocess
import sys
import textwrap
from contextlib import chdir
from pathlib import Path

import pytest
from click.testing import CliRunner

from fixtures.build import git
from reviewbot import cli
from reviewbot.engine.review import Request, review

ROOT = Path(__file__).resolve().parents[2]
# For a review that is not offline, which would fetch a pinned linter.
NO_INDEX = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "UV_OFFLINE": "1"}


class Repo:
    """A git repository that starts empty, on `main`."""

    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "--quiet", "--initial-branch=main", "--template=")

    def git(self, *args):
        return git(self.path, *map(str, args))

    def write(self, files):
        """Text is dedented, bytes are written as they are, and None deletes."""
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
                continue
            file.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                content = textwrap.dedent(content).lstrip("\n").encode()
            file.write_bytes(content)

    def commit(self, files=None, message="Change", pins=None):
        self.write(files or {})
        for path, pin in (pins or {}).items():
            (self.path / path).mkdir(parents=True, exist_ok=True)
            self.git("update-index", "--add", "--cacheinfo", f"160000,{pin},{path}")
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def branch(self, name, start="HEAD"):
        self.git("checkout", "--quiet", "-B", name, start)

    def review(self, *select, **options):
        """Review the last commit, offline, unless the options say otherwise."""
        defaults = {"repo": self.path, "base": "HEAD~1", "head": "HEAD", "offline": True}
        return review(Request(select=select or None, **(defaults | options)))

    def review_change(self, rule, base, head, **options):
        """Commit both sides and run one rule, which must be able to check everything."""
        self.commit(base)
        self.commit(head)
        report = self.review(rule, **options)
        assert report.not_checked == ()
        return report.findings


def call_cli(*args, cwd=None, env=None):
    """Like `run_cli` but in this process, since starting one takes longer than most commands."""
    stops = {
        stop: signal.getsignal(stop) for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    }
    with chdir(cwd or "."), CliRunner().isolation(env=env) as (stdout, stderr, _):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as leaving:
            patch.setattr(sys, "argv", ["reviewbot", *map(str, args)])
            try:
                cli._run()
            finally:
                for stop, handler in stops.items():
                    signal.signal(stop, handler)
        sys.stdout.flush()
        sys.stderr.flush()
        texts = [stream.getvalue().decode() for stream in (stdout, stderr)]
    return subprocess.CompletedProcess(args, leaving.value.code, *texts)


def run_cli(*args, cwd=None, env=None):
    return subprocess.run(
        [sys.executable, "-m", "reviewbot", *map(str, args)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": str(ROOT), **(env or {})},
        capture_output=True,
        text=True,
        check=False,
    )


def said(finding):
    """Every sentence of a finding, for asserting on what it tells the reader."""
    actions = (f"{action.text} {action.command or ''}" for action in finding.actions)
    return "\n".join([finding.summary, *(step.text for step in finding.evidence), *actions])
