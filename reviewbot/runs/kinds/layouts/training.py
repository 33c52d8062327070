"""The runs of a `layouts` job, as tasks."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pydantic import Field

from reviewbot.config import Table
from reviewbot.runs.job import Name
from reviewbot.runs.kinds.layouts.flags import Flag
from reviewbot.runs.plan import Side, Task
from reviewbot.runs.scripts import source_of
from reviewbot.runs.scripts.watch_ranks import SECONDS

WATCHER = {"_reviewbot_ranks.py": source_of("watch_ranks.py")}


class Layout(Table):
    name: Name
    gpus: int = Field(default=1, ge=1)
    args: tuple[str, ...] = ()


class Series(NamedTuple):
    """The runs that start from one checkpoint."""

    side: Side
    flag: Flag | None = None
    is_repeat: bool = False

    def name_of(self, run: str) -> str:
        flag = f" with {self.flag.word}" if self.flag else ""
        return f"{run}{flag} at {self.side}" + ", again" * self.is_repeat


@dataclass(frozen=True)
class Training:
    command: Sequence[str]
    layouts: Sequence[Layout]
    prepare: Sequence[str] | None
    hang_seconds: float  # for which all ranks must wait
    most_seconds: float  # for any one run

    def words(self, layout: Layout, flag: Flag | None = None) -> list[str]:
        words = [*self.command, *layout.args, *([flag.word] if flag else [])]
        return [word.replace("{gpus}", str(layout.gpus)) for word in words]

    def shown(self, layout: Layout, flag: Flag | None = None) -> str:
        return shlex.join(self.words(layout, flag))

    def task(self, series: Series, layout: Layout, *, prepares: bool = False) -> Task:
        return Task(
            series.name_of("the preparing run" if prepares else layout.name),
            series.side,
            [*self.words(layout, series.flag), *(self.prepare or () if prepares else ())],
            gpus=layout.gpus,
            env={SECONDS: f"{self.hang_seconds} {self.most_seconds}"},
            shared=series.name_of("runs"),
            may_crash=True,
            traced=series.side == "head" and not series.is_repeat,
        )
