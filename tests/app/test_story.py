from tests.app.project import (
    BROKEN,
    MAINTAINER,
    MENDED,
    OUTSIDER,
    answers,
    said,
    summary,
    with_jobs,
)
from tests.support.programs import needs_bwrap


@needs_bwrap
def test_from_opening_to_the_merge_queue(app, project):
    trainer = project(with_jobs())
    hosted = trainer.hosted
    hosted.machine = trainer.measure

    pull = trainer.open(BROKEN, body="Tidies the loss. Behaviour is unchanged.")
    app.settle()
    assert trainer.conclusion(pull.head) == "failure"
    [review], [finding] = pull.reviews, pull.review_comments
    assert (review.state, review.commit_id) == ("COMMENTED", pull.head)
    assert (finding.path, finding.side, finding.line) == ("train.py", "RIGHT", 5)
    assert "`decay`" in finding.body
    assert f"{hosted.html_url}/blob/{pull.head}/train.py#L5" in finding.body
    assert "### Merge blockers" in summary(pull)
    assert "Unverified: `Behaviour is unchanged" in summary(pull)

    trainer.push(pull, MENDED)
    app.settle()
    assert trainer.conclusion(pull.head) == "success"
    assert list(map(said, finding.replies)) == [f"fixed in {pull.head}"]
    assert "no findings" in summary(pull)

    pull.comment(f"/ok to test {pull.head}", by=OUTSIDER)
    app.settle()
    [refusal] = answers(pull)
    assert "`outsider` has no write permission" in refusal
    assert hosted.runs == []

    approval = pull.comment(f"/ok to test {pull.head[:7]}", by=MAINTAINER)
    app.settle()
    [run] = hosted.runs
    assert (run.branch, run.inputs["head"]) == ("main", pull.head)
    assert [reaction.content for reaction in approval.reactions] == ["rocket"]
    assert trainer.conclusion(pull.head, "reviewbot verify") == "success"
    assert "`output` (same-output) passed" in summary(pull)
    assert "verified by the job `output`: `Behaviour is unchanged" in summary(pull)
    assert "Unverified" not in summary(pull)

    group = pull.enqueue(by=MAINTAINER)
    app.settle()
    assert trainer.conclusion(group.head) == "success"
    assert (len(pull.reviews), len(answers(pull)), len(hosted.runs)) == (1, 1, 1)
