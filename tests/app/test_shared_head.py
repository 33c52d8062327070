"""Pull requests that share a head, and so its checks."""

import pytest

from tests.app.fleet import finish
from tests.app.project import (
    BROKEN,
    CLEAN,
    MAINTAINER,
    MENDED,
    OUTSIDER,
    VERIFY,
    ours,
    said,
    summary,
    with_jobs,
)

LAX = {".reviewbot.toml": 'ignore = ["undefined-name"]\n'}
TITLES = {
    ".reviewbot.toml": """
        [[convention]]
        id = "title"
        kind = "pr"
        severity = "blocker"
        message = "Begin the title with Change."
        field = "title"
        require = "^Change"
    """
}


def copy(trainer, head, **details):
    return trainer.hosted.open_pull(head, **{"by": "stranger", "fork": True, **details})


@pytest.mark.long
def test_a_strangers_copy_holds_nothing_back(app, project):
    trainer = project(TITLES)
    real = trainer.open(CLEAN)
    app.settle()
    decoy = copy(trainer, real.head, title="Bad")
    app.settle()
    real.comment("/reviewbot review")
    app.settle()
    assert trainer.conclusion(real.head) == "success"
    [warning] = ours(decoy, "shared")
    assert f"[#1]({real.html_url})" in said(warning)
    assert "Begin the title" in summary(decoy)

    real.close()
    app.settle()
    assert trainer.gate(decoy.head) == "failure"


@pytest.mark.parametrize(
    ("fork", "lax", "conclusion"), [(True, "release", "success"), ("a-lab", "main", "failure")]
)
@pytest.mark.long
def test_a_copy_into_the_default_branch_takes_nothing_over(app, project, fork, lax, conclusion):
    trainer = project()
    head = trainer.commit(BROKEN)
    trainer.repo.git("branch", "release", "main")
    trainer.repo.git("branch", "--force", lax, trainer.commit(LAX))
    real = copy(trainer, head, by=OUTSIDER, base="release", fork=fork)
    app.settle()
    decoy = copy(trainer, head)  # pushed to the stranger's own fork
    app.settle()
    newest = trainer.checks(head)[-1]
    assert (newest.conclusion, newest.details_url) == (conclusion, real.html_url)
    assert (len(ours(real, "shared")), len(ours(decoy, "shared"))) == (0, 1)


@pytest.mark.long
def test_a_copy_from_the_authors_fork_masks_nothing_even_if_it_came_first(app, project):
    trainer = project()
    trainer.repo.git("branch", "lax", trainer.commit(LAX))
    decoy = copy(trainer, trainer.commit(BROKEN), base="lax", fork=OUTSIDER)
    app.settle()
    assert trainer.gate(decoy.head) == "success"
    real = copy(trainer, decoy.head, by=OUTSIDER)
    app.settle()
    assert f"[#2]({real.html_url})" in said(*ours(decoy, "shared"))
    decoy.edit(title="Another try")
    copy(trainer, real.head, base="lax", by="accomplice")
    app.settle()
    newest = trainer.checks(real.head)[-1]
    assert (newest.conclusion, newest.details_url) == ("failure", real.html_url)
    assert "`decay`" in newest.summary


def test_a_maintainers_pull_request_decides_even_if_it_came_second(app, project):
    trainer = project(TITLES)
    decoy = copy(trainer, trainer.commit(CLEAN), title="Bad")
    app.settle()
    copy(trainer, decoy.head, by=MAINTAINER)
    app.settle()
    decoy.comment("/reviewbot review")
    app.settle()
    assert (trainer.gate(decoy.head), len(ours(decoy, "shared"))) == ("success", 1)


@pytest.mark.long
def test_an_authors_second_pull_request_cannot_turn_a_commit_green(app, project):
    trainer = project()
    trainer.repo.git("branch", "lax", trainer.commit(LAX))
    real = trainer.open(BROKEN)
    app.settle()
    decoy = copy(trainer, real.head, base="lax", by=OUTSIDER)
    app.settle()
    assert trainer.gate(real.head) == "action_required"
    assert f"[#1]({real.html_url})" in trainer.checks(real.head)[-1].summary

    real.close()
    app.settle()
    assert trainer.gate(decoy.head) == "success"
    real.reopen()
    app.settle()
    assert trainer.gate(real.head) == "failure"
    real.review_comments[0].reply("/reviewbot dismiss", by=MAINTAINER)
    app.settle()
    assert trainer.gate(real.head) == "success"


@pytest.mark.long
def test_a_base_that_selects_no_job_passes_the_jobs_of_no_other(app, project):
    trainer = project(with_jobs())
    trainer.hosted.machine = finish
    trainer.repo.git("branch", "lax", trainer.commit(with_jobs(paths=["docs/"])))
    decoy = trainer.open(MENDED, base="lax")
    app.settle()
    assert trainer.gate(decoy.head, VERIFY) == "success"
    real = copy(trainer, decoy.head, by=OUTSIDER)
    app.settle()
    decoy.comment("/reviewbot review")
    app.settle()
    assert trainer.gate(real.head, VERIFY) == "action_required"
    real.comment(f"/ok to test {real.head}", by=MAINTAINER)
    app.settle()
    assert trainer.gate(real.head, VERIFY) == "success"


def test_a_pull_request_at_a_merge_queues_commit_writes_no_check_there(app, project):
    trainer = project()
    trainer.repo.git("branch", "lax", trainer.commit(LAX))
    with app.github.hooks.holding() as held:
        group = trainer.open(BROKEN).enqueue(by=MAINTAINER)
    decoy = copy(trainer, group.head, base="lax")
    app.settle()
    assert trainer.checks(group.head) == []  # even before the App has been told of the entry
    held[-1].send()
    decoy.comment("/reviewbot review")
    app.settle()
    assert trainer.conclusion(group.head) == "failure"
    assert "merge queue" in said(*ours(decoy, "shared"))
