import shutil

import pytest

from reviewbot.engine.review import Request, review
from reviewbot.errors import Unreadable
from reviewbot.rule import Rule
from reviewbot.submodules.bumps import bumps
from reviewbot.submodules.pins import pinned_snapshot
from tests.submodules.support import PATH, RULES, Library, bump, gitmodules, lines, statuses


@pytest.fixture
def lib(tmp_path):
    return Library(tmp_path / "lib")


def test_an_empty_folder_is_not_the_submodule(repo, lib):
    # These pins are commits of the superproject, which git would find from the empty folder.
    first, second = repo.commit(), repo.commit()
    bump(repo, second, first)
    report = repo.review(*RULES, submodule_sources=[repo.path / PATH])
    assert (report.findings, report.submodules[0].relation) == ((), "unknown")
    assert [(gap.rule, gap.path) for gap in report.not_checked] == [(r, PATH) for r in RULES]
    assert "Not the top folder of a clone" in report.not_checked[0].remedy


def test_the_missing_pin_is_named(repo, lib):
    bump(repo, "1" * 40, lib.root)
    [gap] = repo.review("dropped-patch", submodule_sources=[lib.path]).not_checked
    assert gap.reason.startswith("the old pin `111111111` could not be had")
    assert "--submodule-source" in gap.remedy


def test_the_initialised_submodule_is_found_wherever_git_keeps_it(repo, lib, tmp_path):
    bump(repo, *lib.diverge())
    repo.git("clone", "--quiet", lib.path, PATH)
    assert statuses(repo.review(*RULES, head=None)) == ["dropped"]
    repo.git("submodule", "--quiet", "absorbgitdirs")
    shutil.rmtree(repo.path / PATH)
    assert statuses(repo.review(*RULES)) == ["dropped"]
    repo.git("worktree", "add", "--quiet", tmp_path / "linked")
    assert statuses(repo.review(*RULES, repo=tmp_path / "linked")) == ["dropped"]


def test_the_pins_may_be_in_different_sources_which_are_left_untouched(repo, lib, tmp_path):
    bump(repo, *lib.diverge())
    sources = [
        lib.clone(tmp_path / "sources" / name, "--single-branch", "--branch", name)
        for name in ("fork", "main")
    ]

    def state():
        return {path: path.stat().st_mtime_ns for path in (tmp_path / "sources").rglob("*")}

    before = state()
    assert statuses(repo.review(*RULES, submodule_sources=sources)) == ["dropped"]
    assert state() == before


def test_a_shallow_source_gives_the_right_relation_or_none(repo, lib, tmp_path):
    commits = lib.line("main", *({"n.py": lines("n", size)} for size in (1, 2, 3)))
    lib.git("branch", "old", commits[0])
    bump(repo, commits[0], commits[2])

    def row(*depths):
        options = ("--no-single-branch", "--depth")
        sources = [lib.clone(tmp_path / f"{depths}-{each}", *options, each) for each in depths]
        report = repo.review(*RULES, submodule_sources=sources)
        assert report.findings == ()
        return report.submodules[0].relation, [gap.reason for gap in report.not_checked]

    relation, reasons = row(1)
    assert relation == "unknown"
    assert "shallow" in reasons[0]
    assert row(1, 2) == ("forward", [])


def test_a_cut_below_the_fork_does_not_matter(repo, lib, tmp_path):
    lib.root = lib.commit({"later.py": "x = 1\n"})
    bump(repo, *lib.diverge())
    source = lib.clone(tmp_path / "shallow", "--no-single-branch", "--depth=2")
    assert (source / "shallow").exists()
    assert statuses(repo.review(*RULES, submodule_sources=[source])) == ["dropped"]


@pytest.mark.parametrize(("without", "expected"), [("blob:none", ["unsure"]), ("tree:0", [])])
def test_a_partial_source_gives_no_verdict(repo, lib, tmp_path, without, expected):
    bump(repo, *lib.diverge())
    source = lib.clone(tmp_path / "partial", f"--filter={without}")
    report = repo.review("dropped-patch", submodule_sources=[source])
    assert (statuses(report), report.findings) == (expected, ())
    assert [gap.path for gap in report.not_checked] == [PATH]


def test_other_rules_can_read_the_files_of_any_pin(repo, lib, tmp_path):
    inner = Library(tmp_path / "inner")
    lib.root = lib.commit(gitmodules("../inner", "inner"), pins={"inner": inner.root})
    bump(repo, *lib.diverge())

    def check(context):
        [only] = bumps(context.review)
        assert "fixed" in only.old_snapshot().text("a.py")
        assert "fixed" not in only.new_snapshot().text("a.py")
        unchanged = pinned_snapshot(context.review, context.head, f"{PATH}/inner")
        assert unchanged.files() == ["a.py", "b.py"]
        with pytest.raises(Unreadable, match="not a submodule"):
            pinned_snapshot(context.review, context.head, "third_party")
        return ()

    sources = [lib.path, inner.path]
    request = Request(
        repo=repo.path, base="HEAD~1", head="HEAD", offline=True, submodule_sources=sources
    )
    report = review(request, {"reader": Rule("reader", "note", "Reads.", check)})
    assert (len(report.checked), report.not_checked) == (1, ())
