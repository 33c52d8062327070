import json
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruff.__main__ import find_ruff_bin

from reviewbot.linters import scope
from reviewbot.linters.rewrites import rewrites
from reviewbot.linters.runs import inside
from reviewbot.repo.edits import apply_edits
from tests.linters.support import OUR_RUFF, details, hooks, review_both
from tests.support.programs import program

RULE = "lint"
FLAKES = {"ruff.toml": 'lint.select = ["F"]'}
UNUSED = "import os\n"
FORMAT = hooks({"id": "ruff-format"})
OLD_FORMAT = hooks({"id": "ruff-format"}, rev="v0.10.0")


def found(findings):
    return [(each.path, each.symbol.split()[0]) for each in findings]


def workflow(**step):
    return {".github/workflows/ci.yml": json.dumps({"jobs": {"lint": {"steps": [step]}}})}


def fixed(repo, finding):
    return apply_edits((repo.path / finding.path).read_text(), finding.actions[0].edits)


@pytest.mark.parametrize(
    ("settings", "covered"),
    [
        ({}, ""),
        (FLAKES, "ab"),
        ({"a/pyproject.toml": "[tool.ruff]"}, "a"),
        (FLAKES | FORMAT, ""),
        (FLAKES | {"b/.ruff.toml": 'extend = "../ruff.toml"\nlint.ignore = ["F401"]'}, "a"),
        ({"ruff.toml": 'exclude = ["b"]'}, "a"),
        ({"pyproject.toml": '[tool.ruff.per-file-ignores]\n"a/*" = ["F"]'}, "b"),
        (hooks({"id": "ruff-check", "files": "^a/"}), "a"),
        (hooks({"id": "ruff"}, exclude="(?x)^(a/.* | c/.* | (d/)+.*)$"), "b"),
        (hooks({"id": "ruff", "args": ["--exit-zero"]}), ""),
        (hooks({"id": "ruff", "stages": ["manual"]}), ""),
        (
            hooks({"id": "ruff", "args": ["--config", "ci/r.toml"]})
            | {"ci/r.toml": "exclude=['a']"},
            "b",
        ),
        (hooks({"id": "ruff", "args": ["--config", "exclude = ['b']"]}), "a"),
        (hooks({"id": "ruff", "args": ["--isolated"]}) | {"ruff.toml": "exclude=['a']"}, "ab"),
        (
            hooks(
                {"id": "x", "entry": "uv run ruff check b", "pass_filenames": False}, repo="local"
            ),
            "b",
        ),
        (workflow(run="pip install ruff\nuv run --group dev ruff check \\\n  a"), "a"),
        (workflow(run="ruff check .", **{"working-directory": "b"}), "b"),
        (workflow(run="cd a && ruff check"), "a"),
        (workflow(run="ruff check . || true\nruff --version\necho ruff check"), ""),
        (workflow(uses="astral-sh/ruff-action@v3", **{"with": {"src": "./b"}}), "b"),
        (FLAKES | {"Makefile": "SRC := a\nlint:\n\t@ruff check $(SRC)"}, "a"),
        ({"tox.ini": "[testenv]\ndeps =\n  ruff == 0.8.6\n  ruff"}, ""),
    ],
)
def test_scope_is_the_repositorys_own(repo, settings, covered):
    findings = repo.review_change(RULE, settings, {"a/x.py": UNUSED, "b/x.py": UNUSED})
    assert found(findings) == [(f"{folder}/x.py", "F401") for folder in covered]


@pytest.mark.parametrize(
    ("files", "pin"),
    [
        ({"pyproject.toml": '[dependency-groups]\ndev = ["ruff==0.8.6"]'}, "0.8.6"),
        ({"requirements-dev.txt": "pytest-ruff==0.4.1\nruff~=0.8.0"}, "0.8.x"),
        ({"uv.lock": '[[package]]\nname = "ruff"\nversion = "0.7.4"'}, "0.7.4"),
        ({"ruff.toml": 'required-version = "==0.6.9"'}, "0.6.9"),
        (hooks({"id": "ruff"}, rev="v0.5.7") | {"requirements.txt": "ruff==0.8.6"}, "0.5.7"),
        (
            {
                ".pre-commit-config.yaml": "repos:\n- repo: r\n  rev: abc123  # frozen: v0.4.10\n"
                "  hooks: [{id: ruff}]"
            },
            "0.4.10",
        ),
    ],
)
def test_names_the_version_used_and_the_pin(repo, files, pin):
    report = review_both(repo, RULE, FLAKES | files, {"a.py": UNUSED})
    assert found(report.findings) == [("a.py", "F401")]
    assert details(report).startswith(f"Ran ruff {OUR_RUFF} in place of the pinned {pin},")


