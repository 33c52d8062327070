from dataclasses import replace

import pytest

from reviewbot.engine.review import Request, review
from reviewbot.errors import Damaged, ReviewError
from reviewbot.github.clones import Clones, FetchFailed, healing
from tests.app.project import BROKEN, CLEAN, Project
from tests.github.damage import HARMS

MAIN = "refs/heads/main"


def opened(clones, project):
    token = project.github.token(contents="read")
    return clones.opened(project.hosted.clone_url, project.hosted.id, lambda: token)


def test_the_clone_used_longest_ago_goes_first_but_never_one_in_use(github, tmp_path):
    projects = [Project(github, tmp_path / name) for name in "abc"]
    clones, paths = Clones(tmp_path / "clones", 10**9), []
    for project in (*projects, projects[0]):
        with opened(clones, project) as clone:
            assert clone.fetch(MAIN) == [project.hosted.tip("main")]
            paths.append(clone.path)
    size = sum(file.stat().st_size for file in paths[0].rglob("*") if file.is_file())
    Clones(clones.folder, int(2.5 * size)).trim()
    assert [path.exists() for path in paths[:3]] == [True, False, True]
    with opened(clones, projects[2]):
        Clones(clones.folder, 0).trim()
    clones.repack()
    assert [path.exists() for path in paths[:3]] == [False, False, True]


def reviewed(clones, project, pull, **options):
    def work(clone):
        base, head = clone.fetch(MAIN, f"refs/pull/{pull.number}/head")
        asked = Request(repo=clone.path, base=base, head=head, offline=True, supply=clone.supply)
        return review(replace(asked, **options))

    with healing(lambda: opened(clones, project), work) as report:
        return report


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.long
def test_a_damaged_clone_is_made_anew_and_gives_the_same_review(github, tmp_path, harm):
    project, clones = Project(github, tmp_path), Clones(tmp_path / "clones", 10**9)
    pull = project.open(BROKEN)
    sound = reviewed(clones, project, pull, select=["undefined-name"])
    assert [finding.rule for finding in sound.findings] == ["undefined-name"]
    [path] = clones.folder.glob("*/clone.git")
    HARMS[harm](path, pull.head)
    assert reviewed(clones, project, pull, select=["undefined-name"]) == sound


def test_a_damaged_clone_that_is_in_use_is_replaced_beside_it_and_only_once(github, tmp_path):
    project, clones = Project(github, tmp_path), Clones(tmp_path / "clones", 10**9)
    tried = []

    def hopeless(clone):
        tried.append(clone.folder)
        raise Damaged("an object is missing")

    with opened(clones, project) as held:
        held.fetch(MAIN)
        with pytest.raises(Damaged), healing(lambda: opened(clones, project), hopeless):
            pass
        assert [folder == held.folder for folder in tried] == [True, False]
        assert held.path.exists()
    clones.trim()
    assert not held.path.exists()


def test_a_lock_left_by_a_killed_fetch_does_not_stop_the_next(github, tmp_path):
    project = Project(github, tmp_path)
    with opened(Clones(tmp_path / "clones", 10**9), project) as clone:
        clone.fetch(MAIN)
        [ref] = (clone.path / "refs/fetched").iterdir()
        ref.with_suffix(".lock").touch()
        project.move_main(CLEAN)
        assert clone.fetch(MAIN) == [project.hosted.tip("main")]


def test_a_refused_fetch_keeps_the_clone(github, tmp_path):
    project, clones = Project(github, tmp_path), Clones(tmp_path / "clones", 10**9)
    with opened(clones, project) as clone:
        clone.fetch(MAIN)
    with pytest.raises(FetchFailed), opened(clones, project) as clone:
        github.expire_tokens()
        clone.fetch(MAIN)
    assert clone.path.exists()


def test_a_token_never_goes_over_plain_http(tmp_path):
    opening = Clones(tmp_path, 1).opened("http://example.invalid/a/b.git", 1, lambda: "token")
    with pytest.raises(ReviewError, match="not https"), opening:
        pass
