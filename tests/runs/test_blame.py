"""Whose fault a failing test is."""

import json
import os
import platform
import sys
import venv

import pytest

from reviewbot import model
from reviewbot.render.runs import table_of_tests
from tests.runs.suite import (
    BROKEN,
    EDITED,
    PROJECT,
    TEST,
    by_rule,
    suite_job,
    table,
    verify_project,
)
from tests.support import call_cli, said


def verify_with_no_settings(repo, head, **environment):
    repo.commit(head)
    options = "--base=HEAD~1", "--offline", "--format=json"
    done = call_cli("verify", *options, cwd=repo.path, env={"VIRTUAL_ENV": None, **environment})
    return done.returncode, json.loads(done.stdout)


def test_with_no_settings_a_broken_test_blocks_with_its_error_and_the_changed_line(repo):
    repo.commit(PROJECT)
    status, report = verify_with_no_settings(repo, BROKEN, VIRTUAL_ENV=sys.prefix)
    [finding] = report["findings"]
    assert (status, finding["path"], finding["line"]) == (1, "tests/test_scale.py", 5)
    assert "`tests/test_scale.py::test_doubles`: `assert 6 == 4`" in finding["summary"]
    assert "this changed line: `return 3 * x`" in finding["evidence"][1]["text"]


def test_the_trees_environment_is_used_and_what_it_lacks_is_named(repo):
    repo.commit(PROJECT | {".gitignore": ".venv\n"})
    venv.create(repo.path / ".venv")
    path = os.pathsep.join([f"{sys.prefix}/bin", os.environ["PATH"]])
    head = {"lib/scale.py": "def scale(x):\n    return lost\n"}
    _, report = verify_with_no_settings(repo, head, PATH=path)
    [run] = report["runs"]
    assert (run["status"], "lacks the package `pytest`" in run["summary"]) == ("skipped", True)
    assert [each["rule"] for each in report["findings"]] == ["undefined-name"]


@pytest.mark.parametrize(("declared", "rules"), [("corpora", []), ("other", ["rerun"])])
def test_a_folder_of_tests_does_not_pass_for_an_absent_dependency(repo, declared, rules):
    base = {"requirements.txt": f"{declared}\n", "tests/corpora/data.txt": ""}
    report = verify_project(repo, base, {"tests/test_new.py": "from corpora import Corpus\n"})
    assert [each.rule for each in report.findings] == rules


def test_a_failure_that_is_not_the_changes_is_only_counted(repo):
    results = {
        "def test_b(): assert 0\ndef test_c(): assert 0": "2 failed at the base too",
        "import absent": "1 could not run; it needs the package `absent`",
        "def test_b(): raise RuntimeError('No CUDA GPUs are available')": "it needs a GPU",
    }
    tests = {f"tests/test_{number}.py": test for number, test in enumerate(results)}
    base = {path: f"import lib.scale\n{test}\n" for path, test in tests.items()}
    report = verify_project(repo, base, EDITED)
    assert (report.runs[0].status, report.findings) == ("passed", ())
    for path, test in tests.items():
        assert results[test] in table(report)[path]
    assert sorted(gap.path for gap in report.not_checked) == [*tests]


def test_an_old_failure_is_named_if_it_explains_why_nothing_passed(repo):
    base = {"tests/test_scale.py": TEST + "    raise OSError('no licence')\n"}
    [run] = verify_project(repo, base, EDITED).runs
    assert (run.status, "`OSError: no licence`" in run.summary) == ("skipped", True)


def test_an_old_test_that_the_base_cannot_import_is_no_new_failure(repo):
    base = {"tests/test_b.py": "from lib.scale import half\ndef test_b(): assert 0\n"}
    head = {"lib/scale.py": EDITED["lib/scale.py"] + "half = 0.5\n"}
    assert table(verify_project(repo, base, head))["tests/test_b.py"] == "1 failed at the base too"


@pytest.mark.long
def test_an_import_of_a_package_that_nothing_declares_breaks_an_old_test(repo):
    head = {"lib/scale.py": "import absent\n" + EDITED["lib/scale.py"]}
    assert "No module named 'absent'" in said(by_rule(verify_project(repo, {}, head))["rerun"])


def test_a_flaky_test_is_reported_as_flaky(repo):
    flaky = """
        import os, lib.scale
        def test_b():
            if not os.path.exists("seen"):
                os.mkdir("seen")
                assert 1 == 2
    """
    report = verify_project(repo, {"tests/test_b.py": flaky}, EDITED, description="Tests pass.")
    assert (report.findings, report.claims[0].verdict) == ((), "unverified")
    assert table(report)["tests/test_b.py"] == "1 flaky"
    assert "`tests/test_b.py::test_b` is flaky" in report.not_checked[0].reason


def test_what_the_budget_leaves_out_is_listed(repo, monkeypatch):
    # The first test uses up the time by moving the plug-in's clock, and pytest is not restarted.
    monkeypatch.setattr("reviewbot.runs.kinds.tests.starts._WORTH_A_START", 1)
    slow = TEST + "    import _reviewbot_pytest as ours; ours._clock = lambda: float('inf')\n"
    base = {"tests/test_scale.py": slow, "tests/test_z.py": "import lib.scale\ndef test_z(): ..."}
    report = verify_project(repo, base, EDITED, description="All tests pass.")
    assert (report.runs[0].left_out, report.claims[0].verdict) == (
        ("tests/test_z.py",),
        "unverified",
    )


