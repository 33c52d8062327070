"""No author uses up the server or the model, and no repository reads another's submodules."""

import time
from threading import Event

import pytest

from reviewbot.app.settings import load_settings
from reviewbot.errors import ReviewError
from tests.ai import change
from tests.ai.messages import Messages, answer
from tests.app.project import BROKEN, CLEAN, MAINTAINER, MENDED, Project, summary
from tests.app.server import Server, environment, until
from tests.fake_github import Response
from tests.support import Repo


@pytest.mark.long
def test_a_flood_leaves_room_for_others_and_is_reviewed_in_the_end(github, tmp_path):
    flooded, other = Project(github, tmp_path / "a"), Project(github, tmp_path / "b")
    may_go_on = Event()
    github.when(f"GET .*{flooded.hosted.name}.git/info/refs", lambda: may_go_on.wait(120))
    with Server(github, tmp_path / "server", reviews=2) as app:
        github.hooks.url = app.hook
        flood = [flooded.open(CLEAN, message) for message in "abc"]
        until(lambda: len(flooded.hosted.check_runs) == 3)
        pull = other.open(CLEAN, by="another")
        until(lambda: other.gate(pull.head) == "success")
        assert [flooded.gate(each.head) for each in flood] == ["in_progress"] * 3
        assert github.count(f"GET .*{flooded.hosted.name}/pulls/") == 3  # waiting costs no request
        may_go_on.set()
        app.settle()
    assert [flooded.conclusion(each.head) for each in flood] == ["success"] * 3


@pytest.mark.parametrize(
    ("setting", "named"),
    [({"author_reviews": 1}, "1 review"), ({"author_seconds": 0.01}, "0.01 s")],
)
@pytest.mark.long
def test_past_the_allowance_nothing_passes_until_a_maintainer_asks(
    github, tmp_path, setting, named
):
    trainer = Project(github, tmp_path)
    with Server(github, tmp_path / "server", **setting) as app:
        github.hooks.url = app.hook
        first = trainer.open(CLEAN)
        app.settle()
        fetches = github.count("GET .*/info/refs")
        second = trainer.open(MENDED)
        for pull in (first, second):
            pull.comment("/reviewbot review")
        app.settle()
        assert trainer.conclusion(first.head) == "success"
        assert trainer.conclusion(second.head) == "action_required"
        assert f"allowance of {named}" in trainer.checks(second.head)[0].summary
        assert github.count("GET .*/info/refs") == fetches

        second.comment("/reviewbot review", by=MAINTAINER)
        own = trainer.open(CLEAN, "One", by=MAINTAINER)
        app.settle()
        trainer.push(own, BROKEN)
        trainer.push(first, MENDED)
        app.settle()
    conclusions = [trainer.conclusion(pull.head) for pull in (second, own, first)]
    assert conclusions == ["success", "failure", "action_required"]


@pytest.mark.long
def test_past_the_allowance_a_move_of_the_base_renews_a_review_and_lifts_no_hold(github, tmp_path):
    trainer = Project(github, tmp_path)
    with Server(github, tmp_path / "server", author_reviews=1) as app:
        github.hooks.url = app.hook
        reviewed = trainer.open(CLEAN)
        app.settle()
        held = trainer.open(MENDED)
        app.settle()
        trainer.push_main({"README.md": "Another.\n", ".reviewbot.toml": 'ignore = ["lint"]\n'})
        app.settle()
    assert "conflicts with the base" in summary(reviewed)
    assert trainer.conclusion(held.head) == "action_required"


