"""Pull requests, and what people do to them. `by` is a login, by default the author's."""

from dataclasses import dataclass, field

from tests.fake_github import comments, merge_queue, reviews, shapes
from tests.fake_github.routing import Response, route


@dataclass(eq=False)
class Pull:
    repository: object = field(repr=False)
    number: int
    user: str
    base: str  # a branch
    branch: str
    title: str = "Change"
    body: str | None = None
    draft: bool = False
    fork: bool | str = False  # true for the author's own, or the login of its owner
    state: str = "open"
    heads: list = field(default_factory=list)  # every one that it has had, oldest first
    labels: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    reviews: list = field(default_factory=list)  # without the empty ones that hold replies
    review_comments: list = field(default_factory=list)  # submitted ones, with their replies

    def __post_init__(self):
        self.github = self.repository.github
        self.id = next(self.github.ids)
        self.url = f"{self.repository.url}/pulls/{self.number}"
        self.issue_url = f"{self.repository.url}/issues/{self.number}"
        self.html_url = f"{self.repository.html_url}/pull/{self.number}"
        self.created_at = self.updated_at = self.github.clock.now()
        self.closed_at = None

    @property
    def head(self):
        return self.heads[-1]

    def push(self, head, *, by=None):
        """To any commit, so also by force."""
        with self.github.hooks.action():
            if self.state != "open":
                raise ValueError("a closed pull request does not follow its branch")
            before = self.head
            self.move_to(head)
            merge_queue.leave(self, by or self.user)
            self.announce("synchronize", by, before=before, after=self.head)

    def edit(self, *, by=None, title=None, body=None, base=None):
        with self.github.hooks.action():
            changes = {}
            for name, value in (("title", title), ("body", body)):
                if value is not None:
                    changes[name] = {"from": getattr(self, name) or ""}
                    setattr(self, name, value)
            if base is not None:
                changes["base"] = {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}
                merge_queue.leave(self, by or self.user)
                self.base = base
                self._compare()
            self.announce("edited", by, changes=changes)

    def label(self, name, *, by=None):
        with self.github.hooks.action():
            self.labels.append(name)
            self.announce("labeled", by, label=self._label(name))

    def unlabel(self, name, *, by=None):
        with self.github.hooks.action():
            self.labels.remove(name)
            self.announce("unlabeled", by, label=self._label(name))

    def ready(self, *, by=None):
        with self.github.hooks.action():
            self.draft = False
            self.announce("ready_for_review", by)

    def close(self, *, by=None):
        with self.github.hooks.action():
            merge_queue.leave(self, by or self.user)
            self.state, self.closed_at = "closed", self.github.clock.now()
            self.announce("closed", by)

    def reopen(self, *, by=None):
        with self.github.hooks.action():
            self.state, self.closed_at = "open", None
            self.announce("reopened", by)

    def comment(self, body, *, by=None):
        with self.github.hooks.action():
            return comments.IssueComment(self, by or self.user, body).publish()

    def review(self, body, inline=(), *, by):
        """`inline` holds comments as the API takes them."""
        with self.github.hooks.action():
            return reviews.submit(self, by, {"event": "COMMENT", "body": body, "comments": inline})

    def enqueue(self, *, by=None):
        """Returns the merge group."""
        with self.github.hooks.action():
            return merge_queue.enter(self, by or self.user)

    def dequeue(self, *, by=None):
        with self.github.hooks.action():
            merge_queue.leave(self, by or self.user)

    def move_to(self, head):
        if (sha := self.repository.resolve(head)) is None:
            raise ValueError(f"{head} is not a commit of {self.repository.path}")
        self.repository.must_git("update-ref", f"refs/pull/{self.number}/head", sha)
        if not self.fork:
            self.repository.must_git("update-ref", f"refs/heads/{self.branch}", sha)
        self.heads.append(sha)
        self._compare()

    def _compare(self):
        """As on GitHub, `base.sha` stays behind when only the base branch moves."""
        git = self.repository.must_git
        self.base_sha = self.repository.tip(self.base)
        self.commits = git("rev-list", f"{self.base_sha}..{self.head}").split()
        counts = self.repository.git("diff", "--numstat", "-M", f"{self.base_sha}...{self.head}")
        rows = [line.replace("-", "0").split("\t") for line in (counts or "").splitlines()]
        self._size = {
            "commits": len(self.commits),
            "changed_files": len(rows),
            "additions": sum(int(row[0]) for row in rows),
            "deletions": sum(int(row[1]) for row in rows),
        }
        for comment in self.review_comments:
            comment.follow_head()

    def touch(self):
        self.updated_at = self.github.clock.now()

    def announce(self, action, by, **parts):
        self.touch()
        parts |= {"number": self.number, "pull_request": self.described()}
        self.github.hooks.emit(self.repository, "pull_request", action, by or self.user, **parts)

    def described(self):
        ours = theirs = self.repository.described()
        if self.fork:
            owner = self.user if self.fork is True else self.fork
            name = f"{owner}/{self.repository.short_name}"
            theirs = shapes.repository(
                self.github, name, ours["default_branch"], private=ours["private"], fork=True
            )
        addresses = {
            "issue": self.issue_url,
            "commits": f"{self.url}/commits",
            "comments": f"{self.issue_url}/comments",
            "review_comments": f"{self.url}/comments",
            "review_comment": f"{self.repository.url}/pulls/comments{{/number}}",
            "statuses": f"{self.repository.url}/statuses/{self.head}",
        }
        return {
            **self._shared(),
            **self._size,
            **shapes.identified("PullRequest", self.id),
            **{f"{name}_url": address for name, address in addresses.items()},
            **dict.fromkeys(("auto_merge", "merge_commit_sha", "merged_at", "merged_by")),
            "_links": shapes.hrefs(self=self.url, html=self.html_url, **addresses),
            "url": self.url,
            "diff_url": f"{self.html_url}.diff",
            "patch_url": f"{self.html_url}.patch",
            "base": _end(ours, self.base, self.base_sha),
            "head": _end(theirs, self.branch, self.head),
            "review_comments": len(self.review_comments),
            "requested_reviewers": [],
            "requested_teams": [],
            "maintainer_can_modify": False,
            "mergeable": None,
            "mergeable_state": "unknown",
            "merged": False,
        }

    def as_issue(self):
        """Holds no SHA."""
        return {
            **self._shared(),
            **shapes.identified("Issue", self.id),
            **shapes.links(self.issue_url, "comments events labels"),
            "url": self.issue_url,
            "repository_url": self.repository.url,
            "reactions": shapes.reaction_counts(self.issue_url, []),
            "pull_request": {"url": self.url, "html_url": self.html_url, "merged_at": None},
        }

    def in_brief(self):
        """As a check run lists it."""
        repository = self.repository
        repo = {"id": repository.id, "url": repository.url, "name": repository.short_name}
        return {
            "id": self.id,
            "number": self.number,
            "url": self.url,
            "head": {"ref": self.branch, "sha": self.head, "repo": repo},
            "base": {"ref": self.base, "sha": self.base_sha, "repo": repo},
        }

    def _shared(self):
        same = ("number", "title", "body", "state", "draft", "html_url")
        times = ("created_at", "updated_at", "closed_at")
        return {
            **{name: getattr(self, name) for name in (*same, *times)},
            **dict.fromkeys(("active_lock_reason", "assignee", "milestone")),
            "user": shapes.user(self.github, self.user),
            "author_association": self.repository.association(self.user),
            "labels": [self._label(name) for name in self.labels],
            "comments": len(self.comments),
            "assignees": [],
            "locked": False,
        }

    def _label(self, name):
        return {
            **shapes.identified("Label", shapes.id_of(name)),
            **dict.fromkeys(("archived_at", "archived_by")),
            "description": "",
            "name": name,
            "url": f"{self.repository.url}/labels/{name}",
            "color": "ededed",
            "default": False,
        }


def _end(repo, ref, sha):
    owner = repo["owner"]
    return {"label": f"{owner['login']}:{ref}", "ref": ref, "sha": sha, "repo": repo, "user": owner}


@route("GET /pulls", needs="pull_requests:read")
def list_pulls(github, repository, request):
    state = request.query.get("state", "open")
    pulls = [pull for pull in reversed(repository.pulls.values()) if state in ("all", pull.state)]
    return github.page(request, pulls)


@route("GET /pulls/{number}", needs="pull_requests:read")
def get_pull(github, repository, request, number):
    return Response(200, repository.pull(number).described())
