"""How the files beside this one were made. They are what users have stored: never edit them.

In a checkout of 0d3f808, the first release, after `make setup`:

    PYTHONPATH=. .venv/bin/python PATH/TO/make.py

That release's own server reviews three pull requests on its own fake GitHub, and is killed:

1. has two blockers, of which one is dismissed. A `/reviewbot review` is cut off between its two
   steps, and behind it waits the delivery of a push that mends the other blocker.
2. has a job that failed.
3. has an approved run that is cut off before its dispatch.
"""

import json
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path
from threading import Event

from tests.app.fleet import finish
from tests.app.project import BASE, CLEAN, MAINTAINER, Project, with_jobs
from tests.app.server import Server, until
from tests.fake_github import FakeGitHub, repositories
from tests.support import postgres

HERE = Path(__file__).parent
_RUN = ("name", "head_sha", "external_id", "status", "conclusion", "title", "summary")


def live(github, app, folder):
    trainer = Project(github, folder, with_jobs())
    del github.repositories[trainer.hosted.name]
    trainer.hosted = hosted = repositories.add(
        github, "acme/released", trainer.repo.path, roles={MAINTAINER: "write"}, private=True
    )
    first = trainer.open({"rates.py": "A = 2 * decay\nB = 2 * injected\n"})
    app.settle()
    [thread] = (each for each in first.review_comments if "`injected`" in each.body)
    thread.reply("/reviewbot dismiss set at run time", by=MAINTAINER)
    hosted.machine = partial(finish, passes=False)
    second = trainer.open({"train.py": BASE["train.py"].replace("loss(1)", "loss(2)")})
    third = trainer.open(CLEAN)
    second.comment(f"/ok to test {second.head}", by=MAINTAINER)
    app.settle()

    held, may_go_on = [], Event()
    for request in ("GET .*/actions/", "GET .*/pulls/1/comments"):
        github.when(request, lambda: (held.append(1), may_go_on.wait(120)))
    third.comment(f"/ok to test {third.head}", by=MAINTAINER)
    until(lambda: held)
    app.settle("pulls")
    first.comment("/reviewbot review")
    until(lambda: len(held) == 2)
    trainer.push(first, {"rates.py": "A = 2\nB = 2 * injected\n"})
    app.kill()
    may_go_on.set()
    return trainer


def posted(pull):
    def inline(comment):
        replies = [{"by": each.user, "body": each.body} for each in comment.replies]
        return {"path": comment.path, "line": comment.original_line, "body": comment.body} | {
            "replies": replies
        }

    return {
        "heads": pull.heads,
        "threads": [inline(each) for each in pull.review_comments if not each.in_reply_to],
        "comments": [{"by": each.user, "body": each.body} for each in pull.comments],
    }


def make(url):
    with tempfile.TemporaryDirectory() as name, FakeGitHub() as github:
        folder = Path(name)
        with Server(github, folder / "server", database_url=url) as app:
            github.hooks.url = app.hook
            trainer = live(github, app, folder)
        if url:
            options = ["--inserts", "--no-owner", "--no-privileges", "--no-comments"]
            dump = subprocess.check_output([postgres.find_programs() / "pg_dump", *options, url])
            # Without its comments, and the commands that only psql knows.
            (HERE / "postgres.sql").write_bytes(re.sub(rb"(?m)^(--.*|\\.*)?\n", b"", dump))
            return
        with closing(sqlite3.connect(folder / "server/data/reviewbot.sqlite")) as database:
            (HERE / "sqlite.sql").write_text("\n".join(database.iterdump()) + "\n")
        history = trainer.repo.git("fast-export", "--glob=refs/*")
        (HERE / "repository.txt").write_text(history + "\n")
        shown = {
            "pulls": list(map(posted, trainer.hosted.pulls.values())),
            "check_runs": [{k: getattr(run, k) for k in _RUN} for run in trainer.hosted.check_runs],
        }
        (HERE / "github.json").write_text(json.dumps(shown, indent=1) + "\n")


if __name__ == "__main__":
    make(None)
    with postgres.postgres() as server:
        make(server.fresh_url())
