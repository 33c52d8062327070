"""Keep the processes of a large review within about 600 MB together."""

import gc
import sys
from contextlib import suppress

from reviewbot.errors import Unreadable
from reviewbot.repo.bulk import Bulk
from reviewbot.repo.change import Change

_MUCH_SOURCE = 2**19  # characters of changed Python
# In objects, each of which takes about 100 bytes.
_ROOM = 1_400_000
_WORTH_A_COLLECTION = 400_000


def most_processes(change: Change, offered: int) -> int:
    """Each parses for itself. A large change needs two, for the two groups that take turns."""
    sizes = [0]
    for file in change.changed(".py"):
        with suppress(Unreadable):
            sizes.append(len(change.head.text(file.path)))
    if max(sizes) > _MUCH_SOURCE:
        return 1
    return min(offered, 2) if change.moves_a_pin or sum(sizes) > _MUCH_SOURCE else offered


class Leftovers:
    """What finished rules have worked out. The next ones may use it, until it grows too large."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._limit = sys.getallocatedblocks() + _ROOM

    def trim(self) -> None:
        if sys.getallocatedblocks() > self._limit:
            for side in (self._change.base, self._change.head):
                side.forget(but=Bulk)
            gc.collect()  # the readers that follow code leave cycles, which hold whole trees
            self._limit = max(self._limit, sys.getallocatedblocks() + _WORTH_A_COLLECTION)
