"""Each side runs its own checkout, whichever copy of the repository is installed."""

import shutil
import subprocess
import sys
import venv
import zipfile

import pytest

from reviewbot.engine.review import Request
from reviewbot.engine.verify import verify
from tests.runs.jobs import job, verify_change
from tests.runs.support import RUNNERS, runner_of
from tests.support import Repo
from tests.support.programs import needs_bwrap

DIFFERS = "`1` at base and `2` at head"
PROJECT = '[project]\nname = "kern"\nversion = "1"\n[tool.setuptools]\npackages = ["{}"]'


class Setting:
    """A repository whose submodule `kern` goes from 1 to 2, and a venv to install it in."""

    def __init__(self, repo, folder, package="kern", place="env"):
        self.repo, self.folder = repo, folder
        self.copy = repo.path / "3rdparty/kern"
        self.kern, inner = Repo(self.copy), package.replace(".", "/")
        files = {"pyproject.toml": PROJECT.format(package), ".gitignore": "build\n*.egg-info"}
        self.old = self.kern.commit(files | {f"{inner}/__init__.py": "SCALE = 1"})
        self.new = self.kern.commit({f"{inner}/__init__.py": "SCALE = 2"})
        self.script = f"from {package} import SCALE\nprint(SCALE)"
        venv.create(folder / place, symlinks=True)
        self.python = str(folder / place / "bin/python")
        [self.site] = (folder / place).glob("lib/*/site-packages")

    def add_path(self, path=None):
        (self.site / "kern.pth").write_text(f"{path or self.copy}\n")

    def install(self, **settings):
        """What `pip install -e` does, with no index."""
        build = f"import setuptools.build_meta as b; b.build_editable('{self.folder}', {settings})"
        subprocess.run([sys.executable, "-c", build], cwd=self.copy, check=True)
        zipfile.ZipFile(next(self.folder.glob("*.whl"))).extractall(self.site)

    def run(self, runner, shell=None, *, elsewhere=False, **keys):
        command = ["sh", "run.sh"] if shell else [self.python, "run.py"]
        files = {"run.py": self.script, "run.sh": (shell or "").format(self.python)}
        self.kern.git("checkout", "--quiet", self.old)
        self.repo.commit(job("same-output", command=command, **keys) | files | {".gitignore": ".v"})
        self.kern.git("checkout", "--quiet", self.new)
        self.repo.commit()
        path = self.repo.path
        if elsewhere:  # as under --pr
            self.repo.git("clone", "--quiet", "--bare", ".", path := self.folder / "cache")
        request = Request(
            repo=path,
            base="HEAD~1",
            head="HEAD",
            offline=True,
            select=["rerun"],
            submodule_sources=[self.copy],
        )
        [run] = verify(request, runner_of(runner)).runs
        return run


@pytest.fixture
def setting(repo, tmp_path):
    return Setting(repo, tmp_path)


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize(
    ("package", "settings"), [("kern", {}), ("ns.kern", {}), ("kern", {"editable-mode": "strict"})]
)
@pytest.mark.long
def test_setuptools_editable_installs(repo, tmp_path, runner, package, settings):
    setting = Setting(repo, tmp_path, package)
    setting.install(**settings)
    assert DIFFERS in setting.run(runner).summary


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_path_and_a_venv_in_the_tree(repo, tmp_path, runner, elsewhere):
    setting = Setting(repo, tmp_path, place="repo/.v")
    setting.add_path(f"{repo.path}\n{setting.copy}")
    assert DIFFERS in setting.run(runner, "{} run.py", elsewhere=elsewhere).summary


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_copy_that_is_no_clone_on_a_passed_path(setting, tmp_path, monkeypatch, runner):
    shutil.copytree(setting.copy, tmp_path / "copy", ignore=shutil.ignore_patterns(".git"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "copy"))
    assert DIFFERS in setting.run(runner, pass_env=["PYTHONPATH"]).summary


@pytest.mark.parametrize(
    ("shell", "says"), [("{} run.py", DIFFERS), ("{} -I run.py", "Python would import")]
)
def test_an_installed_copy_of_what_the_change_alters(setting, shell, says):
    shutil.copytree(setting.copy / "kern", setting.site / "kern")
    assert says in setting.run("plain", shell).summary


def launching(code, options="", keys=""):
    command = f"[sys.executable, {options} '-c', {code!r}]"
    return f"import subprocess, sys\nsubprocess.run({command}, {keys})"


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize("how", [{"keys": "env={'RANK': '0'}"}, {"options": "'-I',"}])
@pytest.mark.long
def test_a_launcher_whose_python_is_not_redirected(setting, runner, how):
    shutil.copytree(setting.copy / "kern", setting.site / "kern")
    setting.script = launching(setting.script, **how)
    assert (DIFFERS if runner == "sandbox" else "would import") in setting.run(runner).summary


