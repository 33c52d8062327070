"""The fake must refuse what GitHub refuses, or the tests that rest on it prove little."""

import base64
import json
import math
import socket
import subprocess
import threading
import time
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests
from github import Auth, GithubIntegration

from tests.fake_github import FakeGitHub, Limit, RandomFaults, Response, repositories, schemas
from tests.fake_github.site import R, Site, no_proxy, site

__all__ = ["no_proxy", "site"]

needs_schemas = pytest.mark.skipif(bool(schemas.missing()), reason=schemas.missing())


def test_pygithub_works_as_the_app(site):
    github, pull = site.github, site.pull
    pauses = {"seconds_between_requests": None, "seconds_between_writes": None}
    auth = Auth.AppAuth(github.app.id, github.app.private_key)
    integration = GithubIntegration(auth=auth, base_url=github.url, **pauses)
    assert integration.get_app().slug == "reviewbot"
    installation = integration.get_repo_installation("acme", "trainer")
    client = integration.get_github_for_installation(installation.id)
    repository = client.get_repo("acme/trainer")
    pull.label("bug")
    [theirs] = repository.get_pulls()
    assert (theirs.head.sha, theirs.changed_files, theirs.deletions) == (pull.head, 2, 3)
    github.largest_page = 1
    for text in ("one", "two"):
        theirs.create_issue_comment(text).edit(text.upper())
    assert [each.body for each in theirs.get_issue_comments()] == ["ONE", "TWO"]
    assert [each.user.type for each in theirs.get_issue_comments()] == ["Bot", "Bot"]
    theirs.get_issue_comment(pull.comments[0].id).delete()
    assert [each.earlier_bodies for each in pull.comments] == [["two"]]
    assert repository.get_git_commit(pull.head).parents[0].sha == pull.base_sha
    viewer = client.requester.graphql_query("query { viewer { login } }", {})[1]
    assert viewer["data"]["viewer"]["login"] == "reviewbot[bot]"
    assert site.events().count("issue_comment.created") == 2


def test_a_jwt_is_checked(site):
    now = int(time.time())
    assert site.status("GET /app", token=site.jwt()) == 200
    bad = [{"iss": "1"}, {"exp": now + 700}, {"exp": now - 1}, {"iat": now + 99}]
    tokens = [site.token, site.jwt("k" * 32, "HS256"), *(site.jwt(**claims) for claims in bad)]
    assert {site.status("GET /app", token=token) for token in tokens} == {401}
    assert site.status(f"GET {R}", token=site.jwt()) == 401


def test_tokens_are_narrowed_and_expire(site):
    github = site.github
    repositories.add(github, "acme/secret", site.repo.path, private=True)

    def ask(**body):
        line = f"POST /app/installations/{github.app.installation_id}/access_tokens"
        return site.call(line, body, site.jwt())

    token = ask(repository_ids=[site.hosted.id], permissions={"checks": "read"}).json()["token"]
    assert token.startswith(f"ghs_{github.app.id}_") and len(token) > 300
    assert site.status(f"GET {R}", token=token) == 200
    assert site.status("GET /repos/acme/secret", token=token) == 404
    assert site.check(token).status_code == 403
    assert ask(permissions={"contents": "write"}).status_code == 422
    assert ask(repository_ids=[1]).status_code == 422
    github.expire_tokens()
    assert site.status(f"GET {R}", token=token) == 401
    assert site.status("GET /repos/acme/secret", token=ask().json()["token"]) == 200
    github.app.token_lifetime = 0
    assert site.status(f"GET {R}", token=ask().json()["token"]) == 401


def test_each_token_has_an_identity(site):
    person, workflow = site.github.user_token("otto"), site.github.actions_token(checks="write")
    assert site.call("GET /user", token=person).json()["login"] == "otto"
    assert {site.status("GET /user", token=token) for token in (site.token, workflow)} == {403}
    assert site.check(site.github.user_token("maya")).status_code == 403
    theirs = site.check(workflow).json()
    assert theirs["app"]["slug"] == "github-actions"
    assert site.status(f"PATCH {R}/check-runs/{theirs['id']}", {"name": "ours"}) == 403
    assert site.status(f"POST {R}/issues/1/comments", {"body": "Hello"}, workflow) == 403
    comment = site.pull.comment("Mine", by="maya")
    assert site.status(f"PATCH {R}/issues/comments/{comment.id}", {"body": "No"}, person) == 403
    site.hosted.roles["gone"] = None
    asked = [site.call(f"GET {R}/collaborators/{x}/permission") for x in ("maya", "otto", "gone")]
    assert [each.json().get("permission") for each in asked] == ["write", "read", None]


def test_the_manifest_flow(site):
    github = site.github
    manifest = {
        "name": "Acme Review",
        "url": "https://example.invalid",
        "redirect_url": "http://127.0.0.1/done",
        "hook_attributes": {"url": "https://example.invalid/webhook"},
        "default_permissions": {"pull_requests": "write"},
        "default_events": ["pull_request"],
    }

    def submit(**changed):
        url = f"{github.web_url}/organizations/acme/settings/apps/new?state=s"
        form = {"manifest": json.dumps(manifest | changed)}
        return requests.post(url, form, allow_redirects=False)

    local = {"url": "http://localhost:1/webhook"}
    bad = [{"url": None}, {"hook_attributes": local}, {"default_events": ["issue_comment"]}]
    assert {submit(**changed).status_code for changed in bad} == {422}
    query = dict(parse_qsl(urlsplit(submit().headers["location"]).query))
    first, second = (
        requests.post(f"{github.url}/app-manifests/{query['code']}/conversions") for _ in range(2)
    )
    assert (query["state"], first.json()["slug"], second.status_code) == ("s", "acme-review", 404)
    assert first.json()["pem"] == github.app.private_key
    site.pull.comment("Nobody hears this")
    assert site.events() == ["pull_request.opened"]


