"""GitHub's time, which has whole seconds."""

import time


def stamp(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


class Clock:
    """Runs ahead of real time where it must, so that no two actions of people share a second."""

    def __init__(self):
        self._last = 0

    def seconds(self):
        return max(self._last, int(time.time()))

    def now(self):
        return stamp(self.seconds())

    def advance(self, seconds=1):
        self._last = self.seconds() + seconds
