"""Running the test that comes with a model's finding."""

import pytest

from reviewbot.ai import AiAccess
from reviewbot.cli.reviewing import exit_status
from reviewbot.github.actions import ActionsRunner
from reviewbot.runs.local import LocalRunner
from reviewbot.runs.sandbox import Sandbox
from tests.ai.change import BASE, HEAD, commit, proposal, review
from tests.ai.messages import answer, stands
from tests.runs.jobs import job, verify_change
from tests.support import said
from tests.support.programs import needs_bwrap

FAILS = """\
from metrics import mean_loss

def test_padding():
    assert mean_loss([2.0, 0.0], [1, 0]) == 2.0
"""
PASSES = FAILS.replace("== 2.0", "== 1.0")
NO_REAL_FAILURES = """\
import pytest
def test_a(): from metrics import absent
def test_b(absent_fixture): pass
def test_c(): raise MemoryError
@pytest.mark.xfail(strict=True)
def test_d(): pass
"""


def settings(**keys):
    return job("tests", **{"command": None, "env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}} | keys)


def propose(api, source):
    test = {"path": "tests/new/test_padding.py", "source": source}
    api.script(answer(findings=[proposal(test=test)]), stands())


def verified(repo, api, source, base=None, **options):
    propose(api, source)
    base = BASE | (base or settings())
    report = verify_change(repo, base, HEAD, select=["ai"], ai=AiAccess(), **options)
    assert {each.rule for each in report.findings} <= {"ai"}
    assert [run.status for run in report.runs] == ["skipped"]
    return report


def test_a_real_failure_is_shown_and_fails_no_check(repo, api):
    source = f"open('built').close()\n{FAILS}"
    report = verified(repo, api, source, settings(setup=["touch", "built"]))
    [finding] = report.findings
    error = "`test_padding` gives `assert 1.0 == 2.0"
    assert f"ran and failed at `{report.head[:9]}`: {error}" in finding.actions[1].text
    assert "./tests/new/test_padding.py" in finding.evidence[-1].text
    assert exit_status(report, "warning") == 0
    assert repo.git("status", "--porcelain") == ""


def test_a_test_that_passes_takes_its_finding_with_it(repo, api):
    """Though the job's command also runs a test that fails."""
    base = settings(command=["python", "-m", "pytest", "test_old.py"])
    report = verified(repo, api, PASSES, base | {"test_old.py": "def test_old(): assert 0\n"})
    assert (report.findings, report.ai.dropped) == ((), {"test passed": 1})


@pytest.mark.parametrize(
    ("source", "keys", "cause"),
    [
        (f"import absent\n{FAILS}", {}, "its collection stopped with `ModuleNotFoundError"),
        (NO_REAL_FAILURES, {}, "`test_a` stopped with `ImportError"),
        (f"{PASSES}def test_a(): import pytest; pytest.skip('no GPU')", {}, "skipped with `no GPU"),
        ("a = 1", {}, "collected no test"),
        ("import time; time.sleep(60)", {"timeout": 0.2}, "time limit"),
        (FAILS, {"setup": ["false"]}, "`set-up at head` exited with status 1"),
        (FAILS, {"gpus": 999}, "it needs 999 GPUs"),
        (FAILS, {"files": ["/tests/unit/"]}, "outside the `files`"),
    ],
)
def test_anything_else_leaves_it_not_run(repo, api, source, keys, cause):
    [finding] = verified(repo, api, source, settings(**keys)).findings
    assert "It was not run: " in finding.actions[1].text
    assert cause in finding.actions[1].text


def test_it_needs_a_tests_job(repo, api):
    [finding] = verified(repo, api, FAILS, job("same-output", paths=["/other/"])).findings
    assert "not run: no `tests` job was declared" in said(finding)


def test_the_fleet_is_not_asked(repo, api):
    [finding] = verified(repo, api, FAILS, runner=ActionsRunner(client=object())).findings
    assert "not run: the fleet takes its plan from the base's settings" in said(finding)


def test_check_never_runs_it(repo, api, tmp_path):
    commit(repo, base=settings())
    propose(api, f"open({str(tmp_path / 'ran')!r}, 'w')\n{FAILS}")
    assert "It was not run." in said(review(repo).findings[0])
    assert not (tmp_path / "ran").exists()


@needs_bwrap
def test_it_runs_in_the_enclosure_without_the_key(repo, api, tmp_path):
    (outside := tmp_path / "outside").touch()
    seen = f"[os.path.exists({str(outside)!r}), 'ANTHROPIC_API_KEY' in os.environ]"
    source = f"import os\ndef test_a(): raise ValueError({seen})"
    [finding] = verified(repo, api, source, runner=LocalRunner(Sandbox())).findings
    assert "ValueError: [False, False]" in said(finding)
