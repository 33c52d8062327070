"""A review that could not be done has not passed; one that merely lacks something may."""

import json
import os
import resource
import shutil
import subprocess
import sys

import pytest

from reviewbot.cli.reviewing import exit_status
from reviewbot.engine.review import Request, review
from reviewbot.errors import Damaged
from reviewbot.render.markdown import render_markdown
from reviewbot.render.sarif import render_sarif
from reviewbot.rule import Rule
from tests.support import ROOT, call_cli, run_cli
from tests.support.programs import program

HUGE = b"print(lost)\n" + b"#" * 2**21
LAST = ("check", "--offline", "--base", "HEAD~1", "--head", "HEAD")


def review_with(repo, check):
    repo.commit()
    request = Request(repo=repo.path, base="HEAD", head="HEAD", offline=True)
    return review(request, {"mine": Rule("mine", "note", "", check)})


@pytest.mark.parametrize("error", [KeyError, MemoryError, RecursionError, OSError(28, "No space")])
def test_a_rule_that_gives_way_fails_the_review_whatever_fails_it_otherwise(repo, error):
    def check(_):
        raise error

    report = review_with(repo, check)
    assert (exit_status(report, "never"), report.checked) == (2, ())
    assert "no findings" not in render_markdown(report).lower()
    assert not json.loads(render_sarif(report, "1"))["runs"][0]["invocations"][0][
        "executionSuccessful"
    ]


def test_a_rule_that_lacks_its_input_passes_but_is_not_listed_as_checked(repo):
    report = review_with(repo, lambda context: context.skip(None, "the pin is private") or ())
    assert (exit_status(report, "warning"), report.checked) == (0, ())


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("a.py", HUGE),
        ("a.py", b"a." * 100_000 + b"b = 1"),
        ("a.yaml", b"a: " + b"[" * 200 + b"]" * 200),
        ("train", b"#!/usr/bin/env python3\n" + b"a." * 100_000 + b"b = 1"),
    ],
    ids=["large", "deep", "deep YAML", "script"],
)
def test_a_changed_source_file_past_a_limit_fails_the_review(repo, path, content):
    repo.commit()
    repo.commit({path: content})
    done = call_cli(*LAST, "--fail-on=never", cwd=repo.path)
    assert done.returncode == 2
    assert f"`{path}`" in done.stdout
    assert "Incomplete review" in done.stdout


def test_so_does_one_that_is_too_large_to_record_from_the_working_tree(repo):
    repo.commit({"a.py": ""})
    os.truncate(repo.path / "a.py", 33 * 2**20)
    assert repo.review("undefined-name", base="HEAD", head=None).is_incomplete


def test_data_and_untouched_or_excluded_files_past_a_limit_do_not(repo):
    repo.commit({"old.py": HUGE + b"\n_unused()", ".reviewbot.toml": 'exclude = ["made.py"]'})
    repo.commit({"made.py": HUGE, "log.txt": b"a" * 33 * 2**20, "b.py": "def _unused(): ...\n"})
    report = repo.review()
    assert {gap.path for gap in report.not_checked} == {"old.py", "log.txt"}
    assert not report.is_incomplete


def test_a_trailer_lets_such_a_file_go_unread_where_blockers_may_be_waived(repo):
    repo.commit()
    repo.commit({"a.py": HUGE}, "Add\n\nReviewbot-Waive: limit a.py it is generated")
    [gap] = repo.review("undefined-name").not_checked
    assert not gap.blocks
    assert "it is generated" in gap.dismissed
    assert repo.review("undefined-name", may_waive_blockers=False).is_incomplete


@pytest.mark.parametrize("name", ["HEAD:pkg/a.py", "HEAD:pkg", "HEAD:user.py"])
@pytest.mark.parametrize("content", [None, b"", b"not zlib"], ids=["lost", "empty", "corrupt"])
def test_a_damaged_clone_is_named_as_such(repo, name, content):
    repo.commit({"user.py": "from pkg.a import f\n", "pkg/a.py": "def f(): ...\n"})
    repo.commit({"pkg/a.py": "def g(): ...\n"})
    oid = repo.git("rev-parse", name)
    file = repo.path / ".git/objects" / oid[:2] / oid[2:]
    file.unlink()
    if content is not None:
        file.write_bytes(content)
    with pytest.raises(Damaged, match="git fsck"):
        repo.review("broken-import")


def test_so_is_one_with_a_cut_pack(repo):
    repo.commit({"a.py": "x = 1\n"})
    repo.commit({"a.py": "x = 2\n"})
    repo.git("gc", "--quiet")
    [pack] = (repo.path / ".git/objects/pack").glob("*.pack")
    pack.chmod(0o600)
    os.truncate(pack, pack.stat().st_size - 30)
    done = call_cli(*LAST, cwd=repo.path)
    assert (done.returncode, "the clone is damaged" in done.stderr) == (2, True)


@pytest.mark.parametrize("rule", ["lint", "undefined-name"])
def test_a_disk_with_no_room_for_the_linters_copy_fails_the_review(repo, rule):
    repo.commit({"ruff.toml": ""})
    repo.commit({"a.py": "print(lost)\n" + "x = 1\n" * 2000})
    done = subprocess.run(
        [sys.executable, "-m", "reviewbot", *LAST, "--select", rule, "--repo", repo.path],
        cwd=ROOT,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, "File too large" in done.stdout) == (2, True)


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ('case "$*" in *" grep "*) kill -9 $$;; esac', "killed by signal 9"),
        ('case "$*" in *version) echo git version 2.25.1; exit;; esac', "needs git 2.32"),
    ],
)
def test_a_git_that_is_killed_or_too_old_fails_the_review(repo, tmp_path, script, said):
    repo.commit()
    repo.commit({"a.py": "def _unused(): ...\n"})
    program(tmp_path / "bin", "git", f'{script}\nexec {shutil.which("git")} "$@"')
    env = {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    done = run_cli(*LAST, "--select=dead-helper", cwd=repo.path, env=env)
    assert (done.returncode, said in done.stdout + done.stderr) == (2, True)
