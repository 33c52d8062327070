"""What a description says about one run, apart from whether it is true."""

from dataclasses import dataclass
from enum import Enum
from fractions import Fraction

from reviewbot.claims.figures import Figure
from reviewbot.claims.intervals import Interval
from reviewbot.claims.units import Scope
from reviewbot.flops.batch import Grid

TERA = 10**12
ANOTHER_SCALE = Fraction(19, 10)  # a miss this large may be a total against one GPU's share


class Quantity(Enum):
    STEP_FLOPS = "FLOPs per step"
    TOKEN_FLOPS = "FLOPs per token"
    SEQUENCE_FLOPS = "FLOPs per sequence"
    IMAGE_FLOPS = "FLOPs per image"
    STEP_TIME = "step time"
    TOKEN_RATE = "tokens/s"
    FLOP_RATE = "TFLOP/s"
    MFU = "MFU"


# Each of these follows from the one before it, and the set-up.
RATES = (Quantity.STEP_TIME, Quantity.TOKEN_RATE, Quantity.FLOP_RATE, Quantity.MFU)


@dataclass(frozen=True)
class Stated:
    quantity: Quantity
    figure: Figure
    # What one printed unit is in FLOPs, seconds, or shares of the peak. Two, where the text leaves
    # it open: an MFU of "0.5" is a half, or half a percent.
    units: tuple[Fraction, ...] = (Fraction(1),)
    scope: Scope | None = None
    up_to: Figure | None = None  # the other end of a range
    doubt: str | None = None  # why it may not be the quantity that it looks like

    @property
    def text(self) -> str:
        return self.figure.text + (f"\u2013{self.up_to.text}" if self.up_to else "")

    @property
    def interval(self) -> Interval:
        """In printed units."""
        ends = self.figure.interval, (self.up_to or self.figure).interval
        return Interval.spanning(value for end in ends for value in (end.low, end.high))


@dataclass(frozen=True)
class Setup:
    """None stands for what the text does not say, or says in more than one way."""

    model: str | None = None  # the built-in name if there is one, else as written
    length: int | None = None  # tokens in each sequence
    batch: int | None = None  # sequences in each step
    batch_is_global: bool = True  # False for a bare "batch size", which may be one GPU's
    grid: Grid | None = None
    mtp: int | None = None  # trained depths
    gpu: str | None = None
    gpus: int | None = None
    dtypes: frozenset[str] = frozenset()
    peaks: frozenset[Fraction] = frozenset()  # in TFLOP/s, where the text gives its own
    scope: Scope | None = None  # of the figures that name none
    obstacle: str | None = None  # why the model's FLOPs cannot be counted for this run
    doubt: str | None = None  # why a figure that misses the count may still be true


@dataclass(frozen=True)
class Measurement:
    """The figures of one run: at most one of each quantity, and then perhaps its total."""

    setup: Setup
    figures: tuple[Stated, ...]
    line: int
    label: str = ""  # of its row
    neighbour: tuple[Stated, ...] = ()  # the figures of an adjacent run with the same set-up

    def stated(self, quantity: Quantity) -> Stated | None:
        return next((each for each in self.figures if each.quantity is quantity), None)
