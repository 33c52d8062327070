"""Check runs, their suites, and commit statuses."""

from dataclasses import dataclass, field
from functools import partial

from tests.fake_github import shapes
from tests.fake_github.accounts import ACTIONS_APP_ID
from tests.fake_github.routing import (
    Refused,
    Response,
    by_id,
    checked_text,
    invalid,
    one_of,
    require,
    route,
)

_STATUSES = ("queued", "in_progress", "completed")
_CONCLUSIONS = (  # the worst first, which is a suite's
    *("action_required", "timed_out", "cancelled", "failure"),
    *("success", "neutral", "skipped"),
)
_SETTABLE = ("name", "external_id", "details_url", "started_at", "actions")


@dataclass(eq=False)
class CheckRun:
    repository: object = field(repr=False)
    id: int
    app_id: int
    head_sha: str
    name: str = ""
    status: str = "queued"
    conclusion: str | None = None
    external_id: str = ""
    title: str | None = None
    summary: str | None = None
    text: str | None = None
    annotations: list = field(default_factory=list)
    actions: list = field(default_factory=list)
    details_url: str | None = None
    started_at: str | None = None
    completed_at: str | None = None
    history: list = field(default_factory=list)  # the status and conclusion after each write

    def rerun(self, *, by="author"):
        """As on GitHub, the run itself is not reset."""
        with self.repository.github.hooks.action():
            described = self.described() | {"check_suite": self._suite()}
            self._announce("check_run", by, check_run=described)

    def rerun_suite(self, *, by="author"):
        with self.repository.github.hooks.action():
            self._announce("check_suite", by, check_suite=self._suite())

    def progress(self, conclusion=None):
        """Of another App's run: tell that it has begun, or end it."""
        repository = self.repository
        with repository.github.hooks.action():
            self.update({"conclusion": conclusion} if conclusion else {"status": "in_progress"})
            suite, emit = self._suite(), partial(repository.github.hooks.emit, repository)
            run = self.described() | {"check_suite": suite}
            emit("check_run", "completed" if conclusion else "created", "author", check_run=run)
            if suite["status"] == "completed":
                emit("check_suite", "completed", "author", check_suite=suite)
        return self

    def _announce(self, event, by, **parts):
        github = self.repository.github
        if self.app_id == github.app.id:  # only a run's own App is told
            github.hooks.emit(self.repository, event, "rerequested", by, **parts)

    def update(self, asked):
        _check(asked)
        output, now = asked.get("output", {}), self.repository.github.clock.now()
        if output and not (output.get("title") or self.title):
            require(output, "title")
        vars(self).update({key: asked[key] for key in _SETTABLE if key in asked})
        vars(self).update(
            {key: output[key] for key in ("title", "summary", "text") if key in output}
        )
        self.annotations += output.get("annotations", [])
        self.started_at = self.started_at or now
        if "conclusion" in asked:
            self.status, self.conclusion = "completed", asked["conclusion"]
            self.completed_at = asked.get("completed_at", now)
        elif "status" in asked:
            self.status, self.conclusion, self.completed_at = asked["status"], None, None
        self.history.append((self.status, self.conclusion))

    @property
    def _suite_id(self):
        return shapes.id_of(f"{self.repository.name} {self.app_id} {self.head_sha}")

    def _pulls(self):
        """Never one from a fork."""
        return [
            pull
            for pull in self.repository.pulls.values()
            if (pull.head, pull.state, pull.fork) == (self.head_sha, "open", False)
        ]

    def described(self):
        url = f"{self.repository.url}/check-runs/{self.id}"
        html_url = f"{self.repository.html_url}/runs/{self.id}"
        same = ("name", "head_sha", "status", "conclusion", "external_id")
        return {
            **shapes.identified("CheckRun", self.id),
            **{name: getattr(self, name) for name in (*same, "started_at", "completed_at")},
            "url": url,
            "html_url": html_url,
            "details_url": self.details_url or html_url,
            "output": {
                **{name: getattr(self, name) for name in ("title", "summary", "text")},
                "annotations_count": len(self.annotations),
                "annotations_url": f"{url}/annotations",
            },
            "check_suite": {"id": self._suite_id},
            "app": shapes.app(self.repository.github, self.app_id),
            "pull_requests": [pull.in_brief() for pull in self._pulls()],
        }

    def _suite(self):
        repository, pulls = self.repository, self._pulls()
        same = (run for run in repository.check_runs if run.head_sha == self.head_sha)
        runs = _latest(run for run in same if run.app_id == self.app_id)
        conclusions = [run.conclusion for run in runs]
        is_done = all(conclusions)
        branches = [pull.branch for pull in pulls] + [
            group.ref.removeprefix("refs/heads/")
            for group in repository.merge_queue
            if group.head == self.head_sha
        ]
        url = f"{repository.url}/check-suites/{self._suite_id}"
        worst = min(conclusions, key=_CONCLUSIONS.index) if is_done else None
        app = shapes.app(repository.github, self.app_id)
        app["events"] = []  # this schema's list of events lacks merge_group
        return {
            **shapes.identified("CheckSuite", self._suite_id),
            **dict.fromkeys(("created_at", "updated_at"), self.started_at),
            "head_branch": next(iter(branches), None),
            "head_sha": self.head_sha,
            "head_commit": repository.commit(self.head_sha),
            "before": None,
            "after": self.head_sha,
            "status": "completed" if is_done else "in_progress",
            "conclusion": "neutral" if worst == "skipped" else worst,
            "url": url,
            "check_runs_url": f"{url}/check-runs",
            "latest_check_runs_count": len(runs),
            "app": app,
            "pull_requests": [pull.in_brief() for pull in pulls],
        }


