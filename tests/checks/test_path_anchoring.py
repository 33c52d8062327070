import os
import subprocess
import sys
import textwrap

import pytest

from reviewbot.engine.fix import review_and_fix
from reviewbot.engine.review import Request
from reviewbot.render.outline import topics
from tests.support import said

RULE = "path-anchoring"
TEST = "tests/unit/test_a.py"
LOADERS = """
    import os
    from pathlib import Path

    ROOT = Path(__file__).parents[1]

    def load(path):
        return _read(os.fspath(path))

    def _read(name, binary=False):
        if not os.path.exists(name):
            raise FileNotFoundError(name)
        with open(name, "rb" if binary else "r") as stream:
            return stream.read()

    def load_text(path: str):
        return open(path).read() if path.endswith(".txt") else None

    def load_anchored(path):
        if not os.path.isabs(path):
            path = ROOT / path
        return open(path).read()

    def load_with_fallback(path):
        if not os.path.exists(path):
            return open(ROOT / path).read()
        return open(path).read()

    def load_if(path, wanted):
        if not wanted():
            return None
        return open(path).read()

    def describe(path):
        return f"from {path}"

    class Reader:
        def __init__(self, path):
            self.path = path

        def read(self):
            return open(self.path).read()

        @classmethod
        def from_file(cls, path):
            return open(path).read()
"""
TREE = {
    "conf/a.txt": "a",
    "conf/b.txt": "b",
    "both/a.txt": "a",
    "tests/both/a.txt": "a",
    "tests/unit/beside.txt": "a",
    "lib/__init__.py": "from .loaders import load",
    "lib/loaders.py": LOADERS,
    "lib/moving.py": "import contextlib\ndef at_root():\n    return contextlib.chdir('..')",
}
RUNNER = {"tests/run.sh": 'cd "$(dirname "$0")"\npytest unit/ "$@"\n'}
HEADER = """import glob
import os
from pathlib import Path
from unittest import mock

import pytest

import lib
from lib.loaders import Reader, describe, load_anchored, load_if, load_text, load_with_fallback
from lib.moving import at_root

"""
OPENS = 'def test_a():\n    assert open("conf/a.txt").read()\n'


def module_of(cases):
    """One test a case, so that one review judges them all."""
    tests = (
        f"def test_{name}(tmp_path, monkeypatch):\n{textwrap.indent(body, '    ')}\n"
        if "def test" not in body
        else textwrap.dedent(body)
        for name, body in cases.items()
    )
    return {f"tests/unit/test_{name}.py": HEADER + t for name, t in zip(cases, tests, strict=True)}


def reported(findings):
    return {finding.path.removeprefix("tests/unit/test_")[:-3] for finding in findings}


