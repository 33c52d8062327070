import subprocess

import pytest

from tests.submodules.support import PATH, RULES, Library, bump, gitmodules


@pytest.fixture
def lib(tmp_path):
    return Library(tmp_path / "lib")


def test_a_backward_move_is_one_finding_whose_command_undoes_it(repo, lib):
    old, _ = lib.diverge()
    bump(repo, old, lib.root)
    report = repo.review(*RULES, submodule_sources=[lib.path])
    [finding] = report.findings
    assert (finding.rule, report.not_checked) == ("submodule-pin", ())
    subprocess.run(finding.actions[0].command, shell=True, cwd=repo.path, check=True)
    assert repo.git("rev-parse", f":{PATH}") == old


def test_a_branch_that_is_only_behind_the_base_moves_nothing(repo, lib):
    bump(repo, lib.root, lib.diverge()[0])
    repo.branch("stale", "main~1")
    repo.commit({"notes.txt": "x"})
    report = repo.review(*RULES, base="main")
    assert (report.findings, report.submodules, report.not_checked) == ((), (), ())


@pytest.mark.parametrize("rule", RULES)
def test_either_rule_fills_the_table(repo, lib, rule):
    bump(repo, *lib.diverge())
    [row] = repo.review(rule, submodule_sources=[lib.path]).submodules
    assert (row.relation, row.ahead, row.behind) == ("diverged", 1, 1)
    assert [(c.subject, c.files) for c in row.commits] == [("Fix the overflow", ("a.py",))]


def test_a_submodule_is_followed_to_its_new_path(repo, lib):
    old, _ = lib.diverge()
    repo.commit(gitmodules(), pins={PATH: old})
    (repo.path / PATH).rmdir()
    repo.commit(gitmodules(path="vendor/my lib"), pins={"vendor/my lib": lib.root})
    report = repo.review(*RULES, submodule_sources=[lib.path])
    assert [(row.path, row.relation) for row in report.submodules] == [
        ("vendor/my lib", "backward")
    ]


def test_added_and_removed_submodules_lose_nothing(repo, lib):
    repo.commit()
    repo.commit(gitmodules(), pins={PATH: lib.root})
    added = repo.review(*RULES)
    assert [(row.old, row.new) for row in added.submodules] == [(None, lib.root)]
    assert [(gap.rule, gap.path) for gap in added.not_checked] == [("submodule-pin", PATH)]
    (repo.path / PATH).rmdir()
    repo.commit({".gitmodules": None})
    removed = repo.review(*RULES)
    assert [(row.old, row.new) for row in removed.submodules] == [(lib.root, None)]
    assert (removed.findings, removed.not_checked) == ((), ())


@pytest.mark.long
def test_nested_submodules_count_but_an_outer_rollback_is_said_once(repo, lib, tmp_path):
    inner = Library(tmp_path / "inner")
    fork, upstream = inner.diverge()
    files = gitmodules("../inner.git", "deps/inner")
    pins = [lib.commit(files, pins={"deps/inner": pin}) for pin in (fork, upstream, inner.root)]

    def findings(old, new):
        bump(repo, old, new)
        report = repo.review(*RULES, submodule_sources=[lib.path, inner.path])
        assert report.submodules[1].repository_url == "https://git.invalid/ml/inner"
        return [(finding.rule, finding.path) for finding in report.findings]

    assert findings(pins[0], pins[1]) == [("dropped-patch", f"{PATH}/deps/inner")]
    assert findings(pins[1], pins[2]) == [("submodule-pin", f"{PATH}/deps/inner")]
    assert findings(pins[1], pins[0]) == [("submodule-pin", PATH)]
