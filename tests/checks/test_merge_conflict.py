import os
import shlex
import shutil

import pytest

from reviewbot.render.markdown import render_markdown
from reviewbot.render.text import render_text
from tests.submodules.support import PATH, Library, gitmodules
from tests.support import said

RULE = "merge-conflict"
BLOCK = "<<<<<<< HEAD\na = 1\n||||||| base\n=======\na = 2\n>>>>>>> main\n"
GAP = "".join(f"x{number} = {number}\n" for number in range(8))


def diverge(repo, base, tip, head, pins=({}, {}, {})):
    """Leaves `change` checked out, and returns the tip of `main`."""
    start = repo.commit(base, pins=pins[0])
    moved = repo.commit(tip, pins=pins[1])
    repo.branch("change", start)
    repo.commit(head, pins=pins[2])
    return moved


def test_left_over_markers(repo):
    head = {
        "code.py": BLOCK,
        "crlf.yaml": BLOCK.replace("\n", "\r\n").encode(),
        "divider.py": "a = 1\n=======\na = 2\n",
        "docstring.py": f'"""Doc.\n{BLOCK}"""\n',
        "fenced.md": f"Install it:\n```\n{BLOCK}```\n",
        "fenced_between.md": f"````\n```\n````\n{BLOCK}```\nx\n```\n",
        "opening.txt": "a\n<<<<<<< Updated upstream\n",
        "tests/test_conflicts.py": BLOCK,
    }
    found = repo.review_change(RULE, {"fenced.md": "Install it:\n```\na = 2\n```\n"}, head)
    assert [finding.path for finding in found] == list(head)
    assert "4 left-over conflict markers" in found[0].summary


def test_markers_in_a_new_code_block_are_an_example(repo):
    old = "Rebase:\n```\ngit rebase main\n```\n"
    head = {
        "new.md": f"You may see:\n```text\n{BLOCK}```\n",
        "longer.md": f"{old}```\n{BLOCK}```\n",
        "refilled.md": old.replace("git rebase main\n", BLOCK),
        "nested.markdown": f"````md\n```\n{BLOCK}```\n````\n",
        "tabs.mdx": f"<Tab>\n~~~\n{BLOCK}~~~\n</Tab>\n",
        "unclosed.md": "Search for:\r\n```\r\n<<<<<<< HEAD",
    }
    assert repo.review_change(RULE, {"longer.md": old, "refilled.md": old}, head) == ()


def test_markers_that_are_old_or_on_purpose(repo):
    head = {
        "old.txt": f"{BLOCK}more\n",
        "guide.md": f"A conflict looks like this:\n```\n{BLOCK}```\n\nRecipes\n=======\n",
        "sample.py": f'TEXT = """\n{BLOCK}"""\n',
        "numpy_style.py": '"""\nReturns\n=======\n"""\ndef (\n',
        "prompt.txt": "<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE\n",
        "banner.log": ">>>>>>> done <<<<<<<\n>>>>>>>\n",
        "tests/data/conflicted.txt": BLOCK,
        "sized.txt": BLOCK,
        "blob.dat": b"\0\n" + BLOCK.encode(),
    }
    base = {"old.txt": BLOCK, ".gitattributes": "sized.txt conflict-marker-size=32"}
    assert repo.review_change(RULE, base, head) == ()


def test_conflicts_are_described_and_lead_the_blockers(repo):
    base = {"a.py": f"{GAP}import os\n", "gone.txt": "a\n", "clean.txt": GAP}
    tip = {"a.py": f"{GAP}import re\n", "gone.txt": None, "é new.txt": "c\n"}
    head = {"a.py": f"# Top\n{GAP}import io\n", "gone.txt": "b\n", "é new.txt": "b\n"}
    diverge(repo, base, tip, head | {"0.yaml": "k: 1\nk: 2\n"})
    report = repo.review(RULE, "duplicate-definition", base="main")
    assert [(f.path, f.line, f.summary.partition(": ")[2]) for f in report.findings[1:]] == [
        ("a.py", 10, "both sides edit 1 import block."),
        ("gone.txt", None, "the base deleted it, and this change edits it."),
        ("é new.txt", None, "both sides add it, with different contents."),
    ]
    assert "blockers\n\n1. The change conflicts with the base" in render_markdown(report)


def test_working_tree_is_merged_and_nothing_is_written(repo):
    diverge(repo, {"a.txt": "a\n"}, {"a.txt": "b\n"}, {})
    repo.write({"a.txt": "c\n"})
    before = sorted(repo.path.rglob("*"))
    assert [f.path for f in repo.review(RULE, base="main", head=None).findings] == ["a.txt"]
    assert sorted(repo.path.rglob("*")) == before


