"""One value of a run, and where it is written."""

import json
import re
from dataclasses import dataclass
from enum import Enum
from typing import Any

_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_FLOAT = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_WORDS = {"true": True, "false": False, "null": None}


class Unknown(Enum):
    UNKNOWN = "unknown"


UNKNOWN = Unknown.UNKNOWN  # a value that only a real run would know


@dataclass(frozen=True, slots=True)
class Setting:
    value: Any  # plain data, or UNKNOWN
    path: str
    line: int
    written: str | None = None  # the interpolation that gave the value
    # What that interpolation read, directly or not, by key.
    inputs: tuple[tuple[str, "Setting"], ...] = ()

    @property
    def shown(self) -> str:
        if self.value is UNKNOWN:
            return self.written or "unknown"
        return show(self.value)


def show(value: Any) -> str:
    """As YAML would have it on one line."""
    return value if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)


def scalar(text: str) -> Any:
    """What a word on a command line, or in a resolver's arguments, stands for."""
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    return _WORDS.get(text.lower(), text)
