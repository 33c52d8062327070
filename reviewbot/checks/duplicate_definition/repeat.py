"""Things that a file defines more than once."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Kind = Literal[
    "field", "method", "function", "class", "dict key", "YAML key", "JSON key", "argparse flag"
]


class Copy(NamedTuple):
    line: int
    end_line: int
    meaning: str  # equal for copies that say the same, however they are written
    fills_lines: bool = False  # nothing else is on its lines


class Repeat(NamedTuple):
    kind: Kind
    scope: str  # the class, function or path of keys that holds it; "" at the top
    name: str
    copies: Sequence[Copy]
    is_leftover: bool = False  # the file's own code shows that the last is the one wanted

    @property
    def differs(self) -> bool:
        return len({copy.meaning for copy in self.copies}) > 1