def failing_under_pytest(repo):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "unit"]
    environment = os.environ | {
        "PYTHONPATH": str(repo.path),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    command += ["--continue-on-collection-errors", "-rfE"]
    done = subprocess.run(
        command, cwd=repo.path / "tests", env=environment, capture_output=True, text=True
    )
    assert done.returncode in (0, 1), done.stdout
    lines = [line for line in done.stdout.splitlines() if line.startswith(("FAILED", "ERROR"))]
    return {line.split("unit/test_")[1].partition(".py")[0] for line in lines}


def fix(repo):
    return review_and_fix(Request(repo=repo.path, base="HEAD", select=[RULE], offline=True))


FAULTS = {
    "literal": 'open("./conf/a.txt")',
    "as_value": 'def test_it(path: str = "conf/a.txt"):\n    open(path)\n',
    "upwards": 'open("../unit/beside.txt")',
    "keyword": 'open(file="conf/a.txt", mode="rb")',
    "join": 'open(os.path.join("conf", "a.txt"))',
    "divide": 'folder = Path("conf")\n(folder / "a.txt").read_text()',
    "receiver": 'Path("conf/a.txt").open()',
    "pieces": 'Path("conf", "a.txt").resolve().read_bytes()',
    "cwd": '(Path.cwd() / "conf" / "a.txt").read_text()',
    "getcwd": 'open(os.getcwd() + "/conf/a.txt")',
    "slash": 'folder = "conf/"\nopen(folder + "a.txt")',
    "percent": 'open("conf/%s.txt" % "a")',
    "format": 'open("conf/{}.txt".format("a"))',
    "unknown_name": 'open(f"conf/{chr(97)}.txt")',
    "glob": 'assert glob.glob("conf/*.txt")',
    "listdir": 'os.listdir("conf")',
    "exists": 'assert Path("conf/a.txt").is_file()',
    "loop": 'for each in ("conf/a.txt", "conf/b.txt"):\n    open(each)',
    "grown": 'for each in ["conf"]:\n    each += "/a.txt"\n    open(each)',
    "comprehension": '[open(f"conf/{each}.txt") for each in ["a", "b"]]',
    "reexport": 'lib.load("conf/a.txt")',
    "needs_str": 'assert load_text("conf/a.txt")',
    "instance": 'Reader("conf/a.txt").read()',
    "classmethod": 'Reader.from_file("conf/a.txt")',
    "beside": 'open("beside.txt")',
    "other_mock": 'monkeypatch.setattr("time.sleep", print)\nopen("conf/a.txt")',
    "wide": 'assert "é" and open("conf/a.txt")',
    "parameters": """
        @pytest.mark.parametrize("path, size", [("conf/a.txt", 1), pytest.param("conf/b.txt", 1)])
        def test_it(path, size):
            assert len(open(path).read()) == size
    """,
    "constant": """
        FOLDER = "conf"
        def read(name):
            return open(f"{FOLDER}/{name}").read()
        def test_it():
            assert read("a.txt")
    """,
    "fixture": """
        @pytest.fixture
        def text():
            yield open("conf/a.txt").read()
        def test_it(text):
            assert text
    """,
    "method": """
        class TestIt:
            def setup_method(self):
                self.path = "conf/a.txt"
            def test_it(self):
                open(self.path)
    """,
    "inherited": """
        class Base:
            FOLDER = "conf"
            def read(self, name):
                return open(f"{self.FOLDER}/{name}").read()
        class TestIt(Base):
            def test_it(self):
                assert self.read("a.txt")
    """,
    "factory": """
        @pytest.fixture
        def read():
            def read_one(name):
                return open("conf/{name}.txt".format(name=name)).read()
            return read_one
        def test_it(read):
            assert read("a")
    """,
    "on_import": """
        TEXT = open("conf/a.txt").read()
        def test_it():
            assert TEXT
    """,
}
NEAR_MISSES = {
    "anchored": 'open(Path(__file__).parents[2] / "conf/a.txt")',
    "temporary": '(tmp_path / "conf").mkdir()\nos.listdir(os.path.join(tmp_path, "conf"))',
    "moved": 'monkeypatch.chdir("..")\nopen("conf/a.txt")',
    "moved_by_helper": 'with at_root():\n    open("conf/a.txt")',
    "in_both": 'open("both/a.txt")',
    "expected": 'with pytest.raises(FileNotFoundError):\n    open("conf/a.txt")',
    "caught": 'try:\n    open("conf/a.txt")\nexcept OSError:\n    pass',
    "guarded": 'if not os.path.exists("conf"):\n    pytest.skip()\nopen("conf/a.txt")',
    "by_directory": 'if Path.cwd().name != "tests":\n    open("conf/a.txt")',
    "absent": 'assert not os.path.exists("conf/a.txt")',
    "mocked": 'with mock.patch("lib.load"):\n    lib.load("conf/a.txt")',
    "mocked_open": 'with mock.patch("builtins.open"):\n    load_text("conf/a.txt")',
    "callee_anchors": 'load_anchored("conf/a.txt")',
    "callee_falls_back": 'load_with_fallback("conf/a.txt")',
    "callee_may_return": 'load_if("conf/a.txt", bool)',
    "never_opened": 'describe("conf/a.txt")\nReader("conf/a.txt")',
    "reassigned": 'path = "conf/a.txt"\npath = os.path.join("..", path)\nopen(path)',
    "shadowed": 'open = print\nopen("conf/a.txt")',
    "written": 'open("beside.txt", "w").close()\nopen("beside.txt")\nos.remove("beside.txt")',
    "skipped": '@pytest.mark.skip\ndef test_it():\n    open("conf/a.txt")',
    "unused_helper": 'def read():\n    open("conf/a.txt")\ndef test_it():\n    pass',
    "script": 'def test_it():\n    pass\nif __name__ == "__main__":\n    open("conf/a.txt")',
    "moving_fixture": """
        @pytest.fixture(autouse=True)
        def root(monkeypatch):
            monkeypatch.chdir("..")
        def test_it():
            open("conf/a.txt")
    """,
    "rebound_constant": """
        PATH = "conf/a.txt"
        PATH = os.path.join("..", PATH)
        def test_it():
            open(PATH)
    """,
    "rebound_attribute": """
        class TestIt:
            path = "conf/a.txt"
            @classmethod
            def setup_class(cls):
                cls.path = Path(__file__).parents[2] / cls.path
            def test_it(self):
                open(self.path)
    """,
    "changed_object": """
        READER = Reader("conf/a.txt")
        READER.path = "both/a.txt"
        def test_it():
            READER.read()
    """,
    "skipped_row": """
        ROWS = ["both/a.txt", pytest.param("conf/a.txt", marks=pytest.mark.skip)]
        @pytest.mark.parametrize("path", ROWS)
        def test_it(path):
            open(path)
    """,
    "branch_not_taken": """
        @pytest.mark.parametrize("path, kind", [("conf/a.txt", "name"), ("both/a.txt", "file")])
        def test_it(path, kind):
            if kind == "file":
                open(path)
    """,
}


@pytest.mark.long
def test_it_reports_what_pytest_fails_and_the_fix_makes_it_pass(repo):
    repo.commit(TREE | RUNNER)
    repo.write(module_of(FAULTS | NEAR_MISSES))
    report = repo.review(RULE, base="HEAD", head=None)
    assert report.not_checked == ()
    assert reported(report.findings) == set(FAULTS) == failing_under_pytest(repo)
    assert fix(repo).report.findings == ()
    assert failing_under_pytest(repo) == set()
    assert fix(repo).applied == []


def workflow(step, job="", checkout=""):
    steps = f"steps: [{{uses: actions/checkout@v4, {checkout}}}, {{{step}}}]"
    return {".github/workflows/ci.yml": f"jobs:\n  test:\n    {job}\n    {steps}\n"}


def script(command):
    return {"run.sh": f"cd tests\n{command}\n"}


IMAGE = {"docker/Dockerfile": "FROM python\nCOPY . /app\nWORKDIR /app\n"}
STARTER = "import subprocess, sys\nfrom pathlib import Path\nTOP = Path(__file__).parents[1]\n"
RUNS = {
    "volume": {"run.sh": "docker run -v $PWD:/w -w /w/tests image pytest unit"},
    "image": IMAGE | workflow("run: docker exec box bash -c 'cd tests && pytest'"),
    "in the image": IMAGE | {"run.sh": "cd /app/tests\npytest /app/tests/unit"},
    "gitlab": {".gitlab-ci.yml": "unit:\n  script:\n    - cd tests\n    - pytest unit\n"},
    "python": {
        "ci/go.py": STARTER + "subprocess.run([sys.executable, '-m', 'pytest'], cwd=TOP / 'tests')"
    },
    "in process": {"ci/go.py": STARTER + "os.chdir('tests')\npytest.main(['unit'])"},
    "nox": {
        "noxfile.py": "def unit(session):\n  session.chdir('tests')\n  session.run('pytest', '-q')"
    },
    "default": {"run.sh": "cd ${WHERE:-tests}\npytest"},
    "step": workflow("run: pytest unit, working-directory: tests"),
    "defaults": workflow("run: pytest", "defaults: {run: {working-directory: ./tests}}"),
    "cd": workflow("run: 'cd ${{ github.workspace }}/tests && uv run pytest'"),
    "subfolder": workflow("run: pytest, working-directory: x/tests", checkout="with: {path: x}"),
    "make": {"Makefile": "DIR := tests\ntest:\n\t@cd $(DIR) && \\\n\t  pytest unit\n"},
    "nested make": {"tests/Makefile": "test:\n\tpython -m pytest\n"},
    "tox": {
        "tox.ini": "[testenv]\nchangedir = {toxinidir}/tests\ncommands =\n  pytest {posargs}\n"
    },
    "uv": {"run.sh": "uv run --directory tests pytest"},
    "node id": script("pytest unit/test_a.py::test_a"),
    "marks": script("pytest -m 'not slow' -k 'test_a or b' --ignore=both unit $EXTRA"),
}
NO_RUNS = {
    "other image": workflow("run: docker run image bash -c 'cd tests && pytest'"),
    "unknown cwd": {"ci/go.py": STARTER + "subprocess.run(['pytest', 'unit'], cwd=sys.argv[1])"},
    "default replaced": {"run.sh": "cd ${WHERE:-tests}\npytest"}
    | workflow("run: echo WHERE=. >> $GITHUB_ENV}, {run: bash run.sh"),
    "root": workflow("run: pytest tests"),
    "matrix": workflow("run: pytest, working-directory: '${{ matrix.dir }}'"),
    "root in subfolder": workflow(
        "run: pytest, working-directory: tests", checkout="with: {path: tests}"
    ),
    "make lines": {"Makefile": "test:\n\tcd tests\n\tpytest\n"},
    "either start": {"tests/run.sh": "pytest"},
    "subshell": {"run.sh": "(cd tests && ls)\npytest"},
    "install": script("pip install pytest; echo pytest; command -v pytest; pytest --version"),
    "other folder": script("pytest both"),
    "other test": script("pytest unit/test_a.py::test_ab"),
    "unknown tests": script('pytest "$BUCKET"'),
    "ignored": script("pytest --ignore unit/test_a.py"),
    "perhaps ignored": script("if nvidia-smi; then I=(--ignore=unit); fi; pytest . ${I[@]}"),
    "deselected": script("pytest --deselect unit/test_a.py::test_a"),
    "marks": script("pytest -m gpu"),
    "keywords": script("pytest -k 'not test_a'"),
    "linked": script("ln -s ../conf .; pytest"),
    "caller chooses": script('pytest "$@"') | {"lane.sh": "bash run.sh both"},
    "python_files": script("pytest") | {"pytest.ini": "[pytest]\npython_files = check_*.py"},
    "collect_ignore": script("pytest") | {"tests/conftest.py": "collect_ignore = ['unit']"},
    "conftest moves": script("pytest") | {"tests/conftest.py": "import os\nos.chdir('..')"},
}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_from_elsewhere_is_found(repo, name):
    (finding,) = repo.review_change(RULE, TREE | RUNS[name], {TEST: OPENS})
    assert finding.evidence[0].place.path in RUNS[name]
    assert "`tests/conf/a.txt`" in said(finding)
    assert "shard" not in said(finding)


@pytest.mark.parametrize("name", NO_RUNS)
def test_without_a_certain_run_it_is_quiet(repo, name):
    assert repo.review_change(RULE, TREE | NO_RUNS[name], {TEST: OPENS}) == ()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pytest", "`addopts` has `-x`, so the first failure stops"),
        ("pytest --maxfail 3", "passes `--maxfail=3`, so 3 failures stop"),
        ("pytest -o addopts= -vxs", "The command passes `-x`"),
        ("pytest -o addopts=", None),
    ],
)
def test_it_names_the_option_that_aborts_the_shard(repo, command, expected):
    base = TREE | script(command) | {"setup.cfg": "[tool:pytest]\naddopts = -ra -x"}
    (finding,) = repo.review_change(RULE, base, {TEST: OPENS})
    assert expected in said(finding) if expected else "shard" not in said(finding)