def test_git_fetches_with_a_token_and_cannot_push(site, tmp_path):
    clone = tmp_path / "clone"
    site.repo.git("init", "--bare", clone)

    def git(*arguments, token=None):
        basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        header = ["-c", f"http.extraHeader=Authorization: Basic {basic}"] if token else []
        command = ["env", "GIT_TERMINAL_PROMPT=0", "git", "-C", clone, *header, *arguments]
        return subprocess.run(command, capture_output=True).returncode == 0

    fetch = ["fetch", site.hosted.clone_url, "+refs/pull/1/head:refs/heads/pr"]
    assert git(*fetch)
    site.hosted.private = True
    site.pull.push(site.repo.commit())
    assert not git(*fetch)
    assert not git(*fetch, token=site.github.token())
    site.github.fail("upload-pack", Response(502))
    assert not git(*fetch, token=site.token)
    assert git(*fetch, token=site.token)
    assert site.repo.git("-C", clone, "rev-parse", "pr") == site.pull.head
    assert not git("push", site.hosted.clone_url, "pr:refs/heads/new", token=site.token)


def test_several_servers_take_turns_and_a_dead_one_is_logged(site):
    hooks = site.github.hooks
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))  # ours, but not listening
        hooks.url = [hooks.url, f"http://127.0.0.1:{dead.getsockname()[1]}/webhook"]
        for name in "abcd":
            site.pull.label(name)
    assert sorted(each.status_code for each in site.github.deliveries[1:]) == [0, 0, 202, 202]
    assert all(each.seconds > 0 for each in site.github.deliveries)


def test_deliveries_are_held_listed_and_sent_again(site):
    github = site.github
    with github.hooks.holding() as held:
        site.pull.label("first")
        site.pull.close()
    assert len(site.received) == 1
    site.github.fail("/down")
    failed = held[1].send(f"{github.web_url}/down")
    held[0].send()
    page = site.call("GET /app/hook/deliveries?per_page=1", token=site.jwt())
    held[0].lose()  # a newer entry does not shift the next page
    following = page.links["next"]["url"].removeprefix(github.url)
    [listed] = site.call(f"GET {following}", token=site.jwt()).json()
    assert (listed["id"], listed["status_code"]) == (failed.id, 0)
    assert site.call("GET /app/hook/deliveries?status=failure", token=site.jwt()).json() == []
    assert site.status(f"POST /app/hook/deliveries/{failed.id}/attempts", token=site.jwt()) == 202
    assert site.events()[-1] == "pull_request.closed"
    assert site.received[-1].headers["x-github-delivery"] == listed["guid"]


def test_a_test_can_act_in_the_middle_of_a_request(site):
    seen = []

    def close():
        other = threading.Thread(target=lambda: seen.append(site.status(f"GET {R}")))
        other.start()
        other.join(10)  # it would wait in vain if the lock were held
        site.pull.close()

    site.github.when("GET .*/pulls/1", close)
    assert (site.call(f"GET {R}/pulls/1").json()["state"], seen) == ("closed", [200])


def test_rate_limits(site):
    site.github.primary_limit = Limit(1)
    allowed, refused = (site.call(f"GET {R}") for _ in range(2))
    assert (allowed.status_code, refused.status_code) == (200, 403)
    assert refused.headers["x-ratelimit-remaining"] == "0"
    assert int(refused.headers["x-ratelimit-reset"]) > time.time()
    site.github.primary_limit, site.github.secondary_limit = None, Limit(1, status=429)
    assert [site.check().status_code, site.status(f"GET {R}")] == [201, 200]
    refused = site.check()
    assert (refused.status_code, len(site.hosted.check_runs)) == (429, 1)
    assert 0 < int(refused.headers["retry-after"]) <= 61


def test_random_faults_follow_their_seed(site):
    site.github.hooks.url, site.github.validation.is_on = None, False

    def outcome():
        try:
            return site.status(f"POST {R}/issues/1/comments", {"body": "Hello"})
        except requests.ConnectionError:
            return math.inf

    rounds = []
    for _ in range(2):
        site.pull.comments.clear()
        site.github.random_faults = faults = RandomFaults(1, 0.2, 0.2, 0.2)
        rounds.append([outcome() for _ in range(20)])
    assert (rounds[0], len(faults.injected)) == (rounds[1], 3)
    assert len(site.pull.comments) == rounds[1].count(201) + faults.injected["lost_reply"]


@needs_schemas
def test_a_violation_of_the_schemas_fails_the_test(repo):
    with pytest.raises(AssertionError) as raised, FakeGitHub() as github:
        site = Site(github, repo)
        site.call(f"GET {R}/pulls/1/comments?per_page=1&order=new")
        site.review({"line": 5, "startLine": 4})
        site.check(started_at="yesterday")
        site.pull.title = None
        site.call(f"GET {R}/pulls/1")
        site.pull.close()
        site.hook.shutdown()
        site.hook.server_close()
    for expected in (
        "query of GET /repos/{}/{}/pulls/{}/comments, at $: Additional properties",
        "body of POST /repos/{}/{}/pulls/{}/reviews, at $.comments[0]: Additional properties",
        "body of POST /repos/{}/{}/check-runs, at $.started_at",
        "reply 200 to GET /repos/{}/{}/pulls/{}, at $.title",
        "webhook pull-request-closed, at $.pull_request.title",
    ):
        assert expected in str(raised.value)
