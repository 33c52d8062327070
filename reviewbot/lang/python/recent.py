"""A cache that is bounded by the size of what it holds."""

from collections import OrderedDict
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")


class Recent(Generic[T]):
    """Keeps the entries that were used last, and finds any other that someone still holds."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._used = 0
        self._kept: OrderedDict[str, tuple[T, int]] = OrderedDict()
        self._alive: WeakValueDictionary[str, T] = WeakValueDictionary()

    def get(self, key: str) -> T | None:
        if key in self._kept:
            self._kept.move_to_end(key)
            return self._kept[key][0]
        return self._alive.get(key)

    def make_room(self, size: int) -> None:
        """Before a value is made, so that it can take the memory of those that go."""
        while self._kept and self._used + size > self._capacity:
            self._used -= self._kept.popitem(last=False)[1][1]

    def put(self, key: str, value: T, size: int) -> None:
        """For a key that `get` did not find."""
        self.make_room(size)
        self._kept[key] = value, size
        self._alive[key] = value
        self._used += size
