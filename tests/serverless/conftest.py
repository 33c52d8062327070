import pytest

from tests.fake_github import repositories
from tests.fleet.conftest import github
from tests.serverless.runner import Runner

__all__ = ["github"]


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
