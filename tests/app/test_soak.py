"""A sample of `benchmarks.soak`, and proof that its oracle can fail."""

import copy
from types import SimpleNamespace

import pytest

from benchmarks.soak import oracle
from benchmarks.soak.__main__ import missed_targets
from benchmarks.soak.people import Truth
from benchmarks.soak.run import Plan, soak
from tests.app.project import BROKEN, Project
from tests.fake_github.checks import CheckRun

# Each story ends in a write, for the kill.
SCRIPTS = [
    ["ask_as_outsider", "mend", "rename", "bring_back"],
    ["label", "rebase", "move_base", "run_ci", "approve"],
]
PACE = {"kills": 1, "rate": 20, "delay": 0.3, "downtime": 0.3, "fault_share": 0.03}
SETTINGS = {"poll_seconds": 0.15, "retry_seconds": 0.02, "worker_timeout": 4}


@pytest.mark.slow
@pytest.mark.long
def test_nothing_is_missed_or_posted_twice(tmp_path):
    outcome = soak(Plan(SCRIPTS, seed=1, **PACE, **SETTINGS), tmp_path, None)
    assert outcome.misses == []
    assert outcome.faults.keys() & {"server_error", "rate_limit", "lost_reply"}


@pytest.fixture
def day(github, tmp_path):
    """What a good App leaves behind, written out here."""
    trainer, app = Project(github, tmp_path), github.app.login
    hosted, pull = trainer.hosted, trainer.open(BROKEN)
    head, group = pull.head, pull.enqueue()
    truth = Truth(pull, {"missing_1": True, "missing_2": False}, set(), {head: True}, ["visitor"])
    ci = f"CI has not run on `{head[:9]}`."
    for name, sha, conclusion in [
        ("reviewbot", head, "failure"),
        ("reviewbot verify", head, "success"),
        ("reviewbot", group.head, "failure"),
    ]:
        run = CheckRun(hosted, next(github.ids), github.app.id, sha, name, summary=f"{sha} {ci}")
        run.update({"conclusion": conclusion})
        hosted.check_runs.append(run)
    hosted.runs.append(
        SimpleNamespace(inputs={"head": head}, status="completed", conclusion="success")
    )
    inline = [{"path": "train.py", "line": 5, "body": f"`{name}`"} for name in truth.faults]
    standing, mended = pull.review("Two comments.", inline, by=app).comments
    return SimpleNamespace(
        hosted=hosted,
        pull=pull,
        truth=truth,
        check=hosted.check_runs[0],
        run=hosted.runs[0],
        standing=standing,
        reply=mended.reply(f"fixed in {head}", by=app),
        summary=pull.comment(
            f"## reviewbot at {head}\n{ci}\n### Merge blockers\n1. `missing_1`", by=app
        ),
        answer=pull.comment("`visitor` may not.", by=app),
        dropped=[],
    )


def doubled(things, thing):
    things.append(copy.copy(thing))


def reworded(comment, old, new):
    comment.body = comment.body.replace(old, new)


HARMS = {
    "should conclude failure, but has []": lambda d: d.hosted.check_runs.remove(d.check),
    "but has ['success']": lambda d: d.check.update({"conclusion": "success"}),
    "should conclude failure, but has ['success": lambda d: (
        d.truth.faults.update(missing_1=False),
        d.truth.approved.update({d.pull.head: False}),
        d.check.update({"conclusion": "success"}),
    ),
    "is left open": lambda d: d.check.update({"status": "in_progress"}),
    "was made twice": lambda d: doubled(d.hosted.check_runs, d.check),
    "speaks of another commit": lambda d: setattr(d.check, "summary", "Fine."),
    "but has ['neutral']": lambda d: d.hosted.check_runs[2].update({"conclusion": "neutral"}),
    "should conclude action_required": lambda d: d.dropped.append(d.pull.head),
    "should say that CI has passed": lambda d: d.truth.ci.update({d.pull.head: "passed"}),
    "should tell of no conflict": lambda d: reworded(
        d.summary, "CI", "It conflicts with the base. CI"
    ),
    "there is no summary": lambda d: d.summary.delete(),
    "summary was posted twice": lambda d: doubled(d.pull.comments, d.summary),
    "speaks of another head": lambda d: reworded(d.summary, d.pull.head, "0" * 40),
    "blockers are ['missing_2']": lambda d: reworded(d.summary, "missing_1", "missing_2"),
    "the review of": lambda d: doubled(d.pull.reviews, d.pull.reviews[0]),
    "missing_1 was commented twice": lambda d: doubled(d.pull.review_comments, d.standing),
    "missing_1 has no comment": lambda d: d.standing.delete(),
    "names no fault": lambda d: reworded(d.standing, "missing_1", "decay"),
    "reply on missing_2 was posted twice": lambda d: doubled(d.pull.review_comments, d.reply),
    "should end as fixed": lambda d: d.reply.delete(),
    "should end as dismissed": lambda d: d.truth.dismissed.add("missing_1"),
    "about visitor was posted twice": lambda d: doubled(d.pull.comments, d.answer),
    "has no answer": lambda d: d.answer.delete(),
    "nobody asked": lambda d: reworded(d.answer, "visitor", "stranger"),
    "dispatched twice": lambda d: doubled(d.hosted.runs, d.run),
    "never dispatched": lambda d: d.hosted.runs.clear(),
    "without approval": lambda d: d.truth.approved.clear(),
    "left running": lambda d: setattr(d.run, "status", "queued"),
}


def test_the_oracle_sees_each_kind_of_harm(day):
    def verdict():
        return "\n".join(oracle.misses(day.hosted, [day.truth], day.dropped))

    hosted, pull = day.hosted, day.pull
    lists = [hosted.check_runs, hosted.runs, pull.comments, pull.review_comments, pull.reviews]
    things = [thing for each in lists for thing in each]
    parts = [*lists, *map(vars, things), day.truth.dismissed, day.truth.approved, day.dropped]
    parts += [day.truth.faults, day.truth.ci]
    originals = list(map(copy.copy, parts))
    for miss, harm in HARMS.items():
        assert verdict() == ""
        harm(day)
        assert miss in verdict()
        for part, original in zip(parts, originals, strict=True):
            part.clear()
            (part.extend if isinstance(part, list) else part.update)(original)


@pytest.mark.parametrize(
    ("quick", "slow", "missed"), [(990, 10, False), (989, 11, True), (999, 0, True)]
)
def test_the_targets_are_judged_on_deliveries_that_queued_a_job(quick, slow, missed):
    fates = [(202, 0.25)] * quick + [(202, 0.251)] * slow + [(200, 0.001), (0, 10)] * 500
    deliveries = [SimpleNamespace(status_code=code, seconds=seconds) for code, seconds in fates]
    assert bool(missed_targets(SimpleNamespace(deliveries=deliveries), 1500)) == missed