def test_a_conftest_fixture_counts_only_if_a_test_uses_it(repo):
    conftest = "import pytest\n" + "".join(
        f"@pytest.fixture\ndef {name}():\n    return open('conf/{name}.txt')\n" for name in "ab"
    )
    head = {"tests/conftest.py": conftest, TEST: "def test_it(a):\n    'b'"}
    (finding,) = repo.review_change(RULE, TREE | RUNNER, head)
    assert (finding.path, finding.symbol) == ("tests/conftest.py", "conf/a.txt")


@pytest.mark.parametrize(
    "head",
    [
        {TEST: f"import os\n\n\n{OPENS.replace('test_a', 'test_b')}"},
        {TEST: None, "tests/unit/test_b.py": OPENS},
        {TEST: "def test_other():\n    pass", "tests/unit/test_b.py": OPENS},
        {"tests/run.sh": None, "tests/go.sh": RUNNER["tests/run.sh"]},
    ],
)
def test_an_old_fault_is_not_reported(repo, head):
    assert repo.review_change(RULE, TREE | RUNNER | {TEST: OPENS}, head) == ()


def test_an_old_fault_may_move_away_from_another_of_the_same_path(repo):
    other = OPENS.replace("test_a", "test_b")
    head = {TEST: OPENS, "tests/unit/test_b.py": other}
    assert repo.review_change(RULE, TREE | RUNNER | {TEST: OPENS + other}, head) == ()


