import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fixtures.build import build
from reviewbot.engine.catalogue import built_in_rules
from tests.support import ROOT, call_cli, run_cli


@pytest.fixture
def warned(repo):
    repo.commit()
    repo.write({"a.py": "def _unused(): ...\n"})
    return repo.path


def complaints(done):
    """Its standard error, without the progress that a slow machine shows."""
    return re.sub(r"(?m)^reviewbot: .* \(\d+ s\)\n", "", done.stderr)


@pytest.mark.parametrize(("level", "status"), [("blocker", 0), ("warning", 1), ("never", 0)])
def test_exit_status(warned, level, status):
    done = run_cli("check", "--fail-on", level, cwd=warned)
    assert (done.returncode, complaints(done)) == (status, "")
    assert "1 | def _unused(): ..." in done.stdout
    assert "\x1b" not in done.stdout


@pytest.mark.parametrize(
    ("options", "redirection", "status"),
    [
        ("", "", 0),
        ("--fail-on warning", "", 1),
        ("", ">&-", 0),
        ("--fail-on warning", ">&-", 1),
        ("--description -", "<&- 2>&-", 0),
        ("", ">/dev/full", 2),
        ("--base nope", "2>/dev/full", 2),
    ],
)
@pytest.mark.long
def test_exit_status_when_nobody_reads(warned, options, redirection, status):
    if "/dev/full" in redirection and not Path("/dev/full").exists():
        pytest.skip("there is no /dev/full")
    reader, writer = os.pipe()
    os.close(reader)
    script = f'"$0" -m reviewbot check --select dead-helper {options} {redirection}'
    done = subprocess.run(
        ["sh", "-c", script, sys.executable],
        cwd=warned,
        env={**os.environ, "PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": ""},
        stdout=writer,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
    os.close(writer)
    full = "error: [Errno 28] No space left on device\n" if redirection == ">/dev/full" else ""
    assert (done.returncode, complaints(done)) == (status, full)


def test_text_names_the_packs_that_applied(repo, warned):
    assert "Packs" not in call_cli("check", "-v", "--select=dead-helper", cwd=warned).stdout
    repo.write({".reviewbot.toml": 'packs = ["nemo-rl"]\n'})
    done = call_cli("check", "--verbose", "--select=dead-helper", cwd=warned)
    assert "\nPacks applied: nemo-rl.\n" in done.stdout


def test_json_has_the_promised_keys(warned):
    report = json.loads(call_cli("check", "--format", "json", cwd=warned).stdout)
    assert (report["schema"], report["head"]) == (1, None)
    assert report.keys() >= {"base", "findings", "claims", "submodules", "runs", "not_checked"}
    keys = {"rule", "severity", "path", "line", "summary", "origin", "evidence", "actions"}
    assert report["findings"][0].keys() >= keys | {"fingerprint"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "--base", "nope"], "`nope` is not a commit"),
        (["check", "--head=--output=x"], "is not a commit"),
        (["check", "--select", "dead-helpers"], "Did you mean `dead-helper`?"),
        (["check", "--select", ","], "name at least one rule"),
        (["check", "--config", "absent.toml"], "absent.toml: No such file"),
        (["check", "--fix", "--head", "HEAD"], "--fix edits the working tree"),
        (["check", "--repo", ".."], "is not in a git repository"),
        (["rules", "dead"], "unknown rule `dead`"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(warned, arguments, message):
    done = call_cli(*arguments, cwd=warned)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(warned, variables, coloured):
    reader, writer = pty.openpty()
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "TERM": "xterm", **variables}
    command = [sys.executable, "-m", "reviewbot", "check", "--select", "dead-helper"]
    subprocess.run(command, cwd=warned, env=environment, stdout=writer, check=True)
    assert (b"\x1b[1;33mwarning" in os.read(reader, 4096)) == coloured
    os.close(reader)
    os.close(writer)


def test_rules_lists_every_rule_and_prints_a_page():
    assert [line.split()[0] for line in call_cli("rules").stdout.splitlines()] == [
        *built_in_rules()
    ]
    assert "### When it stays quiet" in call_cli("rules", "dead-helper").stdout


def test_the_manual_in_docs_is_current():
    manual = call_cli("rules", "--format", "markdown").stdout
    assert manual == (ROOT / "docs/rules.md").read_text("utf-8"), "run `make docs`"


def test_the_demo_shows_each_core_rule(tmp_path):
    repo = build(ROOT / "fixtures/demo/core", tmp_path)
    options = ["--format", "json", "--offline", "--submodule-source", tmp_path / "kernels"]
    report = json.loads(run_cli("check", "--head", "change", *options, cwd=repo).stdout)
    core = {"import-order", "path-anchoring", "dead-helper", "stale-gate", "dropped-patch"}
    assert {finding["rule"] for finding in report["findings"]} >= core
    assert report["not_checked"] == []
