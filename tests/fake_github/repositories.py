"""Repositories and their commits."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tests.fake_github.server import Refused, Response, route


@dataclass
class Repository:
    name: str
    path: Path  # a real git repository
    default_branch: str = "main"
    variables: dict = field(default_factory=dict)
    runs: list = field(default_factory=list)
    # Called with a run each time that it is polled, until it ends. By default it stays queued.
    machine: Callable = lambda run: None
    run_details: str = "given"  # or "ignored" or "refused", as on older servers

    def git(self, *args):
        """The output, or None if git fails."""
        done = subprocess.run(["git", *args], cwd=self.path, capture_output=True, text=True)
        return None if done.returncode else done.stdout


def add(github, name, path, **state):
    github.repositories[name] = Repository(name, path, **state)
    return github.repositories[name]


@route("GET", needs="metadata:read")
def get_repository(github, repository, request):
    return Response(
        200, {"full_name": repository.name, "default_branch": repository.default_branch}
    )


@route("GET /git/commits/{sha}", needs="contents:read")
def get_commit(github, repository, request, sha):
    if repository.git("cat-file", "commit", sha) is None:
        raise Refused(404, "Not Found")
    return Response(200, {"sha": sha})
