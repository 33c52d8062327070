"""A clone fetches old files only as they are needed, and reviews as a full one does."""

import pytest

from reviewbot.github.clones import Clones
from reviewbot.repo.checkout import check_out
from reviewbot.repo.repository import Repository
from reviewbot.repo.snapshot import Snapshot
from tests.app.project import CLEAN, Project
from tests.checks.test_stale_gate_guards import DRIVER, LIFTED, WORKER
from tests.github.test_clones import MAIN, opened, reviewed


def with_a_gate_to_blame(project):
    """Opens a pull request whose finding rests on an old commit, and on a file's former name."""
    project.move_main({"worker.py": WORKER, "old.py": DRIVER, "data.txt": "Never needed.\n"})
    project.move_main({"old.py": None, "driver.py": f"X = 1\n{DRIVER}"})
    project.move_main({"worker.py": f"Y = 1\n{WORKER}", "data.txt": None})
    return project.open({"worker.py": f"Y = 1\n{LIFTED}"})


@pytest.fixture
def project(github, tmp_path):
    return Project(github, tmp_path)


@pytest.fixture
def same_review(project, tmp_path):
    def same_review(pull, rule):
        clones, url = Clones(tmp_path / "clones", 10**9), project.hosted.html_url
        report = reviewed(clones, project, pull, select=[rule], repository_url=url)
        assert report == project.repo.review(rule, base="main", head=pull.head, repository_url=url)
        with opened(clones, project) as clone:
            objects = clone.git.text("rev-list", "--all", "--objects", "--missing=print").split()
        return report, [each[1:] for each in objects if each.startswith("?")]

    return same_review


def test_blame_gets_the_versions_of_its_files_and_no_others(project, same_review):
    report, missing = same_review(with_a_gate_to_blame(project), "stale-gate")
    assert [each.path for each in report.findings] == ["driver.py"]
    assert missing == [project.repo.git("rev-parse", "main~1:data.txt")]


def test_a_need_that_was_not_foreseen_brings_all_of_history(project, same_review, monkeypatch):
    monkeypatch.setattr("reviewbot.repo.supply.Supply.blame", lambda *_: None)
    report, missing = same_review(with_a_gate_to_blame(project), "stale-gate")
    assert (len(report.findings), missing) == (1, [])


def test_a_trial_merge_gets_each_of_several_merge_bases(project, same_review):
    def text(**changed):
        return {"a.txt": "".join(f"{changed.get(name, name)}\n\n\n" for name in "abc")}

    repo = project.repo
    project.move_main({"a.txt": "Never needed.\n"})
    project.move_main(text())
    left, right = project.commit(text(a="left")), project.commit(text(c="right"))
    tips = []
    for ours, theirs in ((left, right), (right, left)):
        repo.git("checkout", "--quiet", "--detach", ours)
        repo.git("merge", "--quiet", "--no-edit", theirs)
        tips.append(repo.commit(text(a="left", b=ours, c="right")))
    repo.git("branch", "--force", "main", tips[0])
    report, missing = same_review(project.hosted.open_pull(tips[1]), "merge-conflict")
    assert ([each.at_merge for each in report.findings], len(missing)) == (["conflict"], 2)


def test_a_later_fetch_builds_on_files_that_were_left_out_and_jobs_get_theirs(project, tmp_path):
    lines = [f"line {number}\n" for number in range(300)]
    for start in (0, 100, 200):
        project.move_main({"a.txt": "".join(lines[start:])})
    with opened(Clones(tmp_path / "clones", 10**9), project) as clone:
        clone.fetch(MAIN)
        pull = project.hosted.open_pull(project.commit({"a.txt": "".join(lines[1:])}, "main~2"))
        clone.fetch(MAIN, "refs/pull/1/head")
        with Repository(clone.path, offline=True, supply=clone.supply) as repository:
            for start, commit in ((1, pull.head), (100, project.hosted.resolve("main~1"))):
                check_out(Snapshot.of(repository, commit), tmp_path / commit)
                assert (tmp_path / commit / "a.txt").read_text() == "".join(lines[start:])


def test_a_busy_clone_is_repacked_and_loses_nothing(project, same_review, tmp_path, monkeypatch):
    monkeypatch.setattr("reviewbot.github.clones._MOST_PACKS", 2)
    pull = project.open(CLEAN)
    for _ in range(3):
        project.push(pull, {"a.txt": pull.head})
        same_review(pull, "undefined-name")
    assert len(list(tmp_path.glob("clones/*/clone.git/objects/pack/*.pack"))) == 2
