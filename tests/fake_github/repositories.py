"""Repositories, their commits and their refs."""

import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from tests.fake_github import shapes
from tests.fake_github.pulls import Pull
from tests.fake_github.routing import Refused, Response, route


def git_environment():
    """Nothing of the developer's settings, or of the test's."""
    return {
        "PATH": os.environ["PATH"],
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_LITERAL_PATHSPECS": "1",
    }


@dataclass(eq=False)
class Repository:
    github: object = field(repr=False)
    name: str
    path: Path  # a real git repository
    default_branch: str = "main"
    private: bool = False
    installed: bool = True  # whether the App is
    # By login: admin, maintain, write, triage, read, or None for an account that is gone.
    roles: dict = field(default_factory=dict)
    pulls: dict = field(default_factory=dict)  # by number
    check_runs: list = field(default_factory=list)
    statuses: list = field(default_factory=list)
    merge_queue: list = field(default_factory=list)
    variables: dict = field(default_factory=dict)
    runs: list = field(default_factory=list)
    # Called with a run each time that it is polled, until it ends. By default it stays queued.
    machine: Callable = lambda run: None
    run_details: str = "given"  # or "ignored" or "refused", as on older servers

    def __post_init__(self):
        self.id, self.short_name = shapes.id_of(self.name), self.name.partition("/")[2]
        self.url = f"{self.github.url}/repos/{self.name}"
        self.html_url = f"{self.github.web_url}/{self.name}"
        self.clone_url = f"{self.html_url}.git"
        self._commits, self.commit = set(), cache(self.commit)

    def push(self, branch, sha, *, by="author"):
        with self.github.hooks.action():
            ref, before = f"refs/heads/{branch}", self.resolve(branch) or "0" * 40
            self.must_git("update-ref", ref, sha)
            self.github.hooks.emit(
                *(self, "push", None, by),
                **{"ref": ref, "before": before, "after": sha, "pusher": {"name": by}},
                **{"created": before == "0" * 40, "deleted": False, "forced": False},
                **{"base_ref": None, "commits": [], "head_commit": None},
                compare=f"{self.html_url}/compare/{before[:12]}...{sha[:12]}",
            )

    def open_pull(self, head, *, by="author", base=None, branch=None, **details):
        """`head` is any commit. `details` are `title`, `body`, `draft` and `fork`."""
        with self.github.hooks.action():
            number = max(self.pulls, default=0) + 1
            pull = Pull(
                self, number, by, base or self.default_branch, branch or f"pull-{number}", **details
            )
            pull.move_to(head)
            self.pulls[number] = pull
            pull.announce("opened", by)
        return pull

    def pull(self, number):
        if not str(number).isdecimal() or int(number) not in self.pulls:
            raise Refused(404, "Not Found")
        return self.pulls[int(number)]

    def git(self, *args, text=""):
        """The output, or None if git fails."""
        options = {"cwd": self.path, "env": git_environment(), "input": text.encode()}
        done = subprocess.run(["git", *args], capture_output=True, **options)
        return None if done.returncode else done.stdout.decode(errors="replace")

    def must_git(self, *args, text=""):
        if (output := self.git(*args, text=text)) is None:
            raise ValueError(f"git {' '.join(args)} failed in {self.path}")
        return output.strip()

    def resolve(self, revision):
        """The commit's full SHA, or None."""
        if (self.path, revision) in self._commits:
            return revision
        found = self.git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        self._commits.add((self.path, found and found.strip()))
        return found and found.strip()

    def tip(self, branch):
        return self.must_git("rev-parse", "--verify", f"refs/heads/{branch}")

    def association(self, login):
        """Says nothing of permissions: even a reader with a role is a collaborator."""
        return "COLLABORATOR" if self.roles.get(login) else "NONE"

    def described(self):
        return shapes.repository(self.github, self.name, self.default_branch, private=self.private)

    def commit(self, sha):
        """In the form that webhooks and workflow runs hold."""
        form = "--format=%H%x00%T%x00%cI%x00%an%x00%ae%x00%cn%x00%ce%x00%B"
        sha, tree, date, *people, message = self.must_git("log", "-1", form, sha, "--").split("\0")
        return {
            "id": sha,
            "tree_id": tree,
            "message": message,
            "timestamp": date,
            "author": {"name": people[0], "email": people[1]},
            "committer": {"name": people[2], "email": people[3]},
        }


def add(github, name, path, **state):
    github.repositories[name] = Repository(github, name, path, **state)
    return github.repositories[name]


@route("GET", needs="metadata:read")
def get_repository(github, repository, request):
    return Response(200, repository.described())


@route("GET /git/commits/{sha}", needs="contents:read")
def get_commit(github, repository, request, sha):
    if repository.resolve(sha) != sha:
        raise Refused(404, "Not Found")

    def named(sha):
        url, html_url = f"{repository.url}/git/commits/{sha}", f"{repository.html_url}/commit/{sha}"
        return {"sha": sha, "url": url, "html_url": html_url}

    commit = repository.commit(sha)
    unsigned = dict.fromkeys(("signature", "payload", "verified_at"))
    described = {
        **named(sha),
        **{role: commit[role] | {"date": commit["timestamp"]} for role in ("author", "committer")},
        "node_id": f"Commit_{sha}",
        "message": commit["message"],
        "tree": {
            "sha": commit["tree_id"],
            "url": f"{repository.url}/git/trees/{commit['tree_id']}",
        },
        "parents": [named(each) for each in repository.must_git("rev-parse", f"{sha}^@").split()],
        "verification": {"verified": False, "reason": "unsigned", **unsigned},
    }
    return Response(200, described)


@route("GET /git/ref/{ref*}", needs="contents:read")
def get_ref(github, repository, request, ref):
    if (found := repository.git("show-ref", "--verify", f"refs/{ref}")) is None:
        raise Refused(404, "Not Found")
    return Response(200, _ref(repository, *found.split()))


@route("GET /git/matching-refs/{start*}", needs="contents:read")
def list_matching_refs(github, repository, request, start):
    every = map(str.split, repository.must_git("show-ref").splitlines())
    refs = [_ref(repository, sha, ref) for sha, ref in every if ref.startswith(f"refs/{start}")]
    return Response(200, refs)


def _ref(repository, sha, ref):
    kind = "commit" if repository.resolve(sha) == sha else "tag"
    return {
        "ref": ref,
        "node_id": f"Ref_{ref}",
        "url": f"{repository.url}/git/{ref}",
        "object": {"type": kind, "sha": sha, "url": f"{repository.url}/git/{kind}s/{sha}"},
    }
