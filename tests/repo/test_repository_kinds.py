"""The same change gives the same review from every kind of clone."""

import json
import os
import shlex
import sys

import pytest

from fixtures.build import git
from reviewbot.engine.review import Request
from reviewbot.engine.staged import review_staged
from reviewbot.errors import ReviewError
from tests.support import ROOT, Repo, call_cli

UNUSED = "def _unused():\n    return 1\n"


@pytest.fixture
def origin(repo):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("config", "uploadpack.allowAnySHA1InWant", "true")
    repo.commit({"pkg/a.py": "x = 1\n"})
    repo.commit({"pkg/b.py": "y = 1\n"})
    repo.branch("topic")
    repo.commit({"pkg/new.py": UNUSED})
    repo.commit({"pkg/a.py": "x = 2\n"})
    repo.git("checkout", "--quiet", "main")
    repo.commit({"pkg/b.py": "y = 2\n"})
    return repo


def clone(origin, *options):
    target = origin.path.parent / "clone"
    git(target.parent, "clone", "--quiet", *options, origin.path.as_uri(), str(target))
    return target


def symbols(report):
    assert report.not_checked == ()
    return [(finding.path, finding.symbol) for finding in report.findings]


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


FOUND = [("pkg/new.py", "_unused")]


@pytest.mark.parametrize("kind", [[], ["--filter=blob:none"], ["--filter=tree:0"]])
def test_bare_clones_are_read_and_not_written(origin, kind):
    bare = clone(origin, "--bare", *kind)
    before = contents(bare)
    report = origin.review("dead-helper", repo=bare, base=None, head="topic", offline=False)
    assert symbols(report) == FOUND
    assert report.base == origin.git("merge-base", "main", "topic")
    assert contents(bare) == before


def test_a_partial_clone_offline_admits_what_it_lacks(origin):
    bare = clone(origin, "--bare", "--filter=blob:none")
    report = origin.review("dead-helper", repo=bare, base="main", head="topic")
    assert report.findings == ()
    assert {gap.path for gap in report.not_checked} == {"pkg/a.py", "pkg/new.py"}
    assert "--offline" in report.not_checked[0].remedy


def test_a_blob_that_a_partial_clone_lacks_does_not_stop_renames_or_other_files(repo):
    (repo.path / ".git/objects/pack/filtered.promisor").touch()
    repo.commit({"old.py": UNUSED * 3, "big.py": "a = 1\n"})
    repo.commit({"old.py": None, "moved.py": UNUSED * 3 + "z = 1\n", "lost.py": "b = 2\n"})
    oid = repo.git("rev-parse", "HEAD:lost.py")
    (repo.path / ".git/objects" / oid[:2] / oid[2:]).unlink()
    report = repo.review("dead-helper")
    assert (report.files_changed, report.findings) == (2, ())
    assert [gap.path for gap in report.not_checked] == ["lost.py"]


def test_linked_worktree_from_a_subfolder(origin):
    linked = origin.path.parent / "linked tree"
    origin.git("worktree", "add", "--quiet", linked, "topic")
    assert symbols(origin.review("dead-helper", repo=linked / "pkg", base=None, head=None)) == FOUND


def test_shallow_clone_is_told_a_command_that_works(origin):
    shallow = clone(origin, "--depth=1", "--no-single-branch")
    refs = {"repo": shallow, "base": "origin/main", "head": "origin/topic"}
    with pytest.raises(ReviewError, match="too shallow") as raised:
        origin.review("dead-helper", **refs)
    command = str(raised.value).split("Run: ")[1].split("\n")[0]
    git(shallow, *shlex.split(command)[1:])
    assert symbols(origin.review("dead-helper", **refs)) == FOUND


def test_shallow_clone_that_reaches_the_merge_base_is_enough(origin):
    shallow = clone(origin, "--depth=3", "--no-single-branch")
    report = origin.review("dead-helper", repo=shallow, base="origin/main", head="origin/topic")
    assert symbols(report) == FOUND


