"""A bound on the work that one file may cause, counted rather than timed so that it repeats."""

from reviewbot.errors import TooLongToFollow


class Budget:
    """A unit is about the cost of copying one character; a dearer step spends several."""

    def __init__(self, units: int, reason: str) -> None:
        self.left = units
        self.reason = reason

    def spend(self, path: str, units: int) -> None:
        self.left -= units
        if self.left < 0:
            raise TooLongToFollow(path, self.reason)
