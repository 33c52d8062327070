"""A check never passes on the strength of another review, and is never left waiting."""

from tests.app.project import BASE, BROKEN, CLEAN, MAINTAINER, answers, with_jobs
from tests.fake_github import Response
from tests.programs import needs_bwrap

MISSING = Response(404, {"message": "Not Found"})
LAX = {".reviewbot.toml": 'ignore = ["undefined-name"]\n'}
VERIFY = "reviewbot verify"


def gate(trainer, sha, name="reviewbot"):
    """What branch protection goes by: the commit's newest run of that name."""
    newest = trainer.checks(sha, name)[-1]
    return newest.conclusion or newest.status


def test_a_second_pull_request_cannot_turn_a_commit_green(app, project):
    trainer = project()
    trainer.repo.git("branch", "lax", trainer.commit(LAX))
    real = trainer.open(BROKEN)
    app.settle()
    decoy = trainer.hosted.open_pull(real.head, base="lax", fork=True)
    app.settle()
    assert gate(trainer, real.head) == "action_required"
    assert f"[#1]({real.html_url})" in trainer.checks(real.head)[-1].summary

    real.close()
    app.settle()
    assert gate(trainer, decoy.head) == "success"
    real.reopen()
    app.settle()
    assert gate(trainer, real.head) == "failure"
    real.review_comments[0].reply("/reviewbot dismiss", by=MAINTAINER)
    app.settle()
    assert gate(trainer, real.head) == "success"


def test_a_pass_against_one_base_does_not_stand_while_another_is_reviewed(app, project):
    trainer, seen = project(), []
    trainer.repo.git("branch", "lax", trainer.commit(LAX))
    pull = trainer.open(BROKEN, base="lax")
    app.settle()
    assert gate(trainer, pull.head) == "success"
    fetch = f"GET .*{trainer.hosted.name}.git/info/refs"
    app.github.when(fetch, lambda: seen.append(gate(trainer, pull.head)))
    pull.edit(base="main")
    app.settle()
    assert (seen[0], gate(trainer, pull.head)) == ("in_progress", "failure")


@needs_bwrap
def test_a_failed_job_outlives_a_run_with_no_result_but_not_its_base(app, project):
    trainer = project(with_jobs())
    trainer.repo.git("branch", "release", "main")
    trainer.hosted.machine = trainer.measure
    with app.github.hooks.holding():
        pull = trainer.open({"train.py": BASE["train.py"].replace("loss(1)", "loss(2)")})
    for _ in range(2):
        pull.comment(f"/ok to test {pull.head}", by=MAINTAINER)
        app.settle()
        trainer.hosted.machine = lambda run: run.end("failure")
    assert gate(trainer, pull.head, VERIFY) == "action_required"
    assert gate(trainer, pull.head) == "failure"

    pull.edit(base="release")
    app.settle()
    assert {run.conclusion for run in trainer.checks(pull.head, VERIFY)} == {"cancelled"}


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


def test_a_review_that_is_given_up_says_so(app, project):
    trainer = project()
    app.github.fail(f"GET .*{trainer.hosted.name}/pulls/1/comments", MISSING, times=3)
    pull = trainer.open(CLEAN)
    app.settle()
    assert app.new_errors() != []
    [check] = trainer.checks(pull.head)
    assert check.conclusion == "action_required"
    assert "/reviewbot review" in check.summary
