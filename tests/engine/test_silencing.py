"""What a change hides by a linter's own means is a listed waiver, and is never taken for mended."""

import pytest

from reviewbot.engine.fate import fates_of
from reviewbot.engine.review import Request
from reviewbot.render.text import render_text
from tests.linters.support import UNSORTED, hooks
from tests.support import said

RUFF = {"ruff.toml": '[lint]\nselect = ["E4", "F", "I"]\n\n[format]\n'}
LOST = "print(lost)\n"
UNUSED = "import os\n"
CASES = {
    "noqa": ("undefined-name", {}, {"a.py": "x = 1\nprint(lost)  # noqa\n"}, "a.py", 2),
    "noqa for the file": ("undefined-name", {}, {"a.py": "# ruff: noqa: F821\n" + LOST}, "a.py", 1),
    "noqa in a string": ("undefined-name", {}, {"a.py": "print(lost, '# noqa')\n"}, "a.py", 1),
    "pylint": (
        "undefined-name",
        {},
        {"a.py": "print(lost)  # pylint: disable=undefined-variable\n"},
        "a.py",
        1,
    ),
    "builtins": (
        "undefined-name",
        {},
        {"a.py": LOST, "pyproject.toml": '[tool.ruff]\nbuiltins = ["lost"]\n'},
        "pyproject.toml",
        1,
    ),
    "extended settings": (
        "undefined-name",
        {"ruff.toml": 'extend = "ci/more.toml"\n', "ci/more.toml": ""},
        {"a.py": LOST, "ci/more.toml": 'lint.per-file-ignores = {"a.py" = ["F821"]}\n'},
        "ci/more.toml",
        1,
    ),
    "redefinition": (
        "duplicate-definition",
        {},
        {"a.py": "def f():\n    return 1\ndef f():  # noqa: F811\n    return 2\n"},
        "a.py",
        3,
    ),
    "gitignore": (
        "broken-import",
        {"pkg/__init__.py": "", ".gitignore": "*.log\n"},
        {"pkg/a.py": "from pkg.made import x\n", ".gitignore": "*.log\n/pkg/made.py\n"},
        ".gitignore",
        2,
    ),
    "gitattributes": (
        "merge-conflict",
        {},
        {
            "a.c": "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> x\n",
            ".gitattributes": "* conflict-marker-size=9",
        },
        ".gitattributes",
        1,
    ),
    "lint": ("lint", RUFF, {"a.py": "import os  # noqa: F401 it registers\n"}, "a.py", 1),
    "format": ("lint", RUFF, {"a.py": "# fmt: off\nx = [1,2]\n"}, "a.py", 1),
    "exclude": (
        "lint",
        RUFF,
        {"a.py": UNUSED, "ruff.toml": 'exclude = ["a.py"]\n' + RUFF["ruff.toml"]},
        "ruff.toml",
        1,
    ),
    "no hook": (
        "lint",
        hooks({"id": "ruff"}),
        {"a.py": UNUSED, ".pre-commit-config.yaml": None},
        ".pre-commit-config.yaml",
        None,
    ),
    "order": ("import-order", RUFF, {"a.py": "# isort: skip_file\n" + UNSORTED}, "a.py", 1),
}


@pytest.mark.parametrize(("rule", "base", "head", "path", "line"), CASES.values(), ids=CASES)
def test_what_the_change_silences_is_listed_with_the_line_that_does_it(
    repo, rule, base, head, path, line
):
    repo.commit(base)
    repo.commit(head)
    report = repo.review(rule)
    [waived] = report.waived
    assert (report.findings, waived.finding.rule, waived.source) == ((), rule, "linter")
    assert (waived.place.path, waived.place.line) == (path, line)
    assert waived.finding.summary in render_text(report)


