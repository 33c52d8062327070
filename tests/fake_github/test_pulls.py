"""What the fake enforces on a pull request, and the webhooks that it sends."""

import hmac
import json

import pytest

from tests.fake_github.site import R, no_proxy, site

__all__ = ["no_proxy", "site"]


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
    theirs = site.pull.review("Mine", [{"path": "a.py", "line": 6, "body": "Here"}], by="maya")
    assert site.pull.review_comments[-1:] == theirs.comments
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
    site.check(head_sha=ahead.head)
    site.hosted.check_runs[0].rerun_suite()
    suite = json.loads(site.received[-1].body)["check_suite"]
    assert (f"refs/heads/{suite['head_branch']}", suite["pull_requests"]) == (ahead.ref, [])
    site.pull.dequeue()
    [remade] = site.hosted.merge_queue
    assert (site.status(ref), remade.pull, remade.base) == (404, second, second.base_sha)
    assert site.events()[-3:] == [*["merge_group.destroyed"] * 2, "merge_group.checks_requested"]
