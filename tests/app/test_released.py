"""What the first release stored and posted opens whole. released/make.py tells its story."""

import json
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from reviewbot.app import database
from reviewbot.app.store import Store
from tests.app.fleet import finish
from tests.app.project import MAINTAINER, OUTSIDER, VERIFY, ours, said, summary
from tests.app.server import Server, until
from tests.fake_github import repositories
from tests.fake_github.checks import CheckRun
from tests.support import Repo

RELEASED = Path(__file__).parent / "released"


def restore_database(data, url):
    if url:
        with psycopg.connect(url) as connection:
            connection.execute((RELEASED / "postgres.sql").read_bytes())
    else:
        with closing(sqlite3.connect(data / "reviewbot.sqlite")) as connection:
            connection.executescript((RELEASED / "sqlite.sql").read_text())


def restore_github(github, repo):
    history = (RELEASED / "repository.txt").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repo.path, input=history, check=True)
    roles, app = {MAINTAINER: "write"}, github.app
    hosted = repositories.add(github, "acme/released", repo.path, roles=roles, private=True)
    shown = json.loads((RELEASED / "github.json").read_text())
    for each in shown["pulls"]:
        pull = hosted.open_pull(each["heads"][0], by=OUTSIDER, fork=True)
        for thread in each["threads"]:
            replies = thread.pop("replies")
            [comment] = pull.review("A review.", [thread], by=app.login).comments
            for reply in replies:
                comment.reply(reply["body"], by=reply["by"])
        for comment in each["comments"]:
            pull.comment(comment["body"], by=comment["by"])
        for head in each["heads"][1:]:
            pull.push(head)
    hosted.check_runs += [
        CheckRun(hosted, next(github.ids), app.id, started_at=github.clock.now(), **run)
        for run in shown["check_runs"]
    ]
    return hosted


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_the_new_server_takes_over_from_the_released_one(request, github, tmp_path, kind):
    url = request.getfixturevalue("postgres_url") if kind == "postgres" else None
    data, repo = tmp_path / "server/data", Repo(tmp_path / "origin")
    (data / "workers").mkdir(parents=True)
    restore_database(data, url)
    hosted = restore_github(github, repo)
    first, second, third = hosted.pulls.values()
    threads = {pull: ours(pull, "finding") for pull in hosted.pulls.values()}

    def gate(pull, name="reviewbot"):
        runs = (run for run in hosted.check_runs if (run.head_sha, run.name) == (pull.head, name))
        return [run.conclusion for run in runs][-1]

    # Here, since a server prunes reports that are a month old.
    engine = database.connect(database.database_url(url, data))
    report = Store(engine).last_review((hosted.id, 1)).report
    assert sorted(finding.symbol for finding in report.findings) == ["decay", "injected"]
    with engine.connect() as connection:
        (data / "workers/0.id").write_text(connection.scalar(database.workers.select()))
    engine.dispose()

    hosted.machine = finish
    with Server(github, tmp_path / "server", database_url=url) as app:
        github.hooks.url = app.hook
        until(lambda: app.metric("recovered_jobs_total") == 2)
        repo.git("checkout", "--quiet", "--detach", second.head)
        second.push(repo.commit({"README.md": "Pushed after the upgrade.\n"}))
        app.settle()
        assert app.metric('jobs_total{job="command"') == 0  # that step had been done
        assert app.logged("error") == []

    assert {pull: ours(pull, "finding") for pull in threads} == threads
    mended, dismissed = threads[first]
    assert list(map(said, mended.replies)) == [f"fixed in {first.head}"]
    assert len(dismissed.replies) == 2  # the command and its answer, as before
    assert "`set at run time`" in summary(first)
    assert f"That was at `{second.heads[0][:9]}`" in summary(second)
    assert [gate(first), gate(second), gate(third, VERIFY)] == ["success", "failure", "success"]
    assert [run.inputs["head"] for run in hosted.runs] == [third.head]
