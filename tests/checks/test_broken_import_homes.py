"""Where a module really comes from: not from a namesake, and not from a file that git ignores."""

import pytest

from tests.support import said

RULE = "broken-import"
ENGINE = "class Engine:\n    def __init__(self, size): ...\n"
USER = "from fastgen import Engine\nEngine(size=1)\n"
LOAD = "def load(path):\n    return path\n"
PATHS = "import os, sys\nfrom os.path import dirname, join\nfrom pathlib import Path\n"


def conftest(line):
    return {"tests/conftest.py": PATHS + line}


def after_losses(repo, home, others):
    """The findings once a package loses a name and a keyword, and a new file asks for more."""
    package = {f"{home}/fastgen/__init__.py": ENGINE + LOAD, f"{home}/fastgen/core.py": ""}
    base = package | others | {"tests/unit/test_a.py": USER + "from fastgen import load\n"}
    head = {
        f"{home}/fastgen/__init__.py": ENGINE.replace(", size", ""),
        "tests/unit/test_b.py": "from fastgen.core import Pool",
    }
    return repo.review_change(RULE, base | {"pkg/__init__.py": ""}, head)


@pytest.mark.parametrize(
    ("home", "others"),
    [
        ("pkg/compat", conftest("sys.path.insert(1, join(dirname(dirname(__file__)), 'src'))")),
        ("pkg", conftest("sys.path.append(str(Path(__file__).parents[1]))")),
        ("pkg", conftest("sys.path.append(os.environ['EXTRA'])")),
        ("pkg/compat", {}),
        ("tools/legacy", {"run.sh": "PYTHONPATH=tools python tools/legacy/run.py"}),
        ("third_party/copy", {"third_party/copy/setup.py": ""}),
        ("tests", {"requirements.txt": "fastgen>=2"}),
    ],
)
def test_a_namesake_that_is_not_on_the_path_proves_nothing(repo, home, others):
    assert after_losses(repo, home, others) == ()


@pytest.mark.parametrize(
    ("home", "others"),
    [
        ("pkg/compat", conftest("sys.path.insert(0, join(dirname(__file__), '..', 'pkg/compat'))")),
        (
            "pkg",
            conftest("ROOT = Path(__file__).resolve().parent.parent\nsys.path += [ROOT / 'pkg']"),
        ),
        ("a/b", conftest("for name in ('b', 'c'):\n    sys.path.append(f'{root()}/{name}')")),
        (
            "examples/a-b",
            conftest("from . import HOME\nsys.path.append(str(HOME))")
            | {"tests/__init__.py": "HOME = Path(__file__).parents[1] / 'examples' / 'a-b'"},
        ),
        ("tools/legacy", {"run.sh": "export PYTHONPATH=$PWD/tools/legacy:$PYTHONPATH"}),
        ("lib", {"pyproject.toml": '[tool.pytest.ini_options]\npythonpath = [\n  "lib",\n]'}),
        ("third_party/copy", {"Dockerfile": "RUN pip install -e third_party/copy"}),
        ("packages/gen/src", {"packages/gen/pyproject.toml": ""}),
    ],
)
def test_a_folder_that_is_put_on_the_path_counts(repo, home, others):
    symbols = {finding.symbol for finding in after_losses(repo, home, others)}
    assert symbols == {"Engine(size=)", "fastgen.load", "fastgen.core.Pool"}


