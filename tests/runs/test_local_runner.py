import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time

import psutil
import pytest

from reviewbot.engine.review import Request
from reviewbot.engine.verify import verify
from reviewbot.runs.local import LocalRunner
from tests.runs.jobs import job, verify_change
from tests.runs.support import RUNNERS, head_prints, runner_of
from tests.support import ROOT, Repo, call_cli, run_cli, said
from tests.support.programs import needs_bwrap, program


@pytest.mark.long
def test_a_failed_job_is_a_blocker_with_its_provenance(repo):
    repo.commit(job("same-output") | {"run.py": "print(1)"})
    head = repo.commit({"run.py": "print(2)"})
    repo.write({"run.py": "print(1)"})  # the commit is run, not the working tree
    done = run_cli(
        "verify", "--base", "HEAD~1", "--head", "HEAD", "--format", "json", cwd=repo.path
    )
    report = json.loads(done.stdout)
    [run], [finding] = report["runs"], report["findings"]
    assert (done.returncode, finding["rule"], finding["severity"]) == (1, "rerun", "blocker")
    assert (run["status"], run["commit"]) == ("failed", head)
    assert run["device"] and run["versions"]["python"] and run["command"].endswith("run.py")


def test_check_runs_nothing(repo, tmp_path):
    repo.commit(job("same-output") | {"run.py": f"open({str(tmp_path / 'ran')!r}, 'w')"})
    assert repo.review(base="HEAD").runs == ()
    assert not (tmp_path / "ran").exists()


def test_a_change_cannot_loosen_its_own_job(repo):
    base = job("same-output") | {"run.py": "print(1.0)"}
    report = verify_change(repo, base, job("same-output", atol=9) | {"run.py": "print(2.0)"})
    assert "`1.0` at base and `2.0` at head" in said(report.findings[0])


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_job_sees_only_the_variables_that_the_settings_name(repo, monkeypatch, runner):
    monkeypatch.setenv("MY_TOKEN", "secret")
    monkeypatch.setenv("MY_CACHE", "shared")
    script = """
        import os
        file = f"/proc/{os.getppid()}/environ"
        parent = open(file).read() if os.path.exists(file) else ""
        print(*map(os.getenv, ["MY_TOKEN", "MY_CACHE", "MY_MODE"]), "secret" in parent)
    """
    printed = head_prints(repo, script, runner, pass_env=["MY_CACHE"], env={"MY_MODE": "fast"})
    assert printed == "None shared fast False"


@pytest.mark.parametrize("runner", RUNNERS)
def test_only_the_sandbox_hides_the_network_and_the_hosts_files(repo, tmp_path, runner):
    (tmp_path / "key").write_text("secret")
    (tmp_path / "data").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        script = f"""
            import os, socket
            reached = socket.socket().connect_ex({listener.getsockname()!r}) == 0
            print(reached, *(os.path.exists(f"{tmp_path}/" + name) for name in ("key", "data")))
        """
        printed = head_prints(repo, script, runner, mounts=[str(tmp_path / "data")])
    assert printed == ("False False True" if runner == "sandbox" else "True True True")


@needs_bwrap
def test_a_link_in_the_output_does_not_fetch_a_host_file(repo, tmp_path):
    (tmp_path / "key").write_text("secret")
    link = f"import os; os.symlink({str(tmp_path / 'key')!r}, os.getenv('REVIEWBOT_OUTPUT') + '/a')"
    assert head_prints(repo, link + "; print('linked')", "sandbox") == "linked"


def hanging(mark):
    """Starts a daemon that leaves the job's session and loses its parent, then hangs."""
    daemon = f"import os, time; os.fork() and os._exit(0); time.sleep(600)  # {mark}"
    script = f"""
        import subprocess, sys, time
        subprocess.run([sys.executable, "-c", {daemon!r}], start_new_session=True)
        print("daemon started", flush=True)
        time.sleep(600)
    """
    return {"run.py": script}


def is_running(mark):
    return any(
        str(mark) in " ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])
    )


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.long
def test_a_timeout_is_an_error_and_leaves_no_process(repo, tmp_path, runner):
    files = job("same-output", timeout=4) | hanging(tmp_path / "mark")
    report = verify_change(repo, files, {}, runner=runner_of(runner))
    [run] = report.runs
    assert (run.status, run.log_tail, report.findings) == ("error", "daemon started", ())
    assert "time limit" in run.summary
    assert not is_running(tmp_path / "mark")


def test_cancel_leaves_no_process(repo, tmp_path):
    cancel, mark = threading.Event(), tmp_path / "mark"
    threading.Thread(target=lambda: (wait_until(lambda: is_running(mark)), cancel.set())).start()
    [run] = verify_change(repo, job("same-output") | hanging(mark), {}, cancel=cancel).runs
    assert "cancelled" in run.summary
    assert not is_running(mark)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_ending_reviewbot_ends_the_job(repo, tmp_path, how):
    repo.commit(job("same-output") | hanging(tmp_path / "mark"))
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-m", "reviewbot", "verify"], cwd=repo.path, env=environment
    ) as process:
        wait_until(lambda: is_running(tmp_path / "mark"))
        process.send_signal(how)
    wait_until(lambda: not is_running(tmp_path / "mark"))
    assert process.returncode != 0


