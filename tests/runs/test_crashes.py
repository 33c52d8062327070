"""A job that runs at the base and breaks at the head."""

import pytest

from reviewbot.runs.plan import Result
from tests.runs.jobs import Reporting, job, verify_change
from tests.support import said

CRASH = "import sys\ntry: {}['width']\nfinally: sys.stderr.write('closing\\n')"
GOLDEN = {"checks": ['data["loss"]["1"] < 1']}
TESTS = job("tests", command=None, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
ADAPTER = {"adapter.py": "def flops(*_):\n    import run\n    return 1"}


@pytest.mark.parametrize(
    "files",
    [
        job("same-output"),
        job("speed"),
        job("golden", setup=["true"], **GOLDEN),
        job("mfu", model="gpt2", seq_lens="8"),
        job("flops", command=None, adapter="adapter.py", models=["gpt2"]) | ADAPTER,
        TESTS | {"conftest.py": "import run", "test_a.py": "def test_a(): pass"},
        job("golden", setup=["python", "run.py"], command=["true"], **GOLDEN),
    ],
    ids=["same-output", "speed", "golden", "mfu", "flops", "tests", "set-up"],
)
@pytest.mark.long
def test_a_crash_at_the_head_alone_is_a_blocker(repo, files):
    head = {"run.py": CRASH, "test_a.py": "def test_a(): pass  # edited"}
    report = verify_change(repo, files | {"run.py": "print(1)"}, head)
    [run], [finding] = report.runs, report.findings
    assert (run.status, finding.rule, finding.severity) == ("failed", "rerun", "blocker")
    assert "KeyError: 'width'" in said(finding)
    assert "closing" in run.log_tail


@pytest.mark.parametrize("keys", [{}, {"setup": ["test", "-e", "new"]}])
def test_a_crash_on_both_sides_is_an_error(repo, keys):
    files = job("golden", **GOLDEN, **keys) | {"run.py": CRASH}
    report = verify_change(repo, files, {"new": ""})
    assert (report.runs[0].status, report.findings) == ("error", ())
    assert " at base` exited with status 1" in report.runs[0].summary


def test_the_base_is_not_run_where_the_head_does_not_crash(repo, tmp_path):
    base = job("golden", **GOLDEN) | {"run.py": f"open({str(tmp_path / 'ran')!r}, 'w')"}
    assert verify_change(repo, base, {"run.py": "pass"}).runs[0].status == "error"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("ending", ["os.abort()", "os._exit(1)"])
@pytest.mark.long
def test_pytest_that_dies_in_a_renamed_file(repo, ending):
    old = "import os\ndef test_old(): assert 0\n" + "#" * 200
    head = {"test_a.py": None, "test_b.py": f"{old}\ndef test_new(): {ending}"}
    assert verify_change(repo, TESTS | {"test_a.py": old}, head).runs[0].status == "failed"


@pytest.mark.parametrize(("at_base", "status"), [("", "failed"), (CRASH, "error")])
@pytest.mark.long
def test_pytest_that_cannot_start_on_a_new_file(repo, at_base, status):
    base = TESTS | {"tests/conftest.py": at_base, "tests/test_old.py": "import os; os.abort()"}
    head = {"tests/conftest.py": CRASH, "tests/new/test_a.py": "def test_a(): pass"}
    assert verify_change(repo, base, head).runs[0].status == status


def test_a_program_that_the_change_deletes(repo):
    repo.write({"run.sh": "#!/bin/sh\necho 1"})
    (repo.path / "run.sh").chmod(0o755)
    [run] = verify_change(repo, job("same-output", command=["./run.sh"]), {"run.sh": None}).runs
    assert (run.status, "No such file" in run.summary) == ("failed", True)


def stopped(cause, seconds):
    return Result(status=None, stopped="was stopped", stopped_by=cause, seconds=seconds)


@pytest.mark.parametrize(
    ("base_seconds", "head", "status", "blocks"),
    [
        (10, stopped("time", 90), "failed", []),
        (40, stopped("time", 60), "error", [False]),  # the limit is merely too tight
        (1, stopped("time", 10), "error", [False]),  # other tasks used it up
        (1, stopped("limit", 90), "error", [False]),
        (1, stopped("cancel", 90), "error", [False]),
        (1, stopped("machine", 1), "error", [True]),
        (1, Result(status=1, seconds=1, log_tail="No space left on device"), "error", [True]),
        (1, Result(status=1, seconds=1, log_tail="CUDA out of memory"), "failed", []),
    ],
)
def test_only_what_the_head_did_counts_against_it(repo, base_seconds, head, status, blocks):
    runner = Reporting(base=Result(status=0, seconds=base_seconds, stdout=b"1"), head=head)
    report = verify_change(repo, job("same-output", timeout=100), {}, runner=runner)
    assert (report.runs[0].status, [gap.blocks for gap in report.not_checked]) == (status, blocks)


@pytest.mark.long
def test_the_base_gets_its_own_time_after_a_head_that_hangs(repo):
    base = job("golden", command=["sh", "run.sh"], timeout=3, **GOLDEN) | {"run.sh": ""}
    [run] = verify_change(repo, base, {"run.sh": "sleep 600"}).runs
    assert (run.status, "time limit" in run.summary) == ("failed", True)


@pytest.mark.parametrize("error", [ZeroDivisionError(), MemoryError(), OSError(28, "No space")])
def test_our_own_failure_is_a_review_that_was_not_done(repo, error):
    class Broken:
        def run(self, *_):
            raise error

    report = verify_change(repo, job("same-output"), {}, runner=Broken())
    assert (report.runs[0].status, report.not_checked[0].blocks) == ("error", True)