def test_tests_pass_says_how_many_and_which_and_on_what(repo):
    base = {"tests/test_other.py": "def test_other(): ..."}
    said = [
        "All tests pass.",
        f"Tests pass on Python {platform.python_version()} in 1.5 s.",
        f"Tests pass on Python {platform.python_version()} and 2.7.",
        "The tests pass, as does `test_other`.",
    ]
    report = verify_project(repo, base, EDITED, description="\n\n".join(said))
    claim, *narrower = report.claims
    assert [each.verdict for each in narrower] == ["verified", "unverified", "unverified"]
    assert report.runs[0].versions["python"] == platform.python_version()
    assert claim.verdict == "verified"
    assert claim.reason.startswith("1 passed in 1 of 2 test files: `tests/test_scale.py`.")


def test_a_test_that_runs_none_of_the_change_verifies_nothing(repo):
    head = EDITED | {"tests/test_scale.py": "def test_sign(): assert -1.0 < 0\n"}
    [claim] = verify_project(repo, {}, head, description="All tests pass.").claims
    assert (claim.verdict, "none of the changed lines" in claim.reason) == ("unverified", True)


@pytest.mark.long
def test_a_side_is_run_again_only_when_its_tree_or_its_environment_differs(repo, monkeypatch):
    def is_reused(base, head):
        [run] = verify_project(repo, base, head).runs
        return any("Reused" in each for each in run.details)

    settings = suite_job(pass_env=["SEED"], trace=False)
    assert [is_reused(settings, EDITED), is_reused(settings, EDITED)] == [False, True]
    assert not is_reused(settings, {"lib/scale.py": "def scale(x):\n    return x * 2\n"})
    monkeypatch.setenv("SEED", "1")
    assert not is_reused(settings, EDITED)


@pytest.mark.long
def test_neither_order_nor_ids_nor_the_exit_hide_a_failure_or_make_one(repo):
    tests = """
        import atexit, os, uuid, pytest
        from lib.scale import scale
        atexit.register(os._exit, 3)
        seen = []
        def test_first():
            seen.append(scale(2))
            os.makedirs("litter", exist_ok=True)
        def test_needs_the_first(): assert seen[0] == 4
        def test_spoiled_by_the_first(): assert not os.path.exists("litter")
        @pytest.mark.parametrize("name", [uuid.uuid4().hex])
        def test_random_id(name): assert scale(2) == 4
    """
    report = verify_project(repo, suite_job(trace=False) | {"tests/test_scale.py": tests}, BROKEN)
    assert table(report) == {"tests/test_scale.py": "1 passed, 2 failed, 1 failed at the base too"}
    assert "spoiled" not in said(report.findings[0])


@pytest.mark.long
def test_a_new_test_is_blamed_only_where_nothing_else_explains_its_failure(repo):
    fixture = "import pytest\n@pytest.fixture\ndef server(): raise ConnectionError\n"
    old = "import lib.scale\ndef test_old(): raise OSError('no licence')\n"
    base = {
        "pytest.ini": "[pytest]\ntestpaths = tests\n",
        "requirements.txt": "pytest-httpx\n",
        "lib/bridge.py": "import lib.core\n",
        "tests/conftest.py": fixture + "collect_ignore = ['windows']\n",
        "tests/test_old.py": old + "def test_before(): assert 1 == 2\n",
    }
    new = """
        import importlib.metadata, os, subprocess, types
        def test_variable(): os.environ["TOKEN"]
        def test_program(): subprocess.run(["absent-program"])
        def test_shell(): subprocess.run("absent-program", shell=True, check=True)
        def test_installed(): importlib.metadata.version("lib")
        def test_gpu():
            cuda = types.SimpleNamespace(device_count=lambda: 0)
            assert cuda.device_count() >= 2
        def test_file(): open("/absent/data.bin")
        def test_plug_in(httpx_mock): ...
        def test_namespace(): import lib.core
        def test_fixture(server): ...
        def test_as_its_neighbour(): raise OSError('no licence')
        def test_wrong(): open("forgotten.txt")
    """
    head = dict.fromkeys(["demo/test_a.py", "tests/windows/test_b.py"], "def test_it(): assert 0")
    head["tests/test_old.py"] = old + "def test_renamed(): assert 1 == 2\n"
    report = verify_project(repo, base, head | {"tests/test_new.py": new})
    assert report.runs[0].summary.startswith(
        "1 new failure. First, `tests/test_new.py::test_wrong`"
    )
    assert table(report)["tests/test_new.py"].startswith("1 failed, 8 could not run, 2 failed with")
    assert table(report)["tests/test_old.py"] == "2 failed at the base too"


def test_a_conftest_that_skips_its_folder_fails_nothing(repo):
    skip = "import pytest\npytest.skip('no GPU', allow_module_level=True)\n"
    head = {"tests/gpu/conftest.py": skip, "tests/gpu/test_it.py": TEST}
    assert table(verify_project(repo, {}, head)) == {"tests/gpu/test_it.py": "1 skipped"}


def test_a_long_table_keeps_its_failures():
    rows = [
        model.TestedFile(path=f"{n}.py", result="1 skipped", passed=0, chosen_for="a.py")
        for n in range(20)
    ]
    rows[-1] = rows[-1].model_copy(update={"result": "1 failed"})
    run = model.Run(job="tests", kind="tests", status="failed", commit=None, tests=rows)
    assert ("`19.py`", "1 failed") in table_of_tests(run)
