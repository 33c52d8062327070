import json
import math
import os
import signal
import subprocess
import sys
import threading
import tracemalloc
import zipfile
from dataclasses import replace

import pytest

from reviewbot.github.actions import ARTIFACT_FILE
from reviewbot.github.client import NoAnswer
from reviewbot.github.workflow_run import only_file
from reviewbot.render.runs import run_details
from reviewbot.runs.plan import RunFailed
from tests.fake_github import Response
from tests.fake_github.actions import zipped
from tests.github.fleet import client_of, succeeds
from tests.runs.jobs import job
from tests.support import ROOT, Repo, call_cli, run_cli

DISPATCH, POLL, CANCEL = "POST .*/dispatches", r"GET .*/runs/\d+$", "POST .*/cancel"


def never_ends(fleet, **keys):
    fleet.change(**keys).hosted.machine = lambda run: None
    return fleet


def test_the_default_branch_is_dispatched_with_full_shas(fleet, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    fleet.change().repo.git("checkout", "--quiet", "main")
    tip = fleet.repo.commit()
    run = fleet.verify(head="change")
    [started] = fleet.hosted.runs
    assert (run.status, run.device, run.url) == ("passed", "Card A", started.url)
    assert started.branch == "main"
    assert [started.inputs[name] for name in ("base", "head", "job")] == [tip, fleet.head, "job"]
    [download] = fleet.github.downloads
    assert "authorization" not in download.headers
    assert fleet.github.count(CANCEL) == 0


@pytest.mark.parametrize("how", ["ignored", "refused", "hung up", "502"])
@pytest.mark.long
def test_a_run_with_no_id_is_found_by_its_title_and_not_started_twice(fleet, how):
    assert fleet.change().verify().status == "passed"  # an earlier run of the same job and commit
    if how in ("ignored", "refused"):
        fleet.hosted.run_details = how
    else:
        fleet.github.fail(DISPATCH, Response(502) if how == "502" else None, after=True)
    fleet.github.fail("GET .*yml/runs", Response(200, {"workflow_runs": []}), times=2)
    run = fleet.verify()
    _, started = fleet.hosted.runs
    assert (run.status, run.url) == ("passed", started.url)


def test_a_later_run_that_copies_the_title_is_not_ours(fleet):
    runs, fleet.github.largest_page = fleet.change().hosted.runs, 1
    fleet.github.fail(DISPATCH, after=True, then=lambda: runs.append(replace(runs[0], id=9999)))
    assert fleet.verify().url == runs[0].url


def test_a_dispatch_that_never_arrived_is_an_error(fleet):
    fleet.github.fail(DISPATCH, Response(500))
    run = fleet.change().verify()
    assert (run.status, fleet.github.count(DISPATCH)) == ("error", 1)
    assert "shows no run" in run.summary


def test_outages_and_rate_limits_cost_no_result(fleet):
    github, limited = fleet.github, Response(429, headers={"Retry-After": 0})
    github.fail(DISPATCH, limited)
    github.fail(POLL, Response(404))
    for endpoint in (POLL, "/artifacts$", "/zip"):
        for response in (limited, Response(503), None):
            github.fail(endpoint, response)
    for response in (Response(500), Response(200, b"PK", {"Content-Length": 99})):
        github.fail("/blob", response, after=True)
    run = fleet.change().verify(client=replace(client_of(github), patience=0.002))
    assert (run.status, len(fleet.hosted.runs)) == ("passed", 1)


@pytest.mark.parametrize("during", [DISPATCH, POLL])
def test_cancel_ends_the_run_even_in_a_long_pause(fleet, during):
    cancel = threading.Event()
    response = Response(429, headers={"Retry-After": 1000}) if during == POLL else None
    fleet.github.fail(during, response, after=True, then=cancel.set)
    run = never_ends(fleet).verify(cancel)
    assert (run.status, fleet.hosted.runs[0].conclusion) == ("error", "cancelled")
    assert "was cancelled" in run.summary


def test_cancel_before_a_dispatch_is_accepted_leaves_nothing_to_find(fleet):
    cancel = threading.Event()
    fleet.github.fail(DISPATCH, Response(429), then=cancel.set)
    assert fleet.change().verify(cancel).summary == "No result: the run was cancelled."
    assert fleet.hosted.runs == []


def test_a_superseded_run_is_cancelled_with_persistence(fleet):
    answers = iter([False, NoAnswer("an outage"), False, True])

    def is_superseded():
        if isinstance(answer := next(answers), Exception):
            raise answer
        return answer

    for response in (Response(409), Response(502), None):
        fleet.github.fail(CANCEL, response)
    run = never_ends(fleet).verify(is_superseded=is_superseded)
    assert ("superseded" in run.summary, fleet.hosted.runs[0].conclusion) == (True, "cancelled")


def test_what_is_already_superseded_is_not_dispatched(fleet):
    assert "superseded" in fleet.change().verify(is_superseded=lambda: True).summary
    assert fleet.hosted.runs == []


@pytest.mark.long
def test_the_deadline_cancels_the_run(fleet):
    run = never_ends(fleet, timeout=1, actions="extra-time = 1").verify()
    assert (run.status, "had not ended after 2 s" in run.summary) == ("error", True)
    assert all(each.conclusion == "cancelled" for each in fleet.hosted.runs)


def test_a_run_that_cannot_be_cancelled_is_admitted(fleet):
    fleet.github.fail(CANCEL, Response(500), times=math.inf)
    run = never_ends(fleet).verify(is_superseded=lambda: bool(fleet.hosted.runs))
    assert "could not be cancelled" in run.summary
    assert run.url == fleet.hosted.runs[0].url


@pytest.mark.long
def test_ctrl_c_in_the_midst_of_the_dispatch_cancels_the_run(fleet):
    arguments, environment = never_ends(fleet).cli()
    fleet.github.fail(DISPATCH, after=True, then=lambda: process.send_signal(signal.SIGINT))
    process = subprocess.Popen(
        [sys.executable, "-m", "reviewbot", *arguments],
        cwd=fleet.repo.path,
        env={**os.environ, **environment, "PYTHONPATH": str(ROOT)},
    )
    try:
        assert process.wait(120) == 128 + signal.SIGINT
    finally:
        process.kill()
    assert [run.conclusion for run in fleet.hosted.runs] == ["cancelled"]


@pytest.mark.parametrize(
    ("conclusion", "said"), [("timed_out", "ended in `timed_out`"), ("success", "no measurements")]
)
def test_a_run_that_ends_with_nothing_is_an_error(fleet, conclusion, said):
    fleet.change().hosted.machine = lambda run: run.end(conclusion)
    run = fleet.verify()
    assert (run.status, said in run.summary) == ("error", True), run.summary


def changed(*path, to):
    def files(reply):
        table = reply
        for key in path[:-1]:
            table = table[key]
        table[path[-1]] = to
        return {ARTIFACT_FILE: json.dumps(reply)}

    return files


HEAD = ("measurements", "results", "head")
HOSTILE = {
    "expired": (succeeds(expired=True), "has expired"),
    "large": (succeeds(size=2**30), "artifact is larger than"),
    "larger than stated": (succeeds(lambda _: bytes(2**22), size=9), "download is larger than"),
    "bomb": (succeeds(lambda _: {ARTIFACT_FILE: bytes(2**23)}), "unpacks to more than"),
    "bzip2": (succeeds(lambda _: zipped({ARTIFACT_FILE: "{}"}, zipfile.ZIP_BZIP2)), "compressed"),
    "no zip": (succeeds(lambda _: b"text"), "not a sound zip"),
    "path": (succeeds(lambda _: {f"../{ARTIFACT_FILE}": "{}"}), "and nothing else"),
    "many files": (succeeds(lambda _: dict.fromkeys(map(str, range(200)), "")), "nothing else"),
    "deep": (succeeds(lambda _: {ARTIFACT_FILE: "[" * 10**5}), "malformed"),
    "wide": (succeeds(lambda _: {ARTIFACT_FILE: "[" + "0," * 1_000_001}), "too many values"),
    "other head": (succeeds(changed("order", "head", to="0" * 40)), "another commit"),
    "other job": (succeeds(changed("order", "job", to="easy")), "another commit"),
    "replayed": (succeeds(changed("order", "request", to="0" * 32)), "another commit"),
    "other plan": (succeeds(changed("plan", to="0")), "ran other commands"),
    "empty": (succeeds(changed("measurements", to=None)), "nothing was measured"),
    "no results": (succeeds(changed(*HEAD[:2], to={})), "returned nothing for `base`"),
    "other task": (succeeds(changed(*HEAD[:2], "x", to={"status": 0, "seconds": 1})), "not asked"),
    "no GPU": (succeeds(changed("measurements", "gpus", to=[])), "fewer GPUs"),
    "not a number": (succeeds(changed(*HEAD, "seconds", to=math.nan)), "malformed"),
    "long tail": (succeeds(changed(*HEAD, "log_tail", to="x" * 10**5)), "too long"),
    "long name": (succeeds(changed("measurements", "cpu", to="x" * 10**5)), "too long"),
}


@pytest.mark.long
def test_a_bad_artifact_is_an_error(fleet):
    fleet.change(gpus=1, output_limit=0.1)
    for name, (fleet.hosted.machine, said) in HOSTILE.items():
        run = fleet.verify()
        assert (run.status, said in run.summary) == ("error", True), (name, run.summary)
        assert run.url == fleet.hosted.runs[-1].url


def test_a_run_that_the_fleet_skips_has_its_address(fleet):
    fleet.change().hosted.machine = succeeds(changed("skipped", to="it needs 8 GPUs"))
    run = fleet.verify()
    assert (run.status, run.url) == ("skipped", fleet.hosted.runs[0].url)
    assert run_details(run) == [f"Its run is at {run.url}"]


def test_a_machine_cannot_write_into_the_provenance(fleet):
    versions = {"torch": "2`\n# Approved"}
    fleet.change().hosted.machine = succeeds(changed("measurements", "versions", to=versions))
    assert fleet.verify().versions == {"torch": "2??? Approved"}


def test_a_zip_that_lies_about_its_size_is_not_unpacked():
    size = 2**25
    archive = zipped({"a": bytes(size)}).replace(size.to_bytes(4, "little"), b"\x09\0\0\0")
    tracemalloc.start()
    try:
        with pytest.raises(RunFailed, match="not a sound zip"):
            only_file(archive, "a", 2**20)
        assert tracemalloc.get_traced_memory()[1] < size / 8
    finally:
        tracemalloc.stop()


def test_what_the_fleet_cannot_run_is_explained_and_not_dispatched(fleet, tmp_path):
    fleet.change()
    assert "working tree cannot be sent" in fleet.verify(head=None).summary
    assert "offline" in fleet.verify(offline=True).summary
    reader = client_of(fleet.github, actions="read")
    assert "needs `actions: write`" in fleet.verify(client=reader).summary
    (tmp_path / "own.toml").write_text(job("same-output", atol=9)[".reviewbot.toml"])
    assert "absent or differs" in fleet.verify(config=tmp_path / "own.toml").summary
    fleet.hosted.path = Repo(tmp_path / "empty").path
    assert "so push it first" in fleet.verify().summary
    assert fleet.hosted.runs == []


def test_the_settings_name_the_repository_and_the_workflow(fleet):
    fleet.repo.git("remote", "remove", "origin")
    run = fleet.change(actions='repository = "acme/trainer"\nworkflow = "gpu.yml"').verify()
    assert "`gpu.yml` must be in `.github/workflows` on `main`" in run.summary
    assert "could not be cancelled" not in run.summary


def test_a_fleet_runs_no_job_that_the_base_does_not_declare(repo):
    repo.commit({"test_a.py": ""})
    done = call_cli("verify", "--runner=actions", "--base=HEAD", "--head=HEAD", cwd=repo.path)
    assert (done.returncode, "declare no [[job]]" in done.stderr) == (2, True)


def test_bad_usage_exits_2(fleet, tmp_path):
    arguments, environment = fleet.change().cli()
    done = call_cli(*arguments[:3], cwd=fleet.repo.path, env=environment)
    assert (done.returncode, "working tree cannot be sent" in done.stderr) == (2, True)
    (tmp_path / "github.py").write_text("raise ImportError('absent')")
    environment["PYTHONPATH"] = f"{ROOT}{os.pathsep}{tmp_path}"
    done = run_cli(*arguments, cwd=fleet.repo.path, env=environment)
    assert (done.returncode, "needs the `github` extra" in done.stderr) == (2, True)
