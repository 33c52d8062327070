"""What stands between a task and the host."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from reviewbot.runs.job import BaseJob
from reviewbot.runs.limits import Limits
from reviewbot.runs.plan import Stop
from reviewbot.runs.programs import Programs
from reviewbot.runs.scripts.own_checkout import Copies

TMPDIR = Path("/tmp/rb")  # inside: in `Launch.temporary`, and short enough for a socket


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
    temporary: Path  # the task's own, to be /tmp inside
    limits: Limits
    programs: Programs  # the host's
    editables: Sequence[Path]  # the host's code that those can import from outside themselves
    copies: Copies
    stand_ins: Sequence[Path] = ()  # where it sees its checkout in the place of another copy
    is_sealed: bool = False  # it can reach no Python or copy that the fields above do not tell of
    # Called with the exit status and the log's tail. Says if the enclosure stopped the command.
    finish: Callable[[int | None, str], tuple[Stop, str] | None] = lambda *_: None


class Enclosure(Protocol):
    def enclose(self, job: BaseJob, launch: Launch) -> Launch:
        """The launch that runs this one inside."""
