"""Where jobs run."""

from threading import Event
from typing import Protocol

from reviewbot.rule import Review
from reviewbot.runs.job import BaseJob
from reviewbot.runs.plan import Measurements, Plan


class Runner(Protocol):
    def run(self, review: Review, job: BaseJob, plan: Plan, cancel: Event) -> Measurements:
        """Leaves nothing running, however it ends. Raises `CannotRun` or `RunFailed`."""
