"""A cache of bounded size that stays useful when its readers sweep more than it can hold."""

from collections import Counter, OrderedDict
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")


class SweepCache(Generic[T]):
    """Keeps the latest entries, and those that were asked for most often.

    Each rule walks the changed files in turn. Dropping the oldest would, in a large change, drop
    every file just before the next rule needs it.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._used = 0
        self._entries: OrderedDict[str, tuple[T, int]] = OrderedDict()
        self._alive: WeakValueDictionary[str, T] = WeakValueDictionary()  # also if dropped
        self._asked: Counter[str] = Counter()
        self._last: str | None = None

    def get(self, key: str) -> T | None:
        self._asked[key] += key != self._last
        self._last = key
        if key in self._entries:
            self._entries.move_to_end(key)
        return self._alive.get(key)

    def put(self, key: str, value: T, size: int) -> None:
        """For a key that `get` did not find."""
        while self._entries and self._used + size > self._capacity:
            self._used -= self._entries.pop(self._least_wanted())[1]
        self._entries[key] = value, size
        self._alive[key] = value
        self._used += size

    def demote(self, key: str) -> None:
        """Let this entry be among the first to give way."""
        del self._asked[key]

    def forget_demand(self) -> None:
        """Let the entries so far give way to any that are asked for from now on."""
        self._asked.clear()
        self._last = None

    def _least_wanted(self) -> str:
        """Never one of the latest tenth, which are still in hand. Of equals, the latest."""
        keys, in_hand = reversed(self._entries), 0
        for key in keys:
            in_hand += self._entries[key][1]
            if in_hand > self._capacity // 10:
                break
        return min(keys, key=self._asked.__getitem__, default=next(iter(self._entries)))
