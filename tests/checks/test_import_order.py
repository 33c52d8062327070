import os
import sys

import pytest
from isort.profiles import profiles

from reviewbot.engine.fix import review_and_fix
from reviewbot.engine.review import Request
from reviewbot.linters import isort_settings
from reviewbot.linters.import_text import import_layout, imported_paths
from tests.linters.support import OUR_ISORT, UNSORTED, details, hooks, review_both
from tests.support import said
from tests.support.programs import program

RULE = "import-order"
RUFF = {"ruff.toml": 'lint.select = ["I"]'}
ISORT = {"pyproject.toml": '[tool.isort]\nprofile = "black"'}
both_sorters = pytest.mark.parametrize("sorter", [RUFF, ISORT], ids=["ruff", "isort"])


def paths(findings):
    return [finding.path for finding in findings]


@pytest.mark.parametrize(
    ("settings", "tool"),
    [
        ({}, None),
        ({"ruff.toml": "line-length = 100"}, None),
        ({".editorconfig": "[*]\nindent_style = space"}, None),
        ({"ruff.toml": 'lint = {select = ["ALL"], ignore = ["I"]}'}, None),
        (RUFF | hooks({"id": "ruff", "args": ["--select=F"]}), None),
        (hooks({"id": "ruff"}, rev="v0.8.6"), None),
        (hooks({"id": "ruff"}), "ruff"),  # I001 has since become a default
        (hooks({"id": "ruff", "args": ["check", "--select", "I"]}, rev="v0.8.6"), "ruff"),
        ({"setup.cfg": "[isort]\nline_length = 90"}, "isort"),
        ({"tox.ini": "[tool:isort]\nknown_first_party = a,b"}, "isort"),
        (RUFF | ISORT, "ruff"),
        (ISORT | hooks({"id": "black"}), None),
        (ISORT | hooks({"id": "ruff"}, rev="v0.8.6"), None),
        (ISORT | {".github/workflows/a.yml": "jobs: {a: {steps: [run: black --check .]}}"}, None),
        (ISORT | hooks({"id": "black"}, {"id": "sort", "entry": "ci/isort.sh"}), "isort"),
        (ISORT | hooks({"id": "trailing-whitespace"}), "isort"),
        (RUFF | hooks({"id": "isort"}, rev="5.12.0"), "isort"),
        ({"Makefile": "lint:\n\tpython -m isort --check-only pkg"}, "isort"),
        ({"Makefile": "lint:\n\tisort --check-only other"}, None),
        ({".isort.cfg": "[settings]\nskip_glob = pkg/*"}, None),
        (hooks({"id": "isort", "args": ["--skip", "pkg"]}, rev=OUR_ISORT), None),
    ],
)
def test_uses_the_repositorys_own_sorter(repo, settings, tool):
    report = review_both(repo, RULE, settings, {"pkg/a.py": UNSORTED})
    assert report.not_checked == ()
    assert [f"as {tool} sorts" in each.summary for each in report.findings] == [True] * bool(tool)
    assert details(report).startswith(f"Ran {tool}") if tool else details(report) == ""


@both_sorters
@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("from os import sep, path\n", "`path` belongs before `sep`"),
        ("from os import path\nfrom os import sep\n", "should be merged"),
        ("import os\n\nimport sys\n", "a blank line does not belong before `import sys`"),
        ("import os, sys\n", "should be split"),
        ("if True:\n    import sys\n    import os\ntype A[T] = T\n", "`import os` belongs above"),
    ],
)
def test_says_what_is_wrong(repo, sorter, source, complaint):
    (finding,) = repo.review_change(RULE, sorter, {"a.py": source})
    assert complaint in finding.summary
    assert finding.actions[0].safe


@both_sorters
def test_an_unsorted_block_is_reported_only_when_it_gets_worse(repo, sorter):
    old = "import sys\nimport json\nimport os\n"
    body = "\n" + "".join(f"value_{n} = {n}\n" for n in range(20))
    base = {
        name: old + body.replace("value", name[:4]) for name in ("same.py", "worse.py", "move.py")
    }
    head = {
        "same.py": base["same.py"].replace("import os\n", "import os\nimport re\n"),
        "worse.py": base["worse.py"].replace("import os\n", "import os\nimport abc\n"),
        "move.py": None,
        "moved.py": base["move.py"],
    }
    (finding,) = repo.review_change(RULE, sorter | base, head)
    assert finding.path == "worse.py"
    assert "already unsorted" in said(finding)