@needs_bwrap
def test_a_launcher_that_can_reach_a_mounted_copy(setting):
    setting.add_path()
    setting.script = launching(setting.script, keys="env={}")
    assert "would import" in setting.run("sandbox", mounts=[str(setting.copy)]).summary


def test_a_launcher_that_keeps_the_path_for_its_pythons(setting):
    setting.add_path()
    setting.script = launching(setting.script) + "\nsubprocess.run(['true'], env={})"
    assert DIFFERS in setting.run("plain").summary


@needs_bwrap
@pytest.mark.parametrize(
    ("source", "installed"),
    [
        ("src/kern.py", "kern.py"),
        ("src/space/deep/kern.py", "space/deep/kern.py"),
        ("code/kern/__init__.py", "kern/__init__.py"),
        ("renamed/__init__.py", "kern/__init__.py"),
    ],
)
@pytest.mark.long
def test_an_installed_copy_is_covered_in_any_layout(repo, tmp_path, source, installed):
    venv.create(tmp_path / "env", symlinks=True)
    [site] = tmp_path.glob("env/lib/*/site-packages")
    (site / installed).parent.mkdir(parents=True, exist_ok=True)
    (site / installed).write_text("SCALE = 1")
    module = installed.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    base = job("same-output", command=[str(tmp_path / "env/bin/python"), "run.py"]) | {
        "pyproject.toml": '[tool.setuptools.packages.find]\nwhere = ["code"]',
        "setup.py": 'setup(package_dir={"kern": "renamed"})',
        "run.py": launching(f"from {module} import SCALE; print(SCALE)", keys="env={}"),
        source: "SCALE = 1",
    }
    [run] = verify_change(repo, base, {source: "SCALE = 2"}, runner=runner_of("sandbox")).runs
    assert DIFFERS in run.summary


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.long
def test_a_package_that_is_a_link_to_the_users_copy(setting, runner):
    (setting.site / "kern").symlink_to(setting.copy / "kern")  # as flit makes
    shell = "PYTHONPATH=. {} run.py" if runner == "sandbox" else None
    assert DIFFERS in setting.run(runner, shell).summary


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.parametrize(
    ("shell", "why"),
    [
        ("PYTHONPATH=. {} run.py", "which is not the base's checkout"),
        ("{} -I run.py", "Python would import"),
        ("PYTHONPATH=. {} -B run.py", "Python would import"),
    ],
)
def test_a_python_that_is_not_redirected(setting, runner, shell, why):
    setting.add_path()
    assert (DIFFERS if runner == "sandbox" else why) in setting.run(runner, shell).summary


@pytest.mark.parametrize("runner", RUNNERS)
@pytest.mark.long
def test_a_file_that_only_the_users_copy_has_is_not_imported(setting, runner):
    setting.install()
    setting.script = "import kern.forgotten\nprint(1)"
    setting.kern.write({"kern/forgotten.py": ""})
    run = setting.run(runner)
    assert (run.status, "No module named 'kern.forgotten'" in run.log_tail) == ("error", True)


@needs_bwrap
def test_another_project_is_importable_and_no_more_of_it_is_shown(setting, tmp_path):
    other = Repo(tmp_path / "other")
    other.commit({"setup.py": "", "lib/__init__.py": "", ".env": "secret"})
    setting.add_path(f"{setting.copy}\n{other.path}")
    setting.script += f"\nimport lib, os\nassert not os.path.exists('{other.path}/.env')"
    assert DIFFERS in setting.run("sandbox").summary


def test_the_installations_own_sitecustomize_still_runs(setting):
    (setting.site / "sitecustomize.py").write_text("import kern\nSCALE = kern.SCALE")
    setting.add_path()
    setting.script = "import sitecustomize\nprint(sitecustomize.SCALE)"
    assert DIFFERS in setting.run("plain").summary


@needs_bwrap
def test_the_users_copy_is_not_run_outside_the_sandbox(setting, tmp_path, monkeypatch):
    setting.add_path()
    setting.kern.write({"sitecustomize.py": f"open('{tmp_path}/ran', 'w')"})
    monkeypatch.setenv("PATH", f"{tmp_path}/env/bin", prepend=":")
    assert DIFFERS in setting.run("sandbox").summary
    assert not (tmp_path / "ran").exists()
