import subprocess

import pytest

from reviewbot.checks import dropped_patch
from reviewbot.submodules import judging, patches
from tests.submodules.support import PATH, RULES, Library, bump, lines, statuses
from tests.support import said

A, B = lines("a"), lines("b")
FIX = lines("fix", 5)
OTHER = {"other.py": lines("other")}
CANDIDATE = {"version.py": "PRE_RELEASE = 'rc0'\n"}
FIRST, SECOND, *REST = A.splitlines(keepends=True)


def a_with(first):
    return {"a.py": first + SECOND + "".join(REST)}


@pytest.fixture
def lib(tmp_path):
    return Library(tmp_path / "lib")


def review(repo, lib, old, new):
    bump(repo, old, new)
    return repo.review(*RULES, submodule_sources=[lib.path])


# The old side's commits, the new side's, and the status of each of the former.
SHAPES = {
    "addition lost": ([{"a.py": A + FIX}], [OTHER], "dropped"),
    "deletion lost": ([a_with("")], [OTHER], "dropped"),
    "deleted file is back": ([{"b.py": None}], [OTHER], "dropped"),
    "empty file lost": ([{"pkg/__init__.py": b""}], [OTHER], "dropped"),
    "second copy of a line lost": ([{"a.py": A + FIRST}], [OTHER], "dropped"),
    "reordering lost": ([{"a.py": SECOND + FIRST + "".join(REST)}], [OTHER], "dropped"),
    "rename lost": ([{"a.py": None, "z.py": A}], [OTHER], "dropped"),
    "binary lost": ([{"w.bin": b"\0\1"}], [OTHER], "dropped"),
    "only a lock file, lost": ([{"uv.lock": FIX}], [OTHER], "dropped"),
    "lost in a file that upstream renamed": (
        [{"a.py": A + FIX}],
        [{"a.py": None, "z.py": A}],
        "dropped",
    ),
    "lost before a rename that both made": (
        [{"a.py": A + "fixed = 1\n"}, {"a.py": None, "z.py": A + "fixed = 1\n"}],
        [{"a.py": None, "z.py": A, **OTHER}],
        "dropped kept",
    ),
    "cherry-picked": ([{"a.py": A + FIX}], [OTHER, {"a.py": A + FIX}], "kept"),
    "squashed": (
        [{"a.py": A + FIX}, {"b.py": B + FIX}],
        [{"a.py": FIX + A, "b.py": FIX + B}],
        "kept kept",
    ),
    "respaced and requoted": (
        [{"a.py": A + "mode = f('x',1)\n"}],
        [{"a.py": A + 'mode = f("x", 1)\r\n'}],
        "kept",
    ),
    "kept in a renamed file": ([{"a.py": A + FIX}], [{"a.py": None, "z.py": A + FIX}], "kept"),
    "taken, then rewritten": (
        [{"a.py": A + FIX}],
        [{"a.py": A + FIX, **OTHER}, {"a.py": A + lines("better")}],
        "kept",
    ),
    "same subject, partly rewritten": (
        [({"a.py": A + FIX}, "[r1.0] Guard the cast")],
        [({"b.py": B + lines("fix", 2)}, "fix: guard the cast (#12)")],
        "kept",
    ),
    "reworked on its own branch, and guarded in other words upstream": (
        [a_with("a_0 = data and compute(0)\nready = 1\n"), a_with(f"ready = 1\n{FIRST}")],
        [a_with(f"if data:\n    {FIRST}")],
        "unsure kept",
    ),
    "reworked on its own branch, and lost": (
        [a_with("a_0 = data and compute(0)\nready = 1\n"), a_with(f"ready = 1\n{FIRST}")],
        [OTHER],
        "dropped kept",
    ),
    "lost from a line that upstream only nested": (
        [a_with("a_0 = data and compute(0)\n")],
        [a_with(f"with lock:\n    {FIRST}")],
        "dropped",
    ),
    "taken and reverted": ([{"a.py": A + FIX}], [OTHER, {"a.py": A + FIX}, {"a.py": A}], "unsure"),
    "indentation lost": ([{"a.py": FIRST + "    " + SECOND + "".join(REST)}], [OTHER], "unsure"),
    "reverted on the old side": ([{"a.py": A + FIX}, {"a.py": A}], [OTHER], "kept kept"),
    "lock file differs": (
        [{"a.py": A + FIX, "uv.lock": lines("x", 90)}],
        [{"a.py": FIX + A}],
        "kept",
    ),
    "took back a line that upstream added for itself": (
        [{"a.py": "import os\n" + A}, {"a.py": A}],
        [{"a.py": "import os\n" + A + FIX}],
        "kept unsure",
    ),
    "half there": ([{"a.py": A + FIX}], [{"a.py": A + lines("fix", 2)}], "unsure"),
    "both replaced the line": ([a_with("a_0 = 1\n")], [a_with("a_0 = 2\n")], "unsure"),
    "both replaced it, in two steps": (
        [a_with("a_0 = 1\n"), a_with("a_0 = 3\n")],
        [a_with("a_0 = 2\n")],
        "kept unsure",
    ),
    "file deleted upstream": ([{"a.py": A + FIX}], [{"a.py": None}], "unsure"),
    "in another file": ([{"a.py": A + FIX}], [{"b.py": B + FIX}], "unsure"),
    "rewrapped": (
        [{"a.py": A + "out = cast(value, dtype)\n"}],
        [{"a.py": A + "out = cast(\n    value,\n    dtype,\n)\n"}],
        "unsure",
    ),
    "release stamp": (
        [CANDIDATE, {"version.py": "PRE_RELEASE = ''\n", "CHANGELOG.md": "1.0\n"}],
        [OTHER, CANDIDATE],
        "kept unsure",
    ),
    "deletion lost from code that both sides took": (
        [{"c.py": A + FIX}, {"c.py": A}],
        [OTHER, {"c.py": A + FIX}],
        "kept dropped",
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_status(repo, lib, shape):
    old, new, expected = SHAPES[shape]
    report = review(repo, lib, lib.line("old", *old)[-1], lib.line("new", *new)[-1])
    assert statuses(report) == expected.split()
    assert [f.rule for f in report.findings] == ["dropped-patch"] * ("dropped" in expected)
    assert report.not_checked == ()


def test_the_command_restores_the_patches_with_those_they_build_on(repo, lib):
    old = lib.line("old", {"a.py": A + "x = 1\n"}, {"a.py": A + "x = 2\n"}, {"b.py": B + FIX})
    [new] = lib.line("new", OTHER)
    report = review(repo, lib, old[-1], new)
    [finding] = report.findings
    assert [step.place.commit for step in finding.evidence[2:]] == old[1:]
    assert finding.evidence[2].place.repository_url == "https://git.invalid/ml/lib"

    repo.git("clone", "--quiet", "-c", "user.name=A", "-c", "user.email=a@b", lib.path, PATH)
    subprocess.run(finding.actions[0].command, shell=True, cwd=repo.path, check=True)
    repo.commit()
    assert statuses(repo.review(*RULES, base="HEAD~2")) == ["kept"] * 3


def test_a_trailer_waives_it(repo, lib):
    bump(repo, *lib.diverge())
    repo.commit(message=f"Explain\n\nReviewbot-Waive: dropped-patch {PATH} not needed now")
    report = repo.review(*RULES, base="HEAD~2", submodule_sources=[lib.path])
    assert (report.findings, len(report.waived)) == ((), 1)


def test_a_switch_of_branch_is_summarised(repo, lib, monkeypatch):
    monkeypatch.setattr(dropped_patch, "_COMMITS_SHOWN", 1)
    monkeypatch.setattr(dropped_patch, "_COMMITS_TO_PICK", 2)
    monkeypatch.setattr(judging, "MAX_COMMITS", 3)
    old = lib.line("old", *({f"{name}.py": lines(name)} for name in "wxyz"))
    report = review(repo, lib, old[-1], *lib.line("new", OTHER))
    text = said(report.findings[0])
    assert "Also absent: 2 later commits" in text
    assert "lacks the edits of" in report.findings[0].summary
    assert "cherry-pick" not in text
    assert "not 1 more" in report.not_checked[0].reason


def test_edits_made_in_a_merge_are_not_passed_as_kept(repo, lib):
    lib.line("side", {"side.py": FIX})
    lib.line("old", OTHER)
    lib.git("merge", "--quiet", "--no-commit", "side")
    old = lib.commit({"a.py": A + "slipped_in = True\n"})
    report = review(repo, lib, old, *lib.line("new", {"side.py": FIX, **OTHER}))
    assert statuses(report) == ["kept", "kept", "unsure"]


def test_the_leftover_of_a_commit_that_upstream_squashed_is_not_dropped(repo, lib):
    [squashed] = lib.line("main", {"a.py": A + FIX})
    lib.line("old", {"a.py": A + FIX + "debug = True\n"})
    lib.git("merge", "--quiet", "--strategy=ours", "--no-edit", squashed)
    old = lib.git("rev-parse", "HEAD")
    lib.branch("main", squashed)
    assert statuses(review(repo, lib, old, lib.commit(OTHER))) == ["unsure", "kept"]


def test_a_rewritten_history_is_judged_by_content(repo, lib):
    [old] = lib.line("old", {"a.py": A + FIX})
    lib.git("checkout", "--quiet", "--orphan", "imported")
    report = review(repo, lib, old, lib.commit({"a.py": A}, "Import"))
    assert statuses(report) == ["kept", "dropped"]
    assert "share no history" in said(report.findings[0])


def test_a_file_too_large_to_read_is_admitted(repo, lib, monkeypatch):
    monkeypatch.setattr(patches, "MAX_FILE_BYTES", 10)
    report = review(repo, lib, *lib.diverge())
    assert (statuses(report), report.findings) == (["unsure"], ())
    assert "too large" in report.not_checked[0].reason