@pytest.mark.parametrize(
    ("pattern", "old", "new", "use"),
    [
        ("checkpoint*", "pkg/store.py", "pkg/checkpoint.py", "from pkg.{} import load"),
        ("checkpoint*", "pkg/store.py", "pkg/checkpoint.py", "from pkg import {}"),
        ("checkpoint*", "store.py", "checkpoint.py", "from {} import load"),
        ("checkpoint*", "store.py", "checkpoint.py", "import {0}\n{0}.load(1)"),
        ("*point.py", "pkg/store.py", "pkg/checkpoint.py", "from pkg.{} import load"),
        ("checkpoint/", "pkg/store.py", "pkg/checkpoint/__init__.py", "import pkg.{}"),
    ],
)
@pytest.mark.parametrize("is_committed", [True, False], ids=["commit", "working-tree"])
def test_a_renamed_module_that_git_ignores(repo, pattern, old, new, use, is_committed):
    base = {".gitignore": f"# output\n\n{pattern}\n", "pkg/__init__.py": "", old: LOAD}
    repo.commit(base | {"use.py": use.format("store")})
    (repo.commit if is_committed else repo.write)(
        {old: None, new: LOAD, "use.py": use.format("checkpoint")}
    )
    [finding] = repo.review(
        RULE, **({} if is_committed else {"base": "HEAD", "head": None})
    ).findings
    assert (finding.path, finding.severity) == ("use.py", "blocker")
    assert (".gitignore", 3) in [(e.place.path, e.place.line) for e in finding.evidence if e.place]
    assert f"`{pattern}` matches `{new}`" in said(finding)
    assert "git add -f" in said(finding)


def test_a_new_module_that_git_ignores_is_lost_unless_it_is_generated(repo):
    lost = ["data", "logs", "checkpoint_io", "models.new"]
    meant = ["_version", "api_pb2", "local_settings", "schema", "_gen_ops", "checkpoint_table"]
    meant += ["inner.tables"]
    base = {
        ".gitignore": "data/\nlogs\ncheckpoint*\nmodels/\n_*\n!__init__.py\n*_pb2*\n"
        "local_settings.py\n/pkg/schema/\nwandb*\n",
        "pkg/inner/.gitignore": "tables/\n",
        "pkg/__init__.py": "",
        "pkg/inner/__init__.py": "",
        "Makefile": "all:\n\tpython make_table.py > pkg/checkpoint_table.py\n",
        "README.md": "The output goes through pkg/checkpoint_io.py.",
    }
    repo.write({"pkg/models/__init__.py": ""})
    repo.git("add", "--force", "pkg/models")
    head = {f"app/use_{name}.py": f"from pkg.{name} import a" for name in (*lost, *meant)}
    findings = repo.review_change(RULE, base, head | {"app/outside.py": "import wandb"})
    assert {finding.symbol for finding in findings} == {f"pkg.{name}" for name in lost}
    assert all("`.gitignore` ignores it" in finding.summary for finding in findings)


def test_a_top_level_module_that_is_only_on_disk_is_lost(repo):
    lost = {
        "data/__init__.py": "from data.loader import load",
        "models/net.py": "from models import net",
        "src/logs/__init__.py": "import logs",
        "checkpoint_io.py": "import checkpoint_io",
        "assets/tables.py": "from assets.tables import load",
    }
    meant = {
        "wandb/run/files/train.py": "import wandb",
        "datasets/__init__.py": "import datasets",
        "local_settings.py": "import local_settings",
        "client/__init__.py": "import client",
        "apex/__init__.py": "import apex",
        "profile/__init__.py": "import profile",
    }
    patterns = "data/ models/ logs checkpoint* assets/* !.gitkeep wandb/ datasets/ client/ apex/"
    ignored = "\n".join([*patterns.split(), "local_settings.py", "profile/"])
    repo.commit({".gitignore": ignored, "requirements.txt": "datasets", "assets/.gitkeep": ""})
    repo.write(dict.fromkeys(lost | meant, LOAD))
    repo.write({"client/__init__.py": "# Generated by a tool.", "apex/.git": "gitdir: elsewhere"})
    repo.commit({"train.py": "\n".join((lost | meant).values())})
    findings = repo.review(RULE, head=None).findings
    assert sorted(finding.line for finding in findings) == [1, 2, 3, 4, 5]
    assert "`data/` matches `data/`" in said(min(findings, key=lambda finding: finding.line))
    assert repo.review(RULE).findings == ()
