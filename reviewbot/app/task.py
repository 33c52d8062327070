"""What the server asks of a child process, and how it hears back."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

RESULT_FILE = "result.json"  # in the child's folder: a "report", an "error" or a "crash"
CANCEL = "cancel"  # a line after the task; any other is a new token


class Jobs(BaseModel):
    runner: Literal["actions", "local"]
    seed: str
    github_url: str
    secrets: list[Path]  # that no job may mount


class Task(BaseModel):
    repo: Path
    folder: Path = Path()  # its own, which is deleted afterwards
    environment: dict[str, str] = {}
    base: str
    head: str
    repository_url: str
    offline: bool
    submodule_sources: list[Path]
    title: str | None = None
    body: str | None = None
    labels: list[str] | None = None
    verified: str | None = None  # the report of an earlier run of the jobs on this head
    ai_seconds: float | None = None  # for the Claude pass, where it is to run
    jobs: Jobs | None = None  # run them, instead of the rules