def start_job(repository, sha, name):
    """Of a workflow."""
    with repository.github.hooks.action():
        run = CheckRun(repository, next(repository.github.ids), ACTIONS_APP_ID, sha, name)
        repository.check_runs.append(run)
        return run.progress()


def set_status(repository, sha, context, state):
    github = repository.github
    with github.hooks.action():
        status = {
            **shapes.identified("Status", next(github.ids)),
            **dict.fromkeys(("created_at", "updated_at"), github.clock.now()),
            **dict.fromkeys(("description", "target_url", "avatar_url")),
            **{"context": context, "state": state, "url": f"{repository.url}/statuses/{sha}"},
        }
        repository.statuses.append((sha, status))
        found, url = repository.commit(sha), f"{repository.url}/commits/{sha}"
        unsigned = dict.fromkeys(("signature", "payload", "verified_at"))
        details = {
            **{
                role: found[role] | {"date": found["timestamp"]} for role in ("author", "committer")
            },
            **{"message": found["message"], "url": url, "comment_count": 0},
            "tree": {"sha": found["tree_id"], "url": url},
            "verification": {"verified": False, "reason": "unsigned", **unsigned},
        }
        commit = {
            **dict.fromkeys(("url", "html_url", "comments_url"), url),
            **{"sha": sha, "node_id": f"Commit_{sha}", "commit": details, "parents": []},
            **dict.fromkeys(("author", "committer")),
        }
        parts = {key: value for key, value in status.items() if key not in ("node_id", "url")}
        parts |= {"sha": sha, "name": repository.name, "commit": commit, "branches": []}
        github.hooks.emit(repository, "status", None, "author", **parts)


def _latest(runs):
    return list({(run.app_id, run.name): run for run in runs}.values())


