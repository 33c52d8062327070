"""The pinned linter comes from the user's package index."""

import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from uv import find_uv_bin

from reviewbot.linters.installer import index_variables
from tests.app.project import Project, summary
from tests.app.server import Server
from tests.github.runner import Runner, event_of
from tests.linters.index import serving
from tests.linters.support import UNSORTED, details, hooks
from tests.support.programs import program

PINNED = hooks({"id": "ruff"}, rev="v0.8.99")
UNUSED = {"a.py": "import os\n"}
RAN_IT = "Ran ruff 0.8.99, the pinned version"


@pytest.fixture
def index(tmp_path, monkeypatch):
    with serving(tmp_path / "index") as index:
        index.add_wheel("ruff", "0.8.99")
        monkeypatch.setenv("HOME", str(tmp_path / "home"))
        monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("PIP_INDEX_URL", index.url)
        monkeypatch.delenv("PIP_NO_INDEX")
        yield index


@pytest.fixture
def uv_index(index, monkeypatch):
    """Most tests go through uv, which starts far sooner than pip."""
    monkeypatch.setenv("PATH", f"{Path(find_uv_bin()).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    monkeypatch.setenv("UV_NO_CACHE", "1")
    monkeypatch.setenv("UV_NO_SYSTEM_CONFIG", "1")
    monkeypatch.delenv("UV_OFFLINE")
    return index


@pytest.fixture
def pinned(repo):
    repo.commit(PINNED)
    repo.commit(UNUSED)
    return repo


def online(repo, rule="lint"):
    return details(repo.review(rule, offline=False))


def cache():
    return Path(os.environ["REVIEWBOT_CACHE_DIR"], "linters")


def test_it_is_fetched_once_and_then_used_offline_too(pinned, index):
    assert details(pinned.review("lint")).endswith("0.8.99, which is not fetched offline")
    assert index.requests == []
    report = pinned.review("lint", offline=False)
    assert (details(report), len(report.findings)) == (RAN_IT, 1)
    assert (online(pinned), details(pinned.review("lint"))) == (RAN_IT, RAN_IT)
    assert index.requests.count("/ruff/") == 1


@pytest.mark.parametrize("installer", [pytest.param("index", marks=pytest.mark.long), "uv_index"])
def test_the_tree_has_no_say(repo, request, monkeypatch, tmp_path, installer):
    index, ran = request.getfixturevalue(installer), tmp_path / "ran"
    theirs = f"{index.url}theirs"
    repo.commit(PINNED)
    for name in ("uv", "pip3"):
        program(repo.path / "bin", name, f"touch {ran}")
    files = {
        "pip.py": f"open({str(ran)!r}, 'w')",
        "pip.conf": f"[global]\nextra-index-url = {theirs}",
        "uv.toml": f"[[index]]\nurl = '{theirs}'",
        "constraints.txt": f"--extra-index-url {theirs}\nruff==0.1",
    }
    repo.commit(UNUSED | files)
    monkeypatch.chdir(repo.path)
    monkeypatch.setenv("PYTHONPATH", ".")
    monkeypatch.setenv("PATH", f"{repo.path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("REVIEWBOT_CACHE_DIR", ".cache")
    monkeypatch.setenv("PIP_FIND_LINKS", str(repo.path / "wheels"))
    for name in ("PIP_CONSTRAINT", "UV_CONSTRAINT"):
        monkeypatch.setenv(name, str(repo.path / "constraints.txt"))
    assert online(repo) == RAN_IT
    assert not any("theirs" in path for path in index.requests)
    assert (ran.exists(), (repo.path / ".cache/linters").exists()) == (False, False)


@pytest.mark.parametrize(
    ("folder", "committed", "runs"),
    [("bin", {}, False), (".venv/bin", {}, True), (".venv/bin", {".venv/lib/a.pth": ""}, False)],
)
def test_a_linter_on_path_is_not_one_that_the_change_holds(
    repo, monkeypatch, tmp_path, folder, committed, runs
):
    repo.commit(PINNED)
    repo.commit(UNUSED | committed)
    program(repo.path / folder, "ruff", f"touch {tmp_path}/ran")
    repo.commit({".gitignore": ".venv/bin\n"})
    (tmp_path / "linked").symlink_to(repo.path)
    monkeypatch.setenv("PATH", f"{tmp_path / 'linked' / folder}{os.pathsep}{os.environ['PATH']}")
    report = repo.review("lint", base="HEAD~2")
    assert (len(report.findings), (tmp_path / "ran").exists()) == (1, runs)


@pytest.mark.parametrize("file", [".pre-commit-config.yaml", "linked.yaml"])
def test_a_change_cannot_choose_the_version(repo, uv_index, file):
    uv_index.add_wheel("ruff", "0.9.99")
    if file not in PINNED:
        (repo.path / ".pre-commit-config.yaml").symlink_to(file)
    repo.commit(PINNED)
    repo.commit(UNUSED | hooks({"id": "ruff"}, rev="v0.9.99"))
    assert online(repo).startswith("Ran ruff 0.8.99 in place of the pinned 0.9.99, which the base")
    assert uv_index.downloads == {"ruff-0.8.99"}


def test_only_the_numbers_of_a_version_are_passed_on(repo, uv_index):
    repo.commit(hooks({"id": "ruff"}, rev="0.8 --index-url=theirs"))
    repo.commit(UNUSED)
    assert online(repo) == RAN_IT


def test_isort_runs_from_its_own_packages_and_only_when_needed(repo, uv_index):
    uv_index.add_wheel("isort", "5.0.99")
    repo.commit(hooks({"id": "isort"}, rev="5.0.99") | {"a.py": "import os\nx = 1\n"})
    repo.commit({"a.py": "import os\nx = 2\n"})
    assert (online(repo, "import-order"), uv_index.requests) == ("", [])
    repo.commit({"a.py": UNSORTED})
    report = repo.review("import-order", offline=False)
    assert (details(report), len(report.findings)) == ("Ran isort 5.0.99, the pinned version", 1)


@pytest.mark.long
def test_reviews_at_one_time_share_a_download(pinned, uv_index):
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(online, [pinned] * 3)) == [RAN_IT] * 3
    assert uv_index.requests.count("/ruff/") == 1


def test_a_damaged_or_half_made_install_is_never_run(pinned, uv_index):
    online(pinned)
    (cache() / "partial-killed/target").mkdir(parents=True)
    file = next(cache().glob("*/bin/ruff"))
    for damage in (
        file.unlink,
        lambda: file.chmod(0o644),
        lambda: file.write_bytes(b"\0" * file.stat().st_size),
        lambda: (file.parents[1] / "files.json").write_text("[["),
    ):
        damage()
        uv_index.requests.clear()
        assert (online(pinned), uv_index.downloads) == (RAN_IT, {"ruff-0.8.99"})
    assert list(cache().glob("partial-*")) == []


@pytest.mark.long
def test_a_copied_cache_is_used(pinned, uv_index, tmp_path, monkeypatch):
    online(pinned)
    shutil.copytree(cache(), tmp_path / "copy/linters", copy_function=shutil.copy)
    monkeypatch.setenv("REVIEWBOT_CACHE_DIR", str(tmp_path / "copy"))
    assert details(pinned.review("lint")) == RAN_IT


def test_no_source_is_built_and_a_failure_is_kept_for_a_while(repo, uv_index):
    uv_index.add_source("ruff", "0.7.99")
    repo.commit(hooks({"id": "ruff"}, rev="v0.7.99"))
    repo.commit(UNUSED)
    assert "could not be fetched: the package index has no wheel of it" in online(repo)
    assert uv_index.downloads == set()
    uv_index.add_wheel("ruff", "0.7.99")
    assert "has no wheel of it" in online(repo)
    os.utime(next(cache().glob("*.failed")), (0, 0))
    assert online(repo) == "Ran ruff 0.7.99, the pinned version"


@pytest.mark.parametrize(
    ("installer", "variable"),
    [
        pytest.param("index", "PIP_INDEX_URL", marks=pytest.mark.long),
        ("uv_index", "UV_DEFAULT_INDEX"),
    ],
)
def test_an_index_that_is_down_is_not_named(pinned, request, monkeypatch, installer, variable):
    request.getfixturevalue(installer)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv(variable, f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}/")
        report = pinned.review("lint", offline=False)
    assert "the package index cannot be reached (connection refused)" in details(report)
    assert not any(word in report.model_dump_json() for word in ("secret", "127.0.0.1"))
    assert (len(report.findings), report.is_incomplete) == (1, False)


def test_a_cache_that_cannot_be_written_costs_no_finding(pinned, index):
    cache().touch()
    report = pinned.review("lint", offline=False)
    assert ("cannot be put in the cache" in details(report), len(report.findings)) == (True, 1)


@pytest.mark.long
def test_the_app_fetches_it_from_the_operators_index(github, index, tmp_path):
    trainer = Project(github, tmp_path, PINNED)
    with Server(github, tmp_path / "server", fetch_submodules=True) as app:
        github.hooks.url = app.hook
        pull = trainer.open(UNUSED)
        app.settle()
    assert RAN_IT in summary(pull)


@pytest.mark.long
def test_the_action_fetches_it_from_the_runners_index(github, index, tmp_path):
    pull = Project(github, tmp_path, PINNED).open(UNUSED)
    env = {"PIP_INDEX_URL": index.url, "PIP_NO_INDEX": "0"}
    done = Runner(tmp_path / "runner", github).run("pull_request", event_of(pull), env=env)
    assert RAN_IT in done.summary, done.log


def test_a_process_with_another_home_is_led_to_the_same_index(index, tmp_path, monkeypatch):
    settings = tmp_path / "home/.config/pip/pip.conf"
    settings.parent.mkdir(parents=True)
    settings.touch()
    monkeypatch.delenv("PIP_CONFIG_FILE")
    wanted = {"PIP_CONFIG_FILE": str(settings), "PIP_INDEX_URL": index.url, "UV_OFFLINE": "1"}
    assert index_variables() == wanted
