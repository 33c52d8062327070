"""One stateful fake of GitHub (API, git and webhooks), as a real HTTP server on loopback.

    with FakeGitHub() as github:
        hosted = repositories.add(github, "acme/trainer", repo.path, roles={"maya": "write"})
        # Start the App with github.url, github.app.id, .private_key and .webhook_secret. Then:
        github.hooks.url = "http://127.0.0.1:8000/webhook"  # or a list, which is used in turn

        pull = hosted.open_pull(sha, by="otto", fork=True)  # returns once the hook has answered
        assert github.deliveries[-1].status_code == 202
        pull.push(next_sha)  # also edit, label, unlabel, ready, close and reopen
        pull.comment("/ok to test", by="maya").edit("Never mind")  # or delete
        pull.review_comments[0].reply("/reviewbot dismiss", by="maya")
        hosted.check_runs[-1].rerun(by="maya")  # or rerun_suite
        hosted.push("main", sha)
        checks.start_job(hosted, pull.head, "tests").progress("failure")  # or set_status
        group = pull.enqueue(by="maya")  # group.head is a real merge commit; pull.dequeue()
        assert [each.user for each in pull.reviews] == [github.app.login]

        with github.hooks.holding() as held:
            pull.push(third_sha)
        held[0].send()  # later, twice or in any order; `lose()` logs a failure instead

        github.fail("POST .*/reviews", after=True)  # carried out, but the reply is lost
        github.when("POST .*/check-runs", lambda: pull.push(fourth_sha))  # a race
        github.primary_limit = Limit(10, seconds=2)  # also `secondary_limit`, on writes
        github.random_faults = RandomFaults(seed=1)
        github.expire_tokens()

Tokens come from the App's own flow, or from `token`, `user_token` and `actions_token`. Webhooks
that a request causes are sent in the background; `github.hooks.settle()` waits for them.

Traffic is checked against GitHub's published schemas where `schemas.py` finds them, unless
`FakeGitHub(validate=False)`. A violation, or a bug in a handler, fails the test on the way out.

`server.py` has what every endpoint shares. Each area of the API is a module of `@route` handlers,
which is imported here. Git data is read from real repositories, and the refs of pull requests and
of the merge queue are written to them.
"""

from tests.fake_github import actions, checks, manifest, repositories, smart_http
from tests.fake_github.faults import Limit, RandomFaults
from tests.fake_github.routing import Response
from tests.fake_github.server import FakeGitHub

__all__ = [
    "FakeGitHub",
    "Limit",
    "RandomFaults",
    "Response",
    "actions",
    "checks",
    "manifest",
    "repositories",
    "smart_http",
]
