"""A failed job stands until it passes, or the change no longer selects it."""

import re
from functools import partial

import pytest

from tests.app.fleet import finish
from tests.app.project import (
    BASE,
    CLEAN,
    MAINTAINER,
    MENDED,
    OTHER_OUTPUT,
    OUTSIDER,
    VERIFY,
    summary,
    with_jobs,
)
from tests.app.server import until

FAIL = partial(finish, passes=False)
SETTINGS = with_jobs(paths=["train.py"])


@pytest.fixture
def trainer(project):
    return project(SETTINGS)


@pytest.fixture
def run(app, trainer):
    def run(pull, machine):
        trainer.hosted.machine = machine
        pull.comment(f"/ok to test {pull.head}", by=MAINTAINER)
        app.settle()

    return run


@pytest.fixture
def failed(app, trainer, run):
    with app.github.hooks.holding():
        pull = trainer.open(OTHER_OUTPUT)
    run(pull, FAIL)
    assert trainer.gate(pull.head) == trainer.gate(pull.head, VERIFY) == "failure"
    return pull


@pytest.mark.long
def test_only_a_pass_clears_it(app, trainer, run, failed):
    trainer.repo.git("branch", "release", "main")
    first = failed.head
    trainer.push(failed, CLEAN)
    app.settle()
    assert (trainer.gate(failed.head), trainer.gate(failed.head, VERIFY)) == ("failure", None)
    assert f"That was at `{first[:9]}`, and the job has not passed since" in summary(failed)
    assert f"again with `/ok to test {failed.head}`" in summary(failed)

    run(failed, lambda each: each.end("failure"))  # the runner broke
    assert trainer.gate(failed.head, VERIFY) == "action_required"
    failed.edit(base="release")
    failed.close()
    failed.reopen()
    app.settle()
    assert trainer.gate(failed.head) == "failure"
    assert f"That was at `{first[:9]}`, against `main`" in summary(failed)

    run(failed, finish)
    assert trainer.gate(failed.head) == trainer.gate(failed.head, VERIFY) == "success"
    failed.edit(base="main")
    failed.push(first)  # back to what failed
    app.settle()
    assert trainer.gate(first) == trainer.gate(first, VERIFY) == "failure"


def replace(trainer, pull):
    pull.close()
    return trainer.hosted.open_pull(pull.head, by=OUTSIDER, fork=True)


@pytest.mark.long
def test_a_new_pull_request_at_the_commit_does_not_clear_it(app, trainer, run, failed):
    second = replace(trainer, failed)
    app.settle()
    assert trainer.gate(second.head) == "failure"
    assert f"That was at `{failed.head[:9]}`, in pull request 1" in summary(second)

    trainer.push(second, CLEAN)
    third = replace(trainer, second)
    app.settle()
    assert trainer.gate(third.head) == "failure"
    name = re.search(r"id `(\w+)`", summary(third))[1]
    third.comment(f"/reviewbot dismiss {name}", by=MAINTAINER)
    app.settle()
    assert trainer.gate(third.head) == "success"

    run(third, finish)
    fourth = replace(trainer, third)
    app.settle()
    newest = trainer.checks(fourth.head)[-1]
    assert (newest.conclusion, newest.details_url) == ("success", fourth.html_url)


@pytest.mark.long
def test_a_strangers_pull_request_brings_no_failure(app, trainer, run, failed):
    """Neither its own, nor one of the author's from another commit that it has had."""
    real = trainer.open(MENDED)
    decoy = trainer.hosted.open_pull(failed.head, by="stranger", fork=True)
    decoy.push(real.head)
    run(decoy, FAIL)
    assert "The job `output` failed" in summary(decoy)
    decoy.close()
    app.settle()
    assert trainer.gate(real.head) == "success"


def test_a_cancelled_rerun_does_not_clear_it(app, trainer, failed):
    trainer.hosted.machine = lambda _: None
    failed.comment(f"/ok to test {failed.head}", by=MAINTAINER)
    until(lambda: len(trainer.hosted.runs) == 2)
    trainer.push(failed, CLEAN)
    app.settle()
    assert trainer.gate(failed.heads[0], VERIFY) == "cancelled"
    assert trainer.gate(failed.head) == "failure"


@pytest.mark.long
def test_it_is_gone_while_the_change_does_not_select_it_and_can_be_dismissed(app, trainer, failed):
    trainer.push(failed, BASE | CLEAN)
    app.settle()
    assert trainer.gate(failed.head) == trainer.gate(failed.head, VERIFY) == "success"

    trainer.push(failed, MENDED)
    app.settle()
    assert trainer.gate(failed.head) == "failure"
    name = re.search(r"id `(\w+)`", summary(failed))[1]
    failed.comment(f"/reviewbot dismiss {name} the new output is right", by=MAINTAINER)
    app.settle()
    assert trainer.gate(failed.head) == "success"


@pytest.mark.parametrize("move", [lambda trainer, pull: trainer.push(pull, CLEAN), replace])
@pytest.mark.long
def test_a_run_that_is_cut_short_keeps_a_job_that_has_failed(app, project, move):
    second = '[[job]]\nname = "slow"\nkind = "same-output"\ncommand = ["true"]\n'
    trainer = project(with_jobs(second))
    trainer.hosted.machine = lambda run: run.inputs["job"] == "output" and FAIL(run)
    with app.github.hooks.holding():
        pull = trainer.open(OTHER_OUTPUT)
    pull.comment(f"/ok to test {pull.head}", by=MAINTAINER)
    until(lambda: len(trainer.hosted.runs) == 2)
    pull = move(trainer, pull) or pull
    app.settle()
    assert trainer.gate(pull.head) == "failure"
    assert "The job `output` failed" in summary(pull)
    assert "`slow`" not in summary(pull)


def test_a_pass_for_want_of_jobs_does_not_outlive_its_base(app, trainer):
    trainer.repo.git("branch", "strict", trainer.commit(with_jobs()))
    pull, seen = trainer.open(CLEAN), []
    app.settle()
    assert trainer.conclusion(pull.head, VERIFY) == "success"
    fetch = f"GET .*{trainer.hosted.name}.git/info/refs"
    app.github.when(fetch, lambda: seen.append(trainer.gate(pull.head, VERIFY)))
    pull.edit(base="strict")
    app.settle()
    assert seen == [trainer.gate(pull.head, VERIFY)] == ["cancelled"]


@pytest.mark.long
def test_the_queue_passes_the_jobs_only_if_each_of_its_pull_requests_did(app, trainer, run, failed):
    with app.github.hooks.holding():
        docs = trainer.open(CLEAN)

    def queued(*pulls):
        groups = [pull.enqueue(by=MAINTAINER) for pull in pulls]
        app.settle()
        for pull in reversed(pulls):
            pull.dequeue(by=MAINTAINER)
        return [trainer.conclusion(group.head, VERIFY) for group in groups]

    assert queued(failed, docs) == ["failure", "failure"]
    with app.github.hooks.holding():  # of this entry, the App never hears
        trainer.push(failed, MENDED)
        failed.enqueue(by=MAINTAINER)
    assert queued(docs) == ["action_required"]
    failed.dequeue(by=MAINTAINER)
    run(failed, finish)
    assert queued(docs, failed) == ["success", "success"]
    assert len(trainer.hosted.runs) == 2
