"""What a pull request gets from the running server."""

import pytest

from tests.app.project import BASE, BROKEN, CLEAN, MAINTAINER, MENDED, ours, said, summary
from tests.fake_github import Response
from tests.github.test_history import with_a_gate_to_blame


def test_a_clean_change_gets_the_check_run_alone(app, project):
    trainer = project()
    pull = trainer.open(CLEAN, body="Adds a word.")
    app.settle()
    [check] = trainer.checks(pull.head)
    assert check.history == [("in_progress", None), ("completed", "success")]
    assert "No code was run." in check.summary
    assert (pull.comments, pull.reviews) == ([], [])


def test_a_rebase_posts_nothing_again(app, project):
    trainer = project()
    pull = trainer.open(BROKEN)
    app.settle()
    shifted = '"""Trains."""\n\n' + BASE["train.py"].replace("\n        ", "\n").strip() + "\n"
    trainer.move_main({"train.py": shifted})
    trainer.push(pull, {"train.py": shifted.replace("-step)", "-step * decay)")}, on="main")
    app.settle()
    assert trainer.conclusion(pull.head) == "failure"
    assert (len(pull.reviews), len(pull.review_comments), len(pull.comments)) == (1, 1, 1)
    assert f"{pull.head}/train.py#L7" in summary(pull)


def test_late_and_repeated_deliveries_review_only_the_live_head(app, project):
    trainer = project()
    with app.github.hooks.holding() as held:
        pull = trainer.open(BROKEN)
        trainer.push(pull, MENDED)
    for webhook in (*reversed(held), *held):
        assert webhook.send().status_code == 202
    app.settle()
    assert [(run.head_sha, run.conclusion) for run in trainer.hosted.check_runs] == [
        (pull.head, "success")
    ]
    assert pull.comments == []


def test_a_push_during_the_review_keeps_it_from_being_posted(app, project):
    trainer = project()
    with app.github.hooks.holding() as held:
        pull = trainer.open(BROKEN)
    mended = trainer.commit(MENDED, on=pull.head)
    # The App reads the comments after the review, and before it writes any.
    app.github.when(f"GET .*{trainer.hosted.name}/issues/1/comments", lambda: pull.push(mended))
    held[0].send()
    app.settle()
    assert list(map(trainer.conclusion, pull.heads)) == ["cancelled", "success"]
    assert (pull.comments, pull.reviews) == ([], [])


@pytest.mark.long
def test_lost_replies_limits_and_an_expired_token_cost_and_double_nothing(app, project):
    trainer, github = project(), app.github
    for write in ("check-runs", "reviews", "comments"):
        github.fail(f"POST .*{trainer.hosted.name}/.*{write}$", after=True)
    github.fail(f"POST .*{trainer.hosted.name}.git/git-upload-pack", Response(503))
    github.fail(f"PATCH .*{trainer.hosted.name}/", Response(429, {}, {"Retry-After": 1}))
    github.when(f"GET .*{trainer.hosted.name}/pulls/1/comments", github.expire_tokens)
    pull = trainer.open(BROKEN)
    app.settle()
    assert trainer.conclusion(pull.head) == "failure"
    assert (len(pull.reviews), len(pull.review_comments), len(pull.comments)) == (1, 1, 1)


def test_a_failed_review_is_never_green_and_withdraws_the_summary(app, project):
    trainer = project()
    pull = trainer.open(BROKEN)
    app.settle()
    trainer.move_main({".reviewbot.toml": "ignor = []\n"})
    trainer.push(pull, MENDED)
    app.settle()
    [check] = trainer.checks(pull.head)
    assert check.conclusion == "action_required"
    assert "Did you mean `ignore`?" in check.summary
    assert "no review" in summary(pull)
    assert ours(pull, "fixed") == []

    trainer.move_main({".reviewbot.toml": None})
    check.rerun_suite(by=MAINTAINER)  # a fork's, so the event names no pull request
    app.settle()
    assert trainer.conclusion(pull.head) == "success"
    assert list(map(said, ours(pull, "fixed"))) == [f"fixed in {pull.head}"]


