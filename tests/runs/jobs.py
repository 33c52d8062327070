"""Declare and run jobs in tests."""

import json
import sys

from reviewbot.engine.review import Request
from reviewbot.engine.verify import verify
from reviewbot.rule import PullRequest
from reviewbot.runs.local import LocalRunner
from reviewbot.runs.plan import Measurements, Result


def job(kind, name="job", **keys):
    """Settings that declare one job. Its command is `run.py`, unless the keys have another."""
    keys = {"name": name, "kind": kind, "command": [sys.executable, "run.py"], **keys}
    lines = [
        f"{key.replace('_', '-')} = {_toml(value)}"
        for key, value in keys.items()
        if value is not None
    ]
    return {".reviewbot.toml": "\n".join(["[[job]]", *lines, ""])}


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value)


class Reporting:
    """A runner for tests of judging. For each task: what it printed, its files, or its result."""

    def __init__(self, machine=None, **tasks):
        results = {name: _result(given) for name, given in tasks.items()}
        self._measured = (machine or Measurements()).model_copy(update={"results": results})

    def run(self, review, job, plan, cancel):
        return self._measured


def _result(given):
    if isinstance(given, bytes):
        return Result(status=0, seconds=1, stdout=given)
    if isinstance(given, dict):
        return Result(status=0, seconds=1, files={k: v.encode() for k, v in given.items()})
    return given


def verify_change(repo, base, head, *, description=None, runner=None, cancel=None, **options):
    repo.commit(base)
    repo.commit(head)
    defaults = {
        "repo": repo.path,
        "base": "HEAD~1",
        "head": "HEAD",
        "offline": True,
        "select": ["claim"],
        "pull_request": PullRequest(body=description),
    }
    request = Request(**defaults | options)
    return verify(request, runner or LocalRunner(), cancel=cancel)