def test_a_copy_of_an_old_fault_is_new(repo):
    head = {TEST: f"import os\n{OPENS}", "tests/unit/test_b.py": OPENS}
    (finding,) = repo.review_change(RULE, TREE | RUNNER | {TEST: OPENS}, head)
    assert finding.path == "tests/unit/test_b.py"


def test_new_tests_that_make_one_mistake_are_one_item(repo):
    repo.commit(TREE | RUNNER)
    repo.commit({TEST: OPENS, "tests/unit/test_b.py": OPENS})
    (topic,) = topics(repo.review(RULE))
    assert [finding.origin for finding in topic.findings] == ["introduced"] * 2


def test_moving_the_directory_is_one_cause_for_all_tests(repo):
    repo.commit(TREE | {TEST: OPENS, "tests/unit/test_b.py": OPENS, "run.sh": "pytest tests"})
    repo.commit(script("pytest unit"))
    (topic,) = topics(repo.review(RULE))
    assert [finding.origin for finding in topic.findings] == ["made-stale"] * 2
    assert topic.summary.startswith("`run.sh` now runs pytest from `tests/`")
    assert topic.evidence[0].place.line == 1


def test_moving_by_a_variable_counts(repo):
    base = TREE | {TEST: OPENS, "run.sh": "WHERE=.\ncd $WHERE\npytest"}
    assert len(repo.review_change(RULE, base, {"run.sh": "WHERE=tests\ncd $WHERE\npytest"})) == 1


