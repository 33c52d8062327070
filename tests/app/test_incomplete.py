"""A review that could not be done has not passed, and what it did not see is not fixed."""

import os
import re

import pytest

from tests.app.project import BASE, BROKEN, CLEAN, MAINTAINER, Project, said, summary
from tests.app.server import Server
from tests.github.damage import HARMS

PADDED = {"train.py": BROKEN["train.py"] + "        # padding\n" * 2**18}


@pytest.mark.long
def test_a_file_past_a_limit_blocks_until_a_maintainer_dismisses_it(app, project):
    trainer = project()
    pull = trainer.open(BROKEN)
    app.settle()
    trailer = "Pad\n\nReviewbot-Waive: limit train.py it is generated"
    pull.push(trainer.commit(PADDED, pull.head, trailer))
    group = pull.enqueue(by=MAINTAINER)
    app.settle()
    assert trainer.conclusion(pull.head) == trainer.conclusion(group.head) == "action_required"

    [name] = re.findall(r"`train.py` · id `(\w+)`", summary(pull))
    pull.comment(f"/reviewbot dismiss {name}")
    app.settle()
    assert trainer.conclusion(pull.head) == "action_required"
    pull.comment(f"/reviewbot dismiss {name} generated", by=MAINTAINER)
    app.settle()
    trainer.checks(group.head)[0].rerun(by=MAINTAINER)
    app.settle()
    assert trainer.conclusion(pull.head) == trainer.conclusion(group.head) == "neutral"
    assert "dismissed by `maintainer`" in summary(pull)
    assert pull.review_comments[0].replies == []


@pytest.mark.long
def test_a_rule_that_fails_blocks_and_is_tried_again(github, tmp_path):
    trainer, broken = Project(github, tmp_path), tmp_path / "broken"
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").write_text(
        f'#!/bin/sh\ncase "$*" in *" grep "*) if [ -e "{broken}" ]; then\n'
        'echo "fatal: No space left on device" >&2; exit 128; fi;; esac\n'
        'PATH="${PATH#*:}" exec git "$@"\n'
    )
    (tmp_path / "bin/git").chmod(0o755)
    broken.touch()
    server = Server(github, tmp_path / "server")
    server.environment["PATH"] = f"{tmp_path / 'bin'}:{os.environ['PATH']}"
    with server as app:
        github.hooks.url = app.hook
        pull = trainer.open({"train.py": "print(1)\n"})
        group = pull.enqueue(by=MAINTAINER)
        app.settle()
        assert trainer.conclusion(pull.head) == trainer.conclusion(group.head) == "action_required"
        assert "no space left" in summary(pull).lower()
        broken.unlink()
        pull.ready()  # any event will do
        app.settle()
    assert trainer.conclusion(pull.head) == "success"


def test_damage_that_shows_only_in_the_review_is_healed_unseen(app, project):
    trainer = project()
    pull = trainer.open(BROKEN)
    app.settle()
    [clone] = (app.folder / "data/clones").glob(f"{trainer.hosted.id}-*/clone.git")
    HARMS["corrupt pack"](clone, pull.head)
    pull.comment("/reviewbot review")
    app.settle()
    [check] = trainer.checks(pull.head)
    assert [conclusion for _, conclusion in check.history] == [None, "failure", "failure"]
    assert "Not checked" not in check.summary


def test_the_queue_judges_an_entry_with_those_ahead_of_it(app, project):
    trainer = project({"util.py": "def scale(x):\n    return x\n"})
    lax = {".reviewbot.toml": 'ignore = ["broken-import"]\n'}
    with app.github.hooks.holding():
        pulls = [
            trainer.open({"util.py": "def rescale(x):\n    return x\n"}),
            trainer.open({"user.py": "from util import scale\n\nprint(scale(1))\n"} | lax),
            trainer.open(CLEAN),
        ]
    groups = [pull.enqueue(by=MAINTAINER) for pull in pulls]
    app.settle()
    assert [trainer.conclusion(each.head) for each in groups] == ["success", "failure", "failure"]


@pytest.mark.long
def test_a_finding_that_is_silenced_is_never_called_fixed(app, project):
    trainer = project({".reviewbot.toml": 'exclude = ["vendor/"]\n'})
    text = "def loss(step):\n    return step * decay{}\n"
    pull = trainer.open({"new.py": text.format("")})
    app.settle()
    [thread] = pull.review_comments
    for files in (
        {"new.py": text.format("  # noqa: F821")},
        {"new.py": text.format(""), "ruff.toml": 'lint.ignore = ["F821"]\n'},
        {"ruff.toml": None, "new.py": text.format("") + "def (\n"},
        {"new.py": None, "vendor/new.py": text.format("")},
    ):
        trainer.push(pull, files)
        app.settle()
        assert thread.replies == [], files

    trainer.move_main({".reviewbot.toml": '[rules.undefined-name]\nexclude = ["new.py"]\n'})
    trainer.push(pull, {"new.py": text.format("")}, on="main")
    app.settle()
    assert thread.replies == []
    trainer.move_main({".reviewbot.toml": None})
    trainer.push(pull, BASE | CLEAN, on="main")
    app.settle()
    assert list(map(said, thread.replies)) == [f"fixed in {pull.head}"]
