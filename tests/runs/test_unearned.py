"""Passes, failures and verdicts that a job has not earned."""

import json
import os
import sys
import venv

import pytest

from reviewbot.claims.document import MAX_CHARACTERS
from reviewbot.model import Claim
from reviewbot.runs.kinds.speed import settle
from reviewbot.runs.local import LocalRunner
from reviewbot.runs.plan import Measurements, Result
from reviewbot.runs.sandbox import Sandbox
from reviewbot.runs.timing import Ratio
from tests.runs.jobs import Reporting, job, verify_change
from tests.support.programs import needs_bwrap, program

NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
TESTS = job("tests", command=None, env=NO_PLUGINS)
PASSES = "def test_ok(): pass\n"


@pytest.mark.long
def test_the_base_is_set_up_whichever_file_fails(repo):
    settings = job("tests", command=None, setup=["touch", "built"], env=NO_PLUGINS)
    needs_build = "def test_built(): open('built'); assert {}"
    base = settings | {"test_a.py": PASSES, "test_b.py": needs_build.format(True)}
    head = {"test_a.py": PASSES + "#", "test_b.py": needs_build.format(False)}
    assert verify_change(repo, base, head).runs[0].status == "failed"


@pytest.mark.long
def test_a_test_that_ran_out_of_memory_settles_nothing(repo):
    head = {"test_a.py": f"{PASSES}def test_b(): raise RuntimeError('CUDA out of memory')"}
    report = verify_change(repo, TESTS, head, description="All tests pass.")
    assert (report.runs[0].status, report.claims[0].verdict) == ("error", "unverified")
    assert "`test_a.py::test_b` ran out of memory" in report.runs[0].summary


def test_a_file_in_which_nothing_passed_is_admitted(repo):
    head = {"test_a.py": PASSES, "test_b.py": "import pytest\npytest.importorskip('absent')"}
    report = verify_change(repo, TESTS, head, description="All tests pass.")
    assert [gap.path for gap in report.not_checked] == ["test_b.py"]
    assert report.claims[0].verdict == "unverified"


def test_a_description_cannot_keep_the_jobs_from_running(repo):
    files, runner = job("same-output"), Reporting(base=b"1", head=b"2")
    report = verify_change(repo, files, {}, runner=runner, description="a" * (MAX_CHARACTERS + 1))
    assert report.runs[0].status == "failed"


def test_a_failed_job_blocks_even_if_its_golden_is_excluded(repo):
    def curve(value):
        steps = {"start_step": 1, "end_step": 1, "step_interval": 1, "values": {"1": value}}
        return json.dumps({"lm loss": steps})

    settings = 'exclude = ["*.json"]\n' + job("golden", golden="g.json")[".reviewbot.toml"]
    runner = Reporting(training={"m.json": curve(9)})
    files = {".reviewbot.toml": settings, "g.json": curve(1)}
    assert [each.rule for each in verify_change(repo, files, {}, runner=runner).findings] == [
        "rerun"
    ]


@pytest.mark.parametrize(
    ("base", "head", "status"),
    [
        (Result(status=None, stopped="ran past", seconds=1), [1, 1], "error"),
        (Result(status=137, seconds=1), [1, 1], "error"),
        ({"flops.json": "[1, 1]"}, [1, None], "skipped"),
    ],
)
def test_flops_that_could_not_be_compared(repo, base, head, status):
    files = job("flops", command=None, adapter="nemo-rl", models=["gpt2"], seq_lens=["8", "9"])
    runner = Reporting(base=base, head={"flops.json": json.dumps(head)})
    assert verify_change(repo, files, {}, runner=runner).runs[0].status == status


@pytest.mark.parametrize(("used", "said"), [(0, "used none"), (None, "how many it used")])
def test_mfu_needs_to_know_which_gpus_worked(repo, used, said):
    files = job("mfu", model="gpt2", seq_lens="8", warm_up=0, gpus=1)
    timing = {"timing.json": json.dumps({"seconds": [1], "gpus": used})}
    runner = Reporting(Measurements(gpus=("NVIDIA H100 80GB HBM3",) * 8), training=timing)
    [run] = verify_change(repo, files, {}, runner=runner).runs
    assert (run.status, said in run.summary) == ("error", True)


def test_a_speed_up_that_is_only_not_ruled_out_is_not_verified():
    claim = Claim(
        kind="speed claim",
        text="It is 10% faster.",
        verdict="unverified",
        reason="",
        settled_by="speed",
    )
    assert settle(claim, Ratio(1.02, 0.94, 1.11), ()).verdict == "unverified"
    assert settle(claim, Ratio(1.11, 1.08, 1.14), ()).verdict == "verified"


def test_scratch_paths_are_no_difference(repo):
    files = job(
        "same-output",
        command=["sh", "-c", "echo $PWD $HOME $REVIEWBOT_OUTPUT/a $TMPDIR $PYTHONPATH"],
    )
    assert verify_change(repo, files, {}).runs[0].status == "passed"


@pytest.mark.parametrize("where", ["", "> $REVIEWBOT_OUTPUT/a", "> $REVIEWBOT_OUTPUT/$KEY"])
def test_a_passed_variable_is_not_quoted(repo, monkeypatch, where):
    monkeypatch.setenv("KEY", "hunter2-hunter2")
    files = job("same-output", command=["sh", "run.sh"], pass_env=["KEY"]) | {
        "run.sh": f"echo 1 {where}"
    }
    report = verify_change(repo, files, {"run.sh": f"echo $KEY {where}"})
    assert "$KEY" in report.runs[0].summary
    assert "hunter2" not in report.model_dump_json()


def test_the_versions_and_gpus_are_those_of_the_jobs_own_command(repo, tmp_path, monkeypatch):
    program(tmp_path / "env", "python3", """echo '{"torch": "its own"}'""")
    program(tmp_path / "bin", "nvidia-smi", "echo '0, GPU-aa, Card A'; echo '1, GPU-bb, Card B'")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    command = ["env", str(tmp_path / "env/python3"), "run.py"]
    files = job("same-output", command=command, env={"CUDA_VISIBLE_DEVICES": "1"})
    [run] = verify_change(repo, files, {}).runs
    assert (run.versions, run.device) == ({"torch": "its own"}, "Card B")


def test_the_versions_are_asked_for_again_only_after_an_install(repo, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    [site] = tmp_path.glob("env/lib/*/site-packages")
    files, steps = job("same-output", command=[f"{tmp_path}/env/bin/python", "-V"]), []
    for _ in range(2):
        assert "torch" not in verify_change(repo, files, {}, progress=steps.append).runs[0].versions
    assert steps.count("job: versions") == 1
    (site / "torch-9.dist-info").mkdir()
    (site / "torch-9.dist-info/METADATA").write_text("Name: torch\nVersion: 9\n")
    assert verify_change(repo, files, {}).runs[0].versions["torch"] == "9"


@needs_bwrap
def test_the_sandbox_can_look_up_its_own_name(repo):
    script = (
        "import socket as s; print([s.gethostbyname(n) for n in ('localhost', s.gethostname())])"
    )
    files = job("same-output", command=[sys.executable, "-c", script])
    assert verify_change(repo, files, {}, runner=LocalRunner(Sandbox())).runs[0].status == "passed"
