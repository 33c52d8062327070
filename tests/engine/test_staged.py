import shlex
import subprocess
import sys

import pytest
import yaml

from reviewbot.engine.review import Request
from reviewbot.engine.staged import review_staged
from reviewbot.errors import ReviewError
from tests.support import ROOT, call_cli
from tests.support.programs import program

BROKEN = "print(missing)\n"


def staged(repo, **options):
    report = review_staged(Request(repo=repo.path, offline=True, **options))
    assert report.not_checked == ()
    return [(finding.rule, finding.path) for finding in report.findings]


def test_only_the_index_counts_and_nothing_is_written(repo):
    repo.commit({"old.py": BROKEN, "edited.py": "x = 1\n"})
    repo.write({"new.py": BROKEN})
    repo.git("add", "new.py")
    repo.write({"new.py": "x = 1\n", "edited.py": BROKEN, "untracked.py": BROKEN})

    def contents():
        return {file: file.read_bytes() for file in repo.path.rglob("*") if file.is_file()}

    before = contents()
    assert staged(repo) == [("undefined-name", "new.py")]
    assert contents() == before


def test_the_report_says_whether_it_is_of_the_index(repo):
    repo.commit()
    assert " to the index with " in call_cli("check", "--staged", cwd=repo.path).stdout
    assert " to the working tree with " in call_cli("check", cwd=repo.path).stdout


def test_the_first_commit_is_all_new(repo):
    assert staged(repo) == []
    repo.write({"a.py": BROKEN})
    repo.git("add", "a.py")
    assert staged(repo) == [("undefined-name", "a.py")]


def test_a_base_brings_in_the_earlier_commits(repo):
    repo.commit()
    repo.branch("topic")
    repo.commit({"a.py": BROKEN})
    assert staged(repo) == []
    assert staged(repo, base="main") == [("undefined-name", "a.py")]


def test_a_merge_answers_only_for_what_it_breaks(repo):
    repo.commit({"pkg/__init__.py": "", "pkg/a.py": "def load(): ...\n"})
    repo.branch("topic")
    repo.commit({"use.py": "from pkg.a import load\n\nload()\n", "ours.py": BROKEN})
    repo.git("checkout", "--quiet", "main")
    repo.commit({"pkg/a.py": "def read(): ...\n", "theirs.py": BROKEN})
    repo.git("merge", "--quiet", "--no-commit", "topic")
    assert staged(repo, select=["broken-import", "undefined-name"]) == [("broken-import", "use.py")]


def test_unmerged_files_are_named_as_the_cause(repo):
    repo.commit({"a.txt": "1\n"})
    repo.branch("topic")
    repo.commit({"a.txt": "2\n"})
    repo.git("checkout", "--quiet", "main")
    repo.commit({"a.txt": "3\n"})
    repo.git("read-tree", "-m", "main~1", "main", "topic")
    with pytest.raises(ReviewError, match="unmerged files"):
        staged(repo)


@pytest.mark.parametrize("flag", ["--fix", "--head=HEAD"])
def test_flags_that_name_another_change_are_refused(repo, flag):
    done = call_cli("check", "--staged", flag, cwd=repo.path)
    assert (done.returncode, "cannot be used with" in done.stderr) == (2, True)


def test_the_hook_sees_what_git_commit_stages_by_itself(repo):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    command = shlex.join([sys.executable, "-m", *hook["entry"].split(), *hook["args"]])
    repo.commit({"a.py": "x = 1\n", "b.py": "x = 1\n"})
    program(repo.path / ".git/hooks", "pre-commit", f"PYTHONPATH={ROOT} exec {command}")
    repo.write({"a.py": BROKEN, "b.py": "x = 2\n"})

    def commit(*what):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        words = ["git", *identity, "commit", "--message=Change", *what]
        return subprocess.run(words, cwd=repo.path, capture_output=True, text=True)

    stopped = commit("--all")
    assert (stopped.returncode, "blocker[undefined-name]" in stopped.stderr) == (1, True)
    repo.git("add", "a.py")
    assert commit("b.py").returncode == 0
