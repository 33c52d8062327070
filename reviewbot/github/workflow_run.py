"""One run of a workflow, from its dispatch to its artifact."""

import io
import time
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from reviewbot.github.client import Client, GitHubError, NoAnswer, TooLarge
from reviewbot.prose import code
from reviewbot.runs.plan import RunFailed

_NEWEST_RUNS = 300
_CANCEL_TRIES = 10
_CANCEL_SECONDS = 90
_DIRECTORY_ENTRY = b"PK\x01\x02"
_MOST_ENTRIES = 100
# For the other methods, zipfile unpacks a whole block whatever size is asked for.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


@dataclass
class WorkflowRun:
    repository: str  # owner/name
    workflow: str
    branch: str
    mark: str  # unique, and among the inputs that the workflow puts in its `run-name`
    id: int | None = None
    url: str | None = None
    may_be_running: bool = False

    @property
    def _actions(self) -> str:
        return f"/repos/{self.repository}/actions"

    def dispatch(self, client: Client, inputs: Mapping[str, str]) -> None:
        """Starts at most one run. If `id` is still None afterwards, `find` may learn it."""
        body = {"ref": self.branch, "inputs": inputs}
        try:
            reply = self._post(client, {**body, "return_run_details": True})
        except GitHubError as error:
            if error.status != 422 or "return_run_details" not in str(error):
                raise
            reply = self._post(client, body)  # a server too old to know the key
        if reply:
            self.id, self.url = reply.get("workflow_run_id"), reply.get("html_url")

    def _post(self, client: Client, body: object) -> Any:
        def pause(seconds: float) -> None:
            self.may_be_running = False  # a write pauses only after it was turned away
            client.sleep(seconds)
            self.may_be_running = True

        self.may_be_running = True  # before sending, since Ctrl-C can come at any point
        try:
            path = f"{self._actions}/workflows/{self.workflow}/dispatches"
            return replace(client, sleep=pause).write("POST", path, body)
        except NoAnswer:
            return None
        except GitHubError:
            self.may_be_running = False
            raise

    def find(self, client: Client) -> bool:
        if self.id is None:
            # Whoever copies the mark from the title comes later than we did.
            for run in self._marked(client):
                self.id, self.url = run["id"], run["html_url"]
        return self.id is not None

    def unfinished(self, client: Client) -> "list[WorkflowRun]":
        """Every run that has this mark, or one that begins with it, and has not ended."""
        return [
            replace(self, id=run["id"], url=run["html_url"], may_be_running=True)
            for run in self._marked(client)
            if run["status"] != "completed"
        ]

    def _marked(self, client: Client) -> Iterator[Any]:
        """The newest first."""
        path = f"{self._actions}/workflows/{self.workflow}/runs"
        runs = client.items(path, "workflow_runs", event="workflow_dispatch", branch=self.branch)
        return (run for run in islice(runs, _NEWEST_RUNS) if self.mark in run["display_title"])

    def adopt(self, client: Client) -> bool:
        """Take over a run that was dispatched with this mark, if there is one."""
        self.may_be_running = self.find(client)
        return self.may_be_running

    def state(self, client: Client) -> str | None:
        """Its status, or its conclusion once it has ended. None while GitHub does not show it."""
        if not self.find(client):
            return None
        try:
            run = client.get(f"{self._actions}/runs/{self.id}")
        except GitHubError as error:
            if error.status == 404:
                return None
            raise
        self.may_be_running = run["status"] != "completed"
        return str(run["status" if self.may_be_running else "conclusion"])

    def cancel(self, client: Client, pause: float) -> bool:
        """Whether the run has ended, or GitHub has agreed to end it."""
        deadline = time.monotonic() + _CANCEL_SECONDS
        for _ in range(_CANCEL_TRIES):
            try:
                if self.may_be_running and self.state(client) and self.may_be_running:
                    client.write("POST", f"{self._actions}/runs/{self.id}/cancel")
                    self.may_be_running = False
            except GitHubError as error:
                # Cancelling twice does no harm. 409 is for a run that is too new, or just over.
                if not isinstance(error, NoAnswer) and error.status != 409:
                    return False
            if not self.may_be_running or time.monotonic() > deadline:
                break
            time.sleep(pause)
        return not self.may_be_running

    def failed_step(self, client: Client) -> str | None:
        with suppress(GitHubError):
            for job in client.items(f"{self._actions}/runs/{self.id}/jobs", "jobs"):
                for step in job.get("steps", ()):
                    if step["conclusion"] == "failure":
                        return str(step["name"])
        return None

    def artifact(self, client: Client, name: str, limit: int) -> bytes:
        """The zip file, of at most `limit` bytes."""
        path = f"{self._actions}/runs/{self.id}/artifacts"
        if (found := next(client.items(path, "artifacts", name=name), None)) is None:
            raise GitHubError("the run uploaded no measurements")
        if found["expired"]:
            raise GitHubError("the run's artifact has expired")
        if found["size_in_bytes"] > limit:
            raise TooLarge(f"the run's artifact is larger than {limit:,} bytes")
        return client.download(f"{self._actions}/artifacts/{found['id']}/zip", limit)


def only_file(archive: bytes, name: str, limit: int) -> bytes:
    """The artifact is not trusted. Unpacks at most `limit` bytes, and writes nothing to disk."""
    has_others = RunFailed(f"the artifact should hold {code(name)} and nothing else")
    if archive.count(_DIRECTORY_ENTRY) > _MOST_ENTRIES:  # before zipfile makes an object of each
        raise has_others
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as opened:
            if opened.namelist() != [name]:
                raise has_others
            entry = opened.getinfo(name)
            if entry.compress_type not in _BOUNDED_METHODS:
                raise RunFailed("the artifact is compressed in a way that Actions does not use")
            if entry.file_size > limit:
                raise RunFailed(f"the artifact unpacks to more than {limit:,} bytes")
            with opened.open(entry) as stream:
                # A size that lies fails the checksum. With no size, all would be unpacked first.
                return stream.read(entry.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError):
        raise RunFailed("the artifact is not a sound zip file") from None
