"""A use of a name that the file does bind, but not on every way there."""

from collections.abc import Sequence
from typing import NamedTuple

from reviewbot.model import Severity


class Lapse(NamedTuple):
    name: str
    line: int
    text: str  # the line, stripped
    function: str  # whose local it is; "" for a global
    cause: str  # with no line number. Uses that share it are one finding, and one old excuses all.
    problem: str  # follows "is" in the summary
    steps: Sequence[tuple[str, int]]  # each with its line
    advice: str
    severity: Severity
