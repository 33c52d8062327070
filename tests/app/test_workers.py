"""Workers that freeze, die, divide the work or lose their database."""

import signal
import sqlite3
from contextlib import closing, contextmanager
from threading import Event
from urllib.error import HTTPError

import psycopg
import pytest

from tests.app.fleet import finish
from tests.app.project import BROKEN, CLEAN, MAINTAINER, MENDED, Project, said, summary, with_jobs
from tests.app.server import Server, until

pytestmark = pytest.mark.slow
QUICK = {"worker_timeout": 3, "poll_seconds": 0.1, "retry_seconds": 0.02}


def health(server):
    try:
        server.get("/healthz")
    except HTTPError as error:
        return error.code
    return 200


def writes(github):
    return [request.line for request in github.requests if request.verb != "GET"]


@contextmanager
def unreachable(url):
    server, _, name = url.rpartition("/")
    with psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        sessions = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
        admin.execute(sessions, [name])
        yield
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


@pytest.mark.long
def test_a_worker_that_was_frozen_too_long_posts_nothing_and_exits(github, tmp_path, postgres_url):
    trainer, is_frozen = Project(github, tmp_path), Event()
    with Server(github, tmp_path / "a", database_url=postgres_url, **QUICK) as sleeper:
        github.hooks.url = sleeper.hook

        def freeze():
            sleeper.process.send_signal(signal.SIGSTOP)
            is_frozen.set()

        # It has seen that nothing is posted, and is taking its last look at the head.
        github.when("GET .*/pulls/1/comments", lambda: github.when("GET .*/pulls/1$", freeze))
        pull = trainer.open(BROKEN)
        until(is_frozen.is_set)
        github.hooks.url = None
        assert pull.reviews == []

        with Server(github, tmp_path / "b", database_url=postgres_url, **QUICK) as other:
            other.settle()
            assert other.metric("recovered_jobs_total") == 1
        assert trainer.conclusion(pull.head) == "failure"
        before, logged = writes(github), len(sleeper.log)

        # Its heartbeat is held up, or it could exit before its job had the chance to post.
        with psycopg.connect(postgres_url) as connection:
            connection.execute("LOCK TABLE reviewbot_workers")
            sleeper.process.send_signal(signal.SIGCONT)
            until(lambda: '"job": "review"' in sleeper.log[logged:])
        assert sleeper.process.wait(120) == 1
        assert "silent for too long" in sleeper.logged("critical")[0]["message"]
    assert writes(github) == before
    assert (len(pull.reviews), len(pull.comments)) == (1, 1)


@pytest.mark.long
def test_runs_on_actions_are_followed_or_cancelled_after_a_kill(github, tmp_path):
    trainer = Project(github, tmp_path, with_jobs())
    hosted = trainer.hosted
    with Server(github, tmp_path / "app", poll_seconds=0.1) as app:
        github.hooks.url = app.hook
        file = tmp_path / "app/data/reviewbot.sqlite"
        with closing(sqlite3.connect(file, timeout=60)) as database:
            # An overflow is an OperationalError, as a full disk is. It must not lose the runs.
            database.execute(
                "CREATE TRIGGER fault BEFORE UPDATE OF state ON reviewbot_approvals "
                "BEGIN SELECT abs(-9223372036854775807 - 1); END"
            )
            with github.hooks.holding():  # the approvals alone bring their reviews
                kept, overtaken = trainer.open(CLEAN), trainer.open(MENDED)
            for pull in (kept, overtaken):
                pull.comment(f"/ok to test {pull.head}", by=MAINTAINER)
            until(lambda: "integer overflow" in app.log)
            database.execute("DROP TRIGGER fault")
        until(lambda: len(hosted.runs) == 2)
        app.settle("pulls")
        app.kill()

        runs, approved = {run.inputs["head"]: run for run in hosted.runs}, overtaken.head
        trainer.push(overtaken, CLEAN)
        assert github.deliveries[-1].status_code == 0
        hosted.machine = lambda run: run is runs[kept.head] and finish(run)
        app.start()
        until(lambda: trainer.checks(overtaken.head))
        app.settle()

    assert github.count("POST .*/dispatches") == 2
    assert trainer.conclusion(kept.head, "reviewbot verify") == "success"
    assert "`output` (same-output) passed" in summary(kept)
    assert runs[approved].conclusion == "cancelled"
    assert trainer.conclusion(approved, "reviewbot verify") == "cancelled"
    assert trainer.checks(overtaken.head, "reviewbot verify") == []
    assert trainer.conclusion(overtaken.head) == "success"


@pytest.mark.long
def test_a_web_server_and_a_worker_share_the_work_and_outlast_the_database(
    github, tmp_path, postgres_url
):
    trainer = Project(github, tmp_path)

    def server(role):
        return Server(github, tmp_path / role, "--role", role, database_url=postgres_url, **QUICK)

    with server("web") as web:
        github.hooks.url = web.hook
        pull = trainer.open(BROKEN)
        delivery = github.deliveries[-1]
        assert delivery.status_code == 202
        has_posted, may_go_on = Event(), Event()
        github.when("POST .*/reviews", lambda: (has_posted.set(), may_go_on.wait(120)), after=True)

        with server("worker") as worker:
            until(has_posted.is_set)
            with unreachable(postgres_url):
                trainer.push(pull, MENDED)
                pushed = [d for d in github.deliveries if d.name == "pull_request.synchronize"]
                assert [each.status_code for each in pushed] == [503]
                until(lambda: health(web) == health(worker) == 503)
                may_go_on.set()
                until(lambda: "retried: this worker" in worker.log)
            until(lambda: health(web) == health(worker) == 200)
            until(lambda: any(d.redelivery and d.status_code == 202 for d in github.deliveries))
            until(lambda: any(run.conclusion for run in trainer.checks(pull.head)))
            worker.settle()

            assert web.metric("jobs_total") == 0
            assert worker.metric("recovered_jobs_total") == 0
            assert delivery.webhook.send(worker.hook).status_code == 404
    assert trainer.conclusion(pull.head) == "success"
    assert trainer.conclusion(pull.heads[0]) == "cancelled"
    [finding, reply] = pull.review_comments
    assert (reply.in_reply_to, said(reply)) == (finding, f"fixed in {pull.head}")


@pytest.mark.long
def test_a_run_that_was_cut_off_too_often_ends_and_can_be_approved_again(github, tmp_path):
    trainer = Project(github, tmp_path, with_jobs())
    runs = trainer.hosted.runs
    with Server(github, tmp_path / "app", worker_timeout=18) as app:
        github.hooks.url = app.hook
        with github.hooks.holding():
            pull = trainer.open(CLEAN)
        pull.comment(f"/ok to test {pull.head}", by=MAINTAINER)
        until(lambda: runs)
        app.kill()
        with closing(sqlite3.connect(tmp_path / "app/data/reviewbot.sqlite")) as database, database:
            database.execute("UPDATE workflow_status SET recovery_attempts = 21 WHERE name = 'run'")
        app.start()
        until(lambda: trainer.gate(pull.head, "reviewbot verify") == "action_required")
        assert runs[0].conclusion == "cancelled"
        trainer.hosted.machine = finish
        pull.comment(f"/ok to test {pull.head}", by=MAINTAINER)
        app.settle()
    assert trainer.gate(pull.head, "reviewbot verify") == "success"
