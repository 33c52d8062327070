"""Tell what a change adds from what it only moves."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def unmatched(items: Iterable[T], others: Iterable[T], key: Callable[[T], str]) -> Iterator[T]:
    """The items that are left when each of the others has cancelled one equal to it."""
    spare = Counter(map(key, others))
    for item in items:
        if spare[key(item)] > 0:
            spare[key(item)] -= 1
        else:
            yield item