@pytest.mark.parametrize("case", ["noqa", "builtins", "gitignore"])
def test_a_blocker_stands_where_the_author_may_not_waive_it(repo, case):
    rule, base, head, *_ = CASES[case]
    repo.commit(base)
    repo.commit(head)
    [finding] = repo.review(rule, may_waive_blockers=False).findings
    assert "The change silences this" in said(finding)
    assert "cannot waive its own blocker" in said(finding)


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ({"a.py": "print(lost)  # noqa\n"}, {"a.py": "print(lost, 1)  # noqa\n"}),
        ({"a.py": LOST}, {"a.py": "print(lost)  # noqa: F821\n"}),
        ({"a.py": "# ruff: noqa\n"}, {"a.py": "# ruff: noqa\n" + LOST}),
        ({}, {"a.py": "print(  # noqa\n    1\n)\n"}),
    ],
    ids=["edited line", "old fault", "the base's comment", "nothing to hide"],
)
def test_what_the_base_had_or_allowed_is_not_listed(repo, base, head):
    repo.commit(RUFF | base)
    repo.commit(head)
    report = repo.review("undefined-name", "lint", may_waive_blockers=False)
    assert (report.findings, report.waived) == ((), ())


@pytest.mark.parametrize(
    "later", [{"a.py": "print(lost)  # noqa\n"}, {"ruff.toml": 'builtins = ["lost"]\n'}]
)
def test_a_replay_does_not_take_silenced_for_removed(repo, later):
    base, head = repo.commit(), repo.commit({"a.py": LOST})
    report = repo.review("undefined-name")
    request = Request(repo=repo.path, base=base, head=head, offline=True)
    assert [fate.status for fate in fates_of(request, report, [repo.commit(later)])] == [
        "still-there"
    ]


def test_a_long_list_of_silenced_lint_is_counted(repo):
    repo.commit(RUFF)
    repo.commit({f"m{n}.py": "import os  # noqa\n" for n in range(12)})
    text = render_text(repo.review("lint"))
    assert "12 new lint problems in 12 files." in text
    assert "9 more in 9 files" in text
    assert "No findings, 1 waived." in text


@pytest.mark.parametrize(
    "settings",
    [
        {".flake8": "[flake8]\n"},
        {"setup.cfg": "[flake8]\nmax-line-length = 99\n"},
        {"pyproject.toml": "[tool.black]\n"},
        {".pre-commit-config.yaml": "repos:\n- hooks:\n  - id: pylint\n"},
        hooks({"id": "flake8"}),
        {".github/workflows/a.yml": "jobs:\n  a:\n    steps:\n    - run: python -m flake8 src\n"},
    ],
)
def test_a_linter_that_we_do_not_run_is_not_checked(repo, settings):
    repo.commit(settings)
    repo.commit({"a.py": UNUSED})
    report = repo.review("lint")
    [gap] = report.not_checked
    assert (report.checked, "which reviewbot does not run" in gap.reason) == ((), True)


def test_with_no_linter_the_rules_are_not_listed_as_checked(repo):
    repo.commit({"pyproject.toml": '[project]\ndependencies = [\n  "flake8",\n]\n'})
    repo.commit({"a.py": UNSORTED})
    report = repo.review("lint", "import-order")
    assert (report.checked, report.not_checked, len(report.not_applicable)) == ((), (), 2)


def test_beside_ruff_another_linter_is_named(repo):
    repo.commit(RUFF | {".pylintrc": ""})
    repo.commit({"a.py": "x = 1\n"})
    assert "also uses pylint, which did not run" in render_text(repo.review("lint"), verbose=True)


@pytest.mark.parametrize(
    "source",
    [
        '"""\n#\nruff: noqa\n"""\n' + LOST,
        "print(lost)  # type: ignore[name-defined\n",
        "print(lost)  # noqa noqa\n",
        "print(lost)  #\f noqa\n",
    ],
)
def test_no_spelling_of_a_comment_hides_a_blocker_unseen(repo, source):
    assert (
        len(repo.review_change("undefined-name", {}, {"a.py": source}, may_waive_blockers=False))
        == 1
    )


def test_an_ignore_pattern_that_is_about_no_module_costs_no_second_run(repo, monkeypatch):
    repo.commit({"pkg/__init__.py": "", ".gitignore": "/pkg/made.py\n"})
    repo.commit({"pkg/a.py": "import pkg.made\n", ".gitignore": "*.swp\n/pkg/made.py\n"})
    monkeypatch.delattr("reviewbot.engine.silencing.with_entries")
    report = repo.review("broken-import")
    assert (report.findings, report.waived, report.not_checked) == ((), (), ())
