"""The two ways in which the model can fail to answer."""

from reviewbot.errors import ReviewError


class NoAnswer(ReviewError):
    """This conversation came to nothing. Another may do better."""


class Unavailable(NoAnswer):
    """No other request is worth sending."""
