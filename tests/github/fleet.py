"""A repository on the fake GitHub, with the shipped workflow and one job."""

import json
import os
import sys
from dataclasses import replace

from github import Auth
from reviewbot.engine.review import Request
from reviewbot.engine.verify import verify
from reviewbot.github.actions import ARTIFACT, ARTIFACT_FILE, ActionsRunner
from reviewbot.github.client import Client
from reviewbot.runs.orders import Order, Reply, digest
from reviewbot.runs.plan import Measurements, Plan, Result, Task
from tests.fake_github import repositories
from tests.fake_github.machine import Machine
from tests.runs.jobs import job
from tests.support import ROOT
from tests.support.programs import program

WORKFLOW = ROOT / "workflows/reviewbot-verify.yml"
COMMAND = [sys.executable, "run.py"]


def client_of(github, **permissions):
    token = github.token(**{"actions": "write", "contents": "read"} | permissions)
    return replace(Client.connect(github.url, Auth.Token(token)), first_pause=0.001)


class Fleet:
    def __init__(self, github, repo):
        self.github, self.repo = github, repo
        self.hosted = repositories.add(github, "acme/trainer", repo.path, machine=succeeds())
        repo.git("remote", "add", "origin", f"{github.web_url}/acme/trainer.git")

    def change(self, script="print(1)", actions="", kind="same-output", **keys):
        settings = job(kind, **keys)[".reviewbot.toml"]
        self.base = self.repo.commit(
            {
                ".reviewbot.toml": f"{settings}[actions]\npoll-interval = 0.005\n{actions}",
                f".github/workflows/{WORKFLOW.name}": WORKFLOW.read_bytes(),
                "run.py": "print(1)",
            }
        )
        self.repo.branch("change")
        self.head = self.repo.commit({"run.py": script})
        return self

    def verify(self, cancel=None, client=None, is_superseded=lambda: False, **options):
        """The report's one run."""
        runner = ActionsRunner(client or client_of(self.github), is_superseded)
        defaults = {"repo": self.repo.path, "base": "main", "head": "HEAD", "select": ["rerun"]}
        [run] = verify(Request(**defaults | options), runner, cancel=cancel).runs
        return run

    def cli(self):
        """The arguments and the environment."""
        token = self.github.token(actions="write", contents="read")
        arguments = ["verify", "--runner=actions", "--base=main", "--head=HEAD", "--format=json"]
        return arguments, {"REVIEWBOT_GITHUB_URL": self.github.url, "GITHUB_TOKEN": token}


def reply_to(run):
    """As data, what an honest machine would say where both sides print the same."""
    plan = Plan([Task(side, side, COMMAND) for side in ("base", "head")])
    results = dict.fromkeys(("base", "head"), Result(status=0, seconds=1, stdout=b"\xff1"))
    measured = Measurements(gpus=("Card A",), results=results, url="the machine's own idea")
    reply = Reply(order=Order(**run.inputs), plan=digest(plan), measurements=measured)
    return json.loads(reply.model_dump_json())


def succeeds(files=lambda reply: {ARTIFACT_FILE: json.dumps(reply)}, **stated):
    """A machine that starts at one poll, and uploads and ends at the next."""

    def machine(run):
        if run.status == "queued":
            run.status = "in_progress"
            return
        vars(run.upload(ARTIFACT, files(reply_to(run)))).update(stated)
        run.end()

    return machine


def real_machine(hosted, folder):
    """It runs the workflow's own steps. Only Docker and the download by pip are stand-ins."""
    venv = folder / "venv"
    program(venv / "bin", "python", 'echo "$@"')
    program(venv / "bin", "reviewbot", f'PYTHONPATH={ROOT} exec {sys.executable} -m reviewbot "$@"')
    program(folder / "bin", "make-venv", f'cp -r {venv} "$4"')
    hosted.variables = {
        "REVIEWBOT_SOURCE": f"git+https://127.0.0.1/acme/reviewbot@{'a' * 40}",
        "REVIEWBOT_PYTHON": "make-venv",
    }
    environment = {
        "PATH": Docker(folder / "bin", "").path,
        "ACTIONS_RUNTIME_TOKEN": "hidden",
        "CUDA_VISIBLE_DEVICES": "",
    }
    hosted.machine = Machine(folder / "machine", environment)
    return hosted.machine


class Docker:
    """A stand-in for the program, which records its calls. `cases` are those of a shell."""

    def __init__(self, folder, cases="run) echo same;;"):
        self._calls = folder / "calls"
        script = f"""
            call=$(mktemp {folder}/call-XXXXXX); echo "$call" >> {self._calls}
            printf '%s\\0' "$@" > "$call"; env > "$call.client"
            for each; do case "$each" in --env-file=*) cp "${{each#*=}}" "$call.inside";; esac; done
            case "$1" in {cases} esac
        """
        program(folder, "docker", script)
        self._calls.touch()
        self.path = f"{folder}{os.pathsep}{os.environ['PATH']}"

    def calls(self):
        return [text.split("\0")[:-1] for text in self._read("")]

    def environment(self, index, which):
        """Of a call's `client`, or `inside` its container."""
        return dict(
            line.partition("=")[::2] for line in self._read(f".{which}")[index].split("\n")[:-1]
        )

    def _read(self, suffix):
        files = (self._calls.parent / f"{call}{suffix}" for call in self._calls.read_text().split())
        return [file.read_text() if file.exists() else "" for file in files]