@pytest.mark.parametrize(
    ("keys", "script", "summary", "tail"),
    [
        ({}, "raise SystemExit('bad shape')", "exited with status 1", "bad shape"),
        ({}, "raise SystemExit('CUDA out of memory')", "ran out of memory", "CUDA"),
        ({}, "import os; os.abort()", "SIGABRT", ""),
        ({"output_limit": 0.01}, "while True: print('spam')", "limit on output", "spam"),
        ({"command": ["no-such-program"]}, "", "could not be run", ""),
        ({"setup": ["false"]}, "", "`set-up at base` exited", ""),
    ],
)
def test_a_job_that_breaks_is_an_error(repo, keys, script, summary, tail):
    report = verify_change(repo, job("same-output", **keys) | {"run.py": script}, {})
    [run] = report.runs
    assert (run.status, report.findings) == ("error", ())
    assert summary in run.summary
    assert tail in (run.log_tail or "")


@pytest.mark.parametrize("runner", RUNNERS)
def test_sockets_fit_in_tmpdir_however_long_ours_is(repo, tmp_path, monkeypatch, runner):
    (long := tmp_path / ("x" * 120)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    script = """
        import os, socket, tempfile
        socket.socket(socket.AF_UNIX).bind(tempfile.gettempdir() + "/" + "s" * 85)
        print("bound")
    """
    assert head_prints(repo, script, runner) == "bound"
    assert not any(long.iterdir())


def test_a_hangup_leaves_no_checkout_and_no_process(repo, tmp_path):
    repo.commit(job("same-output") | hanging(tmp_path / "mark"))
    (scratch := tmp_path / "scratch").mkdir()
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "TMPDIR": str(scratch)}
    with subprocess.Popen(
        [sys.executable, "-m", "reviewbot", "verify"],
        cwd=repo.path,
        env=environment,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        wait_until(lambda: is_running(tmp_path / "mark"))
        process.send_signal(signal.SIGHUP)
    assert (list(scratch.iterdir()), is_running(tmp_path / "mark")) == ([], False)


def test_an_error_fails_the_command(repo):
    repo.commit(job("same-output", command=["false"]))
    done = call_cli("verify", "--format", "json", "--fail-on", "never", cwd=repo.path)
    assert (done.returncode, json.loads(done.stdout)["runs"][0]["status"]) == (1, "error")


def test_jobs_are_skipped_without_their_gpus_or_paths(repo, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    jobs = [job("same-output", "big", gpus=2), job("same-output", "docs", paths=["/docs/"])]
    settings = "".join(each[".reviewbot.toml"] for each in jobs)
    report = verify_change(repo, {".reviewbot.toml": settings}, {"a": "1"})
    assert [run.status for run in report.runs] == ["skipped", "skipped"]
    [gap] = report.not_checked
    assert "needs 2 GPUs, and this machine has 0" in gap.reason


def test_gpus_are_those_that_cuda_would_see(repo, tmp_path, monkeypatch):
    program(tmp_path / "bin", "nvidia-smi", "echo '0, GPU-aa, Card A'; echo '1, GPU-bb, Card B'")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-bb")
    script = "import os; assert os.environ['REVIEWBOT_DEVICE'] == 'cuda'; print(1)"
    [run] = verify_change(repo, job("same-output", gpus=1) | {"run.py": script}, {}).runs
    assert (run.status, run.device) == ("passed", "Card B")


@pytest.mark.parametrize(
    ("submodules", "has_source", "status"),
    [(True, True, "failed"), (True, False, "error"), (False, False, "passed")],
)
def test_submodules_are_checked_out_at_each_sides_pin(
    repo, tmp_path, submodules, has_source, status
):
    library = Repo(tmp_path / "library")
    old, new = library.commit({"v": "1"}), library.commit({"v": "2"})
    script = "import glob; print('v', [open(f).read() for f in glob.glob('lib/v')])"
    repo.commit(job("same-output", submodules=submodules) | {"run.py": script}, pins={"lib": old})
    repo.commit(pins={"lib": new})
    sources = [library.path] * has_source
    request = Request(
        repo=repo.path, base="HEAD~1", offline=True, select=["rerun"], submodule_sources=sources
    )
    assert verify(request, LocalRunner()).runs[0].status == status


def test_set_up_runs_in_a_real_clone_of_the_commit(repo):
    setup = ["sh", "-c", "git log --format=%s > subject"]
    assert head_prints(repo, "print(open('subject').read().strip())", setup=setup) == "Change"


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, ["--job", "test"], "Did you mean `tests`?"),
        (job("same-outptu"), [], "Did you mean `same-output`?"),
        (job("same-output", command="python run.py"), [], "`job.job.command`: should be a list"),
        (job("same-output", "loss"), ["--job", "los"], "Did you mean `loss`?"),
    ],
)
def test_bad_jobs_are_explained(repo, settings, arguments, message):
    repo.commit(settings)
    done = call_cli("verify", *arguments, cwd=repo.path)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize(("name", "status"), [("docs/a.gif", "passed"), ("data.bin", "error")])
def test_a_partial_clone_may_lack_a_picture_and_nothing_else(repo, tmp_path, name, status):
    repo.commit(job("same-output") | {"run.py": "print(1)", name: bytes(9000)})
    repo.commit({"notes.txt": ""})
    repo.git("config", "uploadpack.allowFilter", "true")
    clone, only_small = tmp_path / "clone", "--filter=blob:limit=8k"
    repo.git("clone", "--quiet", "--bare", only_small, repo.path.as_uri(), clone)
    request = Request(repo=clone, base="HEAD~1", head="HEAD", offline=True, select=[])
    assert verify(request, LocalRunner()).runs[0].status == status
