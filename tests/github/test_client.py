import logging
import math
import time
from dataclasses import replace

import pytest

from github import Auth
from reviewbot.errors import ReviewError
from reviewbot.github.client import Client, GitHubError, NoAnswer, RateLimited
from reviewbot.github.login import client_from_environment
from tests.fake_github import Response, repositories
from tests.github.fleet import client_of

REPOSITORY = "/repos/acme/trainer"


@pytest.fixture
def pauses():
    return []


@pytest.fixture
def client(github, tmp_path, pauses):
    repositories.add(github, "acme/trainer", tmp_path)
    return replace(client_of(github), first_pause=1, sleep=pauses.append)


FAILURES = [None, Response(502, b"<html>Bad gateway"), Response(200, b'{"cut')]


@pytest.mark.parametrize("response", FAILURES)
def test_a_read_is_repeated_with_growing_pauses(github, client, pauses, response):
    github.fail("GET", response, times=3)
    assert client.get(REPOSITORY)["default_branch"] == "main"
    assert pauses == [1, 2, 4]


def test_patience_ends(github, client, pauses):
    github.fail("GET", Response(503), times=math.inf)
    with pytest.raises(NoAnswer, match="503"):
        client.get(REPOSITORY)
    assert pauses == [1, 2, 4, 8, 16, 32]


@pytest.mark.parametrize("response", FAILURES)
def test_a_write_of_unknown_fate_is_not_repeated(github, client, response):
    github.fail("POST", response)
    with pytest.raises(NoAnswer):
        client.write("POST", REPOSITORY, {})
    assert github.count("POST") == 1


@pytest.mark.parametrize(
    ("response", "waited"),
    [
        (Response(403, headers={"Retry-After": 7}), [7, 7]),
        (Response(429, headers={"Retry-After": 0}), [1, 2]),
        (Response(429), [60, 120]),
        (Response(403, {"message": "You have exceeded a secondary rate limit"}), [60, 120]),
    ],
)
def test_a_rate_limit_is_waited_out(github, client, pauses, response, waited):
    github.fail("GET", response, times=2)
    assert replace(client, patience=200).get(REPOSITORY)
    assert pauses == waited


def test_a_reset_is_waited_for_only_within_patience(github, client, pauses):
    for seconds in (100, 3000):
        headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + seconds}
        github.fail("GET", Response(403, headers=headers))
    with pytest.raises(RateLimited):
        client.get(REPOSITORY)
    [pause] = pauses
    assert 60 < pause <= 100


def test_a_lack_of_permission_is_not_a_rate_limit(github, client, pauses):
    headers = {"X-RateLimit-Remaining": 4999, "X-RateLimit-Reset": int(time.time()) + 9}
    github.fail("GET", Response(403, {"message": "Resource not accessible"}, headers))
    with pytest.raises(GitHubError, match="403 `Resource not accessible`"):
        client.get(REPOSITORY)
    assert pauses == []


@pytest.mark.parametrize("token", ["ghs_1_hidden", "ghs_1_hidden\nrest"])
def test_the_token_is_in_no_log_or_error(github, caplog, token):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "github.Requester")
    client = replace(Client.connect(github.url, Auth.Token(token)), patience=0)
    with pytest.raises(GitHubError) as raised:
        client.get(REPOSITORY)
    assert "hidden" not in f"{caplog.text} {raised.value!r} {raised.value.__cause__!r} {client!r}"


def test_the_environment_alone_says_where_the_token_goes(github, monkeypatch):
    """No request is sent."""
    with pytest.raises(ReviewError, match="set GITHUB_TOKEN"):
        client_from_environment(None)
    monkeypatch.setenv("GH_TOKEN", "ghs_1\n")
    assert client_from_environment("https://code.invalid/a/b").requester.base_url == github.url
    monkeypatch.delenv("REVIEWBOT_GITHUB_URL")
    with pytest.raises(ReviewError, match="set REVIEWBOT_GITHUB_URL"):
        client_from_environment("https://code.invalid/a/b")
    monkeypatch.setenv("REVIEWBOT_GITHUB_URL", "http://code.invalid/api/v3")
    with pytest.raises(ReviewError, match="https://"):
        client_from_environment(None)
