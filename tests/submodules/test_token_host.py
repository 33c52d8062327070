import pytest

from reviewbot.submodules.transport import git_for


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, "github.com"),
        ({"REVIEWBOT_GITHUB_URL": "https://api.github.com"}, "github.com"),
        ({"REVIEWBOT_GITHUB_URL": "https://git.example/api/v3"}, "git.example"),
        ({"GITHUB_API_URL": "https://git.example/api/v3"}, "git.example"),
        ({"GITHUB_SERVER_URL": "https://git.example/"}, "git.example"),
        ({"REVIEWBOT_GITHUB_URL": "https://api.acme.ghe.com"}, "acme.ghe.com"),
    ],
)
def test_the_token_goes_only_to_the_github_that_it_is_for(
    monkeypatch, tmp_path, variables, expected
):
    for name in ("REVIEWBOT_GITHUB_URL", "GITHUB_SERVER_URL", "GITHUB_API_URL"):
        monkeypatch.setenv(name, variables.get(name, ""))
    monkeypatch.setenv("GITHUB_TOKEN", "token")
    hosts = ("github.com", "git.example", "acme.ghe.com")
    given = [h for h in hosts if "token" in git_for(h, tmp_path, [], 1).environment.values()]
    assert given == [expected]
