import logging
import os
import pty
import sys

import pytest

from reviewbot.repo.clones import CloneGit, announced
from reviewbot.repo.git import GitError, config_variables
from tests.support import run_cli


@pytest.fixture
def clone(repo, tmp_path):
    """An empty clone, beside a repository with enough files to be sent as a pack."""
    tip = repo.commit({f"{number}.py": f"a = {number}\n" for number in range(120)})
    (tmp_path / "clone").mkdir()
    git = CloneGit(tmp_path / "clone")
    git.init(tip, "--bare")
    return git


def fetch_main(git, source):
    git.fetch("--", str(source), "main:main", timeout=60)
    return git.text("rev-parse", "main")


def loads_gitpython(path):
    options = ("--repo", path, "--base", "HEAD~1", "--head", "HEAD")
    done = run_cli("check", *options, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0
    return "git" in [row.rpartition("|")[2].strip() for row in done.stderr.splitlines()]


def test_only_a_check_that_fetches_loads_gitpython(repo, tmp_path):
    repo.commit({"a.py": "a = 1\n"})
    repo.commit({"a.py": "a = 2\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--quiet", "--bare", "--filter=blob:none", repo.path.as_uri(), "../partial")
    assert not loads_gitpython(repo.path)
    assert loads_gitpython(tmp_path / "partial")


def test_a_hooks_variables_do_not_reach_git(repo, clone, tmp_path, monkeypatch):
    tip = repo.git("rev-parse", "HEAD")
    for name in ("GIT_DIR", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_TRACE"):
        monkeypatch.setenv(name, str(tmp_path / "elsewhere"))
    assert fetch_main(clone, repo.path) == tip
    assert not (tmp_path / "elsewhere").exists()


def test_a_missing_folder_is_not_replaced_by_the_current_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(GitError, match="cannot change to"):
        CloneGit(tmp_path / "gone").init("0" * 40)
    assert not (tmp_path / ".git").exists()


def test_progress_is_told_only_in_a_terminal(repo, clone, monkeypatch):
    heard = []
    git = clone.reporting(announced(heard.append, "fetching"))
    fetch_main(git, repo.path)
    assert heard == ["fetching"]

    repo.commit({f"{number}.py": f"b = {number}\n" for number in range(120)})
    reader, writer = pty.openpty()
    with os.fdopen(reader), os.fdopen(writer, "w") as terminal, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", terminal)
        fetch_main(git, repo.path)
    assert {"fetching: receiving 50%", "fetching: receiving 100%"} <= set(heard)


def test_a_failure_shows_neither_the_environment_nor_the_command_line(clone, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    git = clone.with_environment(**config_variables([("http.extraHeader", "Token: s3cret")]))
    with pytest.raises(GitError) as failure:
        fetch_main(git, tmp_path / "absent")
    assert str(failure.value) == "git fetch failed: Could not read from remote repository."
    assert "fetch" in caplog.text
    assert "s3cret" not in caplog.text


def test_a_timeout_does_not_wait_for_a_helper_that_holds_the_pipes(clone, tmp_path):
    os.mkfifo(tmp_path / "gate")
    stuck = f"--upload-pack=cat '{tmp_path}/gate' #"
    with pytest.raises(GitError, match=r"no answer in 0\.5 s"):
        clone.fetch(stuck, "--", str(tmp_path), timeout=0.5)
    (tmp_path / "gate").write_text("")  # lets the helper end
