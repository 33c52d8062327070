"""A review imports only what its change can concern, since imports are most of a small one."""

import re

import pytest

from tests.support import run_cli

# Each name stands for all that is under it, and without a last dot, for itself too.
NEVER_FOR_A_SMALL_EDIT = [
    *("anthropic", "dbos", "fastapi", "github", "isort", "libcst", "markdown_it", "matplotlib"),
    *("packaging", "pathspec", "psutil", "requests", "torch", "yaml"),
    *(f"reviewbot.{name}" for name in ("app", "claims", "flops", "github", "golden")),
    *(f"reviewbot.engine.{name}" for name in ("fix", "replay", "heads_ups")),
    *("reviewbot.ai.model_pass", "reviewbot.runs.rerun", "reviewbot.submodules.pins"),
    *(f"reviewbot.render.{name}" for name in ("json", "markdown", "blocks")),
    *("reviewbot.lang.pytest_runs", "reviewbot.lang.shell"),
]
# Of a rule that is a folder, only the file with its manual is always loaded.
STALE_GATE = "reviewbot.checks.stale_gate."
ONLY_FOR_CODE = [
    *("ruff", "reviewbot.linters.runs", "reviewbot.lang.python.resolver", STALE_GATE),
    *(
        "reviewbot.checks.broken_call.",
        "reviewbot.checks.broken_import.",
        "reviewbot.checks.undefined_name.",
    ),
]


@pytest.mark.parametrize(
    ("path", "text", "unwanted"),
    [
        ("README.md", "Version {}\n", NEVER_FOR_A_SMALL_EDIT + ONLY_FOR_CODE),
        ("pyproject.toml", "[project]\nversion = '{}'\n[tool.ruff]", ["reviewbot.linters.runs"]),
        ("train.py", "STEPS = {}\n", NEVER_FOR_A_SMALL_EDIT),
        (
            "tests/test_train.py",
            "def test_steps():\n    assert {}\n",
            [*NEVER_FOR_A_SMALL_EDIT, STALE_GATE],
        ),
    ],
    ids=["prose", "project", "code", "test"],
)
def test_a_one_line_change_imports_nothing_heavy(repo, path, text, unwanted):
    repo.commit({path: text.format(1)})
    repo.commit({path: text.format(2)})
    options = "--base", "HEAD~1", "--offline"
    done = run_cli("check", *options, cwd=repo.path, env={"PYTHONVERBOSE": "1"})
    imported = re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE)
    assert done.returncode == 0
    assert "reviewbot.checks.path_anchoring" in imported
    assert [
        n
        for n in unwanted
        if any(each == n or each.startswith(n.rstrip(".") + ".") for each in imported)
    ] == []


def test_other_programs_are_started_before_pydantic_is_imported(repo):
    repo.commit({f"notes/{number}.txt": "" for number in range(100)})
    repo.commit({"train.py": "STEPS = 1\n"})
    options = "--base=HEAD~1", "--offline", "--processes=2", "--select=syntax-error"
    done = run_cli("check", *options, cwd=repo.path, env={"PYTHONVERBOSE": "1"})
    imported = re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE)
    assert imported.index("reviewbot.engine.head_start") < imported.index("pydantic")
