"""Who may waive a blocker without the App: in the Action, in its merge queue, and with `--pr`."""

import json

import pytest

from reviewbot.github.event import QueueEvent
from reviewbot.github.queued import review_queued
from tests.fake_github import Response
from tests.github.runner import event_of
from tests.github.test_pr import check

WAIVED = "print(rank)  # reviewbot: ignore[undefined-name] the launcher sets it\n"
TOO_LARGE = {"table.py": "rows = 1\n" + "#" * 2**21}
UNREAD = "Add a table\n\nReviewbot-Waive: limit table.py it is generated"


@pytest.fixture
def waiving(hosted, repo):
    hosted.roles |= {"maya": "write", "tom": "triage", "ada": "admin"}
    return hosted.open_pull(repo.commit({"hook.py": WAIVED}), by="otto", fork=True)


@pytest.fixture
def token(github):
    """As a workflow has for a fork."""
    return github.actions_token(contents="read", pull_requests="read")


@pytest.fixture
def queued(github, token, monkeypatch):
    """Enqueues pull requests, and reviews the last one's commit."""
    monkeypatch.setenv("GITHUB_TOKEN", token)

    def review_last(*pulls):
        return review_queued(QueueEvent.model_validate(enqueue(*pulls)))

    return review_last


def enqueue(*pulls):
    with pulls[0].github.hooks.holding() as held:
        for pull in pulls:
            pull.enqueue()
    return held[-1].payload


def allowing(pull):
    return f"/reviewbot allow-waivers {pull.head}"


def propose(hosted, repo, files, *, by="otto", message="Change"):
    repo.branch("topic", "main")
    return hosted.open_pull(repo.commit(files, message), by=by, fork=True)


@pytest.mark.long
def test_the_action_says_what_to_comment_and_heeds_it_for_that_commit(runner, waiving, repo):
    def run():
        return runner.run("pull_request", event_of(waiving), may="read")

    refused = run()
    assert refused.status == 1, refused.log
    assert allowing(waiving) in refused.shown["reviewbot: undefined-name (blocker)"]
    assert f"`{allowing(waiving)}`" in refused.summary and "dismiss" not in refused.summary

    waiving.comment(allowing(waiving), by="maya")
    allowed = run()
    assert (allowed.status, "the launcher sets it" in allowed.summary) == (0, True), allowed.log

    waiving.push(repo.commit({"other.py": WAIVED}))
    assert run().status == 1


@pytest.mark.parametrize(
    ("by", "text", "status"),
    [
        ("maya", "/reviewbot allow-waivers {head}", 0),
        ("ada", " `/Reviewbot allow-waivers {head}`\r\n", 0),
        ("otto", "/reviewbot allow-waivers {head}", 1),
        ("tom", "/reviewbot allow-waivers {head}", 1),
        ("labeler[bot]", "/reviewbot allow-waivers {head}", 1),
        ("gone", "/reviewbot allow-waivers {head}", 1),
        ("maya", "/reviewbot allow-waivers", 1),
        ("maya", "/reviewbot allow-waivers {head:.12}", 1),
        ("maya", "> /reviewbot allow-waivers {head}\n\nNo.", 1),
    ],
)
def test_only_the_whole_line_from_someone_who_can_write_counts(waiving, token, by, text, status):
    waiving.repository.roles["gone"] = None
    waiving.comment(text.format(head=waiving.head), by=by)
    assert check(waiving, token=token).exit_code == status


@pytest.mark.parametrize("fork", [True, False])
@pytest.mark.parametrize(("role", "status"), [("maintain", 0), ("triage", 1)])
def test_an_author_needs_write_permission(hosted, repo, token, role, status, fork):
    hosted.roles["otto"] = role
    pull = hosted.open_pull(repo.commit({"hook.py": WAIVED}), by="otto", fork=fork)
    assert check(pull, token=token).exit_code == status


def test_opening_a_pull_request_from_a_strangers_fork_allows_nothing(waiving, token, monkeypatch):
    theirs = waiving.described()["head"]
    waiving.user, described = "maya", waiving.described
    monkeypatch.setattr(waiving, "described", lambda: described() | {"head": theirs})
    assert check(waiving, token=token).exit_code == 1


def test_a_review_that_a_maintainer_posts_allows_nothing(github, waiving):
    for _ in range(2):
        assert check(waiving, "--post", token=github.user_token("maya")).exit_code == 1
    assert allowing(waiving) in waiving.review_comments[0].body