@pytest.mark.long
def test_a_clone_that_keeps_failing_is_admitted_and_then_made_good(app, project):
    trainer = project()
    app.github.fail(f"GET .*{trainer.hosted.name}.git/info/refs", Response(500), times=4)
    pull = trainer.open(CLEAN)
    app.settle()
    [check] = trainer.checks(pull.head)
    assert [conclusion for _, conclusion in check.history] == [None, "action_required", "success"]


def test_what_merely_cannot_be_had_is_neutral(app, project):
    trainer = project()
    modules = {".gitmodules": '[submodule "lib"]\npath = lib\nurl = https://github.com/a/b\n'}
    trainer.repo.git(
        "branch", "--force", "main", trainer.repo.commit(modules, pins={"lib": "1" * 40})
    )
    pull = trainer.hosted.open_pull(trainer.repo.commit(pins={"lib": "2" * 40}))
    app.settle()
    [check] = trainer.checks(pull.head)
    assert check.conclusion == "neutral"
    assert "Not checked" in check.summary


def test_a_draft_gets_comments_only_once_it_is_ready_or_asks(app, project):
    trainer = project()
    ready, asking = (trainer.open(BROKEN, message, draft=True) for message in "ab")
    asking.comment("/reviewbot review", by="passer-by")
    app.settle()
    assert trainer.conclusion(ready.head) == "failure"
    assert (ready.reviews, asking.reviews) == ([], [])
    ready.ready()
    asking.comment("/reviewbot review")
    app.settle()
    assert (len(ready.reviews), len(asking.reviews)) == (1, 1)


@pytest.mark.long
def test_an_edit_and_a_label_are_reviewed_and_void_the_last_result_at_once(app, project):
    convention = """
        [[convention]]
        id = "ci-label"
        kind = "pr"
        severity = "blocker"
        message = "Add a CI label."
        field = "labels"
        require = "^CI:"
    """
    trainer = project({".reviewbot.toml": convention})
    pull = trainer.open(CLEAN, body="Step time went from 10 s to 8 s (-50%).")
    app.settle()
    assert trainer.conclusion(pull.head) == "failure"
    assert "1 delta refuted" in summary(pull)
    pull.label("CI:L1", by=MAINTAINER)
    pull.edit(body="Step time went from 10 s to 8 s (-20%).")
    app.settle()
    assert trainer.gate(pull.head) == "success"
    assert "1 delta verified" in summary(pull)

    seen, fetch = [], f"GET .*{trainer.hosted.name}.git/info/refs"
    app.github.when(fetch, lambda: seen.append(trainer.gate(pull.head)))
    pull.unlabel("CI:L1")
    app.settle()
    assert (seen, trainer.gate(pull.head)) == (["in_progress"], "failure")

    # A label that is gone again by the end of its review passes nothing, not even for a moment.
    known = len(trainer.checks(pull.head))
    app.github.when(fetch, lambda: pull.unlabel("CI:L1"))
    pull.label("CI:L1", by=MAINTAINER)
    app.settle()
    later = trainer.checks(pull.head)[known:]
    assert {conclusion for run in later for _, conclusion in run.history} == {None, "failure"}


def test_a_refusal_to_comment_does_not_cost_the_check_run(app, project):
    trainer = project()
    locked = Response(403, {"message": "Unable to create comment because issue is locked."})
    app.github.fail(f"POST .*{trainer.hosted.name}/pulls/1/reviews", locked)
    pull = trainer.open(BROKEN)
    app.settle()
    assert trainer.conclusion(pull.head) == "failure"


def test_a_closed_pull_request_is_left_alone_until_it_is_reopened(app, project):
    trainer = project()
    with app.github.hooks.holding() as held:
        pull = trainer.open(CLEAN)
    pull.close()
    held[0].send()
    app.settle()
    assert trainer.hosted.check_runs == []
    pull.reopen()
    app.settle()
    assert trainer.conclusion(pull.head) == "success"


@pytest.mark.long
def test_a_review_that_needs_old_files_has_them_fetched_for_it(app, project):
    trainer = project()
    pull = with_a_gate_to_blame(trainer)
    app.settle()
    assert trainer.hosted.resolve("main~2") in said(pull.review_comments[0])
    [clone] = (app.folder / "data/clones").glob(f"{trainer.hosted.id}-*/clone.git")
    assert "?" in trainer.repo.git("-C", clone, "rev-list", "--all", "--objects", "--missing=print")
