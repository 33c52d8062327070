import re

import pytest

from tests.app.project import BROKEN, CLEAN, MAINTAINER, answers, said, summary

WAIVED = {
    "train.py": BROKEN["train.py"].replace(
        "decay)", "decay)  # reviewbot: ignore[undefined-name] fine"
    )
}


@pytest.mark.long
def test_a_dismissal_lasts_across_pushes_and_into_the_merge_queue(app, project):
    trainer = project()
    pull = trainer.open(BROKEN)
    app.settle()
    [finding] = pull.review_comments
    for _ in range(2):
        finding.reply("/reviewbot dismiss it is mine")
    finding.reply("Let me think.", by=MAINTAINER).edit("/reviewbot dismiss")
    group = pull.enqueue(by=MAINTAINER)
    app.settle()
    assert trainer.conclusion(pull.head) == trainer.conclusion(group.head) == "failure"
    [refusal] = answers(pull)
    assert "write permission" in refusal

    finding.reply("/reviewbot dismiss set by @launcher\nat run time", by=MAINTAINER)
    app.settle()
    assert trainer.conclusion(pull.head) == "success"
    assert said(finding.replies[-1]).startswith("Dismissed by `maintainer`")
    assert "`set by @launcher at run time`" in summary(pull)

    replies = len(finding.replies)
    trainer.push(pull, CLEAN)
    group = pull.enqueue(by=MAINTAINER)
    app.settle()
    assert trainer.conclusion(pull.head) == trainer.conclusion(group.head) == "success"
    assert "dismissed by `maintainer`" in trainer.checks(group.head)[0].summary
    assert len(finding.replies) == replies


def test_a_change_cannot_waive_its_own_blocker_but_its_id_can_be_dismissed(app, project):
    trainer = project()
    settings = {".reviewbot.toml": 'ignore = ["undefined-name"]\n'}
    trailer = "Change\n\nReviewbot-Waive: undefined-name train.py it is fine"
    pull = trainer.open(WAIVED | settings, trailer)
    app.settle()
    assert trainer.conclusion(pull.head) == "failure"
    assert "cannot waive its own blocker" in pull.review_comments[0].body

    pull.comment("/reviewbot dismiss 0123abcd", by=MAINTAINER)
    app.settle()
    [answer] = answers(pull)
    assert "names none of our findings" in answer
    name = re.search(r"id `(\w+)`", summary(pull))[1]
    pull.comment(f"/reviewbot dismiss {name} agreed", by=MAINTAINER)
    app.settle()
    assert trainer.conclusion(pull.head) == "success"


def test_a_dismissal_belongs_to_its_own_pull_request(app, project):
    trainer = project()
    first = trainer.open(BROKEN, "one")
    app.settle()
    first.review_comments[0].reply("/reviewbot dismiss", by=MAINTAINER)
    app.settle()
    second = trainer.open(BROKEN, "two")
    app.settle()
    assert list(map(trainer.conclusion, (first.head, second.head))) == ["success", "failure"]


@pytest.mark.long
def test_an_entry_that_left_the_queue_is_not_reviewed_and_one_in_it_can_be_rerun(app, project):
    trainer = project()
    with app.github.hooks.holding() as held:
        pull = trainer.open(CLEAN)
        gone = pull.enqueue(by=MAINTAINER)
        pull.dequeue()
    held[1].send()
    app.settle()
    assert trainer.checks(gone.head) == []

    group = pull.enqueue(by=MAINTAINER)
    app.settle()
    [check] = trainer.checks(group.head)
    check.conclusion = "timed_out"
    check.rerun(by=MAINTAINER)
    app.settle()
    assert trainer.conclusion(group.head) == "success"