def test_shallow_clone_never_settles_for_an_older_common_ancestor(repo):
    root = repo.commit({"a": "0"})
    fork = repo.commit({"a": "1"})
    cut = repo.commit({"a": "2"})
    repo.branch("side", root)
    repo.commit({"side": "1"})
    repo.branch("main", cut)
    repo.git("merge", "--quiet", "--no-edit", "side")
    repo.branch("topic", fork)
    repo.commit({"b": "1"})
    (repo.path / ".git/shallow").write_text(cut + "\n")
    assert repo.git("merge-base", "main", "topic") == root  # git's own, wrong answer
    with pytest.raises(ReviewError, match="too shallow"):
        repo.review(base="main", head="topic")


def install_hook(repo, git_dir, name, arguments):
    hook = git_dir / "hooks" / name
    hook.parent.mkdir(exist_ok=True)
    output = repo.path.parent / "hook.json"
    command = shlex.join(["env", f"PYTHONPATH={ROOT}", sys.executable, "-m", "reviewbot", "check"])
    options = f"--format json --select dead-helper > {shlex.quote(str(output))}"
    hook.write_text(f"#!/bin/sh\nread old new ref\n{command} {arguments} {options}\n")
    hook.chmod(0o755)
    return lambda: [finding["symbol"] for finding in json.loads(output.read_text())["findings"]]


def test_from_a_pre_commit_hook_in_a_linked_worktree(origin):
    linked = origin.path.parent / "linked"
    origin.git("worktree", "add", "--quiet", "-b", "work", linked)
    found = install_hook(origin, origin.path / ".git", "pre-commit", "--repo pkg")
    (linked / "pkg/a.py").write_text(UNUSED)
    git(linked, "commit", "--quiet", "--all", "--message", "Work")
    assert found() == ["_unused"]
    assert git(linked, "status", "--porcelain") == ""


def test_from_a_pre_receive_hook(origin):
    bare = clone(origin, "--bare")
    found = install_hook(origin, bare, "pre-receive", '--base "$old" --head "$new"')
    origin.commit({"pkg/b.py": UNUSED})
    origin.git("push", "--quiet", bare, "main")
    assert found() == ["_unused"]


def test_working_tree_has_staged_unstaged_and_untracked_files_but_not_ignored_ones(repo):
    repo.commit({"edited.py": "", "gone.py": "x = 1\n", ".gitignore": "ignored.py\n"})
    names = ["edited", "ignored", "staged", "untracked"]
    repo.write({f"{name}.py": f"def _{name}(): ...\n" for name in names} | {"gone.py": None})
    repo.git("add", "staged.py")
    Repo(repo.path / "nested").write({"inner.py": UNUSED})
    before = contents(repo.path)
    report = repo.review("dead-helper", base=None, head=None)
    assert [symbol for _, symbol in symbols(report)] == ["_edited", "_staged", "_untracked"]
    assert (report.head, report.files_changed) == (None, 4)
    assert contents(repo.path) == before


def test_working_tree_where_a_file_and_a_folder_swap(repo):
    repo.commit({"a": "file\n", "b/c.py": "x = 1\n"})
    repo.write({"a": None, "b/c.py": None})
    (repo.path / "b").rmdir()
    repo.write({"a/new.py": UNUSED, "b": "file now\n"})
    assert symbols(repo.review("dead-helper", base=None, head=None)) == [("a/new.py", "_unused")]


def test_working_tree_in_the_middle_of_a_merge_leaves_out_what_main_brought(origin):
    origin.commit({"pkg/theirs.py": "def _theirs(): ...\n"})
    origin.git("checkout", "--quiet", "topic")
    origin.git("merge", "--quiet", "--no-commit", "main")
    assert symbols(origin.review("dead-helper", base=None, head=None)) == FOUND


