"""A move of the base brings another review where it matters, and nowhere else."""

import pytest

from reviewbot.app.base_moves import AT_A_TIME
from reviewbot.app.footprint import Footprint
from reviewbot.model import Place, Report, Step
from reviewbot.repo.git import Git
from tests.app.project import BROKEN, CLEAN, MAINTAINER, said, summary
from tests.github.test_publish import finding

UTIL = "def scale(\n    value: float,\n    loss_scale: float,\n):\n    return value\n"
USER = {"user.py": "from util import scale\n\nprint(scale(1, loss_scale=2))\n"}


def reviews(app):
    return app.metric("review_seconds_count")


@pytest.mark.long
def test_only_the_reviews_that_a_move_bears_on_are_made_again(app, project):
    trainer = project({"util.py": UTIL})
    readme, user, closed = trainer.open(CLEAN), trainer.open(USER), trainer.open(CLEAN, "Other")
    app.settle()
    closed.close()
    app.settle()
    made, asked = reviews(app), f"GET .*{trainer.hosted.name}/pulls"
    requests = app.github.count(asked)
    trainer.hosted.push("nobodys-base", trainer.commit(BROKEN))
    assert app.github.deliveries[-1].status_code == 200
    trainer.push_main({"pyproject.toml": "[project]\nname = 'trainer'\n"})
    app.settle()
    assert (reviews(app), app.github.count(asked)) == (made, requests)

    trainer.push_main({"README.md": "Another.\n", "util.py": UTIL.replace("def ", "def re")})
    app.settle()
    assert (trainer.conclusion(readme.head), reviews(app)) == ("failure", made + 2)
    assert "conflicts with the base" in summary(readme)
    assert "After a rebase" in summary(user)

    trainer.push_main({"util.py": UTIL})  # which only the heads-up rests on
    app.settle()
    assert ("After a rebase" in summary(user), reviews(app)) == (False, made + 3)


@pytest.mark.long
def test_new_settings_reach_every_pull_request_a_few_at_a_time(app, project):
    trainer = project()
    pulls = [trainer.open(BROKEN, str(number), by=MAINTAINER) for number in range(AT_A_TIME + 1)]
    app.settle()
    trainer.push_main({".reviewbot.toml": "ignor = []\n"})  # no review could be made with these
    app.settle()
    assert {trainer.conclusion(pull.head) for pull in pulls} == {"failure"}

    rounds = app.metric('jobs_total{job="survey"')
    trainer.push_main({".reviewbot.toml": '[rules.undefined-name]\nseverity = "warning"\n'})
    app.settle()
    assert app.metric('jobs_total{job="survey"') >= rounds + 2
    for pull in pulls:
        assert trainer.conclusion(pull.head) == "success"
        assert (len(pull.reviews), len(pull.review_comments), len(pull.comments)) == (1, 1, 1)


@pytest.mark.long
def test_a_reopened_pull_request_is_watched_as_before(app, project):
    trainer = project()
    pull = trainer.open(CLEAN)
    for step in (app.settle, pull.close, app.settle, pull.reopen, app.settle):
        step()
    trainer.push_main({"README.md": "Another.\n"})
    app.settle()
    assert trainer.conclusion(pull.head) == "failure"


@pytest.mark.long
def test_a_move_during_the_first_review_is_not_missed(app, project):
    trainer = project()
    with app.github.hooks.holding() as held:
        pull = trainer.open(CLEAN)
    moved = trainer.commit({"README.md": "Another.\n"})
    reading = f"GET .*{trainer.hosted.name}/issues/1/comments"
    app.github.when(reading, lambda: trainer.hosted.push("main", moved))
    held[0].send()
    app.settle()
    assert trainer.conclusion(pull.head) == "failure"
    assert "conflicts with the base" in said(pull.comments[0])


@pytest.mark.parametrize(
    ("move", "matters"),
    [
        ({"util.py": UTIL.replace("return value", "return 2 * value")}, False),
        ({"util.py": UTIL.replace("    loss_scale: float,\n", "")}, True),
        ({"util.py": None}, True),
        ({"cli.py": 'parser.add_argument("--train-steps")\n'}, True),
        ({"new.py": "from old import LIMIT\n"}, True),
        ({"new.py": "from old import KEPT\n"}, False),
        ({"cited.txt": "Other.\n"}, True),
    ],
)
def test_what_a_move_must_touch(repo, move, matters):
    flag = 'parser.add_argument("--train-iters")\n'
    start = repo.commit({"util.py": UTIL, "old.py": "KEPT = 1\nLIMIT = 1\n", "cli.py": flag})
    head = repo.commit(USER | {"old.py": "\nKEPT = 1\n", "run.sh": "train --train-iters 1\n"})
    repo.branch("moved", start)
    tip, git = repo.commit(move), Git(repo.path)
    cites = finding(evidence=(Step(text="Here.", place=Place(path="cited.txt")),))
    report = Report(base=start, head=head, findings=(cites,))
    stored = Footprint.of(git, f"{tip}...{head}").with_evidence(report).dump()
    assert Footprint.of(git, start, tip).meets(Footprint.load(stored)) == matters
