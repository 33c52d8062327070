"""A small repository on the fake GitHub, and short ways to see what the App did to it."""

import itertools
import json

from tests.fake_github import repositories
from tests.runs.jobs import job
from tests.support import ROOT, Repo, run_cli

MAINTAINER, OUTSIDER = "maintainer", "outsider"
BASE = {
    "train.py": """
        import math


        def loss(step):
            return math.exp(-step)


        print(loss(1))
    """,
    "README.md": "A trainer.\n",
}
# A blocker, at a line that the change adds.
BROKEN = {"train.py": BASE["train.py"].replace("-step)", "-step * decay)")}
MENDED = {"train.py": BASE["train.py"].replace("-step)", "-1 * step)")}
OTHER_OUTPUT = {"train.py": BASE["train.py"].replace("loss(1)", "loss(2)")}
VERIFY = "reviewbot verify"
CLEAN = {"README.md": "A small trainer.\n"}
_numbers = itertools.count(1)


def with_jobs(settings="", **keys):
    declared = job("same-output", "output", command=["python", "train.py"], **keys)
    declared = declared[".reviewbot.toml"]
    return {
        ".reviewbot.toml": f"{declared}[actions]\npoll-interval = 0.3\n{settings}",
        ".github/workflows/reviewbot-verify.yml": (
            ROOT / "workflows/reviewbot-verify.yml"
        ).read_bytes(),
    }


class Project:
    def __init__(self, github, folder, files=None, name=None):
        self.github, self.folder = github, folder
        self.repo = Repo(folder / "origin")
        self.repo.commit(BASE | (files or {}))
        self.repo.git("checkout", "--quiet", "--detach")
        name = name or f"acme/trainer-{next(_numbers)}"
        roles = {MAINTAINER: "write"}
        self.hosted = repositories.add(github, name, self.repo.path, roles=roles, private=True)

    def commit(self, files, on="main", message="Change"):
        self.repo.git("checkout", "--quiet", "--detach", on)
        return self.repo.commit(files, message)

    def push_main(self, files):
        self.hosted.push("main", self.commit(files), by=MAINTAINER)

    def move_main(self, files):
        """With no webhook."""
        self.repo.git("branch", "--force", "main", self.commit(files))

    def open(self, files, message="Change", **details):
        head = self.commit(files, message=message)
        return self.hosted.open_pull(head, **{"by": OUTSIDER, "fork": True, **details})

    def push(self, pull, files, on=None):
        pull.push(self.commit(files, on or pull.head))

    def checks(self, sha, name="reviewbot"):
        return [run for run in self.hosted.check_runs if (run.head_sha, run.name) == (sha, name)]

    def conclusion(self, sha, name="reviewbot"):
        [run] = self.checks(sha, name)
        return run.conclusion or run.status

    def gate(self, sha, name="reviewbot"):
        """What branch protection goes by: the commit's newest run of that name, if any."""
        return next((run.conclusion or run.status for run in self.checks(sha, name)[::-1]), None)

    def measure(self, run):
        """A runner that really carries out a dispatched job."""
        output = self.folder / f"{run.id}.json"
        inputs = (f"--{name}={value}" for name, value in run.inputs.items())
        done = run_cli("measure", "--repo", self.repo.path, *inputs, "--output", output)
        assert done.returncode == 0, done.stderr
        run.upload("reviewbot-measurements", {"measurements.json": output.read_bytes()})
        run.end()


def marker(comment):
    first = comment.body.partition("\n")[0]
    return json.loads(first.removeprefix("<!-- reviewbot ").removesuffix(" -->"))


def ours(pull, kind):
    every = (*pull.comments, *pull.review_comments)
    return [c for c in every if c.user == pull.github.app.login and marker(c)["kind"] == kind]


def said(comment):
    return comment.body.partition("\n")[2]


def summary(pull):
    [comment] = ours(pull, "summary")
    return said(comment)


def answers(pull):
    return list(map(said, ours(pull, "answer")))
