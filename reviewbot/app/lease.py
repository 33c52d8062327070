"""Which workers are alive. Nothing in DBOS hands a dead worker's jobs to another by itself.

A worker counts up in its row. Another that sees the count stand still for the timeout, by its
own clock, declares it lost. A worker stops calling GitHub at half that time, so that two never
post for one pull request.
"""

import fcntl
import itertools
import secrets
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from reviewbot.app.database import workers
from reviewbot.errors import ReviewError

_REMEMBERED_SECONDS = 86_400


class Interrupted(ReviewError):
    """The work was cut short by something other than the change, and can be done again."""


class Lease:
    def __init__(self, engine: sa.Engine, folder: Path, timeout: float) -> None:
        self.id = secrets.token_hex(8)  # never used again, so "lost" is final
        self._engine = engine
        self._timeout = timeout
        self._seen: dict[tuple[str, int], float] = {}
        self._renewed = time.monotonic()
        self.scratch = self._take_slot(folder)
        self._execute(workers.insert().values(id=self.id))

    def _take_slot(self, folder: Path) -> Path:
        """Whoever held the slot's lock before is dead, so a restart need not wait to know."""
        folder.mkdir(parents=True, exist_ok=True)
        for number in itertools.count():
            self._slot = (folder / f"{number}.id").open("a+")
            try:
                fcntl.flock(self._slot, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                self._slot.close()
        self._slot.seek(0)
        self._declare_lost(workers.c.id == self._slot.read())
        self._slot.truncate(0)
        self._slot.write(self.id)
        self._slot.flush()
        scratch = folder / str(number)
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir(exist_ok=True)
        return scratch

    @property
    def is_held(self) -> bool:
        return time.monotonic() - self._renewed < self._timeout / 2

    def require(self) -> None:
        if not self.is_held:
            raise Interrupted("this worker is stopping, or has lost touch with the database")

    def renew(self) -> bool:
        """False if the others have given this worker up."""
        began = time.monotonic()
        alive = workers.update().where(workers.c.id == self.id, workers.c.lost_at.is_(None))
        if not self._execute(alive.values(beats=workers.c.beats + 1)):
            return False
        if not self.is_held:  # the others could not count either, if the database was away
            self._seen.clear()
        self._renewed = began
        return True

    def give_up_silent_workers(self) -> None:
        now = time.monotonic()
        counts = [(row.id, row.beats) for row in self._workers(workers.c.lost_at.is_(None))]
        self._seen = {count: self._seen.get(count, now) for count in counts}
        for (name, beats), since in self._seen.items():
            if now - since > self._timeout:
                self._declare_lost(workers.c.id == name, workers.c.beats == beats)

    def lost_workers(self) -> list[str]:
        return [row.id for row in self._workers(workers.c.lost_at.is_not(None))]

    def _workers(self, which: sa.ColumnElement[bool]) -> Sequence[Any]:
        with self._engine.connect() as connection:
            return connection.execute(workers.select().where(which)).all()

    def forget_old_workers(self) -> None:
        self._execute(workers.delete().where(workers.c.lost_at < time.time() - _REMEMBERED_SECONDS))

    def give_up(self) -> None:
        self._renewed = float("-inf")
        self._declare_lost(workers.c.id == self.id)

    def _declare_lost(self, *which: sa.ColumnElement[bool]) -> None:
        self._execute(workers.update().where(*which).values(lost_at=time.time()))

    def _execute(self, statement: sa.UpdateBase) -> int:
        with self._engine.begin() as connection:
            return connection.execute(statement).rowcount
