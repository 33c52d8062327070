"""What the other tests and the gate rely on."""

import os
import subprocess
import sys

import psycopg

from tests.programs import BWRAP_DENIED
from tests.support import ROOT

SKIPPING = f"""
import pytest

@pytest.mark.skipif(True, reason="needs the program absent")
def test_marked(): pass

def test_called(): pytest.skip("needs rest.json")

def test_denied(): pytest.skip({BWRAP_DENIED!r})

@pytest.mark.xfail
def test_expected(): assert False
"""


def test_each_postgres_database_starts_empty(postgres_server):
    for url in (postgres_server.fresh_url(), postgres_server.fresh_url()):
        with psycopg.connect(url) as connection:
            connection.execute("CREATE TABLE once (n int)")
            assert connection.execute("SHOW listen_addresses").fetchone() == ("127.0.0.1",)


def test_the_gate_fails_what_skips_for_something_missing(tmp_path):
    (tmp_path / "test_a.py").write_text(SKIPPING)
    (tmp_path / "test_b.py").write_text("import pytest\npytest.importorskip('absent')")

    def run(*options):
        command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.gate", *options]
        environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    lenient, strict = run(), run("--no-skips", "--continue-on-collection-errors")
    assert (lenient.returncode, strict.returncode) == (0, 1)
    assert "4 skipped, 1 xfailed" in lenient.stdout
    assert "1 failed, 1 skipped, 1 xfailed, 2 errors" in strict.stdout
    assert "needs the program absent, which --no-skips does not allow" in strict.stdout
