"""A finding keeps its thread and its dismissal when its file is renamed."""

import pytest

from tests.app.project import MAINTAINER, ours, said

TEXT = "".join(f"STEP_{number} = {number}\n" for number in range(9)) + "print(decay, warmup)\n"


@pytest.mark.long
def test_through_renames_of_a_new_file_and_into_the_merge_queue(app, project):
    trainer = project()
    pull = trainer.open({"a.py": TEXT})
    app.settle()
    decay, warmup = sorted(ours(pull, "finding"), key=lambda each: "`warmup`" in each.body[:400])
    decay.reply("/reviewbot dismiss injected", by=MAINTAINER)
    trainer.push(pull, {"a.py": None, "b.py": TEXT})
    app.settle()
    assert (ours(pull, "finding"), ours(pull, "fixed")) == ([decay, warmup], [])
    assert "b.py" in said(pull.comments[0])

    pull.push(trainer.commit({"c.py": TEXT.replace(", warmup", "")}))  # by force
    group = pull.enqueue(by=MAINTAINER)
    app.settle()
    trainer.checks(group.head)[0].rerun(by=MAINTAINER)
    app.settle()
    assert trainer.conclusion(pull.head) == trainer.conclusion(group.head) == "success"
    assert list(map(said, warmup.replies)) == [f"fixed in {pull.head}"]

    # Another file gets neither the thread nor the dismissal, even under the first one's name.
    trainer.push(pull, {"c.py": None, "d.py": TEXT, "a.py": "print(decay)\n"})
    app.settle()
    assert said(warmup.replies[-1]) == f"Back in {pull.head}."
    assert [each.path for each in ours(pull, "finding")[2:]] == ["a.py"]


def test_through_a_rebase_over_the_bases_rename(app, project):
    sound = TEXT.replace("decay, warmup", "1")
    trainer = project({"a.py": sound})
    pull = trainer.open({"a.py": sound + "print(decay)\n"})
    app.settle()
    trainer.move_main({"a.py": None, "b.py": sound})
    trainer.push(pull, {"b.py": sound + "print(decay)\n"}, on="main")
    app.settle()
    assert (trainer.conclusion(pull.head), len(pull.review_comments)) == ("failure", 1)
