"""`/ok to test`. The shared server allows one run at a time."""

import pytest

from tests.app.project import (
    CLEAN,
    MAINTAINER,
    MENDED,
    OTHER_OUTPUT,
    VERIFY,
    Project,
    answers,
    ours,
    summary,
    with_jobs,
)
from tests.app.server import Server, until
from tests.fake_github import Response
from tests.support.programs import needs_bwrap


def test_nothing_runs_without_a_good_approval(app, project):
    trainer = project(with_jobs())
    with app.github.hooks.holding():  # to spare the reviews
        pull = trainer.open(CLEAN)
        # Neither the vetters nor the phrase are the pull request's to set.
        trainer.push(pull, with_jobs('[app]\nvetters = ["outsider"]\nphrase = "/go"\n'))
        old, head = pull.heads
    for text in (f"/ok to test {head}", f"/ok to test {head}", f"/go {head}"):
        pull.comment(text)
    pull.comment(f"/ok to test {head}", by="other[bot]")
    pull.comment("Wait.", by=MAINTAINER).edit(f"/ok to test {head}")
    pull.comment(f"> /ok to test {head}\n\nNot yet.", by=MAINTAINER)
    with app.github.hooks.holding() as held:
        pull.comment(f"/ok to test {head}", by=MAINTAINER).delete()
        pull.comment(f"/ok to test {head}", by=MAINTAINER).edit("Not after all.")
    for webhook in held:
        webhook.send()
    app.settle()
    assert len(answers(pull)) == 1

    # The push was never delivered, so a short id proves nothing about the time of the comment.
    unproven = trainer.commit(MENDED, on=head)
    with app.github.hooks.holding():
        pull.push(unproven)
    for typed in (unproven[:7], old, ""):
        pull.comment(f"/ok to test {typed}", by=MAINTAINER)
        app.settle()
    unseen, stale, bare = answers(pull)[1:]
    assert "not known to have been the head" in unseen
    assert "is not the head" in stale
    assert "names no commit" in bare
    assert all(f"comment `/ok to test {unproven}` to" in each for each in (unseen, stale, bare))
    assert (trainer.hosted.runs, trainer.hosted.check_runs) == ([], [])


def test_a_refusal_whose_reply_was_lost_is_not_repeated_after_a_push(app, project):
    trainer = project(with_jobs())
    with app.github.hooks.holding() as held:  # to spare the reviews
        pull = trainer.open(CLEAN)
        pull.comment(f"/ok to test {pull.head}")
        posting = f"POST .*/{trainer.hosted.name}/issues/1/comments"
        app.github.fail(posting, after=True, then=lambda: trainer.push(pull, MENDED))
        held[-1].send()
        app.settle()
    assert (len(pull.heads), len(answers(pull))) == (2, 1)


def test_the_phrase_is_left_to_other_bots_where_there_are_no_jobs(app, project):
    trainer = project()
    with app.github.hooks.holding():
        pull = trainer.open(CLEAN)
    asked = [pull.comment("/ok to test", by=who) for who in (MAINTAINER, None)]
    app.settle()
    assert pull.comments == asked
    assert [each.reactions for each in asked] == [[], []]


@needs_bwrap
@pytest.mark.long
def test_a_failed_job_blocks_and_outlives_an_edit_and_a_push(app, project):
    trainer = project(with_jobs('[app]\nvetters = ["Vetter"]\nphrase = "/run gpu"\n'))
    trainer.hosted.machine = trainer.measure
    trailer = "Change\n\nReviewbot-Waive: rerun - it is flaky"
    pull = trainer.open(OTHER_OUTPUT, trailer, body="Behaviour is unchanged.")
    pull.comment(f"/ok to test {pull.head}", by=MAINTAINER)
    pull.comment(f"/run gpu {pull.head}", by="vetter")
    app.settle()
    assert len(trainer.hosted.runs) == 1
    assert trainer.gate(pull.head) == trainer.conclusion(pull.head, VERIFY) == "failure"

    pull.edit(body="A first line.\n\nBehaviour is unchanged.")
    app.settle()
    assert trainer.gate(pull.head) == "failure"
    assert "1 behaviour claim refuted" in summary(pull)
    assert "Line 3 of the description: `Behaviour is unchanged" in summary(pull)

    trainer.push(pull, CLEAN)
    app.settle()
    assert trainer.conclusion(pull.head) == "failure"
    assert "Unverified: `Behaviour is unchanged" in summary(pull)
    assert f"`/run gpu {pull.head}`" in summary(pull)
    assert (len(trainer.hosted.runs), ours(pull, "fixed")) == (1, [])