def test_blank_lines_do_not_count_where_isort_ignores_whitespace(repo):
    spaced = "import os\n\nimport sys\n"
    head = {"a.py": spaced, "b.py": spaced + "\n\ndef f():\n    import re\n    import abc\n"}
    (finding,) = repo.review_change(RULE, {".isort.cfg": "[isort]\nignore_whitespace = true"}, head)
    assert (finding.path, finding.line) == ("b.py", 7)


def test_a_file_that_moves_into_scope_is_checked_whole(repo):
    base = hooks({"id": "isort", "files": "^core/"}, rev=OUR_ISORT) | {"tools/a.py": UNSORTED}
    findings = repo.review_change(RULE, base, {"tools/a.py": None, "core/a.py": UNSORTED})
    assert paths(findings) == ["core/a.py"]


@both_sorters
def test_first_party_packages_are_found_in_the_untouched_tree(repo, sorter):
    base = sorter | {"src/alpha/__init__.py": "", "src/alpha/io.py": "", "beta.py": ""}
    head = {
        "good.py": "import torch\n\nimport alpha.io\nimport beta\n",
        "bad.py": "import alpha.io\nimport beta\nimport torch\n",
    }
    assert paths(repo.review_change(RULE, base, head)) == ["bad.py"]


def test_isort_source_roots_and_namespace_packages(repo):
    base = {".isort.cfg": "[isort]\nsrc_paths = plugins/*", "plugins/a/bridge/x.py": ""}
    base |= {"plugins/a/space/core/y.py": ""}
    good = "import space.other\nimport torch\n\nimport bridge.missing\nimport space.core\n"
    assert repo.review_change(RULE, base, {"a.py": good}) == ()


@pytest.mark.parametrize(("rev", "rejected"), [("v0.8.6", "new.py"), ("v0.14.0", "old.py")])
def test_ruffs_first_party_test_follows_the_pin(repo, rev, rejected):
    base = RUFF | hooks({"id": "ruff"}, rev=rev) | {"space/core/__init__.py": ""}
    head = {
        "old.py": "import torch\n\nimport space.other\n",
        "new.py": "import space.other\nimport torch\n",
    }
    assert paths(repo.review_change(RULE, base, head)) == [rejected]


@pytest.mark.parametrize(("rev", "rejected"), [("5.12.0", ["a.py"]), (OUR_ISORT, [])])
def test_isorts_black_profile_follows_the_pin(repo, rev, rejected):
    base = hooks({"id": "isort", "args": ["--profile=black"]}, rev=rev)
    head = {"a.py": "from os import (\n    path,\n    sep,\n)\n"}
    assert paths(repo.review_change(RULE, base, head)) == rejected


def test_wrapping_around_a_comment_is_admitted_under_another_version(repo):
    source = f"from {'a' * 40} import (  # noqa: F401\n    {'B' * 30} as C,\n)\n"
    report = review_both(repo, RULE, ISORT | hooks({"id": "isort"}, rev="5.12.0"), {"a.py": source})
    assert report.findings == ()
    assert [(gap.path, gap.remedy) for gap in report.not_checked] == [
        ("a.py", "Put isort 5.12.0 on PATH.")
    ]


def test_the_pinned_isort_on_path_is_used(repo, tmp_path, monkeypatch):
    script = (
        f'[ "$1" = --version ] && echo VERSION 5.0.99 || exec "{sys.executable}" -Im isort "$@"'
    )
    program(tmp_path / "bin", "isort", script)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    report = review_both(repo, RULE, hooks({"id": "isort"}, rev="5.0.99"), {"a.py": UNSORTED})
    assert paths(report.findings) == ["a.py"]
    assert details(report) == "Ran isort 5.0.99, the pinned version"