def test_a_huge_untracked_file_is_admitted_and_not_hashed(repo):
    repo.commit({"a.py": ""})
    with (repo.path / "model.ckpt").open("wb") as file:
        file.truncate(2**26)
    [gap] = repo.review("dead-helper", base=None, head=None).not_checked
    assert (gap.path, gap.reason) == ("model.ckpt", "it is larger than 32 MiB")


@pytest.mark.parametrize(
    "name",
    [
        "with space.py",
        "-dash.py",
        "模型/é.py",
        "new\nline.py",
        ":(glob)*.py",
        'a"b:c.py',
        os.fsdecode(b"\xff.py"),
    ],
)
def test_any_path_name(repo, name):
    repo.commit({name: "def _f(): ...\n_f()\n"})
    repo.write({name: "def _f(): ...\n"})
    done = call_cli("check", "--repo", repo.path, "--format", "json", "--select", "dead-helper")
    assert [finding["path"] for finding in json.loads(done.stdout)["findings"]] == [name]


@pytest.mark.parametrize(
    "source",
    [
        b"x = 1\r\ny = 2\r\ndef _f(): ...\r\n",
        b"x = 1\ry = 2\rdef _f(): ...\r",
        b"\xef\xbb\xbfx = 1\n\x0c\ndef _f(): ...",
        b"# coding: latin-1\nx = '\xe9\x85'\ndef _f(): ...\n",
    ],
)
def test_any_encoding_and_line_ending(repo, source):
    [finding] = repo.review_change("dead-helper", {}, {"a.py": source})
    assert (finding.line, finding.excerpt) == (3, "def _f(): ...")


def test_the_users_git_settings_do_not_change_the_review(origin):
    for setting in [
        "color.ui=always",
        "grep.column=true",
        "diff.external=false",
        "diff.renames=false",
        "submodule.recurse=true",
        "grep.patternType=fixed",
    ]:
        origin.git("config", *setting.split("="))
    assert symbols(origin.review("dead-helper", base="main", head="topic")) == FOUND


def test_unrelated_histories(origin):
    origin.git("checkout", "--quiet", "--orphan", "other")
    origin.commit(message="Another root")
    with pytest.raises(ReviewError, match="no history in common"):
        origin.review(base="main")


def test_no_commit_yet(repo):
    with pytest.raises(ReviewError, match="no commit yet"):
        repo.review(base=None, head=None)


@pytest.mark.parametrize("base", ["main..topic", "main...topic", "^main"])
def test_a_range_is_refused_as_a_range(origin, base):
    with pytest.raises(ReviewError, match="is a range"):
        origin.review(base=base)


def test_from_the_git_folder_the_current_branch_is_not_the_default(origin):
    origin.git("checkout", "--quiet", "topic")
    report = origin.review("dead-helper", repo=origin.path / ".git", base=None)
    assert symbols(report) == [("pkg/new.py", "_unused")]


@pytest.mark.parametrize("key", ["clean", "process"])
def test_no_filter_runs_and_what_it_would_hide_is_not_read(repo, tmp_path, key):
    repo.commit({".gitattributes": "* filter=my.crypt\n", "a.py": "", "keys.yaml": "a: 1\n"})
    repo.git("config", f"filter.my.crypt.{key}", f"touch {tmp_path / 'ran'}; cat")
    repo.git("config", "filter.my.crypt.required", "true")
    repo.write({"a.py": "print(lost)\n", "keys.yaml": "secret: 1\nsecret: 2\n"})
    report = repo.review("undefined-name", "duplicate-definition", base="HEAD", head=None)
    assert [finding.path for finding in report.findings] == ["a.py"]
    assert {gap.path for gap in report.not_checked} == {"keys.yaml"}
    assert report.is_incomplete
    review_staged(Request(repo=repo.path, offline=True, select=["undefined-name"]))
    assert not (tmp_path / "ran").exists()