@needs_bwrap
@pytest.mark.long
def test_runs_are_capped_hold_up_no_review_and_end_with_a_push(app, project):
    trainer = project(with_jobs())
    runs = trainer.hosted.runs
    first = trainer.open(CLEAN)
    for _ in range(2):
        first.comment(f"/ok to test {first.head}", by=MAINTAINER)
    until(lambda: runs)
    second = trainer.open(MENDED)
    second.comment(f"/ok to test {second.head}", by=MAINTAINER)
    app.settle("pulls")
    assert trainer.conclusion(second.head) == "success"
    assert trainer.conclusion(first.head, VERIFY) == "in_progress"
    assert (trainer.conclusion(second.head, VERIFY), len(runs)) == ("queued", 1)

    trainer.push(first, MENDED)
    until(lambda: len(runs) == 2)
    assert (runs[0].conclusion, runs[1].inputs["head"]) == ("cancelled", second.head)
    runs[1].end("failure")
    app.settle()
    assert trainer.conclusion(first.heads[0], VERIFY) == "cancelled"
    assert trainer.checks(first.head, VERIFY) == []
    assert trainer.conclusion(second.head, VERIFY) == "action_required"
    assert trainer.conclusion(second.head) == "neutral"

    trainer.hosted.machine = trainer.measure
    trainer.checks(first.heads[0], VERIFY)[0].rerun(by=MAINTAINER)  # no longer the head
    trainer.checks(second.head, VERIFY)[0].rerun(by=MAINTAINER)
    app.settle()
    assert [run.inputs["head"] for run in runs[2:]] == [second.head]
    assert trainer.checks(second.head, VERIFY)[-1].conclusion == "success"


def test_an_unanswered_question_about_permission_approves_nothing(app, project):
    trainer = project(with_jobs())
    with app.github.hooks.holding():
        pull = trainer.open(CLEAN)
    asked = f"GET .*{trainer.hosted.name}/collaborators"
    app.github.fail(asked, Response(502), times=4)
    app.github.fail(asked, Response(404, {"message": "Not Found"}))
    pull.comment(f"/ok to test {pull.head}", by=MAINTAINER)
    app.settle()
    assert (len(answers(pull)), trainer.hosted.runs) == (1, [])


@needs_bwrap
@pytest.mark.long
def test_the_local_runner_warns_and_keeps_the_key_from_the_job(github, tmp_path):
    folder = tmp_path / "server"
    # The second reaches the job's parent as the token for private submodules does.
    names = ["REVIEWBOT_WEBHOOK_SECRET", "REVIEWBOT_CACHE_DIR"]
    probe = f"""
        import os
        import socket
        import tempfile

        # A socket's path holds 107 bytes, of which Ray takes about 65.
        socket.socket(socket.AF_UNIX).bind(os.path.join(tempfile.gettempdir(), "s" * 65))
        print(os.path.exists({str(folder / "key.pem")!r}), any(map(os.environ.get, {names})))
    """
    settings = with_jobs(
        '[[job]]\nname = "mounting"\nkind = "same-output"\ncommand = ["true"]\n'
        f'mounts = ["{tmp_path}"]\n'
    )
    settings[".reviewbot.toml"] = settings[".reviewbot.toml"].replace(
        "[actions]", f"pass-env = {names}\n[actions]"
    )
    trainer = Project(github, tmp_path, settings | {"train.py": "print(False, False)\n"})
    pull = trainer.open({"train.py": probe})
    with Server(github, folder, runner="local") as app:
        github.hooks.url = app.hook
        pull.comment(f"/ok to test {pull.head}", by=MAINTAINER)
        app.settle()
    assert "holds the App's key" in app.logged("warning")[0]["message"]
    assert "`output` (same-output) passed" in summary(pull)
    assert "would show it the server's own files" in summary(pull)
    assert trainer.conclusion(pull.head, VERIFY) == "action_required"
    assert trainer.hosted.runs == []
