"""What the other tests and the gate rely on."""

import os
import subprocess
import sys
import textwrap

import psycopg

from tests.support import ROOT
from tests.support.programs import BWRAP_DENIED, needs_bwrap

SKIPPING = f"""
import pytest

@pytest.mark.skipif(True, reason="needs the program absent")
@pytest.mark.parametrize("text", ["a b", "c::[d]\\n"])
def test_marked(text): pass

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


def run_pytest(folder, *options):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.support.gate", *options]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_skips_are_summed_up_and_the_gate_then_fails_those_that_skip_again(tmp_path):
    (tmp_path / "test_a.py").write_text(SKIPPING)
    (tmp_path / "test_b.py").write_text("import pytest\npytest.importorskip('absent')")
    lenient = run_pytest(tmp_path, "--list-skips=skipped.txt", "-p", "xdist", "-n1")
    assert (lenient.returncode, "5 skipped, 1 xfailed" in lenient.stdout) == (0, True)
    assert "\n   2 needs the program absent\n" in lenient.stdout

    strict = run_pytest(tmp_path, "--no-skips", "--continue-on-collection-errors", "@skipped.txt")
    assert (strict.returncode, "1 failed, 1 skipped, 3 errors" in strict.stdout) == (1, True)
    assert "needs the program absent, which --no-skips does not allow" in strict.stdout


@needs_bwrap
def test_the_bare_machine_has_no_root_and_none_of_the_optional_programs():
    script = """
        import os, shutil
        from tests.support.postgres import find_programs
        paths = os.environ["PATH"] + ":" + os.defpath
        print(os.geteuid(), os.access("/usr", os.W_OK), find_programs())
        print(*filter(lambda name: shutil.which(name, path=paths), ["git", "bwrap", "npm"]))
    """
    command = [ROOT / ".ci/bare", sys.executable, "-c", textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == "65534 False None\ngit\n", done.stderr
