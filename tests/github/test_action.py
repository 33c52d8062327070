"""The Action, through the shell steps of action.yml."""

import json
import os
import re
import shutil

import pytest

from tests.ai.change import read
from tests.ai.cloud import Cloud
from tests.ai.messages import Failure, use
from tests.fake_github import Response
from tests.github.runner import ACTION, event_of
from tests.linters.support import OUR_ISORT, UNSORTED, hooks
from tests.support import ROOT
from tests.support.programs import program

BLOCKER = "reviewbot: undefined-name (blocker)"


def test_with_a_token_that_can_write_it_posts_once_and_runs_nothing(runner, hosted, pull, repo):
    hosted.private = True
    ran = runner.folder / "ran"
    pull.edit(title=f"$(touch {ran})", body=f'"; touch {ran}; "\n::error title=forged::')
    for module in ("reviewbot", "venv", "pip", "click", "sitecustomize"):
        (runner.workspace / f"{module}.py").write_text(f"open({str(ran)!r}, 'w')")

    first = runner.run("pull_request", event_of(pull))
    assert (first.status, first.shown) == (1, {}), first.log
    assert f"pip install --quiet --disable-pip-version-check {ROOT}[github]\n" in first.log
    assert "`step`" in first.log and "`step`" in first.summary
    assert runner.run("pull_request", event_of(pull), fail_on="never").status == 0
    posted = pull.comments + pull.review_comments
    assert [each.user for each in posted] == ["github-actions[bot]"] * 2
    assert (ran.exists(), hosted.check_runs) == (False, [])

    repo.git("checkout", "--quiet", "main")
    repo.commit({".reviewbot.toml": "ignor = []\n"})
    failed = runner.run("pull_request", event_of(pull), fail_on="never")
    assert (failed.status, "ignor" in failed.shown["reviewbot: no review was possible"]) == (
        2,
        True,
    )
    assert "## reviewbot: no review" in pull.comments[0].body


def test_on_a_fork_it_falls_back_to_annotations_and_the_summary(runner, pull, repo):
    waived = "print(later)  # reviewbot: ignore[undefined-name] the launcher defines it\n"
    pull.repository.roles[pull.user] = "write"
    pull.push(repo.commit({"hook.py": waived}))
    with Cloud() as cloud:  # a key that the runner happens to have is not a request
        ambient = {"ANTHROPIC_BASE_URL": cloud.url, "ANTHROPIC_API_KEY": "ambient"}
        done = runner.run("pull_request", event_of(pull), may="read", env=ambient)
    assert (cloud.requests, "pass was not asked for" in done.summary) == ([], True)
    assert (done.status, pull.comments, pull.reviews) == (1, [], []), done.log
    assert "::error file=train.py,line=2," in done.log
    assert "usual for a fork" in done.shown["reviewbot: 1 blocker, 1 waived"]
    assert "`step`" in done.summary and "the launcher defines it" in done.summary


@pytest.mark.long
def test_with_a_key_it_asks_the_model_and_the_key_goes_nowhere_else(runner, pull):
    key, seen = "made-up-key", runner.folder / "seen"
    program(
        runner.folder / "spy", "git", f'echo "$AI_KEY" >> {seen}; exec {shutil.which("git")} "$@"'
    )
    with Cloud() as cloud:
        echo = json.dumps({"message": f"{key} has expired"}).encode()
        cloud.steps += [use(read("train.py")), Failure(403, body=echo)]
        env = {
            "PATH": f"{runner.folder / 'spy'}:{os.environ['PATH']}",
            "REVIEWBOT_AI_PROVIDER": "bedrock",
            "REVIEWBOT_AI_MODEL": "eu.anthropic.claude",
            "AWS_REGION": "eu-west-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "ANTHROPIC_BEDROCK_BASE_URL": cloud.url,
        }
        done = runner.run("pull_request", event_of(pull), env=env, ai_key=f"{key}\n")
    assert (done.status, f"{ROOT}[github,bedrock]" in done.log) == (1, True), done.log
    assert [each.headers["authorization"] for each in cloud.requests] == [f"Bearer {key}"] * 2
    for text in (done.log, done.summary, pull.comments[0].body):
        assert "1 request took 1,000 input" in text and "[masked] has expired" in text
        assert key not in text
    assert seen.read_text().isspace()
    given = [step["name"] for step in ACTION["runs"]["steps"] if "inputs.ai-key }}" in str(step)]
    assert given == ["Review"]


def test_another_failure_to_post_is_told_and_does_not_fail_the_job(github, runner, pull):
    github.fail("POST .*/reviews", Response(404, {"message": "Not Found"}))
    done = runner.run("pull_request", event_of(pull), fail_on="never")
    assert (done.status, BLOCKER in done.shown) == (0, True), done.log
    assert "Posting failed: GitHub answered" in done.shown["reviewbot: 1 blocker"]


@pytest.mark.long
def test_a_late_job_judges_its_own_commit_and_posts_nothing(runner, pull, repo):
    event = event_of(pull)
    pull.push(repo.commit({"train.py": "steps = 2\n"}))
    done = runner.run("pull_request", event)
    assert (done.status, BLOCKER in done.shown, pull.comments) == (1, True, []), done.log


@pytest.mark.long
def test_post_can_be_switched_off(runner, pull):
    done = runner.run("pull_request", event_of(pull), post="false")
    assert (done.status, BLOCKER in done.shown, pull.comments) == (1, True, []), done.log


@pytest.mark.long
def test_a_python_of_the_runner_can_be_used(runner, pull):
    done = runner.run("pull_request", event_of(pull), python=str(runner.folder / "own/python"))
    assert (done.status, len(pull.comments)) == (1, 1), done.log


@pytest.mark.long
def test_the_linters_start_under_the_python_that_is_set_up(runner, hosted, repo):
    repo.git("checkout", "--quiet", "main")
    repo.commit(hooks({"id": "isort"}, rev=OUR_ISORT))
    repo.branch("topic")
    pull = hosted.open_pull(repo.commit({"hook.py": UNSORTED}))
    done = runner.run("pull_request", event_of(pull), post="false")
    assert "reviewbot: import-order" in " ".join(done.shown), done.log


@pytest.mark.long
def test_another_event_is_an_error(runner):
    done = runner.run("push", {}, fail_on="never")
    assert (done.status, "`push` names no change" in done.log) == (2, True)


def test_no_expression_is_pasted_into_a_script():
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


def test_every_action_that_is_used_is_pinned_to_a_commit():
    files = [ROOT / "action.yml", *ROOT.glob("workflows/*"), *ROOT.glob(".github/workflows/*")]
    used = {each for file in files for each in re.findall(r"uses: (\S+)", file.read_text())}
    assert {each for each in used if not re.search("@[0-9a-f]{40}$", each)} == {"./"}
