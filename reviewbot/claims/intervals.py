"""Exact interval arithmetic. A printed number stands for everything that rounds to it."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Interval:
    """Closed at both ends, so that a tie may have been rounded either way."""

    low: Fraction
    high: Fraction

    @classmethod
    def of(cls, value: "Operand") -> "Interval":
        return value if isinstance(value, Interval) else cls(Fraction(value), Fraction(value))

    @classmethod
    def spanning(cls, values: Iterable[Fraction]) -> "Interval":
        ordered = sorted(values)
        return cls(ordered[0], ordered[-1])

    @property
    def middle(self) -> Fraction:
        return (self.low + self.high) / 2

    def overlaps(self, other: "Operand") -> bool:
        other = Interval.of(other)
        return self.low <= other.high and other.low <= self.high

    def widened(self, *, by: Fraction | int = 0, share: Fraction | int = 0) -> "Interval":
        return Interval(
            self.low - by - share * abs(self.low), self.high + by + share * abs(self.high)
        )

    def __add__(self, other: "Operand") -> "Interval":
        other = Interval.of(other)
        return Interval(self.low + other.low, self.high + other.high)

    def __sub__(self, other: "Operand") -> "Interval":
        other = Interval.of(other)
        return Interval(self.low - other.high, self.high - other.low)

    def __mul__(self, other: "Operand") -> "Interval":
        other = Interval.of(other)
        return Interval.spanning(
            a * b for a in (self.low, self.high) for b in (other.low, other.high)
        )

    def __truediv__(self, other: "Operand") -> "Interval":
        """ZeroDivisionError where the divisor may be zero."""
        other = Interval.of(other)
        if other.overlaps(0):
            raise ZeroDivisionError("the divisor may be zero")
        if self.low >= 0 and other.low > 0:  # as measurements are; a quarter of the work
            return Interval(self.low / other.high, self.high / other.low)
        return self * Interval(1 / other.high, 1 / other.low)


Operand = Interval | Fraction | int
