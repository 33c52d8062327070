"""The fake must refuse what GitHub refuses, or the tests that rest on it prove little."""

import base64
import hmac
import json
import math
import subprocess
import threading
import time
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest
import requests
from github import Auth, GithubIntegration

from tests.fake_github import FakeGitHub, Limit, RandomFaults, Response, repositories, schemas
from tests.fake_github.transport import serve

R = "/repos/acme/trainer"
LINES = [f"line {number}\n" for number in range(1, 31)]
needs_schemas = pytest.mark.skipif(bool(schemas.missing()), reason=schemas.missing())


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


def test_one_bad_anchor_rejects_the_whole_review(site):
    good = [
        {"line": 2},
        {"line": 8, "start_line": 5, "start_side": "LEFT"},
        {"line": 25, "side": "LEFT"},
        {"line": 27},
        {"line": 9, "path": "new é.py"},
    ]
    bad = [
        {"line": 1},
        {"line": 9},
        {"line": 28},
        {"line": 24, "side": "LEFT"},
        {"line": 23, "start_line": 5, "start_side": "RIGHT"},
        {"line": 5, "start_line": 5, "start_side": "RIGHT"},
        {"line": 1, "path": "new é.py"},
        {"line": 9, "path": "old.py", "side": "LEFT"},
        {"line": 5, "body": "x" * 65_537},
    ]
    assert [site.review(good[0], each).status_code for each in bad] == [422] * len(bad)
    assert site.review(good[0], body=None).status_code == 422
    assert site.review(good[0], commit_id=site.pull.base_sha).status_code == 422
    assert (site.pull.reviews, site.pull.review_comments) == ([], [])
    assert site.review(*good).status_code == 200
    listed = site.call(f"GET {R}/pulls/1/comments").json()
    assert [each["line"] for each in listed] == [each["line"] for each in good]


def test_a_review_without_an_event_stays_pending(site):
    assert site.review({"line": 5}, event=None).json()["state"] == "PENDING"
    assert site.call(f"GET {R}/pulls/1/reviews", token=site.github.user_token("maya")).json() == []
    assert (site.pull.review_comments, site.review().status_code) == ([], 422)


def test_threads_take_replies_and_follow_the_head(site):
    site.review({"line": 5}, {"line": 23})
    mended, kept = site.pull.review_comments
    reply = mended.reply("Why?", by="maya")
    replies = f"POST {R}/pulls/1/comments/{{}}/replies"
    assert site.status(replies.format(reply.id), {"body": "Because"}) == 422
    assert (
        site.call(replies.format(mended.id), {"body": "So"}).json()["in_reply_to_id"] == mended.id
    )
    react = f"POST {R}/pulls/comments/{reply.id}/reactions"
    assert [site.status(react, {"content": "eyes"}) for _ in range(2)] == [201, 200]
    assert len(site.call(react.replace("POST", "GET")).json()) == 1
    assert (mended.reactions, len(site.call(f"GET {R}/pulls/1/reviews").json())) == ([], 3)
    site.pull.push(site.repo.commit({"a.py": site.text.replace("five\n", "5\n5\n")}))
    assert (mended.line, kept.line, kept.commit_id) == (None, 24, site.pull.head)
    outdated = site.call(f"GET {R}/pulls/comments/{mended.id}").json()
    assert (outdated.get("line"), outdated["original_line"]) == (None, 5)
    mended.edit("Fixed")
    mended.reply("Thanks").delete()
    assert [each.body for each in mended.replies] == ["Why?", "So"]


def test_sizes_are_limited(site):
    site.github.validation.is_on = False  # these requests break the schema on purpose
    comment = f"POST {R}/issues/1/comments"
    assert [site.status(comment, {"body": "é" * n}) for n in (0, 65_536, 65_537)] == [422, 201, 422]
    note = {
        "path": "a",
        "start_line": 1,
        "end_line": 1,
        "annotation_level": "notice",
        "message": "m",
    }
    output = {"title": "Title", "summary": "Summary"}
    bad = [
        {"output": output | {"annotations": [note] * 51}},
        {"output": output | {"summary": "x" * 65_536}},
        {"output": {"summary": "No title"}},
        {"status": "completed"},
        {"conclusion": "stale"},
        {"head_sha": "1" * 40},
    ]
    assert [site.check(**fields).status_code for fields in bad] == [422] * len(bad)
    assert site.hosted.check_runs == []


