"""What the model may say that a description claims. Nothing in it is a verdict."""

from typing import Literal

from reviewbot.ai.schemas import Shape
from reviewbot.claims.statements.open_claims import JobKind
from reviewbot.claims.statements.speed import Sense
from reviewbot.claims.units import Dimension


class ReadDelta(Shape):
    """A figure that compares two measurements of one thing, both of which are given."""

    quote: str
    old: str
    new: str
    stated: str
    """The difference, percentage or factor."""
    measures: Dimension | None


class ReadSetting(Shape):
    """This change gives a config key a value."""

    quote: str
    key: str
    value: str
    """The new value. For a switch with none, the words that turn it on or off."""
    old: str | None
    switch: Literal["on", "off"] | None
    """Only where the text gives no value."""


class ReadPin(Shape):
    """This change moves a submodule to a commit."""

    quote: str
    submodule: str | None
    old: str | None
    new: str


class ReadRate(Shape):
    figure: str
    quantity: Literal[
        "step time",
        "tokens/s",
        "TFLOP/s",
        "MFU",
        "FLOPs per step",
        "FLOPs per token",
        "FLOPs per sequence",
    ]
    scope: Literal["gpu", "total"] | None
    """Whether it is for each GPU or for all, where the text says."""


class ReadRun(Shape):
    """Figures of one training run, at most one of each quantity."""

    quote: str
    figures: list[ReadRate]


class ReadStatement(Shape):
    """Something that only running the change could show."""

    quote: str
    job: JobKind
    """Tests pass, the output is unchanged, the loss curve is unchanged, or the speed differs."""
    figure: str | None
    """How many tests pass, or the percentage or factor of the speed."""
    sense: Sense | None
    """For a speed: what the figure says of the new code against the old."""


Read = ReadDelta | ReadSetting | ReadPin | ReadRun | ReadStatement


class Reading(Shape):
    deltas: list[ReadDelta]
    settings: list[ReadSetting]
    pins: list[ReadPin]
    runs: list[ReadRun]
    statements: list[ReadStatement]
