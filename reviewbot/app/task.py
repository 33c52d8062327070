"""What the server asks of a child process, and how it hears back."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

# In the child's folder: an "answer", an "error", "damage" to the clone, or a "crash".
RESULT_FILE = "result.json"
CANCEL = "cancel"  # a line after the task; any other is a new token


class Jobs(BaseModel):
    runner: Literal["actions", "local"]
    seed: str
    github_url: str
    secrets: list[Path]  # that no job may mount


class ModelPass(BaseModel):
    seconds: float
    tokens: int
    record: Path  # gets a copy of each request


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
    ai: ModelPass | None = None
    jobs: Jobs | None = None  # run them, instead of the rules
    only_selects: bool = False  # answer with the jobs that the change gives nothing to do
