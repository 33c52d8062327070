"""Run a job in the sandbox and out of it."""

import pytest

from reviewbot.runs.local import LocalRunner
from reviewbot.runs.sandbox import Sandbox
from tests.runs.jobs import job, verify_change
from tests.support.programs import needs_bwrap

RUNNERS = ["plain", pytest.param("sandbox", marks=needs_bwrap)]


def runner_of(name):
    return LocalRunner(Sandbox() if name == "sandbox" else None)


def head_prints(repo, script, runner="plain", base=None, **keys):
    """What the head's script prints, read back from the difference that it makes."""
    files = job("same-output", trace=False, **keys) | {"run.py": "print('base')"} | (base or {})
    [run] = verify_change(repo, files, {"run.py": script}, runner=runner_of(runner)).runs
    assert (run.status, run.log_tail) == ("failed", None), run
    return run.summary.split("`")[-2]
