import pytest

from tests.fleet.support import Fleet


@pytest.fixture
def github(github, monkeypatch):
    """The fake, named in the environment as a user would name theirs."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("REVIEWBOT_GITHUB_URL", github.url)
    for name in ("GITHUB_TOKEN", "GH_TOKEN", "GITHUB_API_URL"):
        monkeypatch.delenv(name, raising=False)
    return github


@pytest.fixture
def fleet(github, repo):
    return Fleet(github, repo)