def test_moving_the_directory_of_an_image_counts(repo):
    base = TREE | IMAGE | {TEST: OPENS, "run.sh": "docker run a pytest $X\ndocker run a pytest"}
    head = {path: f"{text}WORKDIR tests\n" for path, text in IMAGE.items()}
    assert [finding.origin for finding in repo.review_change(RULE, base, head)] == ["made-stale"]


def test_a_directory_that_was_unknown_is_not_known_to_have_moved(repo):
    base = TREE | {TEST: OPENS, "run.sh": "cd /opt/app/tests\npytest"}
    assert repo.review_change(RULE, base, script("pytest")) == ()


def test_a_conftest_that_stops_changing_directory_exposes_its_tests(repo):
    base = TREE | RUNNER | {TEST: OPENS, "tests/conftest.py": "import os\nos.chdir('..')"}
    (finding,) = repo.review_change(RULE, base, {"tests/conftest.py": ""})
    assert (finding.path, finding.origin) == (TEST, "made-stale")


def test_a_script_that_cannot_be_read_is_admitted_only_where_it_matters(repo):
    repo.commit(TREE | script("if pytest; then"))
    repo.commit({TEST: "def test_a():\n    pass"})
    assert repo.review(RULE).not_checked == ()
    repo.commit({TEST: OPENS})
    assert [gap.path for gap in repo.review(RULE).not_checked] == ["run.sh"]


