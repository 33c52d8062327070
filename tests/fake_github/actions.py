"""Workflow runs and their artifacts."""

import io
import threading
import zipfile
from dataclasses import dataclass, field

import yaml

from tests.fake_github import shapes
from tests.fake_github.machine import expand
from tests.fake_github.routing import Refused, Response, by_id, route


@dataclass
class Artifact:
    id: int
    name: str
    content: bytes
    size: int  # as the API states it
    expired: bool = False


@dataclass
class Run:
    github: object
    repository: object
    id: int
    file: str
    workflow: dict
    branch: str
    inputs: dict
    status: str = "queued"
    conclusion: str | None = None
    steps: list = field(default_factory=list)
    artifacts: list = field(default_factory=list)

    def __post_init__(self):
        self.api_url = f"{self.repository.url}/actions/runs/{self.id}"
        self.commit = self.repository.commit(f"refs/heads/{self.branch}")
        self.created_at = self.github.clock.now()
        self.machine_lock = threading.Lock()

    @property
    def url(self):
        return f"{self.github.web_url}/{self.repository.name}/actions/runs/{self.id}"

    def end(self, conclusion="success"):
        self.status, self.conclusion = "completed", conclusion

    def upload(self, name, content):
        """`content` is files by name, or the bytes of the archive itself."""
        content = content if isinstance(content, bytes) else zipped(content)
        self.artifacts.append(Artifact(next(self.github.ids), name, content, len(content)))
        return self.artifacts[-1]

    def described(self):
        title = self.workflow.get("run-name", self.workflow["name"])
        return {
            **self._shared("WorkflowRun"),
            **shapes.links(self.api_url, "artifacts cancel check_suite jobs logs rerun workflow"),
            **dict.fromkeys(("repository", "head_repository"), self.repository.described()),
            "display_title": expand(title, {"inputs": self.inputs}),
            "event": "workflow_dispatch",
            "path": f".github/workflows/{self.file}",
            "workflow_id": shapes.id_of(self.file),
            "run_number": self.id,
            "head_commit": self.commit,
            "updated_at": self.created_at,
            "pull_requests": [],
        }

    def job(self):
        steps = enumerate(self.steps, 1)
        return {
            **self._shared("Job"),
            **dict.fromkeys(("runner_id", "runner_name", "runner_group_id", "runner_group_name")),
            "name": next(iter(self.workflow["jobs"])),
            "workflow_name": self.workflow["name"],
            "run_id": self.id,
            "run_url": self.api_url,
            "check_run_url": f"{self.repository.url}/check-runs/{self.id}",
            "started_at": self.created_at,
            "completed_at": self.github.clock.now() if self.conclusion else None,
            "labels": [],
            "steps": [{"number": number, "status": "completed", **step} for number, step in steps],
        }

    def artifact(self, artifact):
        url = f"{self.repository.url}/actions/artifacts/{artifact.id}"
        return {
            **shapes.identified("Artifact", artifact.id),
            **dict.fromkeys(("created_at", "updated_at"), self.created_at),
            "name": artifact.name,
            "size_in_bytes": artifact.size,
            "expired": artifact.expired,
            "expires_at": None,
            "url": url,
            "archive_download_url": f"{url}/zip",
        }

    def _shared(self, kind):
        return {
            **shapes.identified(kind, self.id),
            "head_branch": self.branch,
            "head_sha": self.commit["id"],
            "status": self.status,
            "conclusion": self.conclusion,
            "created_at": self.created_at,
            "url": self.api_url,
            "html_url": self.url,
        }


def zipped(files, method=zipfile.ZIP_DEFLATED):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", method) as opened:
        for name, content in files.items():
            opened.writestr(name, content)
    return archive.getvalue()


@route("POST /actions/workflows/{file}/dispatches", needs="actions:write")
def dispatch(github, repository, request, file):
    path = f".github/workflows/{file}"
    if repository.git("show", f"{repository.default_branch}:{path}") is None:
        raise Refused(404, "Not Found")
    wants_details = request.body.get("return_run_details")
    if wants_details and repository.run_details == "refused":
        raise Refused(422, 'Invalid request.\n\n"return_run_details" is not a permitted key.')
    branch, inputs = request.body["ref"], request.body.get("inputs", {})
    if (text := repository.git("show", f"refs/heads/{branch}:{path}")) is None:
        raise Refused(422, f"No ref found for: {branch}")
    workflow = yaml.safe_load(text)
    declared = workflow[True]["workflow_dispatch"]["inputs"]  # YAML reads `on` as true
    if unexpected := sorted(inputs.keys() - declared.keys()):
        raise Refused(422, f"Unexpected inputs provided: {unexpected}")
    for name, rules in declared.items():
        if rules.get("required") and not inputs.get(name):
            raise Refused(422, f"Required input '{name}' not provided")
    run = Run(github, repository, next(github.ids), file, workflow, branch, inputs)
    repository.runs.append(run)
    if not wants_details or repository.run_details == "ignored":
        return Response(204)
    return Response(200, {"workflow_run_id": run.id, "run_url": run.api_url, "html_url": run.url})


@route("GET /actions/workflows/{file}/runs", needs="actions:read")
def list_runs(github, repository, request, file):
    runs = [
        run.described()
        for run in reversed(repository.runs)
        if run.file == file and request.query.get("branch") in (None, run.branch)
    ]
    runs = [run for run in runs if request.query.get("event") in (None, run["event"])]
    return github.page(request, runs, "workflow_runs")


@route("GET /actions/runs/{number}", needs="actions:read")
def get_run(github, repository, request, number):
    run = by_id(repository.runs, number)
    described = run.described()

    def poll():  # a machine can take seconds, in which other requests must be served
        with run.machine_lock:
            if run.status != "completed":
                repository.machine(run)
        return Response(200, described)

    return poll


@route("POST /actions/runs/{number}/cancel", needs="actions:write")
def cancel_run(github, repository, request, number):
    run = by_id(repository.runs, number)
    if run.status == "completed":
        raise Refused(409, "Cannot cancel a workflow run that is completed.")
    run.end("cancelled")
    return Response(202, {})


@route("GET /actions/runs/{number}/jobs", needs="actions:read")
def list_jobs(github, repository, request, number):
    return github.page(request, [by_id(repository.runs, number).job()], "jobs")


@route("GET /actions/runs/{number}/artifacts", needs="actions:read")
def list_artifacts(github, repository, request, number):
    run = by_id(repository.runs, number)
    artifacts = [
        run.artifact(each)
        for each in run.artifacts
        if request.query.get("name") in (None, each.name)
    ]
    return github.page(request, artifacts, "artifacts")


@route("GET /actions/artifacts/{number}/{form}", needs="actions:read")
def download_artifact(github, repository, request, number, form):
    if form != "zip":
        raise Refused(404, "Not Found")
    artifact = by_id((each for run in repository.runs for each in run.artifacts), number)
    if artifact.expired:
        raise Refused(410, "Artifact has expired")
    return github.redirect_to(artifact.content)
