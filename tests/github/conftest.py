import pytest

from tests.fake_github import repositories
from tests.github.fleet import Fleet
from tests.github.runner import Runner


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


@pytest.fixture
def hosted(github, repo):
    repo.commit({"train.py": "steps = 1\n"})
    repo.branch("topic")
    return repositories.add(github, "acme/trainer", repo.path)


@pytest.fixture
def pull(hosted, repo):
    """It has one blocker, on line 2."""
    return hosted.open_pull(repo.commit({"train.py": "steps = 1\nprint(step)\n"}), fork=True)


@pytest.fixture
def runner(github, tmp_path):
    return Runner(tmp_path / "runner", github)
