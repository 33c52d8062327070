"""Fixtures for the tests of the fake itself."""

import time

import jwt
import pytest
import requests

from tests.fake_github import FakeGitHub, Response, repositories
from tests.fake_github.transport import serve

R = "/repos/acme/trainer"
LINES = [f"line {number}\n" for number in range(1, 31)]


class Site:
    """A pull request that changes lines 5 and 25 of 30, and a hook that records what it gets."""

    def __init__(self, github, repo):
        self.github, self.repo, self.received = github, repo, []
        self.hook = serve(self._receive, time.time)
        github.hooks.url = f"http://127.0.0.1:{self.hook.server_port}/webhook"
        self.hosted = repositories.add(
            github, "acme/trainer", repo.path, roles={"maya": "maintain"}
        )
        repo.commit({"a.py": "".join(LINES), "old.py": "".join(LINES[:9]).upper()})
        repo.branch("work")
        self.text = "".join(LINES).replace("line 5\n", "five\n").replace("line 25\n", "")
        renamed = "".join(LINES[:8]).upper() + "end\n"
        self.pull = self.hosted.open_pull(
            repo.commit({"a.py": self.text, "old.py": None, "new é.py": renamed})
        )
        self.token = github.token(**github.app.permissions)

    def _receive(self, request):
        self.received.append(request)
        return Response(202)

    def call(self, line, body=None, token=None):
        verb, path = line.split()
        headers = {"Authorization": f"Bearer {token or self.token}"}
        return requests.request(verb, self.github.url + path, json=body, headers=headers)

    def status(self, *arguments, **options):
        return self.call(*arguments, **options).status_code

    def jwt(self, key=None, algorithm="RS256", **claims):
        now, app = int(time.time()), self.github.app
        claims = {"iss": str(app.id), "iat": now - 60, "exp": now + 540} | claims
        return jwt.encode(claims, key or app.private_key, algorithm)

    def review(self, *anchors, **fields):
        comments = [{"path": "a.py", "body": "Look", **anchor} for anchor in anchors]
        body = {"event": "COMMENT", "body": "Review", "comments": comments} | fields
        return self.call(f"POST {R}/pulls/1/reviews", {k: v for k, v in body.items() if v})

    def check(self, token=None, **fields):
        body = {"name": "review", "head_sha": self.pull.head} | fields
        return self.call(f"POST {R}/check-runs", body, token)

    def events(self):
        self.github.hooks.settle()
        return [delivery.name for delivery in self.github.deliveries]


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def site(repo):
    with FakeGitHub() as github:
        site = Site(github, repo)
        yield site
    site.hook.shutdown()
    site.hook.server_close()