def test_check_runs_append_annotations_and_are_filtered(site):
    note = {
        "path": "a",
        "start_line": 1,
        "end_line": 1,
        "annotation_level": "notice",
        "message": "m",
    }
    output = {"title": "Title", "summary": "Summary", "annotations": [note]}
    first, second = (site.check(output=output).json()["id"] for _ in range(2))
    other = site.check(site.github.actions_token(checks="write"), name="lint").json()["id"]
    site.call(f"PATCH {R}/check-runs/{second}", {"conclusion": "failure", "output": output})
    assert len(site.call(f"GET {R}/check-runs/{second}/annotations").json()) == 2
    assert site.call(f"GET {R}/check-runs/{second}").json()["status"] == "completed"

    def found(query):
        reply = site.call(f"GET {R}/commits/{site.pull.head}/check-runs?{query}")
        return [run["id"] for run in reply.json()["check_runs"]]

    assert found("") == [other, second]
    assert found("check_name=review&filter=all") == [second, first]
    assert found(f"app_id={site.github.app.id}") == [second]


@pytest.mark.parametrize(("fork", "listed"), [(False, 1), (True, 0)])
def test_every_action_sends_a_signed_webhook(site, fork, listed):
    pull = site.hosted.open_pull(site.repo.commit(), fork=fork, draft=True, by="otto")
    site.repo.git("branch", "release", "main")
    pull.push(site.repo.commit())
    pull.edit(body="Faster é", base="release")
    pull.label("bug")
    pull.ready()
    pull.close()
    pull.reopen()
    comment = pull.comment("Hello")
    comment.edit("Hello again")
    comment.delete()
    pull.unlabel("bug")
    site.check(head_sha=pull.head, conclusion="success")
    site.hosted.check_runs[0].rerun()
    site.hosted.check_runs[0].rerun_suite()
    payloads = [json.loads(request.body) for request in site.received[1:]]
    assert " ".join(payload["action"] for payload in payloads) == (
        "opened synchronize edited labeled ready_for_review closed reopened"
        " created edited deleted unlabeled rerequested rerequested"
    )
    times = [payload["pull_request"]["updated_at"] for payload in payloads[:7]]
    assert [*times, comment.created_at] == sorted({*times, comment.created_at})
    assert payloads[0]["pull_request"]["head"]["repo"]["fork"] == fork
    assert len(payloads[-2]["check_run"]["pull_requests"]) == listed
    assert len(payloads[-1]["check_suite"]["pull_requests"]) == listed
    for request in site.received:
        signature = hmac.new(site.github.app.webhook_secret.encode(), request.body, "sha256")
        assert request.headers["x-hub-signature-256"] == f"sha256={signature.hexdigest()}"


def test_the_merge_queue_stacks_real_merges(site):
    site.repo.branch("other", "main")
    second = site.hosted.open_pull(site.repo.commit({"b.py": "b"}))
    ahead, behind = site.pull.enqueue(), second.enqueue()
    assert site.repo.git("rev-parse", f"{behind.ref}^@").split() == [ahead.head, second.head]
    assert site.repo.git("show", f"{behind.head}:a.py") == site.text.strip()
    ref = f"GET {R}/git/ref/heads/gh-readonly-queue/main/pr-1-{site.pull.base_sha}"
    assert site.call(ref).json()["object"]["sha"] == ahead.head
    site.pull.dequeue()
    [remade] = site.hosted.merge_queue
    assert (site.status(ref), remade.pull, remade.base) == (404, second, second.base_sha)
    assert site.events()[-3:] == [*["merge_group.destroyed"] * 2, "merge_group.checks_requested"]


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
