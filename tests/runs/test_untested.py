"""Which changed lines ran, and what a claim may rest on."""

import sys

import pytest

from tests.runs.jobs import job, verify_change
from tests.runs.suite import PROJECT, SCALE, by_rule, verify_project
from tests.runs.support import RUNNERS, runner_of

GROWN = """\
def scale(x):
    if x is None:
        raise ValueError
    if x < 0:
        x = -x
    return 2 * x


def shift(x):
    y = x + 1
    return y
"""
CALL = "from lib.scale import scale; print(scale(2))"


def test_it_names_functions_and_branches_and_the_weightiest_first(repo):
    report = verify_project(repo, {}, {"lib/scale.py": GROWN})
    [finding] = report.findings
    assert (finding.rule, finding.path, finding.line) == ("untested-lines", "lib/scale.py", 9)
    assert finding.summary == (
        "Nothing that ran reached `shift`, the branch `if x < 0` of `scale` and "
        "the branch `if x is None` of `scale`."
    )
    assert report.not_exercised.startswith("No run exercised `shift` in `lib/scale.py`.")


def test_it_is_quiet_where_the_files_own_tests_could_not_run(repo):
    base = {"tests/test_gpu.py": "import lib.scale, pytest\npytest.skip(allow_module_level=True)"}
    report = verify_project(repo, base, {"lib/scale.py": GROWN})
    assert (report.findings, "`shift`" in report.not_exercised) == ((), True)


def test_comments_and_docstrings_need_no_run(repo):
    unused = "def unused():\n    {}\n    return 1{}\n"
    base = {"lib/scale.py": SCALE + unused.format('"Old."', "")}
    head = {"lib/scale.py": SCALE + unused.format('"New."', "  # one")}
    assert verify_project(repo, base, head).findings == ()


def behaviour(repo, script, head, runner="plain", **keys):
    base = PROJECT | job("same-output", **keys) | {"run.py": script, "conf.json": "1"}
    options = {"select": ["claim", "untested-lines"], "runner": runner_of(runner)}
    return verify_change(repo, base, head, description="No behaviour change.", **options)


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize(
    "script",
    [
        f"import subprocess, sys; subprocess.run([sys.executable, '-c', {CALL!r}])",
        "import multiprocessing, lib.scale\n"
        "with multiprocessing.Pool(1) as pool: print(pool.map(lib.scale.scale, [2]))",
    ],
    ids=["child", "pool"],
)
@pytest.mark.long
def test_other_processes_are_traced(repo, script, runner):
    head = {"lib/scale.py": "def scale(x):\n    return x + x\n"}
    report = behaviour(repo, script, head, runner)
    assert (report.findings, report.claims[0].verdict) == ((), "verified")
    assert "The job `job` ran `" in report.claims[0].reason


def test_a_child_that_is_ended_while_it_saves_its_lines_keeps_them(repo):
    child = (
        f"{CALL}\n"
        "import os, signal, sys\n"
        "sys.stdout.flush()\n"
        "def end(frame, *_):\n"
        "    if frame.f_code.co_name == 'executescript':  # coverage.py makes its tables\n"
        "        sys.setprofile(None)\n"
        "        os.kill(os.getpid(), signal.SIGTERM)\n"
        "sys.setprofile(end)"
    )
    script = (
        f"import subprocess, sys; assert subprocess.call([sys.executable, '-c', {child!r}]) == -15"
    )
    report = behaviour(repo, script, {"lib/scale.py": "def scale(x):\n    return x + x\n"})
    assert (report.findings, report.claims[0].verdict) == ((), "verified")


def test_a_job_that_passes_by_the_changed_line_verifies_nothing(repo):
    report = behaviour(repo, CALL, {"lib/scale.py": GROWN})
    [claim] = report.claims
    assert (claim.verdict, "did not run line 3" in claim.reason) == ("unverified", True)
    assert by_rule(report).keys() == {"untested-lines"}


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (SCALE + "TOP = {}\ndef clip(x):\n    return min(x, TOP)\n", "which reads `TOP`"),
        ("def scale(x):\n    return 2 * x if x else {}\n", "that all of line 2"),
        ("TOP = {}\ndef scale(x):\n    return max(x, TOP)\n", "Base and head give the same"),
    ],
    ids=["unread constant", "other arm", "read constant"],
)
def test_a_line_that_ran_may_not_have_shown_what_it_does(repo, source, reason):
    base = PROJECT | job("same-output") | {"run.py": CALL, "lib/scale.py": source.format(0)}
    head = {"lib/scale.py": source.format(1)}
    [claim] = verify_change(repo, base, head, description="No behaviour change.").claims
    assert reason in claim.reason
    assert (claim.verdict == "verified") == claim.reason.startswith(reason)


@pytest.mark.parametrize(
    ("script", "verdict"), [("print(bool(open('conf.json')))", "verified"), (CALL, "unverified")]
)
def test_changed_data_must_have_been_read(repo, script, verdict):
    assert behaviour(repo, script, {"conf.json": "2"}).claims[0].verdict == verdict


def test_a_process_that_is_killed_leaves_doubt_and_no_finding(repo):
    child = f"{CALL}; import os; os.kill(os.getpid(), 9)"
    script = f"import subprocess; subprocess.run([{sys.executable!r}, '-uc', {child!r}])"
    report = behaviour(repo, script, {"lib/scale.py": GROWN})
    assert (report.findings, report.claims[0].verdict) == ((), "unverified")
    assert report.not_exercised.startswith("No trace shows what ran of `lib/scale.py`.")


def test_the_job_does_not_get_our_coverage(repo):
    script = f"import sys; assert 'coverage' not in sys.modules; {CALL}"
    assert behaviour(repo, script, {"lib/scale.py": GROWN}).runs[0].status == "passed"


def test_lines_that_are_excused_are_not_said_to_have_run(repo):
    head = {"lib/scale.py": SCALE + "def debug():  # pragma: no cover\n    return 1\n"}
    report = behaviour(repo, CALL, head)
    assert (report.findings, "Every" in (report.not_exercised or "")) == ((), False)
