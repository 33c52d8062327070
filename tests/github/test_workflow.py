import json
import subprocess
import sys

import pytest
import yaml

from tests.github.fleet import WORKFLOW, client_of, real_machine
from tests.runs.suite import NO_PLUG_INS
from tests.support import ROOT, call_cli, run_cli
from tests.support.programs import needs_actionlint, needs_bwrap, program


@pytest.fixture
def machine(fleet, tmp_path):
    return real_machine(fleet.hosted, tmp_path)


@needs_actionlint
def test_workflows_pass_actionlint():
    files = [WORKFLOW, *(ROOT / ".github/workflows").iterdir()]
    done = subprocess.run(["actionlint", *files], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_workflow_holds_nothing_worth_taking():
    workflow = yaml.safe_load(WORKFLOW.read_text())
    [job] = workflow["jobs"].values()
    assert list(workflow[True]) == ["workflow_dispatch"]
    assert (workflow["permissions"], job.get("permissions")) == ({"contents": "read"}, None)
    assert not any(word in json.dumps(job) for word in ("secrets", "github.token", "cache"))
    assert "inputs." not in json.dumps(job["steps"])
    assert not any("${{" in step.get("run", "") for step in job["steps"])
    [checkout] = [step for step in job["steps"] if "checkout" in step.get("uses", "")]
    assert checkout["with"]["persist-credentials"] is False


@needs_bwrap
@pytest.mark.long
def test_the_whole_loop(fleet, machine):
    script = f"""
        import glob, os, socket
        environments = [open(file).read() for file in glob.glob("/proc/*/environ")]
        print(
            any("ACTIONS_RUNTIME_TOKEN" in each for each in environments),
            os.path.exists({str(machine.folder)!r}),
            socket.socket().connect_ex(("127.0.0.1", {fleet.github.web_url.split(":")[2]})) == 0,
        )
    """
    arguments, environment = fleet.change(script, command=["python", "run.py"]).cli()
    done = run_cli(*arguments, cwd=fleet.repo.path, env=environment)
    [run] = json.loads(done.stdout)["runs"]
    assert (done.returncode, run["status"]) == (1, "failed"), (run, machine.log)
    assert "`1` at base and `False False False` at head" in run["summary"]
    assert (run["commit"], run["url"]) == (fleet.head, fleet.hosted.runs[0].url)
    assert run["versions"]["python"]
    assert fleet.hosted.variables["REVIEWBOT_SOURCE"] in machine.log
    assert environment["GITHUB_TOKEN"] not in done.stdout + done.stderr


@needs_bwrap
@pytest.mark.long
def test_a_crash_at_the_head_alone_is_a_blocker_on_the_fleet(fleet, machine):
    keys = {"kind": "golden", "checks": ['data["loss"]["1"] < 1'], "command": ["python", "run.py"]}
    run = fleet.change("1 / 0", **keys).verify()
    assert (run.status, "ZeroDivisionError" in run.summary) == ("failed", True), run


@needs_bwrap
@pytest.mark.long
def test_the_fleet_runs_the_affected_tests_and_traces_them(fleet, machine):
    fleet.repo.commit({"test_run.py": "import run\ndef test_it(): assert not hasattr(run, 'f')\n"})
    command = [sys.executable, "-m", "pytest"]
    fleet.change("def f():\n    return 1\n", kind="tests", command=command, env=NO_PLUG_INS)
    arguments, environment = fleet.cli()
    # As in this process, a failing test is repeated twice and not five times.
    script = (
        "from reviewbot.runs.kinds.tests import trial; trial._QUICK_SECONDS = 0; "
        "from reviewbot.__main__ import main; main()"
    )
    launch = f'PYTHONPATH={ROOT} exec {sys.executable} -P -c "{script}" "$@"'
    program(machine.folder.parent / "venv/bin", "reviewbot", launch)
    report = json.loads(call_cli(*arguments, cwd=fleet.repo.path, env=environment).stdout)
    told = {finding["rule"]: finding["summary"] for finding in report["findings"]}
    assert "`test_run.py::test_it`" in told["rerun"]
    assert told["untested-lines"] == "Nothing that ran reached `f`."


def test_a_skip_on_the_fleet_is_a_skip(fleet, machine):
    run = fleet.change(image="trainer:1", gpus=8).verify()
    assert (run.status, "on the fleet, it needs 8 GPUs" in run.summary) == ("skipped", True)


def test_a_source_that_is_not_pinned_is_refused_and_the_step_is_named(fleet, machine):
    fleet.hosted.variables["REVIEWBOT_SOURCE"] = "git+https://127.0.0.1/acme/reviewbot@main"
    run = fleet.change().verify()
    assert "at the step `Check the inputs and REVIEWBOT_SOURCE`" in run.summary
    assert "pip" not in machine.log


def test_bad_inputs_stop_at_the_first_step(fleet, machine):
    fleet.change()
    good = {"head": fleet.head, "base": fleet.base, "job": "job", "request": "0" * 32}
    bad = [
        ("head", fleet.head[:7]),
        ("head", f"{fleet.head}\nmain"),
        ("base", "main"),
        ("job", "--help"),
        ("request", "$(true)"),
        ("experiment", '{"test": 1}'),
    ]
    path = f"/repos/acme/trainer/actions/workflows/{WORKFLOW.name}/dispatches"
    for name, value in bad:
        body = {"ref": "main", "inputs": good | {name: value}}
        client_of(fleet.github).write("POST", path, body)
        machine.log = ""
        machine(fleet.hosted.runs[-1])
        assert fleet.hosted.runs[-1].steps[0]["conclusion"] == "failure"
        assert machine.log.startswith(f"::error::{name} must be")
