"""What stands between a task and the host."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from reviewbot.runs.job import BaseJob


@dataclass(frozen=True)
class Launch:
    command: Sequence[str]
    directory: Path
    environment: Mapping[str, str]
    # Folders that the task needs, which keep their paths inside.
    writable: Sequence[Path]
    readable: Sequence[Path]
    has_gpus: bool
    private: Path  # a folder for the enclosure's own files, removed with the job's


class Enclosure(Protocol):
    def enclose(self, job: BaseJob, launch: Launch) -> Launch:
        """The launch that runs this one inside."""