@pytest.mark.parametrize("entry", ["absolute", "relative"])
def test_the_pinned_ruff_is_taken_from_absolute_path_entries_only(repo, monkeypatch, entry):
    script = f'[ "$1" = --version ] && echo ruff 0.8.99 || exec "{find_ruff_bin()}" "$@"'
    program(repo.path.parent / "bin", "ruff", script)
    monkeypatch.chdir(repo.path.parent)
    folder = repo.path.parent / "bin" if entry == "absolute" else "bin"
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    report = review_both(repo, RULE, hooks({"id": "ruff"}, rev="v0.8.99"), {"a.py": UNUSED})
    assert found(report.findings) == [("a.py", "F401")]
    assert ("Ran ruff 0.8.99" in details(report)) == (entry == "absolute")


@pytest.mark.parametrize(
    ("settings", "source", "by_old", "by_ours"),
    [
        ('lint.select = ["RUF"]', "def f(p):\n    a, b = p\n    return a\n", [], ["RUF059"]),
        ("", "l = 1\n\n\ndef f(a=[]):\n    return a\n", ["E741"], ["B006"]),
        ('lint.select = ["FA", "B905"]', "zip([], [])\n", [], ["B905"]),  # by the default target
    ],
)
@pytest.mark.parametrize("rev", ["v0.8.6", OUR_RUFF])
def test_rules_are_those_of_the_pinned_version(repo, rev, settings, source, by_old, by_ours):
    base = hooks({"id": "ruff"}, rev=rev) | {"ruff.toml": settings}
    findings = repo.review_change(RULE, base, {"a.py": source})
    assert [rule for _, rule in found(findings)] == (by_ours if rev == OUR_RUFF else by_old)


@pytest.mark.parametrize(("rev", "severity"), [("v0.9.9", "note"), (OUR_RUFF, "blocker")])
def test_a_stand_in_does_not_assert_a_rule_that_may_have_grown(repo, rev, severity):
    base = hooks({"id": "ruff"}, rev=rev) | {
        "ruff.toml": 'lint.select = ["F401", "RUF005"]',
        ".reviewbot.toml": '[rules.lint]\nseverity = "blocker"',
    }
    # Ruff 0.9.9 does not report a slice.
    source = "import os\n\n\ndef f(a):\n    return a[1:] + [1]\n"
    findings = repo.review_change(RULE, base, {"a.py": source})
    assert [(each.line, each.severity) for each in findings] == [(1, "blocker"), (5, severity)]
    assert ("may accept this" in findings[1].summary) == (severity == "note")


def test_the_target_comes_from_requires_python(repo):
    project = '[project]\nrequires-python = ">=3.12"\n[tool.ruff.lint]\nselect = ["B905", "UP038"]'
    base = hooks({"id": "ruff"}, rev="v0.8.6") | {"pyproject.toml": project}
    assert found(repo.review_change(RULE, base, {"a.py": "zip([], [])\n"})) == [("a.py", "B905")]


def test_an_isolated_hook_does_not_hide_the_settings_from_the_next(repo):
    isolated = {"id": "ruff", "args": ["--isolated", "--select=E9"]}
    base = hooks(isolated, {"id": "ruff"}) | {"ruff.toml": 'lint.select = ["T201"]'}
    assert found(repo.review_change(RULE, base, {"a.py": "print()\n"})) == [("a.py", "T201")]


