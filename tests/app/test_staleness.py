"""A check never passes on the strength of another review, and is never left waiting."""

import pytest

from tests.app.project import BASE, BROKEN, CLEAN, MAINTAINER, answers
from tests.fake_github import Response

MISSING = Response(404, {"message": "Not Found"})
LAX = {".reviewbot.toml": 'ignore = ["undefined-name"]\n'}


def test_a_pass_against_one_base_does_not_stand_while_another_is_reviewed(app, project):
    trainer, seen = project(), []
    trainer.repo.git("branch", "lax", trainer.commit(LAX))
    pull = trainer.open(BROKEN, base="lax")
    app.settle()
    assert trainer.gate(pull.head) == "success"
    fetch = f"GET .*{trainer.hosted.name}.git/info/refs"
    app.github.when(fetch, lambda: seen.append(trainer.gate(pull.head)))
    pull.edit(base="main")
    app.settle()
    assert (seen[0], trainer.gate(pull.head)) == ("in_progress", "failure")


@pytest.mark.long
def test_an_api_that_lags_behind_its_webhooks_loses_nothing(app, project):
    trainer, github = project(), app.github
    name = trainer.hosted.name
    with github.hooks.holding():
        pull = trainer.open(BROKEN)
    before = pull.described() | {"updated_at": "2000-01-01T00:00:00Z"}
    github.fail(f"GET .*{name}/pulls/1$", Response(200, before))
    trainer.push(pull, BASE | CLEAN)
    app.settle()
    assert [run.head_sha for run in trainer.hosted.check_runs] == [pull.head]

    github.fail(f"GET .*{name}/issues/comments/", MISSING)
    github.fail(f"GET .*{name}/git/ref/", MISSING)
    pull.comment("/reviewbot help")
    group = pull.enqueue(by=MAINTAINER)
    app.settle()
    assert (len(answers(pull)), trainer.conclusion(group.head)) == (1, "success")

    [check] = trainer.checks(pull.head)
    writes = len(check.history)
    check.rerun(by=MAINTAINER)  # resets the suite, which only a write completes again
    app.settle()
    assert check.history[writes:] == [("completed", "success")]


def test_a_dismissal_with_no_review_at_hand_starts_one(app, project):
    trainer = project()
    with app.github.hooks.holding():
        pull = trainer.open(CLEAN)
    pull.comment("/reviewbot dismiss 0123abcd", by=MAINTAINER)
    app.settle()
    [answer] = answers(pull)
    assert ("Try again" in answer, trainer.conclusion(pull.head)) == (True, "success")


@pytest.mark.long
def test_a_review_that_is_given_up_says_so(app, project):
    trainer = project()
    app.github.fail(f"GET .*{trainer.hosted.name}/pulls/1/comments", MISSING, times=3)
    pull = trainer.open(CLEAN)
    app.settle()
    assert app.new_errors() != []
    [check] = trainer.checks(pull.head)
    assert check.conclusion == "action_required"
    assert "/reviewbot review" in check.summary