def test_built_in_drivers_apply_and_configured_ones_never_run(repo, tmp_path, monkeypatch):
    files = ("log.txt", "a.txt")
    base = {".gitattributes": "log.txt merge=union\na.txt merge=mine\n"}
    diverge(repo, base | dict.fromkeys(files, "a\n"), *(dict.fromkeys(files, t) for t in "bc"))
    command = f"touch {shlex.quote(str(tmp_path / 'ran'))}"
    repo.git("config", "merge.mine.driver", command)
    for name, value in (("COUNT", "1"), ("KEY_0", "merge.mine.driver"), ("VALUE_0", command)):
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    [finding] = repo.review(RULE, base="main").findings
    assert (finding.path, finding.evidence[-1].place.path) == ("a.txt", ".gitattributes")
    assert finding.group is None
    assert "driver `mine`, which neither this review nor GitHub runs" in finding.evidence[-1].text
    assert not (tmp_path / "ran").exists()


def test_old_git_is_admitted(repo, tmp_path, monkeypatch):
    diverge(repo, {"a.txt": "a\n"}, {"a.txt": "b\n"}, {"a.txt": "c\n"})
    wrapper = tmp_path / "git"
    real = shlex.quote(shutil.which("git"))
    wrapper.write_text(f'#!/bin/sh\ncase "$*" in *merge-tree*) exit 129;; esac\nexec {real} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    [gap] = repo.review(RULE, base="main").not_checked
    assert (gap.path, gap.remedy) == (None, "Install git 2.38 or later.")


@pytest.mark.parametrize(
    ("head_pin", "has_source", "conflicts", "gaps"),
    [("newer", True, [], []), ("forked", True, [PATH], []), ("newer", False, [], [PATH])],
)
def test_pin_moved_by_both_sides(repo, tmp_path, head_pin, has_source, conflicts, gaps):
    library = Library(tmp_path / "lib")
    older, newer = library.line("main", {"c.py": "1"}, {"c.py": "2"})
    [forked] = library.line("fork", {"d.py": "1"})
    pins = (library.root, older, {"newer": newer, "forked": forked}[head_pin])
    diverge(repo, gitmodules(), {}, {}, [{PATH: pin} for pin in pins])
    report = repo.review(RULE, base="main", submodule_sources=[library.path] * has_source)
    assert [finding.path for finding in report.findings] == conflicts
    assert [gap.path for gap in report.not_checked] == gaps


def test_heads_up_cites_each_line_on_its_own_side(repo):
    base = {"a.py": f"import os\n{GAP}", "b.yaml": GAP.replace(" =", ":")}
    tip = {"a.py": GAP, "b.yaml": f"seed: 1\n{base['b.yaml']}"}
    head = {"a.py": f"{base['a.py']}os.sep\n", "b.yaml": f"{base['b.yaml']}seed: 2\n"}
    moved = diverge(repo, base, tip, head | {"c.py": "already_broken"})
    report = repo.review(RULE, base="main")
    name, key = report.findings
    assert (name.path, name.line, name.excerpt, name.severity) == ("a.py", 10, "os.sep", "warning")
    assert "Once rebased: restore `import os`" in said(name)
    assert not name.actions[0].edits
    places = [(step.place.commit, step.place.line) for step in key.evidence[1:3]]
    assert places == [(moved, 1), (report.head, 9)]
    assert "### Rebase heads-ups" in render_markdown(report)
    assert render_text(report).startswith("Rebase heads-ups\n")


def test_heads_up_follows_a_rename_on_the_base(repo):
    source = f"import os\n{GAP}"
    diverge(repo, {"a.py": source}, {"a.py": None, "b.py": GAP}, {"a.py": f"{source}os.sep\n"})
    assert [(f.path, f.line) for f in repo.review(RULE, base="main").findings] == [("a.py", 10)]


@pytest.mark.parametrize("head", ["HEAD", None])
def test_heads_up_for_an_import_of_what_the_base_renamed(repo, head):
    base, tip = ({"pkg/data.py": f"def {name}(rows):\n    return rows\n"} for name in ("a", "b"))
    moved = diverge(repo, base, tip, {"tool.py": "from pkg.data import a\n"})
    report = repo.review(RULE, "broken-import", base="main", head=head)
    [finding] = report.findings
    assert (finding.rule, finding.path, finding.line) == (RULE, "tool.py", 1)
    assert [step.place.commit for step in finding.evidence[1:3]] == [report.head, moved]
    assert "`b`" in finding.actions[0].text
    assert "the head" not in said(finding)
