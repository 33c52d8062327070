"""A review imports only what its change can concern, since imports are most of a small one."""

import re

import pytest

from tests.support import run_cli

# Each name stands for all that is under it.
NEVER_FOR_A_SMALL_EDIT = [
    *("anthropic", "dbos", "fastapi", "github", "isort", "libcst", "markdown_it", "matplotlib"),
    *("packaging", "pathspec", "psutil", "requests", "torch", "yaml"),
    *(f"reviewbot.{name}" for name in ("ai", "app", "claims", "fix", "flops", "github", "golden")),
    *(f"reviewbot.{name}" for name in ("replay", "runs", "facts.pytest_runs", "facts.shell")),
    "reviewbot.checks.stale_gate.provenance",
    "reviewbot.submodules.pins",
    "reviewbot.checks.path_anchoring.file_reads.collect",
]
ONLY_FOR_CODE = [
    "ruff",
    "reviewbot.checks.broken_import.find",
    "reviewbot.analysis.gates",
    "reviewbot.analysis.undefined",
    "reviewbot.facts.linters",
    "reviewbot.lang.python.imports",
    "reviewbot.checks.duplicate_definition.repeat",
]


@pytest.mark.parametrize(
    ("path", "text", "unwanted"),
    [
        ("README.md", "Version {}\n", NEVER_FOR_A_SMALL_EDIT + ONLY_FOR_CODE),
        ("train.py", "STEPS = {}\n", NEVER_FOR_A_SMALL_EDIT),
        (
            "tests/test_train.py",
            "def test_steps():\n    assert {}\n",
            [*NEVER_FOR_A_SMALL_EDIT, "reviewbot.analysis.gates"],
        ),
    ],
    ids=["prose", "code", "test"],
)
def test_a_one_line_change_imports_nothing_heavy(repo, path, text, unwanted):
    repo.commit({path: text.format(1)})
    repo.commit({path: text.format(2)})
    options = "--base", "HEAD~1", "--offline"
    done = run_cli("check", *options, cwd=repo.path, env={"PYTHONVERBOSE": "1"})
    imported = re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE)
    assert done.returncode == 0
    assert "reviewbot.checks.path_anchoring" in imported
    assert [n for n in unwanted if any(f"{each}.".startswith(f"{n}.") for each in imported)] == []