@pytest.mark.long
def test_the_models_tokens_are_counted_even_if_a_push_ends_the_pass(github, tmp_path):
    trainer, was_asked, may_answer = Project(github, tmp_path, change.BASE), Event(), Event()

    def slowly(_):
        was_asked.set()
        may_answer.wait(120)
        return answer(findings=[])

    server = Server(github, tmp_path / "server", ai=True, author_tokens=150_000)
    with Messages() as api:
        server.environment |= api.environment
        api.script(slowly)
        api.otherwise = answer(findings=[]) | {
            "usage": {"input_tokens": 140_000, "output_tokens": 1}
        }
        with server as app:
            github.hooks.url = app.hook
            pull = trainer.open(change.HEAD)
            until(was_asked.is_set)
            trainer.push(pull, {"a.py": "A = 1\n"})
            until(lambda: len(api.requests) == 2)
            may_answer.set()
            app.settle()

            trainer.push(pull, {"a.py": "A = 2\n"})
            app.settle()
            [check] = trainer.checks(pull.head)
            assert (check.conclusion, len(api.requests)) == ("neutral", 2)
            assert "allowance of 150,000 model tokens" in check.summary
            assert "max-tokens" not in check.summary  # none was left, so the pass never began

            pull.comment("/reviewbot review", by=MAINTAINER)
            app.settle()
    assert (check.conclusion, len(api.requests)) == ("success", 3)


def test_a_supplied_clone_is_quoted_only_to_its_own_repositories(app, tmp_path):
    library = Repo(app.folder / "library")
    older = library.commit({"a.py": "A = 1\n"})
    newer = library.commit({"a.py": "A = 2\n"}, "A confidential subject")
    modules = {".gitmodules": '[submodule "lib"]\npath = lib\nurl = https://github.com/a/b\n'}
    pulls = []
    for name in ("inner", "inner-public"):
        trainer = Project(app.github, tmp_path / name, name=f"acme/{name}")
        repo = trainer.repo
        repo.git("branch", "--force", "main", repo.commit(modules, pins={"lib": newer}))
        pulls.append(trainer.hosted.open_pull(repo.commit(pins={"lib": older})))
    app.settle()
    assert ["confidential" in summary(pull) for pull in pulls] == [True, False]


def test_a_supplied_clone_for_no_named_repository_is_refused(github, tmp_path, monkeypatch):
    for name, value in environment(github, tmp_path, submodule_sources="a/b=/c:/srv/lib").items():
        monkeypatch.setenv(name, value)
    with pytest.raises(
        ReviewError, match=r"^REVIEWBOT_SUBMODULE_SOURCES must .*OWNER/NAME=/srv/lib"
    ):
        load_settings()


@pytest.mark.long
def test_a_rate_limit_is_waited_out_by_every_job_and_by_the_catching_up(github, tmp_path):
    trainer = Project(github, tmp_path)
    limited = Response(429, {"message": "Slow down"}, {"Retry-After": 3600})
    github.fail("GET .*/app/hook/deliveries", limited, times=99)
    github.fail("GET .*/pulls/1$", limited)
    with Server(github, tmp_path / "server", retry_seconds=0.01) as app:
        github.hooks.url = app.hook
        trainer.open(CLEAN, "a")
        until(lambda: app.metric('jobs_total{job="review",outcome="retried"') == 1)
        trainer.open(CLEAN, "b")
        until(lambda: app.metric('jobs_total{job="review",outcome="deferred"') == 1)
        time.sleep(0.3)  # five times the usual pause between looks
    assert (github.count("GET .*/app/hook/deliveries"), github.count("GET .*/repos/")) == (1, 1)


@pytest.mark.long
def test_a_job_that_only_waited_for_a_rate_limit_has_all_its_attempts(github, tmp_path):
    trainer = Project(github, tmp_path)
    github.fail("GET .*/pulls/1$", Response(429, {"message": "Slow down"}, {"Retry-After": 5}))
    github.fail("GET .*/pulls/2$", Response(404, {"message": "Not Found"}), times=2)
    with Server(github, tmp_path / "server", retry_seconds=0.01) as app:
        github.hooks.url = app.hook
        trainer.open(CLEAN, "a")
        until(lambda: app.metric('jobs_total{job="review",outcome="retried"') == 1)
        late = trainer.open(CLEAN, "b")
        app.settle()
        assert app.metric('jobs_total{job="review",outcome="deferred"') >= 1
    assert trainer.conclusion(late.head) == "success"