@pytest.mark.parametrize(
    ("before", "after", "spelling"),
    [
        ("", "from pathlib import Path\n\n\n", "Path"),
        ('"""Doc."""\n\n\n', '"""Doc."""\n\nfrom pathlib import Path\n\n\n', "Path"),
        (
            "# Licence\nimport pytest\n",
            "# Licence\nfrom pathlib import Path\n\nimport pytest\n",
            "Path",
        ),
        (
            "import sys\nfrom os import sep\nfrom typing import Any\n",
            "import sys\nfrom os import sep\nfrom pathlib import Path\nfrom typing import Any\n",
            "Path",
        ),
        (
            "from __future__ import annotations\n\nfrom re import sub\n",
            "from __future__ import annotations\n\nfrom pathlib import Path\nfrom re import sub\n",
            "Path",
        ),
        ("from pathlib import PurePath\n", "from pathlib import Path, PurePath\n", "Path"),
        ("from pathlib import Path as P\n", "from pathlib import Path as P\n", "P"),
        ("import pathlib\n", "import pathlib\n", "pathlib.Path"),
        (
            "from zipfile import Path\n",
            "import pathlib\nfrom zipfile import Path\n",
            "pathlib.Path",
        ),
    ],
)
def test_the_import_goes_where_a_sorter_puts_it(repo, before, after, spelling):
    repo.commit(TREE | RUNNER)
    repo.write({TEST: before + OPENS})
    fix(repo)
    anchored = OPENS.replace('"conf', f'{spelling}(__file__).resolve().parents[2] / "conf')
    assert (repo.path / TEST).read_text() == after + anchored


def test_a_line_that_grows_too_long_is_wrapped_as_a_formatter_would(repo):
    repo.commit(TREE | RUNNER | {"ruff.toml": "line-length = 80"})
    repo.write(
        {TEST: 'def test_a():\n    with open("conf/a.txt", "rb") as stream:  # why\n        pass\n'}
    )
    fix(repo)
    assert (repo.path / TEST).read_text().splitlines()[4:7] == [
        "    with open(",
        '        Path(__file__).resolve().parents[2] / "conf/a.txt", "rb"',
        "    ) as stream:  # why",
    ]


def test_a_call_inside_brackets_is_wrapped_from_its_own_line(repo):
    repo.commit(TREE | RUNNER | {"ruff.toml": "line-length = 62"})
    repo.write({TEST: 'def test_a():\n    print(\n        open("conf/a.txt"),\n    )\n'})
    fix(repo)
    assert (repo.path / TEST).read_text().splitlines()[5:8] == [
        "        open(",
        '            Path(__file__).resolve().parents[2] / "conf/a.txt"',
        "        ),",
    ]


def test_a_fix_that_could_change_the_meaning_is_not_applied(repo):
    cases = {
        "compared": 'path = "conf/a.txt"\nopen(path)\nassert describe(path) == "from conf/a.txt"',
        "listed": 'assert "conf/a.txt" in glob.glob("conf/*")',
        "in_f_string": 'open(f"{os.getcwd()}/conf/a.txt")',
        "two_homes": 'open("twice.txt")',
        "sometimes_none": """
            @pytest.mark.parametrize("path", ["conf/a.txt", None])
            def test_it(path):
                lib.load(path)
        """,
    }
    base = TREE | RUNNER | {"twice.txt": "", "tests/unit/twice.txt": ""}
    findings = repo.review_change(RULE, base, module_of(cases))
    assert reported(findings) == set(cases)
    assert [finding.path for finding in findings if finding.actions[0].safe] == []


def test_an_interpreter_named_by_an_unset_variable_still_runs_pytest(repo):
    base = {"a.json": "{}", "Makefile": "test:\n\tcd tests && $(PYTHON) -m pytest\n"}
    head = {"tests/test_a.py": "def test_a():\n    open('a.json')\n"}
    assert len(repo.review_change("path-anchoring", base, head)) == 1
