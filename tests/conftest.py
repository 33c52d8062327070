import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import NO_INDEX, Repo, postgres

pytest_plugins = ["tests.support.gate"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def caches(tmp_path_factory):
    return tmp_path_factory.mktemp("caches")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, caches):
    """Keep the developer's git settings, cache and package index out of every test."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("REVIEWBOT_CACHE_DIR", tempfile.mkdtemp(dir=caches))
    monkeypatch.setenv("REVIEWBOT_SANDBOX", "off")  # only the sandbox's own tests need bubblewrap
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    for name, value in NO_INDEX.items():
        monkeypatch.setenv(name, value)
    # A failing test is repeated twice, as where it is slow, and not five times.
    monkeypatch.setattr("reviewbot.runs.kinds.tests.trial._QUICK_SECONDS", 0)
    for name in ("NO_COLOR", "FORCE_COLOR", "REVIEWBOT_DEBUG"):
        monkeypatch.delenv(name, raising=False)
    for name in ("REVIEWBOT_AI_PROVIDER", "REVIEWBOT_AI_MODEL"):  # or a test could reach a cloud
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "repo")


@pytest.fixture
def github():
    from tests.fake_github import FakeGitHub

    with FakeGitHub() as fake:
        yield fake


@pytest.fixture(autouse=True)
def our_python(monkeypatch):
    """Make a job's `python` the one that has torch and pytest."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture(scope="session")
def postgres_server():
    if not postgres.find_programs():
        pytest.skip(postgres.MISSING)
    with postgres.postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    """A new, empty database on a real server."""
    return postgres_server.fresh_url()
