"""What the summary says of CI."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from reviewbot.github import ci
from tests.app.project import BROKEN, MENDED, Project, summary
from tests.fake_github import checks
from tests.github.fleet import client_of


def told(text):
    [line] = re.findall(r"(?m)^CI .*", text)
    return re.sub(r" on `\w{9}`", "", line)


@pytest.mark.long
def test_the_line_follows_ci_with_no_review_and_no_fetch(app, project):
    trainer, github = project(), app.github
    hosted, pull = trainer.hosted, trainer.open(BROKEN)
    checks.start_job(hosted, pull.head, "triage").progress("success")
    app.settle()
    [check], fetches = trainer.checks(pull.head), f"GET .*{hosted.name}.git/"

    def shown():
        app.settle()
        assert told(check.summary) == told(summary(pull))
        return told(check.summary)

    assert shown() == "CI has not run."
    fetched, looks = github.count(fetches), app.metric('jobs_total{job="ci"')
    with github.hooks.holding() as burst:
        jobs = [checks.start_job(hosted, pull.head, f"unit {number}") for number in range(6)]
    with ThreadPoolExecutor(len(burst)) as pool:  # in turn, each could fall in a round of its own
        list(pool.map(lambda webhook: webhook.send(), burst))
    assert shown() == "CI is running."
    assert app.metric('jobs_total{job="ci"') - looks < len(jobs)
    for job in jobs:
        job.progress("success")
    assert shown() == "CI has passed: `unit 0`, `unit 1`, `unit 2` and 3 more."
    checks.set_status(hosted, pull.head, "gpu/@team", "failure")
    assert shown() == "CI has failed: `gpu/@team`."
    assert github.count(fetches) == fetched
    assert (check.conclusion, len(pull.comments), len(pull.reviews)) == ("failure", 1, 1)

    trainer.push(pull, MENDED)
    app.settle()
    jobs[0].progress("failure")  # of the old head
    app.settle()
    assert told(summary(pull)) == "CI has not run."


def test_each_state_and_a_missing_permission(github, tmp_path):
    hosted = Project(github, tmp_path).hosted
    sha = hosted.tip("main")

    def sentence(also_not=None, **permissions):
        client = client_of(github, checks="read", **permissions)
        runs = ci.check_runs(client, hosted.name, sha)
        return told(ci.ci_sentence(client, hosted.name, sha, runs, github.app.id, also_not))

    checks.set_status(hosted, sha, "license/cla", "failure")
    for name, conclusion, wanted in [
        ("docs", "skipped", "CI has not run."),
        ("unit", "cancelled", "CI was cancelled: `unit`."),
        ("unit", "success", "CI has passed: `unit`."),
        ("gpu", "action_required", "CI is waiting for approval: `gpu`."),
        ("gpu", "timed_out", "CI has failed: `gpu`."),
    ]:
        checks.start_job(hosted, sha, name).progress(conclusion)
        assert sentence(statuses="read") == wanted
    assert sentence(re.compile("^gpu$")) == (
        "CI has passed: `unit`. Commit statuses were not read, as the App lacks that permission."
    )


@pytest.mark.parametrize(
    ("name", "app", "counts"),
    [
        ("DCO", "dco", False),
        ("Vetting", "copy-pr-bot", False),
        ("semantic-pull-request / Validate PR title", "github-actions", False),
        ("Apply PR Complexity Label", "github-actions", False),
        ("assign-reviewer", "github-actions", False),
        ("CodeRabbit", "", False),
        ("test_label_smoothing", "github-actions", True),
        ("L1_Functional_draft_model", "github-actions", True),
        ("Run pre-commit", "github-actions", True),
        ("buildkite/gpu", "", True),
    ],
)
def test_bots_that_only_label_or_vet_are_not_ci(name, app, counts):
    assert ci.is_ci(name, app, None) == counts
