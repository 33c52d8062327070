"""`--fix` does no damage."""

import os
import subprocess
import sys

import pytest

from reviewbot.engine.fix import review_and_fix
from reviewbot.engine.review import Request
from tests.support import ROOT

BASE = {
    "ruff.toml": '[lint]\nselect = ["F", "I"]\n',
    "pkg/__init__.py": "",
    "pkg/store.py": "def load(path):\n    return path\n",
}
UNSORTED = "import sys\nimport os\n\nprint(os, sys)\n"
SORTED = "import os\nimport sys\n\nprint(os, sys)\n"


def fix(repo, *select):
    return review_and_fix(Request(repo=repo.path, base="main", offline=True, select=select or None))


@pytest.fixture
def topic(repo):
    repo.commit(BASE)
    repo.branch("topic")
    return repo


@pytest.mark.parametrize("select", [(), ("lint",)])
def test_a_fix_that_breaks_another_file_is_refused_and_the_rest_are_made(topic, select):
    compat = "from pkg.store import load\n"
    use = "from pkg.compat import load\n\nprint(load(1))\n"
    topic.commit({"pkg/compat.py": compat, "use.py": use, "a.py": "import os\n\nprint(1)\n"})
    fixes = fix(topic, *select)
    assert (topic.path / "pkg/compat.py").read_text() == compat
    assert "import os" not in (topic.path / "a.py").read_text()
    [(finding, why)] = fixes.refused
    assert (finding.path, "would bring a new finding" in why) == ("pkg/compat.py", True)
    assert [finding.path for finding in fixes.report.findings] == ["pkg/compat.py"]


def test_code_is_deleted_only_once_git_holds_it(topic):
    topic.write({"a.py": "import plugin\n\nprint(1)\n"})
    [(_, why)] = fix(topic).refused
    assert "`import plugin`, which git does not hold" in why
    assert "import plugin" in (topic.path / "a.py").read_text()
    topic.git("add", "a.py")
    assert fix(topic).refused == []
    assert "plugin" not in (topic.path / "a.py").read_text()


def test_nor_is_it_replaced_by_pass(topic):
    topic.write({"a.py": "def register():\n    import plugin\n"})
    assert fix(topic).applied == []


def test_a_fix_does_not_break_an_excluded_file(repo):
    repo.commit(BASE | {".reviewbot.toml": 'exclude = ["use.py"]'})
    repo.branch("topic")
    repo.commit(
        {"pkg/compat.py": "from pkg.store import load\n", "use.py": "from pkg.compat import load\n"}
    )
    assert fix(repo).applied == []


def test_code_that_git_does_not_hold_is_still_sorted_and_rewritten(topic):
    topic.write({"a.py": UNSORTED + 'print(f"done")\n'})
    assert fix(topic).report.findings == ()
    assert (topic.path / "a.py").read_text() == SORTED + 'print("done")\n'


def test_a_file_keeps_its_owner_and_its_links(topic, tmp_path):
    topic.commit({"a.py": UNSORTED})
    file, link = topic.path / "a.py", tmp_path / "link"
    os.link(file, link)
    if os.geteuid() == 0:
        os.chown(file, 1234, 5678)
    before = file.stat()
    fix(topic)
    after = file.stat()
    assert (file.read_text(), link.read_text()) == (SORTED, SORTED)
    assert (after.st_uid, after.st_gid, after.st_mode) == (
        before.st_uid,
        before.st_gid,
        before.st_mode,
    )


def test_a_write_that_finds_no_room_leaves_the_file_as_it_was(topic):
    topic.commit({"a.py": "x = 1\n" * 1000})
    program = """if True:
        import resource, sys
        from pathlib import Path
        from reviewbot.model import Edit
        from reviewbot.repo.repository import Repository
        from reviewbot.repo.snapshot import Snapshot
        from reviewbot.repo.edits import rewrite
        with Repository(Path(sys.argv[1]), offline=True) as repository:
            resource.setrlimit(resource.RLIMIT_FSIZE, (6010, 6010))
            edit = Edit(path="a.py", line=1, old="", new="import something_long\\n")
            rewrite(Snapshot.of(repository, "HEAD"), "a.py", [[edit]])
    """
    command = [sys.executable, "-B", "-c", program, topic.path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert "File too large" in done.stderr
    assert (topic.path / "a.py").read_text() == "x = 1\n" * 1000
