"""kill -9 at the worst time: GitHub has carried out a write, and has not yet replied."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from threading import Thread
from typing import Any

import psutil

from tests.fake_github.faults import USUAL_REPLY, Fault

_WRITES = {
    "review": r"POST .*/reviews$",
    "dispatch": r"POST .*/dispatches$",
    "comment": r"POST .*/issues/\d+/comments$",
    "reply": r"POST .*/replies$",
    "new check run": r"POST .*/check-runs$",
    "check run's result": r"PATCH .*/check-runs/\d+$",
}
_LAST_KILL = 0.7  # of the way through the stories, so that much is left to do after it
_CHOOSY = 0.1  # for this much of the way, a kill waits for its own kind of write


class Killer:
    """Each worker is started again, except that the last to die stays dead if another lives."""

    def __init__(self, github: Any, servers: Sequence[Any], kills: int, downtime: float) -> None:
        self.progress = 0.0  # from 0 to 1
        self.living = list(servers)
        self.kills: list[str] = []  # the write that each came after
        self.is_busy = False
        self._github, self._planned, self._downtime = github, kills, downtime

    def fault_for(self, request: Any) -> Any:
        """Is called under the fake's lock."""
        number = len(self.kills)
        overdue = self.progress - _LAST_KILL * (number + 1) / self._planned
        if self.is_busy or number == self._planned or overdue < 0:
            return None
        kinds = list(_WRITES)
        for kind in kinds if overdue > _CHOOSY else [kinds[number % len(kinds)]]:
            if re.match(_WRITES[kind], request.line):
                self.is_busy = True
                return Fault(response=USUAL_REPLY, after=True, then=partial(self._kill, kind))
        return None

    def _kill(self, kind: str) -> None:
        if (victim := self._writer()) is None:
            self.is_busy = False
            return
        self.living.remove(victim)
        victim.kill()
        self.kills.append(kind)
        Thread(target=self._aftermath, args=[victim], daemon=True).start()

    def _writer(self) -> Any:
        """Its request is being held, so it is the one that stays connected to GitHub."""
        suspects = self.living
        for _ in range(100):
            if len(suspects) < 2:
                return next(iter(suspects), None)
            suspects = [each for each in suspects if self._is_connected(each)]
            time.sleep(0.01)
        return None

    def _is_connected(self, server: Any) -> bool:
        port = int(self._github.web_url.rpartition(":")[2])
        parent = psutil.Process(server.process.pid)
        for process in (parent, *parent.children()):
            with suppress(psutil.NoSuchProcess):
                open_ones = (c for c in process.net_connections() if c.status == "ESTABLISHED")
                if any(each.raddr and each.raddr.port == port for each in open_ones):
                    return True
        return False

    def _aftermath(self, victim: Any) -> None:
        hooks = self._github.hooks
        time.sleep(self._downtime)
        if self.living:  # a load balancer has noticed by now
            hooks.url = [each.hook for each in self.living]
        if not self.living or len(self.kills) < self._planned:
            self.living.append(victim.start())
            hooks.url = [each.hook for each in self.living]
        self.is_busy = False