def test_old_violations_survive_renames_moves_and_edits(repo):
    long = f"def first():\n    return {'1 + ' * 30}1\n"
    rest = "\n\ndef second():\n    return missing\n" + "\n\nx = 1" * 30 + "\n"
    base = {"ruff.toml": 'lint.select = ["E501", "F"]', "a.py": long + rest}
    edited = long.replace("first", "renamed").replace("return", "return 2 +")
    findings = repo.review_change(RULE, base, {"a.py": None, "b.py": rest + long})
    assert findings == ()
    assert repo.review_change(RULE, {}, {"b.py": rest + edited}) == ()


def test_a_second_violation_of_the_same_kind_is_new(repo):
    old = "def old():\n    return missing\n"
    head = {"a.py": "def new():\n    return missing\n" + old}
    (finding,) = repo.review_change(RULE, FLAKES | {"a.py": old}, head)
    assert (finding.line, finding.summary) == (2, "ruff F821 in `new`: Undefined name `missing`.")


def test_a_fix_that_would_also_mend_an_old_violation_is_not_safe(repo):
    base = FLAKES | {"a.py": "from os import path, sep\n\nprint(sep)\n"}
    (finding,) = repo.review_change(RULE, base, {"a.py": "from os import path, sep\n"})
    assert "`os.sep`" in finding.summary
    assert not finding.actions[0].safe


def test_fixes_count_columns_in_characters(repo):
    (finding,) = repo.review_change(RULE, FLAKES, {"é x.py": 'print("é😀", f"a")\n'})
    assert fixed(repo, finding) == 'print("é😀", "a")\n'


def test_a_new_syntax_error_is_one_finding(repo):
    findings = repo.review_change(RULE, FLAKES, {"a.py": "def f(:\n"})
    assert found(findings) == [("a.py", "invalid-syntax")]


@pytest.mark.parametrize(("added", "admitted"), [("extend-select", ["ruff.toml"]), ("ignore", [])])
def test_stricter_settings_admit_the_untouched_files(repo, added, admitted):
    head = {"ruff.toml": FLAKES["ruff.toml"] + f'\nlint.{added} = ["B"]'}
    assert [
        gap.path for gap in review_both(repo, RULE, FLAKES | {"a.py": ""}, head).not_checked
    ] == admitted


def test_only_newly_unformatted_statements_are_reported_and_fixed(repo):
    base = FORMAT | {"a.py": "old=1\nedited = f(1,2)\nlast = 3\n"}
    head = {"a.py": "old=1\nedited = f(1,3)\nlast = 3\nnew = [\n    1\n]\n"}
    (finding,) = repo.review_change(RULE, base, head)
    assert "lines 4-6" in finding.summary
    assert fixed(repo, finding) == "old=1\nedited = f(1,3)\nlast = 3\nnew = [1]\n"


def test_part_of_a_new_indentation_is_not_applied(repo):
    base = FORMAT | {"a.py": "if a:\n  b()\n"}
    (finding,) = repo.review_change(RULE, base, {"a.py": "if a:\n  b()\n  c()\n"})
    assert not finding.actions[0].safe


@pytest.mark.parametrize(
    ("settings", "findings"),
    [("[tool.ruff.format]", 1), ("[tool.ruff]", 0), ("[tool.ruff.format]\n[tool.black]", 0)],
)
def test_format_settings_alone_mean_that_the_formatter_is_used(repo, settings, findings):
    assert (
        len(repo.review_change(RULE, {"pyproject.toml": settings}, {"a.py": "x=1\n"})) == findings
    )


def test_a_format_target_does_not_count_beside_a_black_hook(repo):
    base = hooks({"id": "black"}) | {"Makefile": "try:\n\truff format ."}
    report = review_both(repo, RULE, base, {"a.py": "x=1\n"})
    assert (report.findings, "uses black" in report.not_checked[0].reason) == ((), True)


