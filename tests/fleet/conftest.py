import pytest

from tests.fake_github import FakeGitHub
from tests.fleet.support import Fleet


@pytest.fixture
def github(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with FakeGitHub() as fake:
        monkeypatch.setenv("REVIEWBOT_GITHUB_URL", fake.url)
        for name in ("GITHUB_TOKEN", "GH_TOKEN", "GITHUB_API_URL"):
            monkeypatch.delenv(name, raising=False)
        yield fake


@pytest.fixture
def fleet(github, repo):
    return Fleet(github, repo)