def _check(asked):
    one_of(asked.get("status", "queued"), _STATUSES)
    if asked.get("status") == "completed" or "completed_at" in asked or "conclusion" in asked:
        require(asked, "conclusion")
        one_of(asked["conclusion"], _CONCLUSIONS)
    if len(asked.get("actions", [])) > 3:
        raise invalid("No more than 3 actions are allowed")
    for action in asked.get("actions", []):
        for name, longest in {"label": 20, "identifier": 20, "description": 40}.items():
            checked_text(action.get(name), name, longest)
    if (output := asked.get("output")) is None:
        return
    require(output, "summary")
    for name in ("summary", "text"):
        # Bytes, not characters: the stricter reading of the limit.
        if len(output.get(name, "").encode()) > 65_535:
            raise invalid(f"{name} exceeds a maximum bytesize of 65535")
    if len(output.get("annotations", [])) > 50:
        raise invalid("No more than 50 annotations are allowed")
    for annotation in output.get("annotations", []):
        _check_annotation(annotation)


def _check_annotation(annotation):
    require(annotation, "path", "start_line", "end_line", "annotation_level", "message")
    one_of(annotation["annotation_level"], ("notice", "warning", "failure"))
    first, last = annotation["start_line"], annotation["end_line"]
    if last < first:
        raise invalid("end_line must not precede start_line")
    if first != last and annotation.keys() & {"start_column", "end_column"}:
        raise invalid("Columns are allowed only on a single line")
    if len(annotation["message"].encode()) > 65_536 or len(annotation.get("title", "")) > 255:
        raise invalid("An annotation's message or title is too long")


def _commit(repository, ref):
    if (sha := repository.resolve(ref)) is None:
        raise Refused(422, f"No commit found for SHA: {ref}")
    return sha


@route("POST /check-runs", needs="checks:write")
def create_check_run(github, repository, request):
    require(request.body, "name", "head_sha")
    if (sha := _commit(repository, request.body["head_sha"])) != request.body["head_sha"]:
        raise invalid("head_sha must be a full SHA")
    run = CheckRun(repository, next(github.ids), request.token.app_id, sha)
    run.update(request.body)
    repository.check_runs.append(run)
    return Response(201, run.described())


@route("PATCH /check-runs/{number}", needs="checks:write")
def update_check_run(github, repository, request, number):
    run = by_id(repository.check_runs, number)
    if run.app_id != request.token.app_id:
        raise Refused(403, "A check run can only be changed by the App that made it.")
    run.update(request.body or {})
    return Response(200, run.described())


@route("GET /check-runs/{number}", needs="checks:read")
def get_check_run(github, repository, request, number):
    return Response(200, by_id(repository.check_runs, number).described())


@route("GET /check-runs/{number}/annotations", needs="checks:read")
def list_annotations(github, repository, request, number):
    run = by_id(repository.check_runs, number)
    unset = dict.fromkeys(("start_column", "end_column", "title", "raw_details"))
    annotations = [
        unset | each | {"blob_href": f"{repository.html_url}/blob/{run.head_sha}/{each['path']}"}
        for each in run.annotations
    ]
    return github.page(request, annotations)


@route("GET /commits/{ref*}/check-runs", needs="checks:read")
def list_check_runs(github, repository, request, ref):
    sha, query = _commit(repository, ref), request.query
    runs = [run for run in repository.check_runs if run.head_sha == sha]
    runs = [
        run
        for run in (runs if query.get("filter") == "all" else _latest(runs))
        if query.get("check_name") in (None, run.name)
        and query.get("status") in (None, run.status)
        and query.get("app_id") in (None, str(run.app_id))
    ]
    return github.page(request, sorted(runs, key=lambda run: -run.id), "check_runs")


@route("GET /commits/{ref*}/status", needs="statuses:read")
def get_combined_status(github, repository, request, ref):
    sha = _commit(repository, ref)
    latest = {status["context"]: status for at, status in repository.statuses if at == sha}
    states = {status["state"] for status in latest.values()}
    passing = "success" if states == {"success"} else "pending"
    page = github.page(request, list(latest.values()), "statuses")
    page.body |= {
        "state": "failure" if states & {"error", "failure"} else passing,
        "sha": sha,
        "repository": repository.described(),
        "commit_url": f"{repository.url}/commits/{sha}",
        "url": f"{repository.url}/commits/{sha}/status",
    }
    return page