def test_a_reader_who_cannot_see_permissions_is_told_so(github, waiving):
    waiving.comment(allowing(waiving), by="maya")
    for token in (None, github.user_token("otto")):
        done = check(waiving, "--format=json", token=token)
        [finding] = json.loads(done.stdout)["findings"]
        assert (done.exit_code, "does not tell" in finding["actions"][-1]["text"]) == (1, True)


def test_a_rate_limit_is_not_taken_for_a_lack_of_permission(github, runner, waiving):
    limit = Response(403, {"message": "API rate limit exceeded"}, {"Retry-After": "3600"})
    github.fail("GET .*/permission", limit)
    done = runner.run("pull_request", event_of(waiving))
    assert (done.status, "rate limit" in done.log) == (2, True)


@pytest.mark.long
def test_a_file_past_a_limit_fails_the_job_until_its_waiver_is_allowed(runner, hosted, repo):
    hosted.roles["maya"] = "write"
    pull = propose(hosted, repo, TOO_LARGE, message=UNREAD)
    done = runner.run("pull_request", event_of(pull), fail_on="never")
    assert (done.status, allowing(pull) in done.summary) == (2, True), done.log
    pull.comment(allowing(pull), by="maya")
    assert runner.run("pull_request", event_of(pull)).status == 0


@pytest.mark.long
def test_the_queue_fails_what_two_clean_changes_ahead_break_together(runner, hosted, repo):
    repo.git("checkout", "--quiet", "main")
    repo.commit({"pkg/__init__.py": "", "pkg/io.py": "def load(): ...\n"})
    changes = [{"pkg/io.py": "def read(): ...\n"}, {"use.py": "from pkg.io import load\n"}]
    pulls = [propose(hosted, repo, files) for files in (*changes, {"notes.txt": "Notes\n"})]
    done = runner.run("merge_group", enqueue(*pulls))
    assert (done.status, pulls[-1].comments) == (1, []), done.log
    assert "::error file=use.py,line=1," in done.log and "`load`" in done.summary


@pytest.mark.long
def test_in_the_queue_each_entry_has_its_own_allowance(hosted, repo, waiving, queued):
    waiving.comment(allowing(waiving), by="maya")
    own = propose(hosted, repo, {"own.py": WAIVED}, by="maya")
    large = propose(hosted, repo, TOO_LARGE, by="maya", message=UNREAD)
    report = queued(waiving, own, large, propose(hosted, repo, {"stray.py": WAIVED}))
    assert sorted(each.finding.path for each in report.waived) == ["hook.py", "own.py"]
    assert [each.path for each in report.findings] == ["stray.py"]
    assert report.not_checked and not report.is_incomplete


def test_a_waiver_that_waived_nothing_on_its_pull_request_is_void(hosted, repo, queued):
    hosted.roles["maya"] = "write"
    repo.git("checkout", "--quiet", "main")
    repo.commit({"pkg/__init__.py": "", "pkg/io.py": "def load(): ...\n"})
    renaming = propose(hosted, repo, {"pkg/io.py": "def read(): ...\n"})
    line = "from pkg.io import load  # reviewbot: ignore[broken-import] just in case\n"
    using = propose(hosted, repo, {"use.py": line})
    using.comment(allowing(using), by="maya")
    [blocker] = [each for each in queued(renaming, using).findings if each.severity == "blocker"]
    assert (blocker.path, "In a merge queue" in blocker.actions[-1].text) == ("use.py", True)


def test_a_trailer_counts_in_a_queue_that_squashes_it_away(hosted, repo, token, monkeypatch):
    hosted.roles["maya"] = "write"
    message = "Hook\n\nReviewbot-Waive: undefined-name hook.py the launcher sets it"
    pull = propose(hosted, repo, {"hook.py": "print(rank)\n"}, by="maya", message=message)
    event = enqueue(pull)
    group = event["merge_group"]
    group["head_sha"] = repo.git("commit-tree", "-p", "main", "-m", "Hook", f"{pull.head}^{{tree}}")
    repo.git("update-ref", group["head_ref"], group["head_sha"])
    monkeypatch.setenv("GITHUB_TOKEN", token)
    report = review_queued(QueueEvent.model_validate(event))
    assert (report.findings, [each.source for each in report.waived]) == ((), ["trailer"])


def test_an_entry_cannot_configure_the_review_of_those_behind_it(hosted, repo, queued):
    settings = propose(hosted, repo, {".reviewbot.toml": 'ignore = ["undefined-name"]\n'})
    report = queued(settings, propose(hosted, repo, {"hook.py": "print(rank)\n"}))
    assert [each.path for each in report.findings] == ["hook.py"]
