"""The sandbox is the default, says why it cannot start, and runs ordinary set-ups."""

import os
import shutil
import sys
import venv

import pytest

from reviewbot.runs.sandbox import remedy_for
from tests.runs.jobs import job, verify_change
from tests.runs.support import head_prints, runner_of
from tests.support import call_cli
from tests.support.programs import needs_bwrap, program


@pytest.mark.parametrize(
    ("variable", "options", "message"),
    [
        ("", [], "--no-sandbox"),
        ("on", [], "no user namespaces"),
        ("off", ["--sandbox"], "no user namespaces"),
        ("0", [], "should be `on` or `off`"),
        ("off", [], None),
        ("on", ["--no-sandbox"], None),
    ],
)
def test_nothing_runs_outside_the_sandbox_unless_asked(repo, tmp_path, variable, options, message):
    repo.commit(job("same-output", command=["sh", "-c", f"echo 1 | tee {tmp_path}/ran"]))
    program(tmp_path / "bin", "bwrap", "echo 'no user namespaces' >&2; exit 1")
    path = f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"
    environment = {"PATH": path, "REVIEWBOT_SANDBOX": variable}
    done = call_cli("verify", *options, cwd=repo.path, env=environment)
    assert (done.returncode, (tmp_path / "ran").exists()) == ((2, False) if message else (0, True))
    assert (message or "") in done.stderr


def test_without_bubblewrap_the_remedy_is_named(repo, tmp_path):
    (tmp_path / "git").symlink_to(shutil.which("git"))
    done = call_cli("verify", "--sandbox", cwd=repo.path, env={"PATH": str(tmp_path)})
    assert (done.returncode, "apt install bubblewrap" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("value", "remedy"), [("1", "profile bwrap /opt/bwrap flags="), ("0", "In a container")]
)
def test_ubuntus_ban_is_named(tmp_path, value, remedy):
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel/apparmor_restrict_unprivileged_userns").write_text(value + "\n")
    assert remedy in remedy_for("/opt/bwrap", tmp_path)


@needs_bwrap
@pytest.mark.parametrize("how", ["path", "script", "shim", "link"])
def test_a_python_under_the_home_folder_runs(repo, tmp_path, monkeypatch, how):
    home = tmp_path / "home"
    venv.create(home / "env", symlinks=True)
    for secret in ("key", "env/pip.conf"):
        (home / secret).write_text("secret")
    python = home / "env/bin/python"
    program(home / "shims", "python", f'exec {python} "$@"')
    (home / "shims/tool").symlink_to(python.with_name("tool"))
    python.with_name("tool").write_text(f"#!{python}\nimport run")
    python.with_name("tool").chmod(0o755)
    monkeypatch.setenv("HOME", str(home))
    if how in ("shim", "link"):
        monkeypatch.setenv("PATH", f"{home / 'shims'}{os.pathsep}{os.environ['PATH']}")
    first = {"path": str(python), "script": "sh", "shim": "python", "link": "tool"}[how]
    command = [first, "run.sh" if how == "script" else "run.py"]
    script = f"""
        import os, pwd, sys
        seen = [os.path.exists("{home}/" + name) for name in ("key", "env/pip.conf")]
        print(os.path.basename(sys.prefix), pwd.getpwuid(os.getuid()).pw_name, *seen)
    """
    base = {"run.sh": f". {home}/env/bin/activate\npython run.py"}
    assert (
        head_prints(repo, script, "sandbox", base, command=command) == "env reviewbot False False"
    )


@needs_bwrap
def test_a_change_cannot_name_an_installation_to_be_shown(repo, tmp_path):
    venv.create(tmp_path / "other", symlinks=True)
    base = job("same-output", command=["sh", "run.sh"]) | {"run.sh": "echo none"}
    head = {"run.sh": f"ls {tmp_path}/other/bin/python || echo none"}
    assert verify_change(repo, base, head, runner=runner_of("sandbox")).runs[0].status == "passed"


@needs_bwrap
def test_a_mount_that_is_absent_is_named(repo, tmp_path):
    files = job("same-output", mounts=[str(tmp_path / "data")])
    [run] = verify_change(repo, files, {}, runner=runner_of("sandbox")).runs
    assert (run.status, "does not exist" in run.summary) == ("error", True)


@needs_bwrap
@pytest.mark.long
def test_torchrun_and_data_loader_workers(repo):
    script = """
        import torch, torch.distributed as dist
        dist.init_process_group("gloo")
        total = sum(torch.utils.data.DataLoader(torch.arange(4), num_workers=1))
        dist.all_reduce(total)
        dist.barrier()
        raise ValueError(f"the total is {total.item()}")
    """
    launcher = f"{sys.executable} -m torch.distributed.run --standalone --nproc-per-node 2"
    base = job("same-output", command=["sh", "run.sh"]) | {"run.sh": "echo 1"}
    head = {"run.sh": f"{launcher} run.py", "run.py": script}
    [run] = verify_change(repo, base, head, runner=runner_of("sandbox")).runs
    assert "`ValueError: the total is 12`" in run.summary, run.log_tail