def test_the_known_profiles_are_isorts():
    assert set(isort_settings._PROFILES) == set(profiles)


def test_no_sorter_runs_when_imports_are_unchanged(repo):
    base = ISORT | {"a.py": UNSORTED + "\nx = 1\n"}
    report = review_both(repo, RULE, base, {"a.py": UNSORTED + "\nx = 2\n"})
    assert (report.findings, report.not_checked, details(report)) == ((), (), "")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from a import (\n  b,  # (c)\n  d,\n)\n", "from a import (\n  b,  # (c)\n  a,\n)\n"),
        ("from a import b, \\\n  c\n", "from a import b, \\\n  a\n"),
        ("import a\n\nx = 1\n", "import a\n\ndef x(): ...\n"),
        ("import b\nx = 1\nimport a\n", "import b\nimport a\n"),
        ("# isort: skip_file\n\nimport b\n", "\nimport b\n"),
    ],
)
def test_layout_sees_every_edit_that_a_sorter_would(before, after):
    assert import_layout(before) != import_layout(after)


def test_imported_paths():
    source = "import a.b as c, d\nfrom . import e\nfrom f.g import (  # h\n  i as j,\n)\n"
    assert imported_paths(source) == {"a/b", "d", "f/g", "f/g/i"}


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ("formatter = example", "needs a plugin"),
        ("sort_order = example", "needs a plugin"),
        ("profile = example", "needs a plugin"),
        ("indent = 99999999999", "out of range"),
        ("py_version = 1", "failed with these settings"),
    ],
)
def test_settings_that_cannot_be_honoured_are_admitted(repo, setting, reason):
    report = review_both(repo, RULE, {".isort.cfg": f"[isort]\n{setting}"}, {"a.py": UNSORTED})
    (gap,) = report.not_checked
    assert (gap.path, report.findings, details(report)) == (".isort.cfg", (), "")
    assert reason in gap.reason


def test_isort_does_not_look_outside_the_tree(repo, tmp_path):
    (tmp_path / "outside/alpha").mkdir(parents=True)
    outside = tmp_path / "outside"
    settings = (
        f"[isort]\nsrc_paths = {outside}\nknown_first_party = {outside}/\ndirectory = {outside}"
    )
    head = {"a.py": "import alpha\nimport torch\n"}
    assert repo.review_change(RULE, {".isort.cfg": settings}, head) == ()


@both_sorters
def test_a_file_that_does_not_parse_is_admitted(repo, sorter):
    report = review_both(repo, RULE, sorter, {"a.py": UNSORTED + "def f(:\n", "b.py": UNSORTED})
    assert paths(report.not_checked) == ["a.py"]
    assert paths(report.findings) == ["b.py"]


@both_sorters
def test_fix_keeps_line_endings_and_comments(repo, sorter):
    repo.commit(sorter)
    repo.write({"a.py": "# Café\r\n\r\nimport sys\r\n\r\n# why\r\nimport os\r\n".encode()})
    request = Request(repo=repo.path, base="main", select=[RULE], offline=True)
    assert review_and_fix(request).report.findings == ()
    fixed = "# Café\r\n\r\n# why\r\nimport os\r\nimport sys\r\n"
    assert (repo.path / "a.py").read_bytes() == fixed.encode()


def test_an_import_that_the_sorter_would_remove_is_not_fixed(repo):
    base = {".isort.cfg": "[isort]\nremove_imports = sys"}
    (finding,) = repo.review_change(RULE, base, {"a.py": UNSORTED})
    assert not finding.actions[0].safe


def test_a_declared_run_counts_while_its_script_names_the_tool(repo):
    declared = '[[rules.import-order.runs]]\ncommand = "isort"\nscript = "go"\npaths = ["/tests/"]'
    base = {".reviewbot.toml": declared, "go": "set -e\nisort $FILES\n"}
    (finding,) = repo.review_change(RULE, base, {"tests/a.py": UNSORTED, "b.py": UNSORTED})
    assert (finding.path, finding.evidence[0].place.line) == ("tests/a.py", 2)
    assert repo.review_change(RULE, {"go": "# isort\n"}, {"tests/c.py": UNSORTED}) == ()
