"""The ways in which the model can fail to answer, or its answer to stand."""

from reviewbot.errors import ReviewError


class NoAnswer(ReviewError):
    """This conversation came to nothing. Another may do better."""


class Unavailable(NoAnswer):
    """No other request of this part is worth sending."""


class Dropped(Exception):
    """It is counted under its `cause`."""

    def __init__(self, cause: str, reason: str = "") -> None:
        super().__init__(cause)
        self.cause, self.reason = cause, reason
