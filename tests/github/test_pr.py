"""`--pr` and `--post`. Most run in this process, since starting one takes longer than a review."""

import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from fixtures.build import git
from reviewbot.cli import cli
from reviewbot.errors import ReviewError
from reviewbot.github.login import access_to
from tests.fake_github import Response
from tests.github.damage import HARMS
from tests.support import run_cli

QUICK = "--select=undefined-name"


@pytest.fixture(autouse=True)
def elsewhere(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("reviewbot.github.by_url._PAUSE_SECONDS", 0)


def invoke(*arguments, token=None):
    return CliRunner().invoke(cli, arguments, env={"GH_TOKEN": token}, catch_exceptions=False)


def check(pull, *options, token=None):
    return invoke("check", "--pr", pull.html_url, QUICK, *options, token=token)


def writes(github):
    return [each.line for each in github.requests if each.is_api and each.verb != "GET"]


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


@pytest.mark.long
def test_a_public_pull_request_from_inside_a_shallow_clone(github, hosted, repo, tmp_path):
    repo.git("checkout", "--quiet", "main")
    settings = """
        [[convention]]
        id = "title"
        kind = "pr"
        field = "title"
        require = "^feat"
        message = "Start the title with feat."

        [[convention]]
        id = "label"
        kind = "pr"
        field = "labels"
        forbid = "^wip$"
        message = "Take the label off."
    """
    repo.commit({".reviewbot.toml": settings})
    repo.branch("topic")
    head = repo.commit({"train.py": "print(step)\n", ".reviewbot.toml": None})
    table = "| Model | Step time (s) | Delta |\n|---|---|---|\n| a | 30.52 -> 28.08 | -18.0% |"
    pull = hosted.open_pull(head, title="Train", body=table)
    pull.label("wip")
    git(tmp_path, "clone", "--quiet", "--depth=1", hosted.clone_url, "mine")
    before = contents(tmp_path / "mine")

    address = f"{pull.html_url}/files#diff-1"
    done = run_cli("check", "--pr", address, "--format=json", cwd=tmp_path / "mine")
    report = json.loads(done.stdout)
    assert (done.returncode, report["head"], report["repository_url"]) == (1, head, hosted.html_url)
    found = {each["rule"] for each in report["findings"]}
    assert found == {"undefined-name", "title", "claim", "label"}
    assert (contents(tmp_path / "mine"), writes(github)) == (before, [])


def test_a_private_repository_needs_the_token_and_keeps_no_copy_of_it(github, hosted, pull):
    hosted.private, hosted.roles["maya"] = True, "read"
    with pytest.raises(ReviewError, match="If the repository is private, set GITHUB_TOKEN"):
        check(pull)
    token = github.user_token("maya")
    assert check(pull, token=token).exit_code == 1
    assert writes(github) == []
    cached = contents(os.environ["REVIEWBOT_CACHE_DIR"]).values()
    assert cached and not any(token.encode() in each for each in cached)


def test_a_damaged_cache_heals_itself_and_the_review_is_printed_once(pull):
    sound = check(pull, "--format=json")
    [clone] = Path(os.environ["REVIEWBOT_CACHE_DIR"]).glob("clones/*/clone.git")
    HARMS["corrupt pack"](clone, pull.head)
    healed = check(pull, "--format=json")
    assert (healed.exit_code, healed.stdout) == (1, sound.stdout)


def test_a_finding_that_the_base_has_since_excluded_is_not_called_fixed(github, pull, repo):
    token = github.user_token("maya")
    check(pull, "--post", token=token)
    repo.git("checkout", "--quiet", "main")
    repo.commit({".reviewbot.toml": 'exclude = ["train.py"]\n'})
    assert check(pull, "--post", token=token).exit_code == 0
    [thread] = pull.review_comments
    assert thread.replies == []


def test_no_cache_leaves_nothing(pull):
    assert check(pull, "--no-cache").exit_code == 1
    assert contents(os.environ["REVIEWBOT_CACHE_DIR"]) == {}


def test_a_cache_that_cannot_be_written_is_done_without(pull):
    Path(os.environ["REVIEWBOT_CACHE_DIR"], "clones").write_text("in the way")
    assert check(pull).exit_code == 1


def test_a_host_that_only_the_address_names_gets_no_token(github, pull, monkeypatch):
    monkeypatch.delenv("REVIEWBOT_GITHUB_URL")
    token = github.user_token("maya")
    assert check(pull, token=token).exit_code == 1
    with pytest.raises(ReviewError, match=r"--post needs a token: .* set REVIEWBOT_GITHUB_URL"):
        check(pull, "--post", token=token)
    assert not any("authorization" in each.headers for each in github.requests)


def test_github_com_gets_the_token_by_default(github, monkeypatch):
    """No request is sent."""
    monkeypatch.delenv("REVIEWBOT_GITHUB_URL")
    monkeypatch.setenv("GH_TOKEN", "made-up")
    access = access_to("https://github.com")
    assert (access.client.requester.base_url, access.token) == ("https://api.github.com", "made-up")
    assert "made-up" not in repr(access)


def test_a_namesake_on_the_configured_host_is_not_taken_for_it(pull):
    with pytest.raises(ReviewError, match=r"the API that was asked serves `127\.0\.0\.1`"):
        invoke("check", "--pr", "https://code.invalid/acme/trainer/pull/1")


def test_a_person_posts_once_with_no_check_run(github, hosted, pull, repo):
    token = github.user_token("maya")
    github.fail("POST .*/reviews", after=True)  # the reply is lost
    for _ in range(2):
        done = check(pull, "--post", token=token)
    [summary], [inline] = pull.comments, pull.review_comments
    assert (done.exit_code, summary.user, inline.user) == (1, "maya", "maya")
    assert ("`step`" in done.stdout, pull.html_url in done.stderr) == (True, True)
    assert github.count("check-runs") == 0

    pull.push(repo.commit({"train.py": "steps = 2\n"}))
    assert check(pull, "--post", token=token).exit_code == 0
    assert pull.review_comments[-1].body.endswith(f"fixed in {pull.head}")


@pytest.mark.parametrize(("checks", "runs"), [("write", ["failure"]), ("read", [])])
def test_an_app_posts_once_with_a_check_run_if_it_may(github, hosted, pull, checks, runs):
    token = github.token(metadata="read", contents="read", pull_requests="write", checks=checks)
    for _ in range(2):
        assert check(pull, "--post", token=token).exit_code == 1
    assert [each.user for each in pull.comments + pull.reviews] == [github.app.login] * 2
    assert [run.conclusion for run in hosted.check_runs] == runs


def test_a_failure_to_post_keeps_the_report(github, pull):
    token = github.actions_token(contents="read", pull_requests="read")
    done = run_cli("check", "--pr", pull.html_url, QUICK, "--post", env={"GH_TOKEN": token})
    assert (done.returncode, "blocker[undefined-name]" in done.stdout) == (2, True)
    assert "write permission for pull requests" in done.stderr


def test_nothing_is_posted_after_a_push(github, pull, repo):
    later = repo.commit({"train.py": "steps = 2\n"})
    github.when("GET .*/issues/1/comments", lambda: pull.push(later))
    with pytest.raises(ReviewError, match="not posted: the pull request has moved on"):
        check(pull, "--post", token=github.user_token("maya"))
    assert writes(github) == []


def test_a_merged_pull_request_is_not_an_empty_change(github, pull, repo):
    repo.git("branch", "--force", "main", pull.head)
    pull.close()
    assert check(pull).exit_code == 1
    with pytest.raises(ReviewError, match="is closed"):
        check(pull, "--post", token=github.user_token("maya"))


def test_the_limit_without_a_token_is_explained_and_not_waited_for(github, pull):
    github.fail("GET .*/pulls/1", Response(403, {"message": "API rate limit exceeded"}))
    with pytest.raises(ReviewError, match="For a higher limit, set GITHUB_TOKEN"):
        check(pull)


def test_verify_runs_the_jobs_of_the_base_without_the_token(github, hosted, repo):
    repo.git("checkout", "--quiet", "main")
    job = '[[job]]\nname = "same"\nkind = "same-output"\ncommand = ["sh", "run.sh"]\n'
    repo.commit({".reviewbot.toml": job, "run.sh": "echo 1\n"})
    repo.branch("topic")
    pull = hosted.open_pull(repo.commit({"run.sh": "echo ${GH_TOKEN:-2}\n"}))
    done = invoke("verify", "--pr", pull.html_url, "--format=json", token=github.user_token("maya"))
    [run] = json.loads(done.stdout)["runs"]
    assert (run["commit"], "`1` at base and `2` at head" in run["summary"]) == (pull.head, True)


@pytest.mark.parametrize(
    "flag", ["--offline", "--base=a", "--head=b", "--fix", "--staged", "--title=c", "--label="]
)
def test_flags_that_conflict_are_named(github, flag):
    with pytest.raises(ReviewError, match=f"cannot be used with {flag.partition('=')[0]}$"):
        invoke("check", "--pr", f"{github.web_url}/acme/trainer/pull/1", flag)
    assert github.requests == []


@pytest.mark.parametrize(
    "address", ["", "12", "{}/acme/trainer", "{}/acme/trainer/issues/1", "{}/acme/../pull/1"]
)
def test_a_bad_address_is_refused(github, address):
    with pytest.raises(ReviewError, match="--pr takes an address such as"):
        invoke("check", "--pr", address.format(github.web_url))
    assert github.requests == []


def test_post_needs_a_pull_request_and_a_token(pull):
    with pytest.raises(ReviewError, match="--post needs --pr"):
        invoke("check", "--post")
    with pytest.raises(ReviewError, match="--post needs a token: set GITHUB_TOKEN"):
        check(pull, "--post")