@pytest.mark.parametrize(
    ("base", "source", "is_certain"),
    [
        ({}, "x=1\n", True),
        ({"a.py": "f = lambda:1\n"}, "f = lambda:1\nx=1\n", True),
        ({}, "f = lambda:1\n", False),
        ({}, "x = f(\n    1\n)  # noqa\n", False),
        ({"a.py": "old=1\n"}, "old=1\nx=1\n", False),
        ({"ruff.toml": "format.preview = true"}, "x=1\n", False),
        (hooks({"id": "ruff-format"}, rev="v0.8.6"), 'x = f"{a+b}"\n', False),
    ],
)
def test_another_formatter_version_reports_only_what_is_stable(repo, base, source, is_certain):
    report = review_both(repo, RULE, OLD_FORMAT | base, {"a.py": source})
    assert (len(report.findings), len(report.not_checked)) == (is_certain, not is_certain)


def test_settings_cannot_make_ruff_write(repo, tmp_path):
    out = tmp_path / "out"
    args = ["--output-file", f"{out}/a", f"--cache-dir={out}/b", "--config", f"cache-dir='{out}'"]
    settings = f'cache-dir = "{out}"\nfix = true\nfix-only = true\nsrc = ["$UNSET", "{out}"]'
    base = hooks({"id": "ruff", "args": ["--fix", *args]}) | {"ruff.toml": settings}
    assert found(repo.review_change(RULE, base, {"a.py": UNUSED})) == [("a.py", "F401")]
    assert not out.exists()


def test_the_users_own_settings_do_not_leak_in(repo, tmp_path, monkeypatch):
    for name in ("home/.config/ruff/ruff.toml", "temp/ruff.toml"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text('lint.ignore = ["F"]')
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("RUFF_OUTPUT_FILE", str(tmp_path / "out"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temp"))
    findings = repo.review_change(RULE, hooks({"id": "ruff"}), {"a.py": UNUSED})
    assert found(findings) == [("a.py", "F401")]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"ruff.toml": 'extend = "../outside.toml"'}, "not a file of the repository"),
        ({"ruff.toml": 'extend = "ruff.toml"'}, "extend themselves"),
        ({"ruff.toml": 'lint.select = ["NOPE1"]'}, "NOPE1"),
        ({"ruff.toml": "["}, "not valid TOML"),
        (hooks({"id": "ruff", "args": ["--add-noqa"]}), "not supported"),
        (hooks({"id": "ruff", "files": "("}), "is invalid"),
        (hooks({"id": "ruff", "files": "(a+)+b"}), "takes too long"),
    ],
)
def test_settings_that_cannot_be_honoured_are_admitted(repo, monkeypatch, settings, reason):
    monkeypatch.setattr(scope, "_MATCH_SECONDS", 0.3)
    report = review_both(repo, RULE, settings, {"a" * 60 + ".py": UNUSED})
    (gap,) = report.not_checked
    assert (gap.path, report.findings, details(report)) == (*settings, (), "")
    assert reason in gap.reason


@pytest.mark.parametrize("path", ["/etc", "~/a", "$HOME", "../..", "**/../../..", ".*/.*", "C:/a"])
def test_paths_that_could_leave_the_tree_are_refused(path):
    assert inside("pkg", path) is None


def test_a_tree_path_that_climbs_is_not_written(repo):
    def make_tree(*rows):
        made = subprocess.check_output(
            ["git", "mktree"], cwd=repo.path, input="\n".join(rows), text=True
        )
        return made.strip()

    base = repo.commit(FLAKES | {"a.py": UNUSED})
    inner = make_tree(f"100644 blob {repo.git('rev-parse', 'HEAD:a.py')}\tb.py")
    tree = make_tree(repo.git("ls-tree", "HEAD"), f"040000 tree {inner}\t..")
    report = repo.review(RULE, base=base, head=repo.git("commit-tree", tree, "-p", base, "-m", "x"))
    assert [gap.path for gap in report.not_checked] == ["../b.py"]


@given(*[st.lists(st.sampled_from("abc\n"), max_size=30).map("".join)] * 2, st.integers(1, 3))
def test_rewrites_add_up_to_the_tools_output(before, after, size):
    before, after = before + "\n", after + "\n"
    end = before.count("\n") + 1

    def widen(lines):
        return range(max(1, lines.start - lines.start % size), min(end, lines.stop + size - 1))

    assert apply_edits(before, [each.edit("a") for each in rewrites(before, after, widen)]) == after
